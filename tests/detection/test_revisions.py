"""Replacing a dataset's rows, and appending to them."""

from dataclasses import astuple
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from classline.config.source import Reading
from classline.detection.addition import added, appended, replaced
from classline.detection.choices import Choices
from classline.ingest.formats.load import read_source
from classline.project.errors import UserError
from tests.samples import customers, digits, write_image_folders

TABLE = customers(100)


@pytest.fixture
def versions(tmp_path):
    """Each call saves a table, if it is given one, and revises the last call's dataset."""
    history = []

    def revise(how, data, test=None, saved_as=None, **choices):
        paths = [tmp_path / f"{len(history)}{part}.csv" for part in ("", "-test")]
        for n, given in enumerate((data, test)):
            if isinstance(given, pd.DataFrame):
                given.to_csv(paths[n], index=False, **saved_as or {})
            else:
                paths[n] = given
        earlier = (history[-1].source, history[-1].dataset) if history else ()
        history.append(how(*earlier, *paths, Choices(**choices)))
        return history[-1]

    return revise


def counts(addition):
    """Added, changed, removed and the same."""
    return astuple(addition.changes)[:4]


@pytest.mark.parametrize("table", [TABLE, TABLE.drop(columns="customer_id")], ids=["id", "values"])
def test_saving_the_file_another_way_changes_no_row(versions, table):
    first = versions(added, table)
    days = pd.to_datetime(table["joined"]).dt.strftime("%d.%m.%Y")
    other = table.assign(joined=days, new=[1, 2] * 50, churn=table["churn"].str.upper())
    other = other.iloc[::-1, ::-1].rename(columns=str.title)
    second = versions(replaced, other, saved_as={"sep": ";", "decimal": ","}, drop=["spend"])
    assert counts(second) == (0, 0, 0, 100)
    columns = ["identity", "label"]
    assert np.array_equal(second.dataset.index[columns][::-1], first.dataset.index[columns])


def test_corrected_options_hold_after_a_replace(versions):
    table = pd.DataFrame(
        {"day": ["11/03/2024", "08/01/2024"], "x": ["2,600", "700"], "y": ["a", "b"]}
    )
    first = versions(added, table, table, reading=Reading(dates="mdy", decimal=","))
    assert first.dataset.inputs.loc[0].tolist() == [pd.Timestamp("2024-11-03"), 2.6]
    versions(replaced, table, reading=Reading(dates="dmy", decimal="."))
    inputs = versions(replaced, table).dataset.inputs
    assert inputs.loc[0].tolist() == inputs.loc[2].tolist() == [pd.Timestamp("2024-03-11"), 2600]


def test_a_declined_group_stays_declined(versions):
    table = TABLE.assign(customer_id=TABLE["customer_id"].str[:-1])
    assert versions(added, table).source.group == "customer_id"
    assert versions(replaced, table).source.group == "customer_id"
    assert versions(replaced, table, no_group=True).source.group is None
    assert versions(replaced, table).source.group is None


def test_a_known_id_replaces_its_row_and_a_test_row_stays_one(versions):
    versions(added, TABLE[:60], TABLE[60:80])
    news = TABLE.iloc[[0, 70, 80, 81]].assign(spend=1.5)
    last = versions(appended, news, saved_as={"sep": ";", "decimal": ","})
    assert counts(last) == (2, 2, 0, 78)
    rows = last.dataset.index.join(last.dataset.inputs).set_index("name")
    assert rows["spend"][news["customer_id"]].tolist() == [1.5] * 4
    assert set(rows.index[rows["official_test"]]) == set(TABLE["customer_id"][60:80])
    assert counts(versions(appended, TABLE[:1])) == (0, 1, 0, 81)


def test_without_ids_a_row_is_known_by_its_values(versions):
    table = TABLE.drop(columns="customer_id")
    versions(added, table[:60])
    flipped = table["churn"].mask(table.index == 55, "unsure")
    assert counts(versions(appended, table.assign(churn=flipped)[50:])) == (40, 1, 0, 59)


def test_rows_that_match_by_chance_are_all_kept(versions):
    table = TABLE[["plan", "member", "churn"]]
    versions(added, table[:60])
    assert counts(versions(appended, table[60:80])) == (20, 0, 0, 60)
    assert counts(versions(appended, table)) == (20, 0, 0, 80)


def test_a_few_rows_that_match_by_chance_replace_nothing(versions):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(0, 12, (900, 3)), columns=list("abc"))
    table["label"] = random.choice(["x", "y"], 900)
    versions(added, table[:600])
    assert counts(versions(appended, table[600:])) == (300, 0, 0, 600)


def answers(rows, seed):
    """Unrelated rows agree in half of their cells."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.choice(["yes", "no"], (rows, 12))).add_prefix("q")
    return table.assign(churn=random.choice(["left", "stayed"], rows))


def measured(rows, seed):
    return customers(rows, seed=seed).drop(columns="customer_id")


IDS = {
    "from 1": lambda rows: {"id": np.arange(rows) + 1},
    "from 1001": lambda rows: {"id": np.arange(rows) + 1001},
    "coded": lambda rows: {"id": [f"R{n:03}" for n in range(rows)]},
    "timer": lambda rows: {"elapsed_ms": np.arange(rows) * 10},
}


@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
@pytest.mark.parametrize("table", [answers, measured])
@pytest.mark.parametrize("rows", [3, 300])
def test_ids_that_start_again_overwrite_nothing(versions, ids, table, rows):
    first = versions(added, table(300, 0).assign(**ids(300)))
    assert first.source.id_column
    more = table(rows, 1).assign(**ids(rows))
    with pytest.raises(UserError, match=r"(?s)would overwrite.*--new-rows.*--corrections"):
        versions(appended, more)
    both = versions(appended, more, appended_as="new rows")
    assert counts(both) == (rows, 0, 0, 300)
    assert both.dataset.index["identity"].is_unique
    assert counts(versions(appended, more, appended_as="new rows")) == (0, 0, 0, 300 + rows)


def test_a_file_without_the_id_column_holds_new_rows(versions):
    versions(added, TABLE[:50])
    assert counts(versions(appended, TABLE[50:].drop(columns="customer_id"))) == (50, 0, 0, 50)


@pytest.mark.parametrize("change", [{"spend": 1.5}, {"churn": "left"}])
def test_corrections_to_much_of_the_data_must_be_named_as_such(versions, change):
    versions(added, TABLE)
    corrected = TABLE[:80].assign(**change)
    with pytest.raises(UserError, match="--corrections"):
        versions(appended, corrected)
    new, changed, removed, _ = counts(versions(appended, corrected, appended_as="corrections"))
    assert (new, changed, removed) == (0, (corrected != TABLE[:80]).any(axis=1).sum(), 0)


def test_an_id_that_names_several_rows_corrects_none(versions):
    versions(added, TABLE)
    versions(appended, customers(100, seed=1), appended_as="new rows")
    with pytest.raises(UserError, match="may name several rows"):
        versions(appended, customers(100, seed=1).assign(spend=1.5), appended_as="corrections")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["0", "1"], ["False", "True"]),
        (["0", "1"], ["0", "0", "0", "yes"]),
        (["left", "stayed"], ["gone", "here"]),
        (["01", "10", "11"], ["1", "10", "11"]),
        (["part time", "none"], ["part-time", "none", "none"]),
    ],
)
def test_classes_under_other_names_stop_an_append(versions, old, new):
    versions(added, TABLE[:60].assign(churn=np.resize(old, 60)))
    more = TABLE[60:].assign(churn=np.resize(new, 40))
    with pytest.raises(UserError, match="Spell the labels the same way"):
        versions(appended, more)
    labels = versions(appended, more, new_classes=True).dataset.index["label"]
    assert set(labels) == {*old, *new}


def test_a_stray_label_is_named_and_a_file_without_labels_is_refused(versions):
    versions(added, TABLE[:60])
    hints = versions(appended, TABLE[60:61].assign(churn="lfet")).hints
    assert "New classes: 'lfet'. Check their spelling." in hints
    with pytest.raises(UserError, match="has no labels"):
        versions(appended, TABLE[70:].assign(churn=""))


def test_appended_categories_are_matched_as_predict_matches_them(versions):
    old = {"zip": ["02134", "10001"], "work": ["Part time", "None"], "grade": ["A", "B"]}
    new = {"zip": [2134, 10001], "work": ["part-time", "NONE"], "grade": ["A-", "B"]}
    versions(added, TABLE[:60].assign(**{name: cells * 30 for name, cells in old.items()}))
    last = versions(appended, TABLE[60:].assign(**{name: c * 20 for name, c in new.items()}))
    found = {name: sorted(last.dataset.inputs[name].unique()) for name in old}
    assert found == {"zip": old["zip"], "work": ["None", "Part time"], "grade": ["A", "A-", "B"]}
    assert last.hints == ["New categories in 'grade': A-."]


def test_an_append_of_version_2_is_read_as_it_was(versions):
    table = TABLE.drop(columns="customer_id")
    versions(added, table[:60])
    last = versions(appended, table[50:])
    files = {n: r.model_copy(update={"appended_as": None}) for n, r in last.source.files.items()}
    stored = read_source(last.source.model_copy(update={"files": files}), Path())
    assert len(stored.index) == 100


def test_images_are_known_by_their_content(versions, tmp_path):
    images, labels = digits(30)
    versions(added, write_image_folders(tmp_path / "a", images[:20], labels[:20]))
    moved = write_image_folders(tmp_path / "b", images[18:24], ["7"] * 6)
    assert counts(versions(appended, moved)) == (4, 2, 0, 18)
    fewer = write_image_folders(tmp_path / "c", images[5:], labels[5:])
    assert counts(versions(replaced, fewer)) == (6, 6, 5, 13)


def test_a_test_set_of_another_form_is_not_dropped_silently(versions, tmp_path):
    versions(added, TABLE[:60], TABLE[60:])
    with pytest.raises(UserError, match="Give a new one with --test"):
        versions(replaced, write_image_folders(tmp_path / "a", *digits(20)))
