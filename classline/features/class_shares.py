"""Target encoding: for a column of many values, each value's share of each class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from classline.dataset.privacy import find_storable_values
from classline.dataset.schema import Array

# A training row's shares come from the other parts of the rows.
PARTS = 10
# The values must differ in their classes by this many standard errors more than chance gives.
EVIDENCE = 4
# Whole numbers count as codes if they tell more than this many bands of their size do.
BANDS = 16
# However clearly the values differ, a value's own rows are mixed with this many average ones.
LEAST_SMOOTHING = 0.5


@dataclass(frozen=True)
class ClassShares:
    values: list[str] | list[float]
    # (values + 1, classes), or one column for two classes. The last row serves all other values.
    shares: Array

    @classmethod
    def fit(cls, cells: pd.Series, targets: Array, groups: Array) -> tuple[Self, Array] | None:
        """Returns the shares, and each row's from a fit that never saw its group.

        Returns None if the values tell nothing of the classes.
        """
        smoothing = _estimate_smoothing(cells, targets, groups)
        if smoothing is None:
            return None
        from sklearn.model_selection import PredefinedSplit
        from sklearn.preprocessing import TargetEncoder

        values = find_storable_values(cells, groups)
        all_places = np.arange(-1, len(values))
        _, group_numbers = np.unique(groups, return_inverse=True)
        parts = PredefinedSplit(group_numbers % PARTS)
        encoder = TargetEncoder(categories=[all_places], smooth=smoothing, cv=parts)
        held_out = encoder.fit_transform(values.get_indexer(cells)[:, None], targets)
        shares = encoder.transform(np.roll(all_places, -1)[:, None])
        return cls(values.tolist(), shares.astype(np.float32)), held_out

    def transform(self, cells: pd.Series) -> Array:
        return self.shares[self._index.get_indexer(cells)]  # an unknown value's place is -1

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.values)


def fit_shares(
    table: pd.DataFrame, most_values: int, targets: Array, groups: Array
) -> tuple[dict[str, ClassShares], list[Array]]:
    """Returns the shares of each column that needs them, and the training rows' own."""
    by_column = {}
    held_out = []
    for name in table:
        if not _has_too_many_values(table[name], most_values):
            continue
        fitted = ClassShares.fit(table[name], targets, groups)
        if fitted:
            by_column[name], of_rows = fitted
            held_out.append(of_rows)
    return by_column, held_out


def needs_target_encoding(
    values: pd.Series, max_categories: int, targets: Array, groups: Array
) -> bool:
    """Return whether `fit_shares` would encode this column, without fitting the encoder."""
    if not _has_too_many_values(values, max_categories):
        return False
    return _estimate_smoothing(values, targets, groups) is not None


def _estimate_smoothing(values: pd.Series, targets: Array, groups: Array) -> float | None:
    """Apply `_smoothing` to one row for each pair of a value and a group."""
    rows = pd.DataFrame({"value": values.array, "group": groups, "target": targets})
    independent = rows.dropna().drop_duplicates(["value", "group"])
    return _smoothing(independent["value"], independent["target"].to_numpy())


def _has_too_many_values(cells: pd.Series, most: int) -> bool:
    """Tells categories, or whole numbers, of which a model could not keep each apart."""
    if pd.api.types.is_numeric_dtype(cells) and (np.floor(cells) < cells).any():
        return False
    return bool(cells.nunique() >= most)


def _smoothing(cells: pd.Series, targets: Array) -> float | None:
    """Returns the variance of the classes within a value, over that between the values.

    That many average rows are best mixed with a value's own. This is a one-way analysis of
    variance. Returns None if the values differ no more than chance explains.
    """
    bands = np.zeros(len(cells))
    if pd.api.types.is_numeric_dtype(cells):
        ranks = cells.rank(method="dense").to_numpy() - 1
        bands = ranks * BANDS // (ranks.max() + 1)
    squares_in_bands = _squares_within(bands, targets)
    squares_in_values = _squares_within(cells, targets)
    sizes = cells.value_counts().to_numpy()
    freedom_between = len(sizes) - len(np.unique(bands))
    freedom_within = len(cells) - len(sizes)
    if not squares_in_bands or min(freedom_between, freedom_within) < 1:
        return None

    between = (squares_in_bands - squares_in_values) / freedom_between
    within = squares_in_values / freedom_within
    by_chance = squares_in_bands / (freedom_between + freedom_within)
    standard_error = by_chance * np.sqrt(2 / freedom_between + 2 / freedom_within)
    if between - within < EVIDENCE * standard_error:
        return None
    typical_size = (len(cells) - np.square(sizes).sum() / len(cells)) / (len(sizes) - 1)
    return max(float(within * typical_size / (between - within)), LEAST_SMOOTHING)


def _squares_within(sets: pd.Series | Array, targets: Array) -> float:
    """Sums the squared distances of the one-hot targets from the mean of their set."""
    counts = pd.Series(targets).groupby(np.asarray(sets)).value_counts()
    sizes = counts.groupby(level=0).transform("sum")
    return float((counts * (1 - counts / sizes)).sum())
