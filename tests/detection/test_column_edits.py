"""Editing a column's type or format changes no row key, group or split."""

import numpy as np
import pandas as pd
import pytest

from classline.config.preparation import SplitSettings
from classline.dataset.storage import read_index, read_inputs, write_dataset
from classline.detection.addition import added, appended, replaced
from classline.splitting.duplicates import find_duplicates
from classline.splitting.groups import keys_and_groups
from classline.splitting.split import split
from tests.samples import sentences

ROW_COUNT = 200
EDITS = [
    {"amount": {"type": "ignored"}},
    {"amount": {"type": "id"}, "age": {"type": "number", "gaps": ["30", "31"]}},
    {"opened": {"type": "category"}, "region_id": {"type": "number", "decimal": "."}},
    {"note": {"type": "ignored"}, "member": {"type": "category"}, "town": {"type": "text"}},
]


def make_table(seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "amount": random.uniform(0, 9000, ROW_COUNT).round(2),
            "age": random.integers(18, 80, ROW_COUNT),
            "opened": pd.date_range("2020-01-13", periods=900)[
                random.integers(900, size=ROW_COUNT)
            ],
            "region_id": random.integers(1, 9, ROW_COUNT),
            "member": random.choice(["yes", "no"], ROW_COUNT),
            "town": random.choice(["Oslo", "OSLO", "Rome"], ROW_COUNT),
            "note": sentences(ROW_COUNT, words=20),
            "label": random.choice(["good", "bad"], ROW_COUNT),
        }
    )


def add_table(shop, kind):
    table = make_table()
    if kind == "duplicates":
        table = pd.concat([table, table[:30]], ignore_index=True)
    if kind == "duplicate texts":
        table.loc[:29, "note"] = table["note"][30:60].to_numpy()
    if kind in ("missing ids", "reused ids"):
        table["order_id"] = [f"A{number}" for number in range(ROW_COUNT)]
    if kind == "missing ids":
        table.loc[:9, "order_id"] = ""
    shop.add(added, table)
    if kind == "reused ids":
        more = make_table(seed=1).assign(order_id=table["order_id"], note=table["note"].str[::-1])
        shop.add(appended, more[:50], appended_as="new rows")
    return table


def compute_split(shop):
    """Return each row's key, group and split, through the files that the stages exchange."""
    directory = shop.folder / "raw"
    write_dataset(dataset := shop.dataset, directory)
    index = read_index(directory)
    inputs = read_inputs(directory, index.index.to_numpy())
    keyed = keys_and_groups(index, find_duplicates(inputs, index, dataset.info))
    return split(index, keyed, SplitSettings())


@pytest.mark.parametrize(
    "kind", ["no id", "duplicates", "duplicate texts", "missing ids", "reused ids"]
)
def test_an_edit_moves_no_row(shop, kind):
    add_table(shop, kind)
    expected = compute_split(shop)
    assert expected["group"].duplicated().sum() == (30 if "duplicate" in kind else 0)
    original = {name: c.model_dump(exclude_none=True) for name, c in shop.source.columns.items()}
    for edit in EDITS:
        shop.edit(**original | edit)
        assert compute_split(shop).equals(expected), edit


@pytest.mark.parametrize("new_type", ["category", "number", "ignored"])
def test_an_id_keeps_its_keys_under_another_type(shop, new_type):
    table = make_table().assign(order_id=range(1000, 1000 + ROW_COUNT))
    shop.add(added, table)
    shop.add(appended, table[:3].assign(amount=1.5))
    expected = compute_split(shop)
    shop.edit(order_id={"type": new_type})
    assert compute_split(shop).equals(expected)


def test_keys_outlast_an_edit_and_then_new_data(shop):
    table = add_table(shop, "no id")
    expected = compute_split(shop)
    shop.edit(amount={"type": "ignored"}, opened={"type": "category"})
    table.to_csv(shop.folder / "german.csv", index=False, sep=";", decimal=",")
    assert "0 added, 0 changed, 0 removed" in shop.add(replaced, shop.folder / "german.csv")
    assert compute_split(shop).equals(expected)
    more = make_table(seed=1)[:20].drop(columns="amount")
    assert "20 added, 0 changed" in shop.add(appended, more)
    assert shop.dataset.index["identity"][:ROW_COUNT].tolist() == expected["key"].tolist()


def test_a_file_without_initial_columns_has_the_same_keys(shop):
    add_table(shop, "missing ids")
    expected = compute_split(shop)
    shop.edit(without=["initial_columns"])
    assert compute_split(shop).equals(expected)


def test_duplicates_that_an_edit_reveals_stay_in_one_split(shop):
    table = make_table().drop(columns="note")
    shop.add(added, pd.concat([table.assign(batch="first"), table[:80].assign(batch="second")]))
    before = compute_split(shop)
    shop.edit(batch={"type": "ignored"})
    after = compute_split(shop)
    assert after["key"].equals(before["key"])
    assert before["part"][:80].tolist() != before["part"][ROW_COUNT:].tolist()
    assert after["part"][:80].tolist() == after["part"][ROW_COUNT:].tolist()


def test_a_few_rows_that_an_edit_makes_equal_move_no_row(shop):
    table = make_table().drop(columns="note")
    shop.add(added, pd.concat([table, table[:2].assign(amount=1.5)]))
    expected = compute_split(shop)
    shop.edit(amount={"type": "ignored"})
    assert compute_split(shop).equals(expected)
