"""Reading the columns that are no inputs. They can still say for whom a model works."""

from typing import Any

import pandas as pd

from classline.config.columns import Column
from classline.dataset.names import words
from classline.reading.cells.dates import TIME_OF_DAY
from classline.reading.cells.text_columns import TextColumn
from classline.reading.cells.values import filled, values, written_as
from classline.reading.raw_table import RawTable
from classline.reading.reader import TypedTable

# A column holds numbers or dates if this share of its filled cells can be read as such.
MOSTLY_READ = 0.9
# Digits with a leading zero, as in a postcode, are no amount.
CODE = r"0\d+"
GUESSES = (Column(type="number"), Column(type="date"), Column(type="date", date_format=TIME_OF_DAY))


def other_columns(raw: RawTable, typed: TypedTable) -> pd.DataFrame:
    """Reads the file's columns that the schema lists, but not as inputs."""
    columns = {}
    for name, column in typed.written_as.items():
        if name in raw.text and name not in typed.table:
            columns[name] = other_values(raw.text[name], column)
    return pd.DataFrame(columns, index=range(len(raw)))


def other_values(cells: TextColumn, column: Column) -> Any:
    """Returns numbers or dates if the column is written as such, and otherwise categories.

    A cell that cannot be read is a gap.
    """
    # An id in digits, such as a shop's number, is no amount.
    kind = None if column.type == "id" else written_as(column)
    parsed, _ = values(cells, column.with_type(kind or "category"))
    return parsed


def guessed_column(name: str, cells: TextColumn) -> Column:
    """Gives a type to a column that the dataset never had."""
    given = filled(cells)
    if len(given) and not given.matches(CODE).any() and "id" not in words(name):
        for column in GUESSES:
            _, is_unreadable = values(given, column)
            if 1 - is_unreadable.mean() >= MOSTLY_READ:
                return column
    return Column(type="category")
