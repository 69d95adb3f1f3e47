"""Counting a column's values."""

import pandas as pd


def commonest_first(cells: pd.Series) -> pd.Series:
    """Counts each value. Ties are in alphabetical order, whatever the order of the rows."""
    return cells.value_counts().sort_index().sort_values(ascending=False, kind="stable")
