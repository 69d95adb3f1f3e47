"""What spreadsheets put below a table: notes, and a row of totals that may be called anything."""

import math
from collections import defaultdict

import numpy as np

from classline.dataset.schema import Array
from classline.reading.cells import numbers
from classline.reading.cells.text_columns import TextColumn, TextTable, rows_of
from classline.reading.cells.values import filled

# Fewer terms may add up to the last cell by chance.
FEWEST_TERMS = 10
# Cells may be saved as they are shown.
ROUNDING = 1e-3
MOST_NOTES = 5
NUMBER_LIKE = r".{0,5}\d.{0,30}"


class ColumnSum:
    """Each array has two entries: for a decimal point, and for a decimal comma."""

    def __init__(self) -> None:
        self.total = np.zeros(2)
        self.terms = np.zeros(2, int)
        self.largest = np.zeros(2)

    def add(self, cells: TextColumn) -> None:
        for way, values in enumerate(_both_ways(filled(cells)).T):
            self.total[way] += values.sum()
            self.terms[way] += np.count_nonzero(values)
            self.largest[way] = np.fmax(self.largest[way], np.abs(values).max(initial=0))

    def terms_of(self, cell: TextColumn) -> int | None:
        """Counts the smaller numbers that the cell is the sum of. None means that it is no sum."""
        for way, value in enumerate(_both_ways(cell)[0]):
            if math.isclose(value, self.total[way], rel_tol=ROUNDING):
                return int(self.terms[way]) if self.largest[way] < abs(value) else 0
        return None


class Totals:
    """Adds up a file's columns a chunk at a time, to recognise a last row of totals."""

    def __init__(self) -> None:
        self._sums: dict[str, ColumnSum] = defaultdict(ColumnSum)

    def add(self, chunk: TextTable) -> None:
        for name, cells in chunk.items():
            self._sums[name].add(cells)

    def end(self, last_chunk: TextTable) -> bool:
        """Tells whether at least half of the numbers in the last row add up their columns."""
        counts = []
        for name, cells in last_chunk.items():
            last = cells[-1:]
            if last.matches(NUMBER_LIKE).any() and not np.isnan(_both_ways(last)).all():
                self._sums[name].add(cells[:-1])
                counts.append(self._sums[name].terms_of(last))
        sums = [count for count in counts if count is not None]
        return max(sums, default=0) >= FEWEST_TERMS and len(sums) >= len(counts) / 2


def footer(table: TextTable, label: str) -> dict[int, str]:
    """Finds the last lines that fill the label column but hold no data, each with the reason."""
    labels = table[label]
    is_data = ~labels.matches("")
    reasons = {}
    for row in reversed(np.flatnonzero(is_data)[-MOST_NOTES:]):
        others = (cells[row : row + 1] for name, cells in table.items() if name != label)
        is_alone = len(table) > 2 and all(cell.matches("")[0] for cell in others)
        is_a_class = (labels.codes == labels.codes[row]).sum() > 1
        if is_a_class or not is_alone:
            break
        is_data[row] = False
        reasons[labels.lines[row]] = "is a note below the table"
    if Totals().end(rows_of(table, is_data)):
        reasons[labels.lines[is_data][-1]] = "adds up the rows above it"
    return reasons


def _both_ways(cells: TextColumn) -> Array:
    return cells.each(numbers.parse_both_ways, None)
