"""The UTC offsets of a table's timestamps.

A date column holds local time as written, so that its hour and weekday keep their meaning. If any
of its values has an offset, the table has a companion column, which the schema does not list, with
the offsets in seconds. A value without an offset has NaN there.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

# A header cannot contain the last character, so no user's column has this prefix.
PREFIX = "UTC offset of\x1f"
SECONDS_PER_DAY = 86_400

Offsets = NDArray[np.float64]


def get_offset_column(name: str) -> str:
    """Return the name of the companion column of the date column `name`."""
    return PREFIX + name


def is_offset_column(name: object) -> bool:
    return str(name).startswith(PREFIX)


def get_offsets(table: "Mapping[str, Any] | pd.DataFrame", name: str) -> Offsets | None:
    """Return the offsets of the date column `name`, or None if `table` has none."""
    column = get_offset_column(name)
    return np.asarray(table[column]) if column in table else None


def drop_offsets(table: "pd.DataFrame") -> "pd.DataFrame":
    names = list(filter(is_offset_column, table))
    return table.drop(columns=names) if names else table


def compute_offset_days(start: Offsets | None, end: Offsets | None) -> Offsets:
    """Return the days by which a difference of local times exceeds the elapsed time.

    A timestamp without an offset is assumed to be in the time zone of the other.

    >>> compute_offset_days(np.array([0.0, np.nan]), np.array([21_600.0, 21_600.0])).tolist()
    [0.25, 0.0]
    """
    if start is None or end is None:
        return np.zeros(1)
    return np.nan_to_num(end - start) / SECONDS_PER_DAY
