"""Parsing the columns of an edited dataset by their initial types."""

from typing import Any

import numpy as np
import pandas as pd

from classline.config.columns import Column
from classline.dataset.initial_columns import PREFIX, list_edited_inputs
from classline.dataset.schema import InputSchema
from classline.reading.cells import dates
from classline.reading.cells.conventions import with_file_conventions
from classline.reading.cells.text_columns import rows_of, text_column
from classline.reading.cells.values import values
from classline.reading.raw_table import RawTable
from classline.reading.reader import TypedTable, rows_in_use


def resolve_initial_formats(
    raw: RawTable, typed: TypedTable, schema: InputSchema
) -> dict[str, Column]:
    """Return the initial columns, with the decimal marks and date orders of `raw`."""
    if schema.initial_columns is None:
        return typed.written_as
    initial = schema.initial_columns
    # Values that no longer fit their initial type are no error, as in any ignored column.
    ignored = {name: _ignore_with_format(column) for name, column in initial.items()}
    labelled_rows = rows_of(raw.text, rows_in_use(raw))
    resolved = with_file_conventions(labelled_rows, ignored, raw.reading, raw.origin, "train")
    return typed.written_as | {
        name: resolved[name].with_type(initial[name].type) for name in initial
    }


def parse_edited_inputs(
    raw: RawTable, formats: dict[str, Column], schema: InputSchema
) -> dict[str, Any]:
    """Return the index columns for the edited inputs. Invalid and absent values are missing."""
    absent = text_column(pd.Series(np.full(len(raw), "")))
    return {
        PREFIX + name: values(raw.text.get(name, absent), formats[name], validate_hours=False)[0]
        for name in list_edited_inputs(schema)
    }


def _ignore_with_format(column: Column) -> Column:
    update = {"type": "ignored"}
    if column.type == "number":
        update["decimal"] = column.decimal or "."
    elif column.type == "date":
        update["date_format"] = column.date_format or dates.FORMATS[None]
    return column.model_copy(update=update)
