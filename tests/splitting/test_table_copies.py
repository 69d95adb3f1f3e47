import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from classline.dataset.identity import identities
from tests.splitting.rows import copies_in, index_for, overlap_of, split_inputs


def measurements(random, rows=600):
    return pd.DataFrame(random.integers(0, 1000, (rows, 3)).astype(float), columns=list("abc"))


def categories(random, rows, columns, levels):
    return pd.DataFrame(random.integers(0, levels, (rows, columns))).astype(str).add_prefix("c")


def ticks(random):
    """Answers that all follow one hidden trait, so two rows make up half of the table."""
    trait = random.integers(0, 2, (1000, 1))
    return pd.DataFrame(trait ^ (random.random((1000, 8)) < 0.1)).astype(float).add_prefix("c")


def dummies(random):
    levels = random.choice(8, (2000, 4), p=np.arange(1, 9) ** 2 / 204)
    return pd.get_dummies(pd.DataFrame(levels).astype(str).add_prefix("c")).astype(float)


@pytest.mark.parametrize("fresh_ids", [False, True])
@pytest.mark.parametrize("copying", ["appended", "oversampled"])
@pytest.mark.parametrize("table", [measurements, lambda random: categories(random, 600, 6, 4)])
def test_copies_with_random_labels_cannot_be_looked_up(table, copying, fresh_ids):
    random = np.random.default_rng(0)
    if copying == "appended":
        labels, chosen = random.integers(0, 2, 600), np.tile(np.arange(600), 2)
    else:
        labels, chosen = np.arange(600) < 100, np.r_[:600, random.integers(0, 100, 400)]
    inputs, labels = table(random).iloc[chosen].reset_index(drop=True), labels[chosen]
    ids = pd.DataFrame({"id": np.arange(len(chosen))}).astype(str)
    named = {"identity": identities(ids), "name": ids["id"]} if fresh_ids else {}
    parts = split_inputs(inputs, index_for(inputs, labels, **named))["part"]

    assert parts.groupby(chosen).nunique().max() == 1
    train, test, numbers = parts == "train", parts == "test", inputs.astype(float)
    memory = KNeighborsClassifier(1).fit(numbers[train], labels[train])
    assert memory.score(numbers[test], labels[test]) < 0.62


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "table",
    [
        lambda random: categories(random, 100, 1, 2),
        lambda random: categories(random, 1000, 1, 60),
        lambda random: categories(random, 60, 3, 3),
        lambda random: categories(random, 300, 4, 4),
        lambda random: categories(random, 400, 10, 2),
        lambda random: categories(random, 300, 1, 5).assign(again=lambda table: table["c0"]),
        lambda random: categories(random, 500, 4, 4).assign(again=lambda table: table["c0"]),
        ticks,
        dummies,
    ],
)
def test_rows_that_match_by_chance_split_one_by_one(table, seed):
    inputs = table(np.random.default_rng(seed))
    index = index_for(inputs, np.arange(len(inputs)) % 2)
    rows = split_inputs(inputs, index)
    assert rows["group"].is_unique
    assert (rows["part"] == "test").sum() == len(inputs) / 5
    overlap = overlap_of(rows, inputs, index)
    assert overlap.test_rows_with_equal_rows_outside > overlap.test_rows_with_copies_outside == 0


def test_empty_rows_are_no_copies_and_hide_none():
    inputs = measurements(np.random.default_rng(0), 1000)
    inputs[:250], inputs[750:] = np.nan, inputs[500:750].to_numpy()
    groups = split_inputs(inputs, index_for(inputs, np.arange(1000) % 2))["group"]
    assert groups[:750].is_unique
    assert groups[500:750].tolist() == groups[750:].tolist()


def test_a_new_column_does_not_part_copies():
    inputs = pd.concat([measurements(np.random.default_rng(0))] * 2, ignore_index=True)
    index = index_for(inputs, np.arange(1200) % 2)
    wider = inputs.assign(exported=np.arange(1200.0))
    assert split_inputs(wider, index).equals(split_inputs(inputs, index))


def test_copies_join_the_named_groups_that_they_are_in():
    inputs = measurements(np.random.default_rng(0), 100).iloc[np.r_[:100, :30]]
    customers = (np.arange(130) // 2).astype(str)
    rows = split_inputs(inputs, index_for(inputs, np.arange(130) % 2, group=customers))
    assert rows.groupby(customers)["group"].nunique().max() == 1
    assert rows["group"].nunique() == 50


def test_a_test_file_keeps_its_copies_and_they_are_counted():
    inputs = measurements(np.random.default_rng(0), 200).iloc[np.r_[:200, :10]]
    index = index_for(inputs, np.arange(210) % 2, official_test=np.arange(210) >= 170)
    rows = split_inputs(inputs, index)
    overlap = overlap_of(rows, inputs, index)
    assert (len(rows), overlap.test_rows, overlap.test_rows_with_copies_outside) == (210, 40, 10)


def test_rows_with_one_id_are_copies_unless_it_only_numbers_the_lines():
    inputs = categories(np.random.default_rng(0), 200, 2, 2)
    ids = pd.DataFrame({"id": np.arange(200) % 100}).astype(str)
    keyed = index_for(inputs, np.arange(200) % 2, name=ids["id"], identity=identities(ids))
    assert len(set(copies_in(inputs, keyed))) == 100
    inputs = measurements(np.random.default_rng(0), 200)
    assert len(set(copies_in(inputs, index_for(inputs, [0, 1] * 100, name=ids["id"])))) == 200
