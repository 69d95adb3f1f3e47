import numpy as np
import pandas as pd
import pytest

from classline.features.numbers import Scaler
from classline.features.quantiles import compute_private_quantiles, move_between_values

DECILES = np.linspace(0, 1, 11)


def generate_values(seed):
    """Return values of a random size, scale and precision, and groups of about two rows."""
    random = np.random.default_rng(seed)
    row_count = random.integers(12, 300)
    values = random.normal(0, 30, row_count).round(random.integers(-1, 3))
    return values * 10.0 ** random.integers(-9, 9), random.integers(row_count // 2, size=row_count)


def test_quantiles_are_ordered_cover_the_range_and_equal_no_rare_value():
    for seed in range(200):
        values, groups = generate_values(seed)
        quantiles = compute_private_quantiles(values, groups, DECILES)
        group_counts = pd.Series(groups).groupby(values).nunique()
        rare_values = group_counts.index[group_counts < 3].to_numpy()
        assert not np.isclose(quantiles[:, None], rare_values, rtol=1e-9, atol=0).any()
        assert (np.diff(quantiles) >= 0).all()
        assert quantiles[0] <= values.min() <= values.max() <= quantiles[-1]
        exact = np.quantile(values, DECILES[1:-1], method="nearest")
        assert np.array_equal(values[:, None] <= quantiles[1:-1], values[:, None] <= exact)


def test_values_of_two_groups_have_no_quantiles():
    values = np.array([1.0, 2.0, 3.0, 4.0, np.nan])
    assert np.isnan(compute_private_quantiles(values, np.array([0, 0, 1, 1, 2]), DECILES)).all()


def test_a_moved_threshold_separates_the_same_values():
    for seed in range(50):
        values = np.sort(generate_values(seed)[0]).astype(np.float32)
        thresholds = values[values < values[-1]]
        moved = move_between_values(thresholds, values)
        assert not np.isin(moved, values).any()
        assert np.array_equal(values[:, None] <= moved, values[:, None] <= thresholds)


@pytest.mark.parametrize("seed", range(5))
def test_unit_scaling_keeps_training_values_between_0_and_1(seed):
    values, groups = generate_values(seed)
    scaled = Scaler.fit([values[:, None]], groups, "unit").transform(values[:, None])
    assert 0 <= scaled.min() < 0.2
    assert 0.8 < scaled.max() <= 1
