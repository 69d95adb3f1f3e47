"""A table's numbers, booleans and dates as columns of a matrix."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
import pandas as pd

from classline.dataset.schema import Array
from classline.features.dates import Part, date_numbers
from classline.features.quantiles import compute_private_quantiles, has_enough_groups

# A curved column's ranks are interpolated between the ends of this many equal steps.
RANK_STEPS = 64
CURVES = 7
DEVIATION_OF_RANKS = 12**-0.5
# More columns than this are better served by straight lines.
MOST_CURVED = 200
# A larger table is sampled, since sorting it all would tell no more.
ROWS_FOR_RANKS = 100_000
# Beside its curves, which already tell outliers apart, a scaled number is squashed to within this.
SQUASH_LIMIT = 3
# So that a square cannot overflow.
LARGEST_SQUARED = 1e6
# A larger table's columns are used where they lie, and not copied into one array.
MOST_CELLS_COPIED = 10_000_000

# Arrays of the same rows, each with some of the columns.
Blocks = list[Array]


def raw_numbers(table: pd.DataFrame, numbers: list[str], dates: dict[str, list[Part]]) -> Blocks:
    """Returns the numbers, each date's parts, and the days between each two dates. Gaps are NaN."""
    of_dates = date_numbers(table, dates)
    if len(table) * len(numbers) <= MOST_CELLS_COPIED:
        return [np.column_stack([table[numbers].to_numpy(float), *of_dates])]
    columns = [table[name].to_numpy(float) for name in numbers]
    return [column[:, None] for column in (*columns, *of_dates)]


def joined_rows(blocks: Blocks, rows: slice) -> Array:
    return np.hstack([block[rows] for block in blocks], dtype=float)


@dataclass(frozen=True)
class Scaler:
    """Fills gaps with medians, flags them, and scales the columns.

    >>> values = np.repeat([[0.0], [5.0], [10.0], [np.nan]], 3, axis=0)
    >>> Scaler.fit([values], np.arange(12), "unit").transform(values[::3]).tolist()
    [[0.0, 0.0], [0.5, 0.0], [1.0, 0.0], [0.5, 1.0]]
    """

    medians: Array
    # The columns that had gaps. Each gets another column that marks them.
    flagged: Array
    centres: Array
    widths: Array
    # The columns whose ranks count too.
    curved: Array
    # Their values at evenly spaced ranks: (curved columns, RANK_STEPS + 1).
    quantiles: Array

    @classmethod
    def fit(cls, blocks: Blocks, groups: Array, kind: str) -> Self:
        """Fits the scaling that `kind` names, as `Encoding.numbers` does."""
        medians = [_compute_medians(block, groups) for block in blocks]
        has_gaps = [np.isnan(block).any(0) for block in blocks]

        def filled() -> Iterator[Array]:
            for block, of_block in zip(blocks, medians, strict=True):
                yield np.where(np.isnan(block), of_block, block)

        flags = (
            np.isnan(block[:, wanted]).astype(block.dtype)
            for block, wanted in zip(blocks, has_gaps, strict=True)
        )
        scales = [_compute_scales(block, groups, kind) for block in chain(filled(), flags)]
        centres, widths = np.hstack(scales)

        curved = curved_columns(filled()) if kind in ("curves", "ranks") else np.empty(0, int)
        quantiles = np.empty((0, RANK_STEPS + 1))
        if curved.size:
            fractions = np.linspace(0, 1, RANK_STEPS + 1)
            by_block = [_compute_quantiles(block, groups, fractions) for block in filled()]
            quantiles = np.vstack(by_block)[curved]
        flagged = np.flatnonzero(np.concatenate(has_gaps))
        return cls(np.concatenate(medians), flagged, centres, widths, curved, quantiles)

    def transform(self, values: Array) -> Array:
        """Returns the scaled numbers, then the flags of gaps, then the curves."""
        filled = _filled(values, self.medians, self.flagged)
        scaled = (filled - self.centres) / self.widths
        if not self.curved.size:
            return scaled
        blocks = [_squashed(scaled)]
        for column, quantiles in zip(self.curved, self.quantiles, strict=True):
            blocks.append(_curves(_ranks(filled[:, column], quantiles)))
        return np.hstack(blocks)

    def ranked(self, values: Array) -> Array:
        """Returns each number as the mean of its scaled value and its scaled rank, then the flags.

        The rank spreads values that crowd together, and the value keeps the gaps between them.
        """
        filled = _filled(values, self.medians, self.flagged)
        scaled = _squashed((filled - self.centres) / self.widths)
        for column, quantiles in zip(self.curved, self.quantiles, strict=True):
            scaled_ranks = (_ranks(filled[:, column], quantiles) - 0.5) / DEVIATION_OF_RANKS
            scaled[:, column] = (scaled[:, column] + scaled_ranks) / 2
        return scaled


def curved_columns(blocks: Iterable[Array]) -> Array:
    """Returns the places of the columns with over two values, or none if those are too many."""
    has_over_two_values = []
    for values in blocks:
        is_between = (values != values.min(0)) & (values != values.max(0))
        has_over_two_values += is_between.any(0).tolist()
    columns = np.flatnonzero(has_over_two_values)
    return columns if len(columns) <= MOST_CURVED else np.empty(0, int)


def _compute_scales(filled: Array, groups: Array, kind: str) -> Array:
    """Return the offset and the scale of each column, with shape (2, columns)."""
    low = filled.min(0)
    high = filled.max(0)
    if kind == "unit":
        centres, upper_bounds = _compute_bounds(filled, groups)
        widths = upper_bounds - centres
    elif kind == "none":
        centres = np.zeros_like(low)
        widths = np.ones_like(low)
    elif kind == "robust":
        centres = _compute_medians(filled, groups)
        widths = _compute_spreads(filled)
    else:
        centres = filled.mean(0)
        widths = filled.std(0)
        # The mean and the deviation of such a column would determine its one or two other values.
        is_sparse = _find_nearly_constant_columns(filled, groups)
        centres[is_sparse] = _compute_medians(filled[:, is_sparse], groups)
        widths[is_sparse] = _compute_spreads(filled[:, is_sparse])
    return np.array([centres, np.where((high > low) & (widths > 0), widths, 1)])


def _find_nearly_constant_columns(values: Array, groups: Array) -> Array:
    """Mark the columns in which only one or two groups differ from the median."""
    differs = values != np.median(_sample(values), 0)
    has_few_groups = [not has_enough_groups(groups[column]) for column in differs.T]
    return differs.any(0) & np.array(has_few_groups, bool)


def _compute_medians(values: Array, groups: Array) -> Array:
    return _compute_quantiles(values, groups, np.array([0.5]))[:, 0]


def _compute_bounds(values: Array, groups: Array) -> Array:
    """Return each column's lower and upper bound, from all rows, with shape (2, columns)."""
    bounds = [compute_private_quantiles(column, groups, np.array([0, 1])) for column in values.T]
    return np.nan_to_num(np.array(bounds, values.dtype).reshape(-1, 2).T)


def _compute_quantiles(values: Array, groups: Array, fractions: Array) -> Array:
    """Return shape (columns, fractions). A column with values in too few groups gets zeros."""
    quantiles = np.empty((values.shape[1], len(fractions)), values.dtype)
    for index, column in enumerate(values.T):
        rows = _sample(np.flatnonzero(~np.isnan(column)))
        quantiles[index] = compute_private_quantiles(column[rows], groups[rows], fractions)
    return np.nan_to_num(quantiles)


def _filled(values: Array, medians: Array, flagged: Array) -> Array:
    """Returns the values with medians in their gaps, and then the flags."""
    is_gap = np.isnan(values)
    return np.hstack([np.where(is_gap, medians, values), is_gap[:, flagged]])


def _sample(values: Array) -> Array:
    stride = len(values) // ROWS_FOR_RANKS + 1
    return values[::stride]


def _compute_spreads(values: Array) -> Array:
    """Return each column's median non-zero deviation from its median, rounded to a power of two.

    Unrounded, it would be the exact distance to one row's value.
    """
    sample = _sample(values)
    spreads = np.ptp(values, 0)  # for a column that is constant in the sample
    for column, distances in enumerate(np.abs(sample - np.median(sample, 0)).T):
        if distances.any():
            spreads[column] = np.median(distances[distances > 0])
    _, exponents = np.frexp(spreads)
    return np.ldexp(np.ones_like(spreads), exponents - 1)


def _squashed(scaled: Array) -> Array:
    clipped = scaled.clip(-LARGEST_SQUARED, LARGEST_SQUARED)
    return scaled / np.sqrt(1 + np.square(clipped / SQUASH_LIMIT))


def _ranks(values: Array, quantiles: Array) -> Array:
    """Returns ranks from 0 to 1. A value that fills several quantiles gets the mean of theirs."""
    distinct, positions = np.unique(quantiles, return_inverse=True)
    rank_sums = np.bincount(positions, weights=np.linspace(0, 1, len(quantiles)))
    return np.interp(values, distinct, rank_sums / np.bincount(positions))


def _curves(ranks: Array) -> Array:
    """Returns overlapping bumps along the rank, the quadratic B-splines: (rows, CURVES)."""
    # The curves peak at 0, 1, 2 and so on, and the ranks end half a step from the outer peaks.
    places = ranks * (CURVES - 2) + 0.5
    distances = np.abs(places[:, None] - np.arange(CURVES))
    near_peak = 0.75 - distances**2
    on_flank = np.maximum(1.5 - distances, 0) ** 2 / 2
    return np.where(distances < 0.5, near_peak, on_flank)
