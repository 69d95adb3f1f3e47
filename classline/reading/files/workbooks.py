"""Excel and OpenDocument workbooks."""

import io
import zipfile
from typing import TYPE_CHECKING, Any

from classline.config.source import Reading
from classline.project.errors import UserError
from classline.reading import limits
from classline.reading.files.opened import (
    OpenedTable,
    Opener,
    chosen_part,
    filled_cells,
    whole_content,
)
from classline.reading.files.workbook_size import check_workbook_size

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

# The row and column of the top left cell, and of the bottom right one.
CellRange = tuple[tuple[int, int], tuple[int, int]]

# A table starts within this many rows, even below a title and notes.
ROWS_EXAMINED = 50


def read(opener: Opener, name: str, wanted: str | None) -> OpenedTable:
    """Opens the wanted sheet, or else the only sheet that holds a table."""
    import python_calamine as calamine

    content = io.BytesIO(whole_content(opener, name))
    check_workbook_size(content, name)
    # calamine cannot give the merged cells of OpenDocument.
    with_merges = not _is_open_document(content)
    content.seek(0)
    try:
        book = calamine.load_workbook(content)
        titles, visible_titles = _sheet_titles(book)
        if not titles:
            raise UserError(f"{name} has no sheet of cells.")
        tables = visible_titles or titles
        if len(tables) > 1 and not wanted:
            with_tables = [title for title in tables if _holds_table(book, title)]
            tables = with_tables or tables[:1]
        title = chosen_part(titles, tables, wanted, name)
        sheet = book.get_sheet_by_name(title, load_merged_cells=with_merges)
        last_row, last_column = sheet.end or (0, 0)
        limits.check_sheet_range(name, last_row + 1, last_column + 1)
        rows = sheet.to_python(skip_empty_area=False)
    except calamine.CalamineError as error:
        raise UserError(
            f"{name} cannot be read: {error}. Save it again without a password, or as CSV."
        ) from None
    if with_merges:
        _fill_merged_cells(rows, sheet.merged_cell_ranges, name)
    return OpenedTable(enumerate(rows, 1), Reading(sheet=title if len(titles) > 1 else None))


def _is_open_document(content: io.BytesIO) -> bool:
    if not zipfile.is_zipfile(content):
        return False
    with zipfile.ZipFile(content) as archive:
        return "mimetype" in archive.namelist()


def _sheet_titles(book: "CalamineWorkbook") -> tuple[list[str], list[str]]:
    """Returns the titles of all sheets of cells, and of those that are not hidden."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    titles = [sheet.name for sheet in sheets]
    visible_titles = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    return titles, visible_titles


def _holds_table(book: "CalamineWorkbook", title: str) -> bool:
    """Tells whether a sheet has at least two rows of at least two cells."""
    rows = book.get_sheet_by_name(title, load_merged_cells=False).to_python(nrows=ROWS_EXAMINED)
    wide_rows = [row for row in rows if filled_cells(row) > 1]
    return len(wide_rows) > 1


def _fill_merged_cells(rows: list[list[Any]], ranges: list[CellRange], name: str) -> None:
    """Copies each merged cell's value into every cell that it covers, unless it is a title."""
    size = cell_count = 0
    for (top, left), (bottom, right) in ranges:
        if top >= len(rows) or left >= len(rows[top]):
            continue
        is_title = right > left and filled_cells(rows[top]) == 1
        if is_title:
            continue
        value = rows[top][left]
        covered_rows = rows[top : bottom + 1]
        columns = slice(left, right + 1)
        width = len(rows[top][columns])
        cell_count += len(covered_rows) * width
        size += len(covered_rows) * width * len(str(value))
        limits.check_loaded_at_once(name, size, cell_count)
        for row in covered_rows:
            row[columns] = [value] * width
