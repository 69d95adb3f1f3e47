"""Quantiles and thresholds that a model may store: none is the exact value of a single row."""

import numpy as np

from classline.dataset.privacy import MIN_GROUP_COUNT, count_groups
from classline.dataset.schema import Array

# A minimum or maximum is rounded outward by at most this fraction of the range.
MAX_BOUND_MARGIN = 0.2


def compute_private_quantiles(values: Array, groups: Array, fractions: Array) -> Array:
    """Return the quantiles of `values` at `fractions`, ignoring NaN.

    A quantile is exact if `MIN_GROUP_COUNT` groups have that value. Otherwise it is a round number
    below the next larger value or, for the minimum and the maximum, beyond the range.
    All quantiles are NaN if fewer than `MIN_GROUP_COUNT` groups have any value.

    >>> values = np.array([3120.5, 5000, 5000, 5000, 7431.25, 7702.75, 48107.76])
    >>> compute_private_quantiles(values, np.arange(7), np.array([0, 0.5, 0.7, 1])).tolist()
    [3000.0, 5000.0, 7600.0, 49000.0]
    """
    is_present = ~np.isnan(values)
    values = values[is_present].astype(float)
    groups = groups[is_present]
    if not has_enough_groups(groups):
        return np.full(len(fractions), np.nan)
    sorted_values = np.sort(values)
    quantiles = sorted_values[np.round(fractions * (len(values) - 1)).astype(int)]
    is_shared = _count_groups_at(quantiles, values, groups) >= MIN_GROUP_COUNT
    if is_shared.all():
        return quantiles
    lower_bound, upper_bound = _round_outward(sorted_values[0], sorted_values[-1])
    replacements = move_between_values(quantiles, sorted_values)
    replacements[quantiles == sorted_values[-1]] = upper_bound
    replacements[fractions == 0] = lower_bound
    return np.where(is_shared, quantiles, replacements)


def move_between_values(thresholds: Array, sorted_values: Array) -> Array:
    """Move each threshold to a round number between the two values that it separates.

    `value <= threshold` keeps its result for all `sorted_values`. The number is rounded because
    a series of exact midpoints would determine the values. Thresholds that separate nothing stay.

    >>> move_between_values(np.array([4.0, 5.0, 90.0]), np.array([4.0, 5.0, 38.0])).tolist()
    [4.5, 20.0, 90.0]
    """
    indices = np.searchsorted(sorted_values, thresholds, side="right")
    is_inside = (indices > 0) & (indices < len(sorted_values))
    lower = sorted_values[indices[is_inside] - 1].astype(float)
    upper = sorted_values[indices[is_inside]].astype(float)
    half_widths = upper / 2 - lower / 2
    steps = _floor_to_power_of_ten(half_widths)
    moved = thresholds.astype(float)
    moved[is_inside] = np.round((lower + half_widths) / steps) * steps
    return moved


def has_enough_groups(groups: Array) -> bool:
    """Return whether `groups` has `MIN_GROUP_COUNT` distinct values."""
    for _ in range(MIN_GROUP_COUNT - 1):  # linear time, unlike `np.unique`
        groups = groups[groups != groups[:1]]
    return len(groups) > 0


def _count_groups_at(quantiles: Array, values: Array, groups: Array) -> Array:
    """Return, for each of `quantiles`, the number of groups that have exactly that value."""
    candidates, candidate_indices = np.unique(quantiles, return_inverse=True)
    codes = np.searchsorted(candidates, values).clip(max=len(candidates) - 1)
    is_match = candidates[codes] == values
    return count_groups(codes[is_match], groups[is_match], len(candidates))[candidate_indices]


def _round_outward(minimum: float, maximum: float) -> tuple[float, float]:
    """Return round numbers strictly below `minimum` and above `maximum`."""
    step = _floor_to_power_of_ten(np.array(MAX_BOUND_MARGIN * (maximum - minimum)))
    # The tolerance keeps a bound strict when the division is inexact, as in 0.3 / 0.1.
    tolerance = 1e-6
    lower_bound = np.floor(minimum / step - tolerance) * step
    upper_bound = np.ceil(maximum / step + tolerance) * step
    return float(lower_bound), float(upper_bound)


def _floor_to_power_of_ten(values: Array) -> Array:
    return 10 ** np.floor(np.log10(np.maximum(values, np.finfo(float).tiny)))
