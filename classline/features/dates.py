"""A table's dates as numbers that will mean the same next month."""

import itertools
from typing import Literal

import numpy as np
import pandas as pd

from classline.dataset.schema import Array
from classline.dataset.utc_offsets import compute_offset_days, get_offsets

Part = Literal[
    "year", "month", "day_of_week", "hour", "day", "days_since_1970", "utc_day_of_week", "utc_hour"
]
UTC_PARTS: dict[Part, Part] = {"day_of_week": "utc_day_of_week", "hour": "utc_hour"}
# Daylight saving time changes one zone's offset by this many seconds.
MAX_OFFSET_RANGE_OF_ZONE = 3600
LOCAL_TIME_SIGNIFICANCE = 0.001
# Models of format version 2 took these of every date.
PARTS_IN_VERSION_2: list[Part] = ["days_since_1970", "month", "day", "day_of_week", "hour"]
# A month tells of a season only if nearly every row's month was seen in another year too.
SHARE_IN_REPEATED_MONTHS = 0.99
# Dates from so many years, such as dates of birth, are no clock that moves past the training rows.
FEWEST_YEARS = 10
# The pairs grow with the square of this.
MOST_DATES_PAIRED = 8


def choose_parts(table: pd.DataFrame, name: str, targets: Array) -> list[Part]:
    """Choose the features of the date column `name`, from the training rows.

    Across time zones, the hour and the weekday are in UTC, so that a prediction does not depend on
    how an instant is written. They stay local if local time is associated with `targets`.
    """
    parts = lasting_parts(table[name])
    offsets = pd.Series(get_offsets(table, name), dtype=float)
    has_several_zones = offsets.max() - offsets.min() > MAX_OFFSET_RANGE_OF_ZONE
    if not has_several_zones:
        return parts
    p_values = [_compute_p_value(_part(table[name], part), targets) for part in UTC_PARTS]
    if min(p_values) < LOCAL_TIME_SIGNIFICANCE:
        return parts
    return [UTC_PARTS.get(part, part) for part in parts]


def _compute_p_value(values: Array, targets: Array) -> float:
    """Test the independence of `values` and `targets` with a chi-squared test."""
    from scipy.stats import chi2_contingency  # slow to import, and seldom needed

    return float(chi2_contingency(pd.crosstab(values, targets)).pvalue)


def lasting_parts(dates: pd.Series) -> list[Part]:
    """Chooses the parts of these dates that later rows will repeat.

    >>> lasting_parts(pd.Series(pd.date_range("2024-01-01", "2025-06-30")))
    ['day_of_week', 'hour']
    >>> lasting_parts(pd.Series(pd.date_range("2023-01-01", "2024-12-31")))
    ['month', 'day_of_week', 'hour']
    """
    given = dates.dropna().dt
    parts: list[Part] = []
    if given.year.nunique() >= FEWEST_YEARS:
        parts.append("year")
    years_of_month = given.year.groupby(given.month).transform("nunique")
    if (years_of_month > 1).mean() >= SHARE_IN_REPEATED_MONTHS:
        parts.append("month")
    return [*parts, "day_of_week", "hour"]


def date_numbers(table: pd.DataFrame, parts: dict[str, list[Part]]) -> list[Array]:
    """Returns the named parts of each date, and the days between each two dates. Gaps are NaN."""
    columns = []
    for name, of_column in parts.items():
        columns += [_extract_part(table, name, part) for part in of_column]
    return columns + list(days_between(table, list(parts)).values())


def days_between(table: pd.DataFrame, dates: list[str]) -> dict[tuple[str, str], Array]:
    """Returns the elapsed days from the first to the second of each pair of dates."""
    days = {name: _part(table[name], "days_since_1970") for name in dates[:MOST_DATES_PAIRED]}
    intervals = {}
    for first, second in itertools.combinations(days, 2):
        offset_days = compute_offset_days(get_offsets(table, first), get_offsets(table, second))
        intervals[first, second] = days[second] - days[first] - offset_days
    return intervals


def _extract_part(table: pd.DataFrame, name: str, part: Part) -> Array:
    dates = table[name]
    if part in UTC_PARTS.values() and (offsets := get_offsets(table, name)) is not None:
        dates = dates - np.nan_to_num(offsets).astype("timedelta64[s]")
    return _part(dates, part)


def _part(dates: pd.Series, part: Part) -> Array:
    if part == "days_since_1970":
        return (dates.to_numpy("datetime64[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "D")
    return np.asarray(getattr(dates.dt, part.removeprefix("utc_")), float)
