"""Writing predictions in the format that the file's name says."""

import csv
import io
import itertools
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa

from classline.project.errors import UserError
from classline.project.files import draft_of
from classline.project.output import until_reader_leaves
from classline.reporting.spreadsheet import to_csv

Chunks = Iterator[pd.DataFrame]

# Excel's limit, less the header.
SHEET_ROWS = 2**20 - 1


def write_predictions(chunks: Chunks, output: Path | None) -> None:
    """Writes to a file, which appears only when it is whole, or else to standard output."""
    if output is None:
        with until_reader_leaves():
            _csv(chunks, sys.stdout.buffer)
        return
    write = WRITERS.get(output.suffix.lower(), _csv)
    try:
        if output.exists() and not output.is_file():  # a pipe or a device
            with output.open("wb") as stream:
                write(chunks, stream)
            return
        output = output.resolve()
        with draft_of(output) as draft:
            with draft.open("wb") as stream:
                write(chunks, stream)
            if output.exists():
                _copy_permissions(output, draft)
    except PermissionError as error:
        raise UserError(f"{output} cannot be written: {error.strerror}.") from None


def _copy_permissions(source: Path, target: Path) -> None:
    with suppress(PermissionError, AttributeError):  # Windows has no groups
        os.chown(target, uid=-1, gid=source.stat().st_gid)  # -1 keeps the owner
    shutil.copymode(source, target)


def _csv(chunks: Chunks, stream: BinaryIO) -> None:
    for number, chunk in enumerate(chunks):
        stream.write(to_csv(chunk, header=number == 0).encode(errors="replace"))


def _tsv(chunks: Chunks, stream: BinaryIO) -> None:
    for number, chunk in enumerate(chunks):
        rows = csv.reader(io.StringIO(to_csv(chunk, header=number == 0)))
        text = io.StringIO()
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
        stream.write(text.getvalue().encode(errors="replace"))


def _parquet(chunks: Chunks, stream: BinaryIO) -> None:
    import pyarrow.parquet as pq

    def arrow(chunk: pd.DataFrame) -> pa.Table:
        arrays = []
        for _, column in chunk.items():
            is_typed = column.dtype.kind in "bif"  # boolean, integer or float
            arrays.append(pa.array(column if is_typed else column.astype("str")))
        return pa.table(arrays, list(chunk))

    tables = map(arrow, chunks)
    first = next(tables)
    with pq.ParquetWriter(stream, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _workbook(chunks: Chunks, stream: BinaryIO) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", value))
        text.data_type = "s"  # or =1+1 would be a formula
        return text

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("predictions")
    row_count = 0
    try:
        for chunk in chunks:
            if row_count == 0:
                sheet.append(list(map(cell, chunk.columns)))
            row_count += len(chunk)
            if row_count > SHEET_ROWS:
                raise UserError(f"A sheet holds {SHEET_ROWS:,} rows. Write .csv or .parquet.")
            for row in chunk.itertuples(index=False, name=None):
                sheet.append(list(map(cell, row)))
    finally:
        book.save(stream)  # a sheet that is left open complains when the program ends


WRITERS: dict[str, Callable[[Chunks, BinaryIO], None]] = {
    ".tsv": _tsv,
    ".xlsx": _workbook,
    ".parquet": _parquet,
    ".pq": _parquet,
}
