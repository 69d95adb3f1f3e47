"""Refuse a workbook that is too large once decoded, before calamine allocates its memory.

calamine copies a shared or repeated text into each cell, and allocates the whole rectangle up to
the last value. A failed allocation aborts the process, so no exception can report it.
"""

import io
import re
import subprocess
import sys
import zipfile
from collections import Counter
from dataclasses import dataclass
from xml.parsers import expat

from classline.reading import limits

SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[\s/>]")
USE_OF_SHARED_TEXT = re.compile(rb"""t\s*=\s*["']s["'][^>]*>\s*<(?:\w+:)?v(?:\s[^>]*)?>\s*(\d+)""")
SHEET_DATA = re.compile(rb"sheetData[\s>]")
# Excel writes each cell as `<c r="B7"`. Sheets in any other form take the slower XML parser.
OTHER_CELL_FORMS = (re.compile(rb'<c(?! r="[A-Z]+\d+")[\s/>]'), re.compile(rb":c[\s/>]"))
COLUMN_LETTERS = re.compile(rb'<c r="([A-Z]+)')
ROW_NUMBER = re.compile(rb'<c r="[A-Z]+(\d+)')
CELL_REFERENCE = re.compile(r"([A-Za-z]*)([0-9]*)")
BLOCK_BYTES = 16 * 2**20

ODS_CELLS = ("table:table-cell", "table:covered-table-cell")
# About what a cell takes in memory beside its text, and in XML if it is not repeated.
BYTES_PER_ODS_CELL = 64

# A binary workbook's cells and texts, within the limits, and the interpreter.
TRIAL_MEMORY_BYTES = 4 * limits.LOADED_BYTES
TRIAL_LOAD = """
import io, resource, sys
from python_calamine import CalamineError, load_workbook

content = io.BytesIO(sys.stdin.buffer.read())
limit, _ = resource.getrlimit(resource.RLIMIT_DATA)
if not 0 <= limit <= int(sys.argv[1]):
    resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]),) * 2)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
book = load_workbook(content)
for title in book.sheet_names:
    try:
        book.get_sheet_by_name(title, load_merged_cells=False)
    except CalamineError:
        pass
"""


def check_workbook_size(content: io.BytesIO, name: str) -> None:
    """Raise `UserError` for a workbook past the limits, and `OSError` for corrupt XML."""
    if not zipfile.is_zipfile(content):
        _check_binary_workbook(content, name)
        return
    with zipfile.ZipFile(content) as archive:
        # This comes first, since the other checks decompress the members.
        limits.check_loaded_at_once(name, sum(member.file_size for member in archive.infolist()))
        members = [member.lower() for member in archive.namelist()]
        try:  # calamine tries each format in turn, so a check applies wherever its parts exist
            if any(member.endswith("workbook.bin") for member in members):
                _check_binary_workbook(content, name)
            if "content.xml" in archive.namelist():
                _OdsScanner(name).check_content(archive)
            _check_xlsx(archive, name)
        except (expat.ExpatError, ValueError) as error:
            raise OSError(f"its XML is corrupt ({str(error)[:100]})") from None


def _check_binary_workbook(content: io.BytesIO, name: str) -> None:
    """Load an .xls or .xlsb file in a process with a memory limit, which only Linux enforces."""
    if sys.platform != "linux":
        return
    command = [sys.executable, "-P", "-c", TRIAL_LOAD, str(TRIAL_MEMORY_BYTES)]
    result = subprocess.run(command, input=content.getvalue(), capture_output=True, check=False)
    if result.returncode < 0:  # killed by a signal; calamine reports any other failure again
        limits.check_loaded_at_once(name, TRIAL_MEMORY_BYTES)


def _check_xlsx(archive: zipfile.ZipFile, name: str) -> None:
    text_lengths: list[int] = []
    use_counts: Counter[bytes] = Counter()
    for member in archive.namelist():
        xml = archive.read(member)
        if member.lower().endswith("sharedstrings.xml"):
            text_lengths = [len(text) for text in SHARED_TEXT.split(xml)[1:]]
        elif SHEET_DATA.search(xml):
            use_counts.update(USE_OF_SHARED_TEXT.findall(xml))
            has_other_form = any(form.search(xml) for form in OTHER_CELL_FORMS)
            if has_other_form or _compute_max_cell_count(xml) > limits.LOADED_CELLS:
                _XlsxScanner(name).check_sheet(xml)
    text_size = sum(
        text_lengths[int(index)] * count
        for index, count in use_counts.items()
        if int(index) < len(text_lengths)
    )
    limits.check_loaded_at_once(name, text_size)


def _compute_max_cell_count(xml: bytes) -> int:
    """Return the size of the rectangle that covers all cells, the formatted empty ones too."""
    row_count = column_count = 0
    for start in range(0, len(xml), BLOCK_BYTES):
        end = xml.find(b"<", start + BLOCK_BYTES)
        block = xml[start : end if end >= 0 else None]
        columns = (
            _parse_column(letters.decode()) for letters in set(COLUMN_LETTERS.findall(block))
        )
        column_count = max(column_count, max(columns, default=0))
        row_count = max(row_count, max(map(int, set(ROW_NUMBER.findall(block))), default=0))
    return row_count * column_count


def _parse_column(letters: str) -> int:
    """Return a column's number, from 1. Seven letters are already past every limit.

    >>> _parse_column("AB")
    28
    """
    number = 0
    for letter in letters[:7].upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


@dataclass
class _XlsxScanner:
    """Track the rectangle up to a sheet's last value. A cell without `r` follows the previous."""

    name: str
    row: int = 0
    column: int = 0
    row_count: int = 0
    column_count: int = 0

    def check_sheet(self, xml: bytes) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._start_element
        parser.Parse(xml, True)

    def _start_element(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "row":
            self.row = int(attributes.get("r", self.row + 1))
            self.column = 0
        elif tag == "c":
            letters, digits = CELL_REFERENCE.findall(attributes.get("r", ""))[0]
            self.column = _parse_column(letters) or self.column + 1
            self.row = int(digits or self.row)
        elif tag in ("v", "is"):
            self.row_count = max(self.row_count, self.row)
            self.column_count = max(self.column_count, self.column)
            limits.check_sheet_range(self.name, self.row_count, self.column_count)


@dataclass
class _OdsScanner:
    """Add up an OpenDocument file with its repeats expanded. calamine loads all sheets at once.

    Empty cells and rows count only before a value, since a sheet usually ends with a million.
    """

    name: str
    size: int = 0
    earlier_cell_count: int = 0
    # The position in the current sheet, and the rectangle up to its last value.
    row: int = 0
    column: int = 0
    row_count: int = 0
    column_count: int = 0
    row_repeats: int = 1
    # How often the current cell occurs, or 0 outside a cell that has a value.
    cell_repeats: int = 0

    def check_content(self, archive: zipfile.ZipFile) -> None:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._start_element
        parser.CharacterDataHandler = lambda text: self._add_text(len(text.encode()))
        with archive.open("content.xml") as xml:
            parser.ParseFile(xml)

    def _start_element(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ODS_CELLS:
            self._start_cell(attributes)
        elif tag == "text:s":  # a run of spaces
            self._add_text(_get_repeats(attributes, "text:c"))
        elif tag == "table:table-row":
            self.row_repeats = _get_repeats(attributes, "table:number-rows-repeated")
            self.row += self.row_repeats
            self.column = self.cell_repeats = 0
        elif tag == "table:table":
            self.earlier_cell_count += self.row_count * self.column_count
            self.row = self.row_count = self.column_count = self.cell_repeats = 0
        elif self.cell_repeats > 1:  # a line break, for instance
            self._add_text(1)

    def _start_cell(self, attributes: dict[str, str]) -> None:
        repeats = _get_repeats(attributes, "table:number-columns-repeated")
        self.column += repeats
        values = [
            value
            for key, value in attributes.items()
            if key.startswith("office:") or key == "table:formula"
        ]
        self.cell_repeats = repeats * self.row_repeats if values else 0
        if not values:
            return
        self.row_count = self.row
        self.column_count = max(self.column_count, self.column)
        limits.check_sheet_range(self.name, self.row_count, self.column_count)
        cell_count = self.earlier_cell_count + self.row_count * self.column_count
        self.size += self.cell_repeats * (BYTES_PER_ODS_CELL + sum(map(len, values)))
        limits.check_loaded_at_once(self.name, self.size, cell_count)

    def _add_text(self, length: int) -> None:
        self.size += self.cell_repeats * length
        limits.check_loaded_at_once(self.name, self.size)


def _get_repeats(attributes: dict[str, str], key: str) -> int:
    return max(int(attributes.get(key, 1)), 1)
