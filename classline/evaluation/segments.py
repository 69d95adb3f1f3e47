"""Segments: the rows that have one value of a column, or whose values lie in one band."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from classline.dataset.schema import Array
from classline.evaluation.bands import bands, number_text

# Fewer rows give no useful score, and their value may point to a person.
FEWEST_ROWS = 20
# With more values, numbers get bands, and the rarer categories are pooled.
MOST_VALUES = 12
LONGEST_NAME = 60
EMPTY = "(empty)"
POOLED = "(other values)"


@dataclass(frozen=True)
class Segment:
    name: str
    # (rows,): whether each row is in it.
    members: Array


def segments(column: pd.Series) -> list[Segment]:
    """Cuts a column into segments. Rows that are too few even when pooled are in none.

    >>> towns = pd.Series(["Oslo"] * 30 + [None] * 25 + ["Bodø"] * 15 + ["Alta"] * 5)
    >>> [(segment.name, int(segment.members.sum())) for segment in segments(towns)]
    [('Oslo', 30), ('(empty)', 25), ('(other values)', 20)]
    """
    is_gap = column.isna().to_numpy()
    names, numbers_of_values = _named_values(column.dropna())
    numbers = np.full(len(column), -1)
    numbers[~is_gap] = numbers_of_values

    sizes = np.bincount(numbers_of_values, minlength=len(names))
    commonest = np.argsort(-sizes, kind="stable")[:MOST_VALUES]
    candidates = [Segment(names[number], numbers == number) for number in sorted(commonest)]
    candidates.append(Segment(EMPTY, is_gap))
    found = [segment for segment in candidates if segment.members.sum() >= FEWEST_ROWS]

    is_left = np.ones(len(column), bool)
    for segment in found:
        is_left &= ~segment.members
    if is_left.sum() >= FEWEST_ROWS:
        found.append(Segment(POOLED, is_left))
    return found


def _named_values(values: pd.Series) -> tuple[list[str], Array]:
    """Returns the names of the values or bands in their order, and each value's place in it."""
    numbers, distinct = pd.factorize(values, sort=True)
    are_numbers = pd.api.types.is_numeric_dtype(values)
    are_dates = pd.api.types.is_datetime64_dtype(values)
    if (are_numbers or are_dates) and len(distinct) > MOST_VALUES:
        return bands(values.to_numpy(), FEWEST_ROWS)
    if are_numbers:
        return [number_text(number) for number in distinct], numbers
    return [_shortened(text) for text in distinct.astype(str)], numbers


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_NAME else text[:LONGEST_NAME] + "…"
