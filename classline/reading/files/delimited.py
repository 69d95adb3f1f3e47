"""CSV and its relatives."""

import codecs
import csv
import io
import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Literal

from classline.config.source import Reading
from classline.dataset.names import matches
from classline.project.errors import UserError
from classline.reading import limits
from classline.reading.files.opened import Line, OpenedTable, Opener

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
WESTERN = "cp1252"
# Other scripts are suggested to the user, and never assumed. Other Latin encodings are not among
# them, since those often fit a Western table of mostly numbers better than its own does.
OTHER_SCRIPTS = [
    "cp1251",
    "cp1253",
    "cp1255",
    "cp1256",
    "cp874",
    "cp932",
    "cp949",
    "gb18030",
    "big5",
]
# The first byte beyond ASCII may come late in a file.
BYTES_EXAMINED = 64 * 2**20
# Western words have accents here and there, and other scripts nothing else.
WORD_OF_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4,30}|(?<!\w)[\xc0-\xff]{2,3}(?!\w)")
# A cell that goes on after its first quotation was written by a program that quotes nothing.
OPENS_WITH_QUOTATION = re.compile(rb'(?m)(?:^|\t)"[^"\t\r\n]+" *[^\s"]')

SEPARATORS = [",", ";", "\t", "|"]
# Detecting the separator is slow, so it sees only the start of a file.
SAMPLE_LINES = 100
SAMPLE_LENGTH = 20_000
FEWEST_SPACED_LINES = 3


def read(
    opener: Opener, name: str, reading: Reading, expected_names: Collection[str] = ()
) -> OpenedTable:
    """Opens a text table, and works out the encoding and separator that `reading` leaves open."""
    encoding = find_encoding(opener, name, reading.encoding)
    text = text_lines(opener, name, encoding)
    first_lines = list(itertools.islice(text, SAMPLE_LINES))
    separator = (
        reading.separator
        or match_separator(first_lines, expected_names)
        or _detect_separator(first_lines)
    )
    has_quoting = separator != "\t" or not OPENS_WITH_QUOTATION.search(_start(opener))
    lines = itertools.chain(first_lines, text)
    rows = parse_rows(lines, name, separator, has_quoting, detects_stray_quotes=True)
    detected = Reading.model_validate({"encoding": encoding, "separator": separator})
    return OpenedTable(rows, detected, typed=False)


def match_separator(lines: list[str], expected_names: Collection[str]) -> str | None:
    """Return the separator that splits the first line into a header with all `expected_names`.

    A header of one column has none, so the result is then one that splits no line either.
    """
    if not lines or not expected_names:
        return None
    for separator in [*SEPARATORS, " "]:
        header = _split_lines(lines[:1], separator)
        if not header or len(header[0]) > limits.COLUMNS:
            continue
        if len(matches(expected_names, header[0])) < len(expected_names):
            continue
        if len(header[0]) > 1 or all(len(row) <= 1 for row in _split_lines(lines, separator)):
            return separator
    return None


def _split_lines(lines: list[str], separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []


def text_lines(opener: Opener, name: str, encoding: str) -> Iterator[str]:
    """Yields the decoded lines with their line ends, and refuses one that is too long."""
    with opener() as file, io.TextIOWrapper(file, encoding, newline="") as text:
        try:
            while line := text.readline(limits.LINE_LENGTH):
                limits.check_row_length(name, len(line))
                yield line.lstrip("\ufeff")  # files that were joined have several of these marks
        except UnicodeError:
            raise UserError(
                f"{name} is not text in {encoding}. Save it as CSV UTF-8, or name its --encoding."
            ) from None


def _detect_separator(lines: list[str]) -> str:
    if _is_spaced(lines):
        return " "
    sample = "".join(lines)[:SAMPLE_LENGTH]
    if not re.search("[;\t|]", sample):
        return ","
    import clevercsv  # slow to import, and most files hold only commas

    dialect = clevercsv.Detector().detect(sample, list(SEPARATORS))
    if dialect is None or not dialect.delimiter:
        return ","
    return dialect.delimiter


def _is_spaced(lines: list[str]) -> bool:
    """Tells whether spaces, and nothing else, cut the lines into equally many cells."""
    lines = [line.strip() for line in lines if line.strip()]
    with_separators = [line for line in lines if re.search("[,;\t|]", re.sub('".*?"', "", line))]
    if len(lines) < FEWEST_SPACED_LINES or len(with_separators) > len(lines) / 2:
        return False
    try:
        first, *widths = map(len, csv.reader(lines, delimiter=" ", skipinitialspace=True))
    except (csv.Error, ValueError):
        return False
    # R writes a header without a cell for the rows' names.
    return first > 1 and set(widths) in ({first}, {first + 1})


def _start(opener: Opener) -> bytes:
    with opener() as file:
        return file.read(BYTES_EXAMINED + 1)


def find_encoding(opener: Opener, name: str, stated: str | None) -> str:
    """Unicode is detected reliably, so the stated encoding counts only for other files."""
    import chardet

    content = _start(opener)
    likeliest = chardet.detect(
        content,
        max_bytes=BYTES_EXAMINED,
        include_encodings=["ascii", *UNICODE, WESTERN, *OTHER_SCRIPTS],
        compat_names=False,
    )["encoding"]
    if not (likeliest or "").startswith(("utf-16", "utf-32")):
        _check_starts_as_text(content, name)
    if likeliest in UNICODE:
        return likeliest
    is_ascii = likeliest in ("ascii", None)
    if stated and not (is_ascii and len(content) <= BYTES_EXAMINED):
        return _standard_name(stated)
    if is_ascii:
        return "utf-8"
    word = WORD_OF_OTHER_SCRIPT.search(content)
    if word and likeliest in OTHER_SCRIPTS:
        raise UserError(
            f"{name} is not Unicode, and a cell may read '{word[0].decode(WESTERN, 'replace')}' or "
            f"'{word[0].decode(likeliest, 'replace')}'. Say which: --encoding {WESTERN} or "
            f"--encoding {likeliest}. If neither is right, name another, or save the file as CSV "
            "UTF-8."
        )
    return WESTERN


def _check_starts_as_text(content: bytes, name: str) -> None:
    """Further down, a zero byte is a stray one in a cell, and no sign of another format."""
    for number, line in enumerate(content[:SAMPLE_LENGTH].split(b"\n")[:SAMPLE_LINES], 1):
        if b"\0" in line:
            raise UserError(
                f"{name} is no plain text: line {number} holds the byte 0x00. Save it as CSV UTF-8."
            )


def _standard_name(encoding: str) -> str:
    try:
        b" ".decode(encoding, "ignore")  # also refuses codecs that are not for text, such as hex
    except LookupError:
        raise UserError(f"--encoding is '{encoding}'. Use a name such as cp1250.") from None
    return codecs.lookup(encoding).name


def parse_rows(
    text: Iterable[str],
    name: str,
    separator: str,
    has_quoting: bool = True,
    detects_stray_quotes: bool = False,
    max_field_length: int = 0,
) -> Iterator[Line]:
    """Yield each row's values, with the number of the line that it starts on."""
    csv.field_size_limit(max(limits.LINE_LENGTH, max_field_length))
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if has_quoting else csv.QUOTE_NONE
    reader = csv.reader(
        text, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True
    )
    lines_read = 0
    previous_width = 0
    try:
        for cells in reader:
            lines_in_row = reader.line_num - lines_read
            is_suspect = detects_stray_quotes and lines_in_row > 1
            if is_suspect and _swallows_rows(cells, separator, lines_in_row, previous_width):
                raise csv.Error(f"it takes in the rows up to line {reader.line_num}")
            if len(cells) > limits.COLUMNS:
                limits.check_table(name, columns=len(cells))
            yield lines_read + 1, cells
            lines_read = reader.line_num
            previous_width = len(cells)
    except csv.Error as error:
        raise UserError(
            f"{name}, line {lines_read + 1}: a quote is not closed where its cell ends "
            f'({error}). Close it, and write a quote inside a quoted cell as "".'
        ) from None


def _swallows_rows(cells: list[str], separator: str, line_count: int, width: int) -> bool:
    """Tells whether a stray quote has joined lines that are each a whole row of `width` cells."""
    row = separator.join(cells)
    is_prose = f"{separator} " in row
    if width < 2 or is_prose:
        return False
    lines = row.splitlines()
    return len(lines) == line_count and all(line.count(separator) == width - 1 for line in lines)
