"""From a column of text to numbers, dates, booleans, categories or text."""

from typing import Any

import numpy as np
import pandas as pd

from classline.config.columns import Column
from classline.dataset.schema import Array
from classline.reading.cells import dates, numbers
from classline.reading.cells.text_columns import TextColumn

MISSING = ("na", "n/a", "n.a.", "#n/a", "nan", "nat", "null", "?", "<na>", "\\n")
# These may name a category, but among numbers and dates they are gaps.
NO_VALUE: tuple[str, ...] = (*MISSING, "-", "--", ".", "\u2013", "\u2014", "none", "unknown")
NO_VALUE += ("missing", "inf", "-inf", "infinity", "-infinity")
NO_VALUE += ("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv")
# With the words that spreadsheets in other languages save.
BOOLEANS = dict.fromkeys(("true", "yes", "y", "t", "wahr", "vrai", "verdadero"), 1.0)
BOOLEANS |= dict.fromkeys(("false", "no", "n", "f", "falsch", "faux", "falso"), 0.0)


def values(cells: TextColumn, column: Column, validate_hours: bool = True) -> tuple[Any, Array]:
    """Returns the values, and a mask of the cells that cannot be read.

    Without `validate_hours`, a time such as `99:00` overflows into the following days.
    """
    if column.type in ("category", "text"):
        gaps = MISSING if column.gaps is None else column.gaps
        return cells.each(_without, gaps), np.zeros(len(cells), bool)
    if column.type == "boolean":
        found = cells.each(_booleans)
    else:
        first_way, second_way = parse_both_ways(cells, column, validate_hours).T
        if column.decimal == "," or dates.order_of(column.date_format) == "mdy":
            first_way, second_way = second_way, first_way
        found = np.where(np.isnan(first_way), second_way, first_way)
    is_gap = cells.each(_is_gap, NO_VALUE if column.gaps is None else column.gaps)
    unread = np.isnan(found) & ~is_gap
    found[is_gap] = np.nan
    return dates.as_dates(found) if column.type == "date" else found, unread


def parse_both_ways(cells: TextColumn, column: Column, validate_hours: bool = True) -> Array:
    """Reads each number or date in both ways: (cells, 2)."""
    if written_as(column) != "date":
        return cells.each(numbers.parse_both_ways, column.unit)
    timestamps = cells.each(dates.parse_both_ways, column.date_format, column.first_year)
    if validate_hours:
        timestamps[cells.each(dates.has_invalid_hour)] = np.nan
    return timestamps


def as_labels(cells: TextColumn) -> pd.Series:
    """Only an empty label is a gap: `NA` may be a class."""
    return pd.Series(cells.each(_without, ()), dtype="str")


def written_as(column: Column) -> str | None:
    """Returns `number`, `date` or None. A column that is no input still has its format."""
    if column.is_input:
        return column.type if column.type in ("number", "date") else None
    if column.date_format:
        return "date"
    return "number" if column.decimal else None


def filled(cells: TextColumn) -> TextColumn:
    """Keeps the cells that hold a value."""
    is_gap = find_missing(cells)
    return cells[np.flatnonzero(~is_gap)] if is_gap.any() else cells


def find_missing(cells: TextColumn) -> Array:
    """Return a mask of the values that are empty, or a word for a missing value."""
    return cells.each(_is_gap, NO_VALUE)


def _is_gap(cells: pd.Series, gaps: tuple[str, ...]) -> pd.Series:
    longest = max(map(len, gaps), default=0)
    return cells.str[: longest + 1].str.lower().isin(["", *map(str.lower, gaps)])


def _without(cells: pd.Series, gaps: tuple[str, ...]) -> pd.Series:
    return cells.mask(_is_gap(cells, gaps))


def _booleans(cells: pd.Series) -> pd.Series:
    digits = {"1": 1.0, "0": 0.0, "1.0": 1.0, "0.0": 0.0}
    return cells.str.lower().map(BOOLEANS | digits).astype(float)
