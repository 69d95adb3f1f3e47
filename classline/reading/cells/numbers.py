"""Numbers as spreadsheets show them: `$1,234.50`, `(12)`, `12%` and `72,5 kg`."""

import re

import numpy as np
import pandas as pd

from classline.dataset.schema import Array

MARKS = (".", ",")
SPACES = " \u00a0\u202f"
MONEY = r"[A-Z]{0,2}\$|[€£¥₹₽₺₩%]|USD|EUR|GBP|CHF|zł|Kč|kr\.?|Rs\.?"
# An integer with thousands separators, such as 1,001 or 1.001.
GROUPED_INTEGER = f"[1-9][0-9]{{0,2}}(?:[,.'\u2019{SPACES}][0-9]{{3}}){{1,4}}"
# A longer cell is text, and is not worth the time of the patterns below.
LONGEST_CELL = 60
# Sums of the squares of larger values may overflow.
LARGEST = 1e100
# The digits and marks of East Asian keyboards.
FULL_WIDTH = "[\uff0c-\uff19]+"
MINUS_SIGN = "\u2212"
# In a unit as short as `ms`, an s is no plural.
LONGEST_SYMBOL = 2


def parse_both_ways(cells: pd.Series, unit: str | None = None) -> Array:
    """Reads each cell with a decimal point, and with a decimal comma.

    Returns values shaped (cells, 2), with NaN where a cell cannot be read in that way.

    >>> parse_both_ways(pd.Series(["1,500", "(2.5)", "72,5 kg"]), unit="kg").tolist()
    [[1500.0, 1.5], [-2.5, nan], [nan, 72.5]]
    """
    bare = cells
    divisors = np.ones(len(cells))
    has_english_comma = np.zeros(len(cells), bool)
    # Most columns hold plain numbers, and skip these slow steps.
    has_symbols = cells.str.contains(r"[^-0-9.,]")
    if has_symbols.any():
        short_cells = cells.mask(has_symbols & (cells.str.len() > LONGEST_CELL), "")
        bare = _without_symbols(short_cells, unit)
        divisors[cells.str.contains("%", regex=False)] = 100
        has_english_comma = cells.str.contains("^[-(]?[$£].*,").to_numpy()

    with_point = _values(bare, decimal=".", thousands=",") / divisors
    with_comma = _values(bare, decimal=",", thousands=".") / divisors
    # After $ or £, a comma marks thousands wherever it can.
    with_comma[has_english_comma & ~np.isnan(with_point)] = np.nan
    return np.column_stack([with_point, with_comma])


def unit_of(cell: str) -> str | None:
    """Returns the word after a number, in the singular if it is a long one."""
    match = re.fullmatch(r"[\W\d]*[0-9]\s*((?:[^\W\d_]|°)[^\d]{0,11})", cell)
    if match is None:
        return None
    unit = match[1]
    return unit.removesuffix("s") if len(unit) > LONGEST_SYMBOL else unit


def _without_symbols(cells: pd.Series, unit: str | None) -> pd.Series:
    """Removes units and currencies, and writes every minus as a hyphen."""
    if unit:
        cells = cells.str.replace(f"(?i)[{SPACES}]*{re.escape(unit)}s?$", "", regex=True)
    is_full_width = cells.str.fullmatch(FULL_WIDTH)
    if is_full_width.any():
        cells = cells.mask(is_full_width, cells.str.normalize("NFKC"))
    cells = cells.str.replace(f"^([-(]?)(?:{MONEY})[{SPACES}]*", r"\1", regex=True)
    cells = cells.str.replace(f"[{SPACES}]*(?:{MONEY})(\\)?)$", r"\1", regex=True)
    cells = cells.str.replace(MINUS_SIGN, "-")
    # Accountants write -12 as (12).
    return cells.str.replace(r"^\((.*)\)$", r"-\1", regex=True)


def _values(bare: pd.Series, decimal: str, thousands: str) -> Array:
    """Reads the cells that are numbers with these two marks. The rest are NaN."""
    is_number = bare.str.fullmatch(_number_pattern(decimal, thousands)).to_numpy()
    plain = bare[is_number].str.replace(thousands, "").str.replace(",", ".")
    if plain.str.contains("[^-0-9.eE]").any():  # looking is quicker than replacing
        plain = plain.str.replace("[^-0-9.eE]", "", regex=True)
    values = np.full(len(bare), np.nan)
    values[is_number] = plain.astype("float64[pyarrow]").to_numpy(float)
    values[np.abs(values) >= LARGEST] = np.nan
    return values


def _number_pattern(decimal: str, thousands: str) -> str:
    mark = re.escape(decimal)
    separator = f"[{thousands}'\u2019{SPACES}]"
    in_thousands = f"[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{3}})+"  # 1,234,567
    in_lakhs = f"[1-9][0-9]?(?:{separator}[0-9]{{2}})+{separator}[0-9]{{3}}"  # 12,34,567
    whole = f"(?:[0-9]+|{in_thousands}|{in_lakhs})"
    mantissa = f"(?:{whole}(?:{mark}[0-9]*)?|{mark}[0-9]+)"
    exponent = "(?:[eE][-+]?[0-9]{1,3})"
    return f"[-+]?{mantissa}{exponent}?"
