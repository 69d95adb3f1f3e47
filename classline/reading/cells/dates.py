"""Dates and times in the usual ways of writing them."""

import datetime
import re

import numpy as np
import pandas as pd

from classline.dataset.schema import Array
from classline.reading.cells.time_zones import parse_offsets

ORDERS = ("dmy", "mdy")
FORMATS = {None: "%Y-%m-%d", "dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y"}
TIME_OF_DAY = "%H:%M:%S"

DATE_LIKE = r".*(?:\d[-/.年] ?\d|[A-Za-z]{3}[-., ]+\d).*"
TWO_DIGIT_YEAR = r"\d\d?[-/. ]+(?:\d\d?|[A-Za-z]+)[-/. ]+\d\d(?:[ ,T].*)?"
CLOCK = r"(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
# A time past 24:00, or an hour past 12 with AM. `13:00 PM` is redundant, but not ambiguous.
INVALID_HOUR = (
    r"(?:^|[T ])(?:(?:2[5-9]|[3-9]\d):\d\d|24:[0:.]*[1-9]"
    r"|(?:1[3-9]|2\d):[\d:.]+ ?[Aa]\.?[Mm])"
)
ZONE = r"(?: ?(?:Z|[A-Z]{2,4}T|UTC|[-+]\d\d(?::?\d\d)?))*"
MOMENT = rf"^(?P<day>.*?)(?:(?:^|T|,? +(?:at )?){CLOCK} ?(?P<half>[AaPp]\.?[Mm]\.?)?{ZONE})?$"
# The formats to try for each pattern, once all punctuation has become slashes.
SHAPES = {
    r"\d{4}/\d\d?(/\d\d?)?": ["%Y/%m/%d", "%Y/%m"],
    r"\d{8}": ["%Y%m%d"],
    r"\d\d?/[a-z]+/\d+": ["%d/%b/%Y", "%d/%B/%Y", "%d/%b/%y"],
    r"[a-z]+/\d.*": ["%b/%d/%Y", "%B/%d/%Y", "%b/%Y", "%B/%Y"],
}
# A longer cell is text, and is not worth the time of these patterns.
LONGEST_CELL = 59

# Spreadsheets count days from this one. The pattern covers the years 1927 to 2091.
SPREADSHEET_DAY_0 = pd.Timestamp("1899-12-30")
SPREADSHEET_DAY = r"[1-6]\d{4}(\.\d+)?"
MICROSECONDS_PER_SECOND = 1e6
MICROSECONDS_PER_DAY = 86_400e6

# Databases write the years 1 and 9999 for "never". Dates outside these years count as gaps.
EARLIEST_REAL_DATE = np.datetime64("1000")
LATEST_REAL_DATE = np.datetime64("2262")

# Two-digit years that leave no gap this long, such as birth years, are taken to be in the past.
SHORTEST_GAP_IN_YEARS = 10
# How many years from now a column of two-digit years may start, and how many it may end.
LATEST_START = 10
LATEST_END = 30


def order_of(date_format: str | None) -> str | None:
    """Returns `dmy` or `mdy` for a format that starts with both in numbers, else None."""
    if date_format is None:
        return None
    if re.match(r"%d\W+%m", date_format):
        return "dmy"
    if re.match(r"%m\W+%d", date_format):
        return "mdy"
    return None


def parse_both_ways(cells: pd.Series, date_format: str | None, first_year: int | None) -> Array:
    """Reads each cell with the day first, and with the month first.

    Returns microseconds from 1970, shaped (cells, 2), with NaN where a cell cannot be read in that
    way. The hour is the one that is written, whatever the zone. Only the format ISO8601 gives UTC.

    >>> values = parse_both_ways(pd.Series(["01/02/2024"]), date_format=None, first_year=None)
    >>> np.datetime_as_string(as_dates(values), unit="D").tolist()
    [['2024-02-01', '2024-01-02']]
    """
    in_format = _parsed(cells, date_format) if date_format else np.full(len(cells), np.nan)
    values = np.column_stack([in_format, in_format])

    may_be_date = ((cells.str.len() <= LONGEST_CELL) & cells.str.contains("[0-9]")).to_numpy()
    # A format with an order of day and month settles no cell, since a file may use the other.
    needs_search = may_be_date if order_of(date_format) else may_be_date & np.isnan(in_format)
    if needs_search.any():
        searched = _in_any_format(cells[needs_search], has_no_day=date_format == TIME_OF_DAY)
        is_unread = np.isnan(searched).all(axis=1, keepdims=True)
        values[needs_search] = np.where(is_unread, values[needs_search], searched)

    if first_year:
        has_short_year = cells.str.fullmatch(TWO_DIGIT_YEAR).to_numpy()
        if has_short_year.any():
            for order in range(len(ORDERS)):
                moments = values[has_short_year, order]
                values[has_short_year, order] = _in_century(moments, first_year)
    return values


def has_invalid_hour(cells: pd.Series) -> pd.Series:
    """Mark the values whose time of day is out of range, such as `99:00`."""
    return cells.str.contains(INVALID_HOUR)


def parse_utc_offsets(cells: pd.Series, date_format: str | None) -> Array:
    """Return the seconds by which each result of `parse_both_ways` is ahead of UTC, or NaN.

    A `date_format` that includes the zone converts to UTC, so the values that it parses get 0.
    """
    offsets = parse_offsets(cells)
    if date_format and re.search("ISO8601|%[zZ]", date_format):
        is_converted = _parsed(cells, date_format) == parse_both_ways(cells, date_format, None).T
        has_zone = ~np.isnan(offsets) | (date_format != "ISO8601")
        offsets[is_converted.any(axis=0) & has_zone] = 0
    return offsets


def as_dates(moments: Array) -> Array:
    """Converts microseconds from 1970 to dates. A date that stands for "never" becomes a gap."""
    dates = moments.astype("datetime64[us]")
    is_real = (dates > EARLIEST_REAL_DATE) & (dates < LATEST_REAL_DATE)
    return np.where(is_real, dates, np.datetime64("NaT", "us"))


def likely_first_year(microseconds: Array) -> int:
    """Finds where the century of two-digit years starts: amid the longest gap between years."""
    full_years = pd.DatetimeIndex(as_dates(microseconds)).year.dropna()
    years = np.unique(full_years % 100).astype(int)
    this_year = datetime.date.today().year
    # The last gap runs round to the first year, a century later.
    gaps = np.diff(years, append=years[0] + 100)
    longest_gap = int(gaps.max())
    if longest_gap < SHORTEST_GAP_IN_YEARS:
        return this_year - 99

    # The dates start after that gap, in the latest year that ends in those two digits.
    digits_after_gap = int(years[(gaps.argmax() + 1) % len(years)])
    latest_start = this_year + LATEST_START
    start = latest_start - (latest_start - digits_after_gap) % 100
    end = start + 100 - longest_gap
    if end > this_year + LATEST_END:
        start -= 100
    return start - longest_gap // 2


def _in_any_format(cells: pd.Series, has_no_day: bool) -> Array:
    """Reads a day and a time of day from each cell. Returns microseconds, shaped (cells, 2)."""
    parts = cells.str.extract(MOMENT).fillna("")
    # Many cells share a day, so each day is read once.
    day_of_cell, distinct_days = pd.factorize(parts["day"])
    midnights = _days(pd.Series(distinct_days))
    midnights[distinct_days == ""] = 0 if has_no_day else np.nan
    return midnights[day_of_cell] + _since_midnight(parts)[:, None]


def _since_midnight(parts: pd.DataFrame) -> Array:
    """Returns each time of day in microseconds, from the groups of MOMENT."""

    def numbers_in(group: str) -> Array:
        return parts[group].replace("", "0").astype(float).to_numpy()

    hours = numbers_in("hour")
    half_of_day = parts["half"].str[:1].str.lower()
    hours = np.where(half_of_day == "a", hours % 12, hours)
    hours = np.where(half_of_day == "p", hours % 12 + 12, hours)
    seconds = hours * 3600 + numbers_in("minute") * 60 + numbers_in("second")
    return np.round(seconds * MICROSECONDS_PER_SECOND)


def _days(text: pd.Series) -> Array:
    """Reads days in each of the ORDERS. Returns microseconds, shaped (days, 2)."""
    days = _with_slashes(text)
    values = np.full((len(days), len(ORDERS)), np.nan)
    for shape, formats in SHAPES.items():
        has_shape = days.str.fullmatch(shape).to_numpy()
        if has_shape.any():
            values[has_shape] = _parsed(days[has_shape], *formats)[:, None]

    needs_order = days.str.fullmatch(r"\d\d?/\d\d?/\d+").to_numpy()
    if needs_order.any():
        values[needs_order, 0] = _parsed(days[needs_order], "%d/%m/%Y", "%d/%m/%y")
        values[needs_order, 1] = _parsed(days[needs_order], "%m/%d/%Y", "%m/%d/%y")

    is_count = text.str.fullmatch(SPREADSHEET_DAY).to_numpy()
    if is_count.any():
        day_0 = SPREADSHEET_DAY_0.value / 1000  # from nanoseconds
        moments = text[is_count].astype(float).to_numpy() * MICROSECONDS_PER_DAY + day_0
        values[is_count] = moments.round(-6)[:, None]  # to whole seconds
    return values


def _with_slashes(text: pd.Series) -> pd.Series:
    """Rewrites `Mon, 2nd Sept. 2024` as `2/sep/2024`."""
    days = text.str.lower()
    days = days.str.replace(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+", "", regex=True)
    days = days.str.replace(r"(\d)(?:st|nd|rd|th)\b", r"\1", regex=True)
    days = days.str.replace(r"sept\b", "sep", regex=True)
    days = days.str.replace("[-/., 年月日]+", "/", regex=True)
    return days.str.rstrip("/")


def _parsed(cells: pd.Series, *formats: str) -> Array:
    """Reads each cell in the first format that fits it. Returns microseconds, or NaN."""
    values = np.full(len(cells), np.nan)
    for date_format in formats:
        dates = pd.to_datetime(cells, format=date_format, errors="coerce", utc=True)
        values = np.where(np.isnan(values), _microseconds(dates.dt.tz_localize(None)), values)
    return values


def _microseconds(dates: pd.Series) -> Array:
    return np.where(dates.isna(), np.nan, dates.to_numpy("datetime64[us]").astype(float))


def _in_century(microseconds: Array, first_year: int) -> Array:
    """Moves each date by whole centuries, into the hundred years from `first_year`."""
    dates = pd.Series(as_dates(microseconds))
    centuries_late = (dates.dt.year - first_year) // 100
    for centuries in centuries_late.dropna().unique():
        moved = dates - pd.DateOffset(years=100 * int(centuries))
        dates = dates.mask(centuries_late == centuries, moved)
    return _microseconds(dates)
