"""CSV that is safe to open in a spreadsheet."""

import pandas as pd

FORMULA = r"^\s*[=+\-@]"
NUMBER = r"[-+]?[0-9]+(?:\.[0-9]+)?"


def to_csv(table: pd.DataFrame, header: bool = True) -> str:
    """Returns the table as CSV in which no cell or column name runs as a formula."""
    # By position, since names may repeat.
    safe_columns = {}
    for position, (_, column) in enumerate(table.items()):
        if pd.api.types.is_bool_dtype(column):
            safe_columns[position] = column.map({True: "true", False: "false"})
        elif pd.api.types.is_numeric_dtype(column):
            safe_columns[position] = column
        else:
            safe_columns[position] = as_text(column)
    names = as_text(pd.Series(table.columns)).tolist() if header else False
    return pd.DataFrame(safe_columns).to_csv(index=False, header=names, lineterminator="\n")


def as_text(cells: pd.Series) -> pd.Series:
    """Puts an apostrophe before each cell that a spreadsheet would run as a formula.

    >>> as_text(pd.Series(["=A1", "-5", "tall"])).tolist()
    ["'=A1", '-5', 'tall']
    """
    text = cells.astype("str").str.replace("\r\n?", "\n", regex=True)
    is_formula = text.str.contains(FORMULA) & ~text.str.fullmatch(NUMBER)
    return text.mask(is_formula, "'" + text)
