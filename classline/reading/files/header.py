"""Finding a table's header among the first lines of its file."""

import itertools
import re
import statistics
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from classline.dataset.names import loose
from classline.reading import limits
from classline.reading.cells.values import NO_VALUE
from classline.reading.files.opened import filled_cells

Row = list[str]

NUMBER = re.compile(r"[-+$€£(]*[0-9.][-0-9.,/: eE%)]*")
# Expected names are looked for in this many rows. Titles and notes are seldom longer.
ROWS_COMPARED = 30
# A row with all its separators belongs to the table if it has this share of the usual cells.
SPARSEST_ROW = 0.6
# This many cells show whether a column holds numbers.
CELLS_EXAMINED = 10
# A row of words above fewer rows of numbers may just as well be data.
FEWEST_ROWS_BELOW_WORDS = 3
# Fewer numbers than this often rise by chance.
FEWEST_RISING_NAMES = 3
# Survey programs write these in a further row of their header.
QUALTRICS_ID = '{"ImportId"'
SURVEYMONKEY_KINDS = ("Response", "Open-Ended Response")


class TopAndCells(NamedTuple):
    """A column's cell in one row, and its cells below that. None of them is blank."""

    top: str
    cells: list[str]

    @property
    def is_numeric(self) -> bool:
        examined = self.cells[:CELLS_EXAMINED]
        numbers = [cell for cell in examined if NUMBER.fullmatch(cell)]
        return len(numbers) > len(examined) / 2

    @property
    def top_recurs(self) -> bool:
        """Tells whether the top cell is also a value below, which a name seldom is."""
        return self.top in self.cells


def find_start(rows: list[Row], expected: Collection[str]) -> tuple[int, bool]:
    """Returns the position of the table's first line, and whether that line is its header.

    `expected` are the names that the header should have, if they are known.

    >>> rows = [["Plants of 2024"], ["kind", "height"], ["fern", "30"], ["moss", "2"]]
    >>> find_start(rows, expected=[])
    (1, True)
    """
    usual_filled = statistics.median_high(filled_cells(row) for row in rows)
    start = _row_with_names(rows, expected, usual_filled)
    if start is None:
        start = _first_row_of_table(rows, usual_filled)
        if not _is_header(rows[start], rows[start + 1 :]):
            return start, False
    # Of two rows of words, the first may hold only headings over several columns.
    below = rows[start + 1 :]
    if _starts_with_words(below) and _completes_names(upper=rows[start], lower=below[0]):
        return start + 1, True
    if below and _has_repeats(rows[start]) and _names_numbers(_columns(below[0], below[1:])):
        return start + 1, True
    return start, True


def column_names(rows: list[Row], start: int, file_name: str) -> Row:
    """Returns the names in the header, which is at `start`.

    A row of headings above the header completes the names that are blank or repeated.
    """
    header = rows[start]
    if _omits_row_names(header, rows[start + 1 :]):
        return ["row_name", *header]
    above = rows[start - 1] if start else []
    if filled_cells(above) < 2:  # a title at most
        return header

    name_counts = Counter(header)
    names = []
    heading = ""
    total_length = 0
    for position, name in enumerate(header):
        cell_above = above[position] if position < len(above) else ""
        # A heading covers the columns up to the next one.
        heading = cell_above or heading
        if name and name_counts[name] > 1:
            names.append(f"{heading} {name}")
            total_length += len(names[-1])
            limits.check_column_names(file_name, len(names[-1]), total_length)
        elif name or position == 0:
            names.append(name)
        else:
            names.append(cell_above)
    return names


def further_header_rows(rows: list[Row]) -> int:
    """Counts the first rows below a header that hold units, dashes or a survey's remarks."""
    for position, row in enumerate(rows[:2]):
        if row[0].startswith(QUALTRICS_ID):
            return position + 1
    if len(rows) < 2:
        return 0
    is_dashes = not "".join(rows[0]).strip("-")
    is_of_survey = any(
        column.top in SURVEYMONKEY_KINDS and not column.top_recurs
        for column in _columns(rows[0], rows[1:])
    )
    return int(is_dashes or is_of_survey or _starts_with_words(rows))


def _row_with_names(rows: list[Row], expected: Collection[str], usual_filled: int) -> int | None:
    """Finds the first row that has most of the expected names."""
    wanted = {loose(name) for name in expected}
    if not wanted:
        return None
    for position, row in enumerate(rows[:ROWS_COMPARED]):
        if filled_cells(row) <= usual_filled / 2:
            continue
        present = wanted.intersection(loose(cell) for cell in row)
        if len(present) > len(wanted) / 2:
            return position
    return None


def _first_row_of_table(rows: list[Row], usual_filled: int) -> int:
    """Skips titles, which have few cells. A row with gaps has too, but has all its separators."""
    usual_width = statistics.mode(len(row) for row in rows)

    def is_in_table(position: int) -> bool:
        filled = filled_cells(rows[position])
        if filled >= usual_filled:
            return True
        # The next row's separators also count, since R writes a header that is one cell short.
        is_wide = any(len(row) >= usual_width for row in rows[position : position + 2])
        return is_wide and filled > usual_filled * SPARSEST_ROW

    return next(position for position in range(len(rows)) if is_in_table(position))


def _omits_row_names(header: Row, below: list[Row]) -> bool:
    """Tells whether the header is as R writes it, without a name for the column of row names."""
    rows_have_names = all(len(row) == len(header) + 1 and row[0] for row in below)
    # If every last cell is blank, the rows merely end in a separator.
    return rows_have_names and any(row[-1] for row in below)


def _starts_with_words(rows: list[Row]) -> bool:
    """Tells whether the first row has names or units, and the rest have numbers in their place."""
    if len(rows) <= FEWEST_ROWS_BELOW_WORDS:
        return False
    if any(NUMBER.fullmatch(cell) for cell in rows[0]):
        return False
    columns = _columns(rows[0], rows[1:])
    columns = [column for column in columns if column.top.lower() not in NO_VALUE]
    for column in columns:
        starts_with_digit = re.match(r"\W*\d", column.top)
        if starts_with_digit or column.top_recurs:
            return False
    return any(column.is_numeric for column in columns)


def _completes_names(upper: Row, lower: Row) -> bool:
    """Tells whether the upper row repeats a name, or has a blank that the lower row fills."""
    fills_blank = any(below and not above for above, below in itertools.zip_longest(upper, lower))
    return _has_repeats(upper) or fills_blank


def _has_repeats(row: Row) -> bool:
    names = [cell for cell in row if cell]
    return len(set(names)) < len(names)


def _names_numbers(columns: list[TopAndCells]) -> bool:
    """Tells whether a word stands above a column of numbers."""
    tops = [column.top for column in columns if column.is_numeric]
    return any(not NUMBER.fullmatch(top) and top.lower() not in NO_VALUE for top in tops)


def _columns(first: Row, rest: list[Row]) -> list[TopAndCells]:
    """Returns the columns that have a cell in the first row, and one or more in the rest."""
    columns = []
    for top, cells in zip(first, itertools.zip_longest(*rest), strict=False):
        filled = [cell for cell in cells if cell]
        if top and filled:
            columns.append(TopAndCells(top, filled))
    return columns


def _is_header(first: Row, rest: list[Row]) -> bool:
    """Tells whether the first row holds names, by how it differs from the rest."""
    columns = _columns(first, rest)
    if not columns:
        return not any(NUMBER.fullmatch(cell) for cell in first)

    if _names_numbers(columns):
        return True
    above_numbers = [column.top for column in columns if column.is_numeric]
    text_tops_recur = [column.top_recurs for column in columns if not column.is_numeric]
    if not above_numbers:
        return sum(text_tops_recur) < len(text_tops_recur) / 2

    # Names may be numbers too, such as years or wavelengths. Those rise, and do not recur below.
    if not _are_rising_numbers(above_numbers):
        return False
    if [float(top) for top in above_numbers[:3]] == [0, 1, 2]:  # as pandas numbers columns
        return True
    # The first names may be small numbers, which recur by chance.
    later_tops_recur = [column.top_recurs for column in columns[FEWEST_RISING_NAMES:]]
    return not any(text_tops_recur) and not any(later_tops_recur)


def _are_rising_numbers(cells: Row) -> bool:
    if len(cells) < FEWEST_RISING_NAMES:
        return False
    if not all(re.fullmatch(r"[0-9]+(\.[0-9]+)?", cell) for cell in cells):
        return False
    return all(float(left) < float(right) for left, right in itertools.pairwise(cells))
