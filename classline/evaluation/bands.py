"""A few bands of numbers or dates, with round edges."""

import itertools
import math
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from classline.dataset.display import moment_text
from classline.dataset.schema import Array

# Each edge lies between two quantiles. The outer bands are small, since models fail at the ends.
EDGE_QUANTILES = ((0.05, 0.15), (0.25, 0.35), (0.45, 0.55), (0.65, 0.75), (0.85, 0.95))
# From the roundest: the start of a year, month, day, hour, minute or second.
DATE_UNITS = ("Y", "M", "D", "h", "m", "s")


def bands(values: Array, fewest_rows: int) -> tuple[list[str], Array]:
    """Returns the bands' names, and the band of each value. The values must have no gaps.

    No name gives the lowest or the highest value, which would be one person's.

    >>> names, _ = bands(np.arange(18.0, 70.0), fewest_rows=10)
    >>> names
    ['under 35', '35 to 44', '45 to 54', '55 and over']
    """
    edges = _edges(np.sort(values), fewest_rows)
    if not edges:
        return ["(any value)"], np.zeros(len(values), int)
    are_dates = values.dtype.kind == "M"
    names = _date_names(edges, values) if are_dates else _number_names(edges, values)
    return names, np.searchsorted(np.array(edges, values.dtype), values, "right")


def number_text(number: float) -> str:
    """Writes a number in full, without an exponent or needless zeros."""
    return np.format_float_positional(number + 0.0, trim="-")  # adding 0 turns -0 into 0


def _edges(ordered: Array, fewest_rows: int) -> list[Any]:
    """Returns the lowest value of each band but the first."""
    roundest = _roundest_date if ordered.dtype.kind == "M" else _roundest_number
    edges = []
    band_start = 0
    for low_share, high_share in EDGE_QUANTILES:
        low = ordered[int(low_share * len(ordered))]
        high = ordered[int(high_share * len(ordered))]
        if low == high:  # a value that many rows share ends a band, or starts the last one
            higher = ordered[ordered > low]
            lower = ordered[ordered < low]
            if higher.size:
                high = higher[0]
            elif lower.size:
                low = lower[-1]
            else:
                continue
        edge = roundest(low, high)
        rows_below = int(np.searchsorted(ordered, edge))
        if min(rows_below - band_start, len(ordered) - rows_below) >= fewest_rows:
            edges.append(edge)
            band_start = rows_below
    return edges


def _roundest_number(low: Any, high: Any) -> Any:
    """Returns the roundest number that is above `low` and at most `high`."""
    exact_high = Decimal(str(high))
    step = Decimal(10) ** math.ceil(math.log10(max(abs(low), abs(high))))
    divisors = itertools.cycle((2, 5))  # which give steps of 100, 50, 10, 5, 1 and so on
    while True:
        candidate = float(math.floor(exact_high / step) * step)
        if candidate > low:
            return candidate
        step /= next(divisors)


def _roundest_date(low: Any, high: Any) -> Any:
    for unit in DATE_UNITS:
        candidate = high.astype(f"datetime64[{unit}]").astype(high.dtype)
        if candidate > low:
            return candidate
    return high


def _number_names(edges: list[float], values: Array) -> list[str]:
    are_whole = bool((values % 1 == 0).all())
    names = [f"under {number_text(edges[0])}"]
    for start, stop in itertools.pairwise(edges):
        if not are_whole:
            names.append(f"{number_text(start)} to under {number_text(stop)}")
        elif stop - start == 1:
            names.append(number_text(start))
        else:
            names.append(f"{number_text(start)} to {number_text(stop - 1)}")
    return [*names, f"{number_text(edges[-1])} and over"]


def _date_names(edges: list[np.datetime64], values: Array) -> list[str]:
    # Times of day are stored as dates of one day, which means nothing.
    is_one_day = len(np.unique(values.astype("datetime64[D]"))) == 1
    form = "%H:%M:%S" if is_one_day else "%Y-%m-%d %H:%M:%S"
    in_full = [pd.Timestamp(edge).strftime(form) for edge in edges]
    texts = [moment_text(text).removesuffix(":00") for text in in_full]
    between = [f"{start} to before {stop}" for start, stop in itertools.pairwise(texts)]
    return [f"before {texts[0]}", *between, f"{texts[-1]} and later"]
