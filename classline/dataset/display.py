"""Parsed values as text that their owner would recognise."""

from collections.abc import Mapping

import pandas as pd

from classline.config.columns import Column
from classline.dataset.utc_offsets import drop_offsets

MIDNIGHT = " 00:00:00"


def as_shown(
    rows: pd.DataFrame, columns: Mapping[str, Column], thousands: bool = False
) -> pd.DataFrame:
    """Booleans are yes or no, whole numbers have no decimals, and gaps are empty.

    A column of images is left out.
    """
    names = [name for name in drop_offsets(rows) if columns[name].type != "image"]
    shown = {name: _column(rows[name], columns[name], thousands) for name in names}
    return pd.DataFrame(shown, index=rows.index).astype("str").fillna("")


def with_yes_and_no(rows: pd.DataFrame, columns: Mapping[str, Column]) -> pd.DataFrame:
    """Turns the booleans into words, and leaves the other columns and all gaps as they are."""
    shown = rows.copy()
    for name in rows:
        if name in columns and columns[name].type == "boolean":
            shown[name] = _column(rows[name], columns[name], thousands=False)
    return shown


def moment_text(moment: object) -> str:
    """Leaves out a time of day that is midnight.

    >>> moment_text(pd.Timestamp("2024-01-31")), moment_text(pd.Timestamp("2024-01-31 08:30"))
    ('2024-01-31', '2024-01-31 08:30:00')
    """
    return str(moment).removesuffix(MIDNIGHT)


def _column(values: pd.Series, column: Column, thousands: bool) -> pd.Series:
    if column.type == "boolean":
        return values.map({1.0: "yes", 0.0: "no"})
    if column.type == "number":
        return values.map(("{:,.15g}" if thousands else "{:.15g}").format, na_action="ignore")
    if column.type == "date":
        return values.dt.strftime("%Y-%m-%d %H:%M:%S").str.removesuffix(MIDNIGHT)
    return values
