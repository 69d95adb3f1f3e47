"""Which rows may score a model."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from classline.dataset.identity import identities
from classline.project.errors import UserError
from classline.splitting.groups import keys_and_groups
from classline.splitting.learned import SAME_GROUP, SAME_ID, SAME_ROW, TOO_EARLY, Learned, Rows
from classline.splitting.learned_file import read_learned, write_learned
from tests.samples import schema_of, sentences
from tests.splitting.rows import copies_in, index_for, info_for

ROLES = {"patient": "group", "day": "time"}


def measured(ids, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(len(ids), 3)), columns=list("abc"))
    return table.assign(label=random.integers(0, 2, len(ids)), id=list(map(str, ids)))


def rows_of(table):
    inputs = table.drop(columns=["label", "id", *ROLES], errors="ignore").reset_index(drop=True)
    key = ["id"] if "id" in table else []
    info = info_for(inputs, key=key, **{ROLES[name]: name for name in ROLES if name in table})
    roles = {ROLES[name]: table[name].to_numpy() for name in ROLES if name in table}
    identity = identities(table[key] if key else inputs)
    index = index_for(inputs, table["label"], identity=identity, **roles)
    rows = Rows.of(index, keys_and_groups(index, copies_in(inputs, index, key=key)))
    return replace(rows, targets=table["label"].to_numpy(), inputs=inputs), info


@pytest.fixture
def reasons(tmp_path):
    """How many new rows have each reason, for a model that went through its file."""

    def reasons(old, new):
        rows, info = rows_of(old)
        write_learned(Learned.of(rows, info), tmp_path / "training.npz")
        learned = read_learned(tmp_path / "training.npz", info.input_schema)
        found = learned.reasons_to_leave_out(rows_of(new)[0], info.input_schema, "id" in new)
        return dict(Counter(found.tolist()))

    return reasons


def test_a_row_is_known_by_its_id_and_under_a_new_id(reasons):
    old = measured(range(200))
    renamed = old[:30].assign(id=[f"new {n}" for n in range(30)])
    new = pd.concat([old[30:50], renamed, old[50:60].assign(a=0.5), measured(range(200, 300), 1)])
    assert reasons(old, new) == {SAME_ROW: 50, SAME_ID: 10, "": 100}
    assert reasons(old, new.drop(columns="id")) == {SAME_ROW: 50, "": 110}


def test_new_rows_of_a_known_group_are_left_out(reasons):
    old = measured(range(200)).assign(patient=[f"P{n // 2}" for n in range(199)] + [None])
    new = measured(range(200, 300), 1).assign(patient=[f"P{n + 70}" for n in range(99)] + [None])
    assert reasons(old, new) == {SAME_GROUP: 30, "": 70}
    with pytest.raises(UserError, match="has no 'patient'"):
        reasons(old, new.drop(columns="patient"))


def test_a_forecast_is_scored_on_later_rows_alone(reasons):
    days = pd.date_range("2024-01-01", periods=300)
    new = measured(range(200, 400), 1).assign(day=days[100:])
    assert reasons(measured(range(200)).assign(day=days[:200]), new) == {TOO_EARLY: 99, "": 101}


def test_a_changed_copy_of_a_text_is_left_out(reasons):
    old = measured(range(200)).assign(message=sentences(200))
    changed = "Fwd: " + old["message"][:40].str.upper() + " ref 12"
    new = measured(range(200, 400), 1).assign(message=[*changed, *sentences(160, seed=1)])
    new.loc[:39, "label"] = old["label"][:40]
    assert reasons(old, new) == {SAME_ROW: 40, "": 160}


@pytest.mark.parametrize("levels", [3, 10, 20, 40])
@pytest.mark.parametrize("with_ids", [True, False])
def test_new_rows_that_merely_have_the_same_values_are_scored(reasons, levels, with_ids):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(0, levels, (3000, 3)) * 1.0, columns=list("abc"))
    table["label"] = (table["a"] > levels / 2).astype(int)
    if with_ids:
        table["id"] = table.index.astype(str)
    assert reasons(table[:2000], table[2000:]) == {"": 1000}
    if levels > 3:  # with so few kinds of row, a new one cannot be told from an old one
        assert reasons(table[:2000], table[:1000]) == {SAME_ROW: 1000}


def test_people_who_come_back_under_new_ids_are_scored(reasons):
    random = np.random.default_rng(0)
    visits = measured(range(300)).iloc[random.integers(0, 300, 900)]
    visits = visits.assign(id=list(map(str, range(900))), label=random.integers(0, 2, 900))
    assert reasons(visits[:600], visits[600:]) == {"": 300}


def test_a_model_without_groups_learns_them_from_the_dataset_or_cannot_be_scored():
    table = measured(range(300)).assign(patient=[f"P{n % 150}" for n in range(300)])
    learned = Learned.of(*rows_of(table[:100].drop(columns="patient")))
    rows, info = rows_of(table)
    found = learned.within(rows, info).reasons_to_leave_out(rows, info.input_schema, True)
    assert np.array_equal(found == "", np.arange(300) % 150 >= 100)
    with pytest.raises(UserError, match="no longer has those rows"):
        learned.within(*rows_of(table[100:]))


def test_a_model_of_version_2_knows_keys_and_values(tmp_path):
    old, _ = rows_of(measured(range(200)))
    np.save(tmp_path / "trained_on.npy", np.union1d(old.keys, identities(old.inputs)))
    learned = read_learned(tmp_path / "trained_on.npy", schema_of(old.inputs))
    renamed = measured(range(200))[:30].assign(id=[f"new {n}" for n in range(30)])
    new, _ = rows_of(pd.concat([renamed, measured(range(190, 250), 1)]))
    found = learned.reasons_to_leave_out(new, schema_of(old.inputs), exact_keys=True)
    assert Counter(found.tolist()) == {SAME_ROW: 30, SAME_ID: 10, "": 50}
