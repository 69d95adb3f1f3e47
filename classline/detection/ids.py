"""Columns that name rows, or the people and things that rows belong to."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from classline.config.columns import Column
from classline.dataset.names import words
from classline.dataset.schema import Array
from classline.ingest.id_names import NUMBER_WORDS, PEOPLE, is_named_like_id, names_people
from classline.ingest.keys import are_whole_numbers, is_row_number, parse_integers
from classline.reading.cells.text_columns import TextColumn, TextTable
from classline.reading.cells.values import filled

NAME_WORDS = {"name", "surname", "username"}
# An id of one of these is a category: new rows will have the same values.
KINDS = {"category", "type", "class", "status", "region", "country", "state", "city", "channel"}
PLACES = {"store", "shop", "branch", "site", "department", "brand", "plan", "row", "index"}
# With fewer different values than these, an id is a category.
FEWEST_PEOPLE = 5
FEWEST_THINGS = 20
FEWEST_PLACES = 65
FEWEST_ROWS_TO_JUDGE = 20
CODE_LIKE = r"[A-Za-z]{1,8}[-_ ]?\d+|[0-9a-fA-F-]{8,}|\S+@\S+"
FRACTION = r"-?\d*[.,]\d*[1-9]\d*"
NEARLY_ALL = 0.98
# Measurements with this many expected repeats have none only once in a thousand tables.
CLEARLY_EXPECTED_REPEATS = 7
# A running number repeats at most this share as often as measurements would.
SHARE_OF_EXPECTED_REPEATS = 0.02
# A larger group could not stay on one side of a split.
LARGEST_GROUP = 1 / 3
# Without a telling name, a code names groups only if those hold at most this many rows on average,
MOST_ROWS_OF_UNNAMED_GROUP = 20
# and their labels differ at most this share as often as those of any two rows.
SHARE_OF_USUAL_DISAGREEMENT = 0.2


def is_id(name: str, cells: TextColumn, distinct: TextColumn) -> bool:
    """Goes by its name, unless it has so few values that it is a category."""
    if not is_named_like_id(name):
        return False
    name_words = set(words(name))
    # In an id, the separator of 1,001 marks thousands. An index may be a measurement.
    may_be_grouped = not name_words & {"index", "idx"} and are_whole_numbers(distinct)
    if distinct.matches(FRACTION).any() and not may_be_grouped:
        return False
    if len(distinct) == len(cells):
        return True
    if name_words & KINDS:
        return False
    if name_words & PLACES:
        return len(distinct) >= FEWEST_PLACES
    return len(distinct) >= (FEWEST_PEOPLE if names_people(name) else FEWEST_THINGS)


def is_running_number(name: str, cells: TextColumn, distinct: TextColumn) -> bool:
    """Tells whether whole numbers repeat far less often than measurements in their range would."""
    rows = len(cells)
    mostly_differ = len(distinct) >= max(FEWEST_ROWS_TO_JUDGE, NEARLY_ALL * rows)
    if not mostly_differ or not are_whole_numbers(distinct):
        return False
    repeats = rows - len(distinct)
    if not repeats and NUMBER_WORDS.intersection(words(name)[-1:]):
        return True
    span = np.ptp(cells.each(parse_integers)) + 1
    expected = rows**2 / (2 * span)
    return expected > CLEARLY_EXPECTED_REPEATS and repeats < SHARE_OF_EXPECTED_REPEATS * expected


def repeating_id(
    table: TextTable, columns: Mapping[str, Column], labels: Array, key: list[str]
) -> str | None:
    """Finds the column to group by: one whose values repeat, and are many enough to split by.

    If another column is the key, a person's id counts even without repeats: appends may add some.
    """
    candidates = {}
    for name, column in columns.items():
        names_someone = column.is_input and (_is_person(name) or _is_persons_name(name))
        if column.type not in ("id", "category") and not names_someone:
            continue
        cells = filled(table[name])
        sizes = np.unique(cells.codes, return_counts=True)[1]
        has_other_key = len(key) == 1 and key != [name]
        may_repeat = column.type == "id" and names_people(name) and has_other_key
        if len(sizes) == len(cells) and not may_repeat:
            continue
        if len(sizes) < FEWEST_PEOPLE or sizes.max() > LARGEST_GROUP * len(labels):
            continue
        if _names_groups(name, column, table[name], len(sizes), labels):
            candidates[name] = (not names_people(name), len(sizes))
    return min(candidates, key=candidates.__getitem__, default=None)


def _is_person(name: str) -> bool:
    return "".join(words(name)) in PEOPLE or "email" in words(name)


def _is_persons_name(name: str) -> bool:
    name_words = set(words(name))
    return bool(name_words & NAME_WORDS) and name_words <= NAME_WORDS | PEOPLE | {"full", "last"}


def _names_groups(name: str, column: Column, cells: TextColumn, groups: int, labels: Array) -> bool:
    values = filled(cells)
    if column.type == "id":
        return not is_row_number(name, values)
    if _is_person(name):
        return all(values.matches(CODE_LIKE + r"|\d+")) or groups >= FEWEST_PLACES
    are_many = groups >= max(FEWEST_THINGS, len(labels) / MOST_ROWS_OF_UNNAMED_GROUP)
    if not are_many or not (_is_persons_name(name) or all(values.matches(CODE_LIKE))):
        return False
    return _tells_label(cells.codes, labels)


def _tells_label(codes: Array, labels: Array) -> bool:
    """Tells whether rows with one value agree on the label far more often than any two rows."""
    rows = pd.DataFrame({"value": codes, "label": labels})
    earlier = rows.groupby("value")["label"].shift().dropna()
    differing = (earlier != rows["label"][earlier.index]).mean()
    usual = 1 - (rows["label"].value_counts(normalize=True) ** 2).sum()
    return len(earlier) >= FEWEST_ROWS_TO_JUDGE and differing < SHARE_OF_USUAL_DISAGREEMENT * usual
