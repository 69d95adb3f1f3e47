"""Computed columns."""

import time

import numpy as np
import pandas as pd
import pytest

from classline.config.columns import Column
from classline.dataset.schema import InputSchema
from classline.detection.addition import added, appended, replaced
from classline.project.errors import UserError
from classline.reading.frames import from_python
from classline.reading.reader import read_table
from tests.samples import customers

GAP = np.nan
ROWS = pd.DataFrame(
    {
        "owed": ["6", "1,000.0", "", "-4"],
        "earned": ["4", "0", "2", "16"],
        "net pay (€)": ["1", "2", "3", "4"],
        "member": ["yes", "no", "yes", ""],
        "opened": ["2024-01-31", "2023-12-31", "", "2024-02-28"],
        "closed": ["2024-02-01 12:00", "2024-01-10 00:00", "2024-01-01 06:00", "2024-03-01 00:00"],
        "town": ["Oslo", "Rome", "Oslo", "Rome"],
    }
)
TYPES = ["number", "number", "number", "boolean", "date", "date", "category"]
COLUMNS = {name: Column(type=kind) for name, kind in zip(ROWS, TYPES, strict=True)}


def read(**columns):
    schema = InputSchema(columns=COLUMNS | columns)
    return read_table(from_python(ROWS, schema), schema, "count").table


def computed(formula, kind="number"):
    return read(load=Column(type=kind, formula=formula))["load"]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("owed + earned * 2", [14, 1000, GAP, 28]),
        ("-(owed - earned)", [-2, -1000, GAP, 20]),
        ("+earned ** 0.5", [2, 0, 2**0.5, 4]),
        ("earned // 3 + earned % 3", [2, 0, 2, 6]),
        ("owed\n  + 1\n", [7, 1001, GAP, -3]),
        ("Owed * `NET PAY (€)` + `net pay (€)`", [7, 2002, GAP, -12]),
        ("member * earned", [4, 0, 2, GAP]),
        ("owed > earned", [1, 1, GAP, 0]),
        ("0 < earned <= 4", [1, 0, 1, 0]),
        ("earned == 2 or earned >= 16", [0, 0, 1, 1]),
        ("earned != 0 and not member", [0, 0, 0, GAP]),
        ("log10(owed)", [np.log10(6), 3, GAP, GAP]),
        ("log(exp(earned))", [4, 0, 2, 16]),
        ("sqrt(abs(owed))", [6**0.5, 1000**0.5, GAP, 2]),
        ("round(earned / 3) + floor(earned / 3)", [2, 0, 1, 10]),
        ("min(owed, earned, 3)", [3, 0, GAP, -4]),
        ("max(owed, 0)", [6, 1000, GAP, 0]),
        ("closed - opened", [1.5, 10, GAP, 2]),
        ("opened >= '2024-01-31'", [1, 0, GAP, 1]),
        ("year(opened) * 100 + month(opened)", [202401, 202312, GAP, 202402]),
        ("day(opened) + hour(closed) / 100", [31.12, 31, GAP, 28]),
        ("weekday(opened)", [2, 6, GAP, 2]),
    ],
)
def test_a_formula_gives_its_values_and_a_gap_where_an_operand_has_one(formula, expected):
    np.testing.assert_allclose(computed(formula), expected)


@pytest.mark.parametrize(
    "formula",
    [
        "owed / earned",
        "owed // earned",
        "owed % earned",
        "earned / earned",
        "log(earned)",
        "sqrt(earned - 1)",
        "exp(owed)",
        "min(owed / earned, 5)",
        "owed / earned > 1",
        "(owed / earned) ** 0",
    ],
)
def test_what_has_no_result_is_a_gap(formula):
    assert computed(formula).isna().tolist()[:2] == [False, True]


def test_a_formula_may_give_a_date_or_a_boolean():
    due = pd.Series(["2024-02-04", "2023-12-31", None, "2024-03-15"], dtype="datetime64[us]")
    assert computed("opened + earned", "date").equals(due)
    assert computed("max(opened, '2024-01-01') - 1", "date")[1] == pd.Timestamp("2023-12-31")
    assert computed("opened + earned * 1e50", "date").isna().tolist() == [True, False, True, True]
    np.testing.assert_array_equal(computed("earned", "boolean"), [1, 0, 1, 1])


def test_operands_may_be_computed_and_need_not_be_inputs():
    table = read(
        owed=Column(type="ignored"),
        opened=Column(type="ignored", date_format="%Y-%m-%d"),
        days=Column(type="ignored", formula="closed - opened"),
        daily=Column(type="number", formula="owed / days"),
        doubled=Column(type="number", formula="daily * 2"),
    )
    np.testing.assert_allclose(table["doubled"], [8, 200, GAP, -4])
    assert not {"owed", "opened", "days"} & set(table)


@pytest.mark.parametrize(
    ("formula", "kind", "cause"),
    [
        ("owed / earnd", "number", "uses 'earnd'.*did you mean 'earned'"),
        ("owed /", "number", "cannot be read"),
        ("net pay * 2", "number", "`backticks`"),
        ("`net pay * 2", "number", "cannot be read"),
        ("`net pay (€)` ^ 2", "number", r"has `net pay \(€\) \^ 2`, which is not allowed"),
        ("town + 1", "number", "uses 'town', whose type is category"),
        ("load + 1", "number", "uses itself"),
        ("1 + 2", "number", "uses no column"),
        ("lgo(owed)", "number", "the function 'lgo'.*log"),
        ("log(owed, 2)", "number", "wrong number of values: 2"),
        ("min(owed)", "number", "wrong number of values: 1"),
        ("year(owed)", "number", "needs a date"),
        ("opened * 2", "number", "uses a date as a number"),
        ("opened + closed", "date", "uses a date as a number"),
        ("opened > 2024", "number", "compares a date with a number"),
        ("opened > '2024-13-01'", "number", "has the text '2024-13-01'"),
        ("opened + 1", "number", "Set the column's type to date"),
        ("owed + 1", "date", "Set the column's type to number"),
        ("owed + 1", "category", "needs the type number, boolean or date"),
    ],
)
def test_a_mistake_names_the_column_and_the_cause(formula, kind, cause):
    with pytest.raises(UserError, match=f"The formula of 'load'.*{cause}"):
        computed(formula, kind)


def test_formulas_cannot_go_round_in_a_circle():
    with pytest.raises(UserError, match=r"formula of 'a'.*'b', which is not computed yet"):
        read(a=Column(type="number", formula="b"), b=Column(type="number", formula="a"))


NOT_ARITHMETIC = {
    "attribute": "owed.real",
    "method": "owed.sum()",
    "other function": "owed + open('made', 'w')",
    "import": "owed + __import__('math')",
    "keyword": "round(owed, ndigits=1)",
    "unpacking": "max(*owed)",
    "lambda": "(lambda: owed)()",
    "comprehension": "[owed for owed in earned]",
    "generator": "max(owed for owed in earned)",
    "item": "owed[0]",
    "assignment": "(owed := earned)",
    "condition": "1if owed else 2",
    "membership": "owed in earned",
    "format": "f'{owed}'",
    "statements": "owed; earned",
    "shift": "owed << 10**10",
    "repeated text": "owed + 'a' * 10**10",
    "complex": "owed * 1j",
    "huge number": "owed * " + "9" * 900,
    "null": "owed\0",
    "brackets": "(" * 490 + "owed" + ")" * 490,
    "signs": "-" * 990 + "owed",
    "powers": "owed" + "**9" * 330 + ".a",
    "long": "owed + " * 1_000_000 + "1",
}


@pytest.mark.parametrize("formula", NOT_ARITHMETIC.values(), ids=NOT_ARITHMETIC)
def test_nothing_but_arithmetic_runs(formula, tmp_path, monkeypatch, recwarn):
    monkeypatch.chdir(tmp_path)
    start = time.process_time()
    with pytest.raises(UserError, match="The formula of 'load'") as refusal:
        computed(formula)
    assert time.process_time() - start < 2
    assert len(str(refusal.value)) < 400
    assert not list(tmp_path.iterdir())
    assert not recwarn.list


def test_a_huge_power_is_a_gap_and_takes_no_time():
    assert computed("owed + 9 ** 9 ** 9 ** 9").isna().all()


CUSTOMERS = customers(100)
PER_VISIT = {"type": "number", "formula": "spend / max(visits, 1)"}


@pytest.mark.parametrize(
    "table", [CUSTOMERS, CUSTOMERS.drop(columns="customer_id")], ids=["id", "values"]
)
def test_a_formula_outlasts_new_data_and_changes_no_identity(shop, table):
    shop.add(added, table)
    identities = shop.dataset.index["identity"]
    shop.edit(per_visit=PER_VISIT)
    assert shop.dataset.index["identity"].equals(identities)

    assert "0 added, 0 changed, 40 removed" in shop.add(replaced, table[:60], drop=["spend"])
    said = shop.add(appended, table[60:])
    assert "40 added, 0 changed, 0 removed" in said
    assert "from spend / max(visits, 1), 8 empty" in said
    assert shop.dataset.index["identity"].equals(identities)
    expected = table["spend"] / pd.to_numeric(table["visits"]).clip(lower=1)
    np.testing.assert_allclose(shop.dataset.inputs["per_visit"], expected)


def test_new_data_that_does_not_fit_a_formula_is_refused(shop):
    shop.add(added, CUSTOMERS)
    shop.edit(per_visit=PER_VISIT)
    with pytest.raises(UserError, match=r"formula of 'per_visit'.*uses 'visits'"):
        shop.add(replaced, CUSTOMERS.drop(columns="visits"))
    with pytest.raises(UserError, match="has no column 'visits'"):
        shop.add(appended, CUSTOMERS.drop(columns="visits"))
    with pytest.raises(UserError, match="'Per Visit', which the dataset computes"):
        shop.add(replaced, CUSTOMERS.assign(**{"Per Visit": CUSTOMERS["spend"]}))
