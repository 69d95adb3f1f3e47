import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classline.project.errors import UserError
from classline.splitting.folds import automatic_folds, fold_numbers, folds_in_time, stratified_folds


def test_images_get_folds_when_validation_is_small_and_tables_while_they_are_affordable():
    def folds(rows, validation, columns=0):
        return automatic_folds(validation, np.arange(rows) % 2, np.arange(rows), columns)

    assert [folds(1000, validation) for validation in (0, 100, 300)] == [0, 5, 0]
    assert [folds(40_000, 4000, 20), folds(40_000, 4000, 200), folds(90_000, 9000, 2)] == [5, 0, 0]


def test_folds_keep_groups_whole_and_refuse_to_outnumber_them():
    targets, groups = np.arange(200) % 2, np.arange(200) // 10
    for seed in (0, None):
        for fold in stratified_folds(targets, groups, 5, seed):
            assert set(groups[fold.held]).isdisjoint(groups[fold.learned])
            assert (fold.held.sum(), fold.learned.sum()) == (40, 160)
    with pytest.raises(UserError, match="cv_folds is 21"):
        stratified_folds(targets, groups, 21, 0)


@given(st.lists(st.integers(5, 60), min_size=2, max_size=6), st.integers(0, 99))
def test_folds_are_stratified_and_do_not_depend_on_the_order_of_rows(counts, seed):
    targets = np.repeat(np.arange(len(counts)), counts)
    keys, order = np.arange(len(targets)), np.random.default_rng(seed).permutation(len(targets))
    folds = fold_numbers(targets, keys, 5, seed)
    assert np.ptp(pd.crosstab(targets, folds).to_numpy(), axis=1).max() <= 1
    assert np.array_equal(fold_numbers(targets[order], keys[order], 5, seed), folds[order])


def test_folds_in_time_learn_from_the_past_of_other_groups():
    random = np.random.default_rng(0)
    times, groups = random.integers(0, 40, 300), random.integers(0, 200, 300)
    folds = folds_in_time(times, groups, 4)
    assert len(folds) == 4
    for fold in folds:
        assert times[fold.learned].max() < times[fold.held].min()
        assert set(groups[fold.learned]).isdisjoint(groups[fold.held])
    with pytest.raises(UserError, match="Use fewer folds"):
        folds_in_time(times, groups * 0, 4)
