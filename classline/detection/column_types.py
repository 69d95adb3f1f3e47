"""Deciding, once and over the whole column, what each column of a table holds."""

import numpy as np
import pandas as pd

from classline.config.columns import Column
from classline.dataset.names import words
from classline.dataset.schema import Array
from classline.detection import ids
from classline.ingest.id_names import is_named_like_id
from classline.project.errors import UserError
from classline.reading.cells import dates, numbers
from classline.reading.cells.text_columns import TextColumn
from classline.reading.cells.values import BOOLEANS, MISSING, filled, parse_both_ways

MOSTLY = 0.9
# Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese put no spaces between words.
UNSPACED = "[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"
BOOLEAN = f"(?i:{'|'.join(BOOLEANS)})"
WEB_ADDRESS = r"(?i:https?://|www\.)\S+"
DATE_WORDS = {"date", "dob", "datum", "fecha", "timestamp", "birthday"}
COMPACT_DATE = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"

# Days since 1900, as a spreadsheet counts them, from 1954 to 2064.
SERIAL_DATE = r"[2-5]\d{4}(\.\d+)?"
# Enough values to tell what a column cannot be.
VALUES_TRIED = 100
# With no more times than a day has hours, they are slots, and serve better as categories.
MOST_TIME_SLOTS = 24

# Short texts have a few words and are varied, and long ones need not be.
SHORT_TEXT_WORDS = 2
SHORT_TEXT_VARIETY = 0.2
LONG_TEXT_WORDS = 4
LONG_TEXT_VARIETY = 0.5
MOST_LONG_CATEGORIES = 100
LETTERS_PER_UNSPACED_WORD = 5

# Odd cells are mistakes if this share of the column can be read. Few categories look like dates.
SHARE_READ = {"numbers": MOSTLY, "times of day": MOSTLY, "dates": 0.3}
# So few different odd cells are mistakes even if only half of the column can be read.
FEW_STRAYS = 3
# With no more different values, a column such as 1, 2, 3, "4 or more" holds categories.
MOST_RATINGS = 10

EMPTY = Column(type="constant", why="is empty")
CONSTANT = Column(type="constant", why="has one value")
NUMBER = Column(type="number")
CATEGORY = Column(type="category")


def infer_column(name: str, cells: TextColumn, file: str) -> Column:
    """Leaves decimal marks and date orders open, since other columns may show them."""
    given = filled(cells)
    variants = len(pd.unique(cells.codes))
    if not len(given) and variants < 3:
        return EMPTY
    if variants == 1:
        return CONSTANT
    if not len(given):
        return CATEGORY
    distinct = given.distinct()
    if distinct.matches(BOOLEAN).all():
        return Column(type="boolean")
    if ids.is_id(name, given, distinct):
        return Column(type="id", why="is an id")
    return (
        _as_number(name, given, distinct, file)
        or _as_date(name, given, distinct, file)
        or _as_text(cells, given, distinct)
    )


def _as_number(name: str, given: TextColumn, distinct: TextColumn, file: str) -> Column | None:
    if not distinct[:VALUES_TRIED].matches(".{0,8}[0-9\uff10-\uff19].{0,50}").any():
        return None
    if (unread := _unread(given, NUMBER)).any():
        unit = numbers.unit_of(given[unread].first()) if unread.mean() > 0.5 else None
        column = Column(type="number", unit=unit) if unit else NUMBER
        if (unread := _unread(given, column)).any():
            _refuse_strays(name, given, unread, "numbers", file)
            return None
        return column
    if DATE_WORDS.intersection(words(name)) and distinct.matches(SERIAL_DATE).all():
        return Column(type="date")
    if len(distinct) > 2 and distinct.matches(COMPACT_DATE).all():
        return Column(type="date")
    if ids.is_running_number(name, given, distinct):
        return Column(type="id", why="numbers the rows")
    if not distinct.matches(r"\d+(\.0)?").all():
        return NUMBER
    if is_named_like_id(name):
        return CATEGORY
    is_code = distinct.matches(r"0\d\d+").any() or distinct.matches(r"\d{16,}").all()
    return None if is_code else NUMBER


def _as_date(name: str, given: TextColumn, distinct: TextColumn, file: str) -> Column | None:
    if len(distinct) > MOST_TIME_SLOTS and distinct.matches(rf"{dates.CLOCK}( ?[AaPp][Mm])?").all():
        column = Column(type="date", date_format=dates.TIME_OF_DAY)
        if (unread := _unread(given, column)).any():  # a typo, or durations such as 45:30
            _refuse_strays(name, given, unread, "times of day", file)
            return None
        return column
    if distinct[:VALUES_TRIED].each(_is_date_like).mean() < 0.5:
        return None
    column = Column(type="date")
    if (unread := _unread(given, column)).any():
        _refuse_strays(name, given, unread, "dates", file)
        return None
    if (short := distinct.matches(dates.TWO_DIGIT_YEAR)).any():
        first_year = dates.likely_first_year(parse_both_ways(distinct[short], column).ravel())
        return Column(type="date", first_year=first_year)
    return column


def _as_text(cells: TextColumn, given: TextColumn, distinct: TextColumn) -> Column:
    variety = len(distinct) / len(given)
    length = distinct.each(_words).mean()
    are_many = len(distinct) >= ids.FEWEST_ROWS_TO_JUDGE
    if length >= SHORT_TEXT_WORDS and variety > SHORT_TEXT_VARIETY and are_many:
        return Column(type="text")
    are_varied = variety > LONG_TEXT_VARIETY or len(distinct) > MOST_LONG_CATEGORIES
    if length >= LONG_TEXT_WORDS and are_varied:
        return Column(type="text")
    if variety > MOSTLY and distinct.matches(WEB_ADDRESS).mean() > MOSTLY:
        return Column(type="text")
    if variety > MOSTLY and len(given) >= ids.FEWEST_ROWS_TO_JUDGE:
        return Column(type="id", why="differs in nearly every row")
    # Among codes such as EU and APAC, NA is a code and no gap.
    if len(distinct) > 1 and cells.matches("NA").any() and distinct.matches("[A-Z]{2,5}").all():
        return Column(type="category", gaps=tuple(word for word in MISSING if word != "na"))
    return CATEGORY


def _unread(cells: TextColumn, column: Column) -> Array:
    first, second = np.isnan(parse_both_ways(cells, column)).T
    return first & second


def _refuse_strays(name: str, given: TextColumn, unread: Array, kind: str, file: str) -> None:
    """A few odd cells must not quietly turn a column of measurements into categories."""
    strays = given[unread].distinct()
    others = given[~unread]
    enough = 0.5 if len(strays) <= FEW_STRAYS else SHARE_READ[kind]
    if len(others) >= enough * len(given) and len(others.distinct()) > MOST_RATINGS:
        raise UserError(
            f"{file}, {strays.cited(name)}, and {len(others):,} other values are {kind}. Fix the "
            "cell, leave it empty, or --drop the column."
        )


def _is_date_like(cells: pd.Series) -> pd.Series:
    return (cells.str.len() < 60) & cells.str[:60].str.fullmatch(dates.DATE_LIKE)


def _words(cells: pd.Series) -> pd.Series:
    starts = cells.str[:80]
    return starts.str.count(r"\s+") + 1 + starts.str.count(UNSPACED) / LETTERS_PER_UNSPACED_WORD
