"""The lines of a table in any kind of file as lists of text, one at a time."""

import bz2
import datetime
import decimal
import gzip
import lzma
import math
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from classline.config.source import Reading
from classline.dataset.display import moment_text
from classline.dataset.names import listed, match
from classline.project.errors import UserError
from classline.reading import limits
from classline.reading.files import course_formats, delimited, records, workbooks
from classline.reading.files.opened import Line, OpenedTable, Opener, chosen_part
from classline.reading.files.unsupported import refuse_unsupported

UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
TABLES = {
    ".csv",
    ".tsv",
    ".txt",
    ".parquet",
    ".pq",
    ".jsonl",
    ".ndjson",
    ".arff",
    ".dta",
    *WORKBOOKS,
}
# Zip files raise RuntimeError for a password or a method that they lack.
DAMAGE_ERRORS = (
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    UnicodeError,
    lzma.LZMAError,
    pa.ArrowException,
    zipfile.BadZipFile,
    zlib.error,
)

# The first four bytes of a file show its kind. A workbook is a zip file or, if old, an OLE file.
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
PARQUET_START = b"PAR1"
# In a zip file: folders, hidden files, and what macOS adds under __MACOSX.
IGNORED_MEMBER = re.compile(r"(^|/)(\.|__|$)")
# Such as 1.234, which could be read as thousands.
AMBIGUOUS_DECIMAL = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
FRACTIONS = (float, np.floating, decimal.Decimal)
BYTES_AT_ONCE = 2**20
# A row of text may have many lines, so a file is refused by its lines only with this allowance.
LINES_PER_ROW = 10


def open_table(
    path: Path, reading: Reading, limited: bool, expected_names: Collection[str] = ()
) -> OpenedTable:
    """Opens a table of any kind, whose lines then hold only text.

    `limited` measures the file first, and refuses one that is too large for any use.
    `expected_names` determine a header's separator, and unify the spellings of JSON keys.
    """
    with _reporting_damage(path):
        if path.is_dir():
            table = records.parquet(path, limited)
        else:
            table = _open_file(path, reading, limited, expected_names)

    def lines() -> Iterator[Line]:
        with _reporting_damage(path):
            if table.typed:
                for line, cells in table.lines:
                    yield line, list(map(as_text, cells))
            else:
                yield from table.lines

    return table._replace(lines=lines())


def is_table(name: str) -> bool:
    return _suffix(name) in TABLES


def as_text(value: object) -> str:
    """Writes a typed value as text that can be read in only one way."""
    if isinstance(value, str):
        return value
    # The commonest kinds come first, since a large Parquet file has hundreds of millions of cells.
    if value is None:
        return ""
    if isinstance(value, int):
        return str(value)
    if isinstance(value, FRACTIONS):
        text = "" if math.isnan(value) else str(value).removesuffix(".0")
        # A fourth decimal rules thousands out.
        return text + "0" if AMBIGUOUS_DECIMAL.fullmatch(text) else text
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if pd.isna(value) is True:  # for a list it gives an array
        return ""
    if isinstance(value, datetime.timedelta):
        return as_text(value.total_seconds())
    if isinstance(value, datetime.datetime):
        return moment_text(value)
    return str(value)


def _open_file(
    path: Path, reading: Reading, limited: bool, expected_names: Collection[str]
) -> OpenedTable:
    member, sheet = _member_and_sheet(path, reading.sheet)
    content_reading = reading.model_copy(update={"sheet": sheet})
    table = _open_content(path, member, content_reading, limited, expected_names)
    if reading.sheet and not sheet:  # --sheet named the member, which later reads need too
        return table._replace(reading=table.reading.model_copy(update={"sheet": member}))
    return table


def _open_content(
    path: Path, member: str | None, reading: Reading, limited: bool, expected_names: Collection[str]
) -> OpenedTable:
    """Picks the reader for a file, or for the member of a zip file."""
    suffix = _suffix(member or path.name)
    refuse_unsupported(path.name, suffix)
    opener = partial(_open, path, member)
    with opener() as file:
        start = file.read(4)
    # By content, since many programs export text under the name .xls.
    if start in WORKBOOK_STARTS:
        return workbooks.read(opener, path.name, reading.sheet)
    if start == PARQUET_START:
        needs_unpacking = bool(member) or _is_packed(path.name)
        return records.parquet(path, limited, opener if needs_unpacking else None)

    if suffix == ".dta":
        return course_formats.stata(opener, path.name)
    is_web_page = suffix == ".xls" and start.startswith(b"<")
    if suffix in (".xlsx", ".ods", ".parquet") or is_web_page:
        raise OSError(f"it does not start as a {suffix} file does")
    if limited and not member:  # at once, where measuring would take seconds
        limits.check_table(path.name, path.stat().st_size)
    size, line_count = _measure(opener, path.name) if limited else (0, 0)
    if suffix in (".jsonl", ".ndjson"):  # at once, since each line is a row
        limits.check_table(path.name, size, line_count)
    if suffix in (".json", ".jsonl", ".ndjson"):
        table = records.json_records(opener, path.name, expected_names)
    elif suffix == ".arff":
        table = course_formats.arff(opener, path.name, reading)
    else:
        table = delimited.read(opener, path.name, reading, expected_names)
    return table._replace(size=size, line_count=table.line_count or line_count)


def _member_and_sheet(path: Path, wanted: str | None) -> tuple[str | None, str | None]:
    """Returns the member of a zip file and the sheet of a workbook to read, or None for each.

    --sheet names a zip file's member or, if its only table is a workbook, a sheet of that.
    """
    if path.suffix.lower() != ".zip":
        return None, wanted
    with zipfile.ZipFile(path) as archive:
        files = [name for name in archive.namelist() if not IGNORED_MEMBER.search(name)]
    tables = [name for name in files if is_table(name) and "readme" not in name.lower()]
    if not tables and len(files) != 1:
        contents = f"{listed(files)}. Unpack it, and give the folder" if files else "no file"
        raise UserError(f"{path.name} holds no table: it has {contents}.")
    is_one_workbook = len(tables) == 1 and _suffix(tables[0]) in WORKBOOKS
    if is_one_workbook and not match(wanted or "", files):
        return tables[0], wanted
    return chosen_part(files, tables or files, wanted, path.name), None


@contextmanager
def _open(path: Path, member: str | None) -> Iterator[IO[bytes]]:
    """Opens a file or its member, and unpacks it as it is read."""
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(path.open("rb"))
        if member:
            archive = stack.enter_context(zipfile.ZipFile(file))
            file = stack.enter_context(archive.open(member))
        suffix = PurePath(member or path).suffix.lower()
        if suffix in UNPACKERS:
            file = stack.enter_context(UNPACKERS[suffix](file))
        yield file


def _measure(opener: Opener, name: str) -> tuple[int, int]:
    """Counts a file's unpacked bytes and lines, and stops as soon as they are too many."""
    size = 0
    line_count = 0
    with opener() as file:
        while block := file.read(BYTES_AT_ONCE):
            size += len(block)
            line_count += block.count(b"\n") or block.count(b"\r")
            limits.check_table(name, size, rows=line_count // LINES_PER_ROW)
    return size, line_count


def _is_packed(name: str) -> bool:
    return PurePath(name).suffix.lower() in UNPACKERS


def _suffix(name: str) -> str:
    """Returns the suffix of the content, which is `.csv` for `rows.CSV.gz`."""
    if _is_packed(name):
        name = PurePath(name).stem
    return PurePath(name).suffix.lower()


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except DAMAGE_ERRORS as error:
        raise UserError(f"{path.name} cannot be read: {error}. Save or copy it again.") from None
