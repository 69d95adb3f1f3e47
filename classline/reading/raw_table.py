"""Rows as they arrived, before any cell is read."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

import pandas as pd

from classline.config.source import Reading
from classline.dataset.images import Images
from classline.dataset.names import matches
from classline.dataset.schema import Array, InputSchema
from classline.project.errors import UserError, did_you_mean
from classline.reading.cells.text_columns import TextTable

MOST_NAMED = 10
# Comparing names is slow, and a request may have a million keys.
MAX_NAMES_COMPARED = 1000


@dataclass(frozen=True)
class RawTable:
    """Its columns have the names that the schema gives them."""

    # The file's name, for messages.
    origin: str
    text: TextTable = field(default_factory=dict)
    # The columns that came with their types, and so need no parsing. An image is a path, a file's
    # bytes, a PIL image, an array, or None.
    typed: dict[str, Array | Images] = field(default_factory=dict)
    # What is known of how the file writes numbers and dates.
    reading: Reading = field(default_factory=Reading)
    # As text, if the rows have labels and those were asked for.
    labels: pd.Series | None = None
    # The columns by which a user knows the rows, such as ids, row numbers or file names.
    row_names: pd.DataFrame | None = None
    # What was skipped, such as a line of totals.
    notes: list[str] = field(default_factory=list)
    # Columns that were asked for with the labels, under the file's own names.
    other_text: TextTable = field(default_factory=dict)

    def __len__(self) -> int:
        return len(next(iter([*self.text.values(), *self.typed.values()])))


def list_stored_names(schema: InputSchema) -> list[str]:
    """Return the names of the columns that no formula computes."""
    return [name for name, column in schema.columns.items() if not column.formula]


def has_positional_names(schema: InputSchema) -> bool:
    """Return whether the model was trained on a table without a header."""
    return all(re.fullmatch(r"column_\d+", name) for name in list_stored_names(schema))


def assign_positional_names(schema: InputSchema, column_count: int) -> list[str]:
    """Name the columns of a table without a header, which may lack the label column."""
    stored_names = list_stored_names(schema)
    if column_count == len(stored_names):
        return stored_names
    return [f"column_{number}" for number in range(1, column_count + 1)]


def match_columns(schema: InputSchema, names: Collection[str], origin: str) -> dict[str, str]:
    """Finds the schema's columns among the given names. Only those that no input needs may lack."""
    found = matches(list_stored_names(schema), names)
    missing = [name for name in schema.raw_columns if name not in found]
    if not missing:
        return found
    spare = sorted(set(names) - set(found.values()))[:MAX_NAMES_COMPARED]
    listing = ", ".join(f"'{name}'{did_you_mean(name, spare)}" for name in missing[:MOST_NAMED])
    if len(missing) > MOST_NAMED:
        listing += f" and {len(missing) - MOST_NAMED:,} more"
    raise UserError(
        f"{origin} lacks the model's {listing}. Add each column; its cells may be empty."
    )
