from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from classline.dataset.display import as_shown
from classline.detection.choices import Choices
from classline.detection.source import detect_source
from classline.ingest.formats.load import read_source
from tests.samples import digits, write_image_folders

RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "spend": RANDOM.uniform(0, 5000, 40),
        "visits": RANDOM.integers(0, 9, 40),
        "member": [True, False] * 20,
        "town": ["Oslo", "Rome", "Oslo", ""] * 10,
        "joined": pd.date_range("2024-01-10", periods=40),
        "label": ["a", "a", "b", "b"] * 10,
    }
)


@pytest.fixture
def add(tmp_path):
    def add(table, saved_as=None, **choices):
        table.to_csv(tmp_path / "t.csv", **{"index": False} | (saved_as or {}))
        source, _ = detect_source(tmp_path / "t.csv", None, Choices(**choices))
        return source, read_source(source, Path())

    return add


def identities(added):
    return added[1].index["identity"].tolist()


def test_capitals_tell_generated_ids_apart_and_no_others(add):
    def with_ids(pattern):
        return identities(add(ROWS.assign(id=[pattern.format(10 + n) for n in range(40)])))

    assert not set(with_ids("00150000{}Gv7qJ")) & set(with_ids("00150000{}gV7qJ"))
    assert with_ids("Customer-00{}") == with_ids("CUSTOMER-00{}")
    assert with_ids("9f86d081-{}ab") == with_ids("9F86D081-{}AB")


def test_identities_outlast_sorting_saving_relabelling_and_other_columns(add):
    first = add(ROWS)
    assert len(set(identities(first))) == 40
    german = {"sep": ";", "decimal": ",", "float_format": "%.15g", "date_format": "%d.%m.%Y"}
    assert identities(add(ROWS.assign(member=["TRUE", "FALSE"] * 20), german)) == identities(first)
    assert identities(add(ROWS.iloc[::-1, ::-1]))[::-1] == identities(first)
    assert identities(add(ROWS.assign(label=["a", "b"] * 20))) == identities(first)
    assert identities(add(ROWS, drop=["spend", "member", "joined"])) == identities(first)
    assert identities(add(ROWS.assign(new=[1, 2] * 20), key=first[0].key)) == identities(first)


def test_a_saved_index_is_no_key(add):
    resorted = ROWS[::-1].reset_index(drop=True)
    assert identities(add(resorted, {"index": True}))[::-1] == identities(add(ROWS))


def test_a_true_id_is_the_key_and_the_name(add):
    rows = ROWS.assign(order_id=[f"{n:04}" for n in range(40)])
    source, dataset = first = add(rows)
    assert source.key == ["order_id"]
    assert dataset.index["name"][7] == "0007"
    assert identities(add(rows.assign(visits=[1, 2] * 20, order_id=range(40)))) == identities(first)


def test_a_file_that_names_no_key_derives_the_same_one(add):
    source, dataset = add(ROWS)
    derived = read_source(source.model_copy(update={"key": []}), Path())
    assert derived.index["identity"].equals(dataset.index["identity"])


def test_an_image_keeps_its_identity_at_any_size(tmp_path):
    write_image_folders(tmp_path / "pets", *digits(20))
    source, _ = detect_source(tmp_path / "pets", None, Choices())
    small, large = (
        read_source(source.model_copy(update={"train": ["pets"], "image_size": side}), tmp_path)
        for side in (8, 16)
    )
    assert small.index.equals(large.index)
    assert small.index["identity"].is_unique
    assert all((tmp_path / name).is_file() for name in small.index["name"])


def test_a_table_of_one_text_column(add):
    texts = [f"my card number {n} has not arrived" for n in range(39)]
    _, dataset = add(pd.DataFrame({"message": [*texts, ""], "label": ROWS["label"]}))
    assert dataset.inputs["message"].dropna().tolist() == texts


def test_rows_are_shown_as_their_owner_knows_them(add):
    source, dataset = add(ROWS.assign(spend=[1234.5, 7] * 20, visits=[3, 4] * 20))
    shown = as_shown(dataset.inputs[2:4], source.columns)
    assert shown.to_numpy().tolist() == [
        ["1234.5", "3", "yes", "Oslo", "2024-01-12"],
        ["7", "4", "no", "", "2024-01-13"],
    ]
