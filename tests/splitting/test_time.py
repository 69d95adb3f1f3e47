import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classline.project.errors import UserError
from classline.splitting.final_rows import final_rows
from classline.splitting.groups import keys_and_groups
from classline.splitting.overlap import measure_overlap
from tests.samples import schema_of
from tests.splitting.rows import as_first_fitted, index_of, split_rows


def visits(stay, seed=0):
    """1,000 rows of 100 customers over 1,000 days. Each customer is around for `stay` days."""
    random = np.random.default_rng(seed)
    customer = random.integers(0, 100, 1000)
    days = random.integers(0, 1001 - stay, 100)[customer] + random.integers(0, stay, 1000)
    time = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    return index_of([500, 500], time=time, group=customer.astype(str))


def assert_in_order(rows, index):
    is_test = (rows["part"] == "test").to_numpy()
    assert index["time"][rows["row"][~is_test]].max() <= index["time"][rows["row"][is_test]].min()
    assert not set(rows["group"][is_test]) & set(rows["group"][~is_test])
    rows = as_first_fitted(rows, index["time"])
    spans = index["time"][rows["row"]].groupby(rows["part"].to_numpy()).agg(["min", "max"])
    assert spans["max"]["train"] < spans["min"]["validation"]


def test_without_groups_the_latest_rows_are_tested_and_none_is_lost():
    index = index_of([250, 250], time=np.random.default_rng(0).permutation(500))
    rows = split_rows(index)
    assert_in_order(rows, index)
    assert rows["part"].value_counts().to_dict() == {"train": 360, "test": 100, "validation": 40}


def test_rows_of_one_moment_stay_together():
    index = index_of([50, 50], time=np.repeat([1, 2, 3], [5, 5, 90]))
    assert split_rows(index)["part"].tolist() == ["train"] * 5 + ["validation"] * 5 + ["test"] * 90


@given(st.integers(1, 1000), st.integers(0, 99))
def test_groups_keep_to_one_side_and_to_the_order_in_time(stay, seed):
    index = visits(stay, seed)
    rows = split_rows(index)
    assert_in_order(rows, index)
    rows = as_first_fitted(rows, index["time"])
    assert rows.groupby("group")["part"].nunique().max() == 1
    assert 0.15 < (rows["part"] == "test").mean() < 0.3


# If every customer spans all days, the best cut keeps at least 5/9 of the rows.
@pytest.mark.parametrize(("stay", "least"), [(1, 1000), (100, 930), (1000, 700)])
def test_few_rows_are_lost_and_they_are_counted(stay, least):
    index = visits(stay)
    rows = split_rows(index)
    assert len(rows) >= least
    inputs = index[["time"]]
    overlap = measure_overlap(rows, inputs, index, None, schema_of(inputs))
    assert overlap.rows_lost_to_time == 1000 - len(rows)


def test_the_order_of_the_file_changes_no_side():
    index = visits(500)
    shuffled = index.sample(frac=1, random_state=0).reset_index(drop=True)
    sides = [split_rows(rows).set_index("key")["part"].sort_index() for rows in (index, shuffled)]
    assert sides[0].equals(sides[1])


def test_rows_later_than_the_start_of_a_test_file_are_left_out():
    index = index_of([60, 60], time=np.r_[:100, 90:110], official_test=np.arange(120) >= 100)
    rows = split_rows(index)
    assert_in_order(rows, index)
    assert rows["row"].tolist() == [*range(91), *range(100, 120)]
    assert split_rows(index, test=0)["row"].tolist() == list(range(100))


def test_a_test_file_that_comes_first_is_refused():
    index = index_of([60, 60], time=np.r_[20:120, :20], official_test=np.arange(120) >= 100)
    with pytest.raises(UserError, match="begins at 0, and 100 of the 100 other rows are later"):
        split_rows(index)


def test_one_moment_cannot_be_split():
    with pytest.raises(UserError, match="after the rest in time"):
        split_rows(index_of([50, 50], time=1))


def test_the_final_model_gets_the_rows_that_the_split_left_out():
    index = visits(1000)
    rows = split_rows(index)
    rows["target"] = pd.factorize(index["label"], sort=True)[0][rows["row"]]
    keyed = keys_and_groups(index, None)
    every = final_rows(rows, len(rows), keyed, index)
    assert len(rows) < 800
    assert every["row"].tolist() == list(range(1000))
    assert every["key"].equals(keyed["key"])
    assert every.groupby(index["label"])["target"].nunique().tolist() == [1, 1]
    assert len(final_rows(rows[::2], len(rows), keyed, index)) == len(rows[::2])
    assert final_rows(rows, len(rows), keyed, index.drop(columns="time")) is None
