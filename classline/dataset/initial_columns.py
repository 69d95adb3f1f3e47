"""A dataset's columns as they were typed when it was added.

Row keys and duplicates follow those types, so that editing a column moves no test row. The index
stores what an edit has changed, in columns whose names start with `PREFIX`.
"""

import pandas as pd

from classline.dataset.schema import InputSchema

PREFIX = "initial:"
# The index's `name` under the initial types. No input column has an empty name.
INITIAL_NAME = PREFIX


def list_edited_inputs(schema: InputSchema) -> list[str]:
    """Return the initial inputs whose values the current inputs lack, or parse differently."""
    return [
        name
        for name, column in schema.get_initial_schema().input_columns.items()
        if name not in schema.columns or schema.columns[name].drop_note() != column.drop_note()
    ]


def get_initial_inputs(
    inputs: pd.DataFrame, index: pd.DataFrame, schema: InputSchema
) -> pd.DataFrame:
    """Return the initial inputs, without formulas, of the rows that `inputs` and `index` share."""
    if schema.initial_columns is None:
        return schema.without_formulas(inputs)
    edited = set(list_edited_inputs(schema))
    columns = {
        name: (index[PREFIX + name] if name in edited else inputs[name]).array
        for name in schema.get_initial_schema().input_columns
    }
    return pd.DataFrame(columns, copy=False)


def get_initial_names(index: pd.DataFrame) -> pd.Series | None:
    """Return the rows' ids or file names under the initial types, or None if they have none."""
    return index.get(INITIAL_NAME, index.get("name"))
