"""What cells, labels and ids are taken to mean."""

import numpy as np
import pandas as pd
import pytest

from classline.config.columns import Column
from classline.project.errors import UserError
from tests.samples import parse


def table(**columns):
    rows = len(next(iter(columns.values())))
    others = {"other": np.arange(rows) % 7, "label": np.resize(["a", "b"], rows)}
    return pd.DataFrame(others | columns).to_csv(index=False)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["72.5 kg", "80kg", "66 KG", "70"], [72.5, 80, 66, 70]),
        (["1 month", "9 months", "24 months", "3 months"], [1, 9, 24, 3]),
        (["63,20 zł", "1 200,50 zł", "7 zł", "8 zł"], [63.2, 1200.5, 7, 8]),
        (["$1,200", "$950", "($30)", "-$5"], [1200, 950, -30, -5]),
        (["\uff11\uff12", "3", "4", "5"], [12, 3, 4, 5]),
    ],
)
def test_numbers_with_units(read, cells, values):
    assert read(table(x=cells)).inputs["x"].tolist() == values


def test_points_that_may_mark_thousands_are_asked_about(read):
    content = table(x=["705", "2.834", "2.090", "944"])
    with pytest.raises(UserError, match=r"line 3: 'x' holds '2.834'.*--decimal"):
        read(content)
    assert read(content, decimal=",").inputs["x"].tolist() == [705, 2834, 2090, 944]


@pytest.mark.parametrize(
    "form",
    [
        "%Y/%m/%d %H:%M",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y-%m-%dT%H:%M:%S-05:00",
        "%m/%d/%Y %H:%M:%S.000",
        "%m/%d/%Y, %I:%M %p",
        "%A, %B %d, %Y at %H:%M",
        "%Y年%m月%d日 %H:%M",
        "%d-%b-%y %H:%M",
        "%Y%m%d",
    ],
)
def test_dates_keep_the_hour_as_written(read, form):
    moments = pd.date_range(
        "2024-02-10 21:30" if "%M" in form else "2024-02-10", periods=30, freq="72h"
    )
    assert read(table(x=moments.strftime(form))).inputs["x"].tolist() == moments.tolist()


def test_a_split_by_time_orders_zones_by_the_instant(read):
    times = read(table(x=["2024-05-01T09:00+09:00", "2024-05-01T01:00Z"]), time="x").index["time"]
    assert times[0] < times[1]


def test_a_column_of_version_1_keeps_its_hours_in_utc():
    cells = pd.Series(["2024-05-01T21:00:00-05:00"])
    assert parse(cells, Column(type="date", date_format="ISO8601"))[0][0].hour == 2


@pytest.mark.parametrize("years", [range(1965, 1995), range(1940, 2010), range(2019, 2027)])
def test_years_of_two_digits_stay_in_order(read, years):
    dates = read(table(x=[f"13/01/{year % 100:02}" for year in years])).inputs["x"]
    assert dates.dt.year.tolist() == list(years)


def test_never_is_a_gap_and_days_may_be_counted(read):
    inputs = read(table(end=["9999-12-31", "2024-02-29"], start_date=[45351, 45352])).inputs
    assert inputs["end"].isna().tolist() == [True, False]
    assert inputs["start_date"][0] == pd.Timestamp("2024-02-29")


def test_na_is_a_category_among_codes_and_gap_words_can_be_set(read):
    content = table(
        region=["EU", "NA", "APAC", ""], plan=["plus", "NA", "pro", "pro"], age=[3, -9] * 2
    )
    inputs = read(content, columns={"age": Column(type="number", gaps=["-9"])}).inputs
    assert inputs[["region", "plan", "age"]].isna().sum(axis=1).tolist() == [0, 2, 0, 2]
    assert inputs["region"][1] == "NA"


def test_categories_merge_across_capitals_and_codes_do_not(read):
    inputs = read(
        table(town=["Oslo", "OSLO", "Oslo", "Rome"], gene=["AA", "Aa", "aa", "AA"])
    ).inputs
    assert inputs["town"].tolist() == ["Oslo"] * 3 + ["Rome"]
    assert inputs["gene"].nunique() == 3


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["low", "low", "Low", "HIGH"], {"low", "HIGH"}),
        (["1", "1.0", "0.0", "0", "01"], {"0", "1", "01"}),
        (["y", "Y", "n", "n"], {"Y", "n"}),
        (["a", "A", "b", "B"], {"a", "A", "b", "B"}),
    ],
)
def test_labels_in_other_spellings_are_one_class(read, labels, classes):
    assert set(read(table(label=labels * 3)).index["label"]) == classes


def test_test_labels_are_checked_against_the_training_labels(read, tmp_path):
    def with_test(*labels):
        (tmp_path / "test.csv").write_text(table(label=labels))
        return read(table(label=["low", "high"] * 5), test=tmp_path / "test.csv")

    assert set(with_test("Low ", "HIGH").index["label"]) == {"low", "high"}
    assert read.source.spellings == {"Low": "low", "HIGH": "high"}
    for labels in (["low.", "high", "high"], ["0", "1"]):
        with pytest.raises(UserError, match="do not occur in training"):
            with_test(*labels)
    with_test("low", "high", "medium")
    assert "Only the test set has 'medium'" in read.hints


OWNERS = np.arange(300) // 5


@pytest.mark.parametrize(
    ("name", "cells", "is_group"),
    [
        ("customer_id", OWNERS, True),
        ("PatientID", OWNERS % 8, True),
        ("Account No", OWNERS + 9000, True),
        ("subject", OWNERS % 30, True),
        ("Kunde", [f"K{n}" for n in OWNERS], True),
        ("Full Name", [f"Ann {'ABCDEFGHIJ'[n % 10]}{'aeiouy'[n // 10]}" for n in OWNERS], True),
        ("part", [f"K{n % 59}" for n in range(300)], False),
        ("subject", np.resize(["art", "law", "maths", "music", "physics", "history"], 300), False),
        ("store_id", OWNERS % 12, False),
        ("region_id", OWNERS, False),
    ],
)
def test_a_repeating_id_names_groups_and_a_category_does_not(read, name, cells, is_group):
    dataset = read(table(**{name: cells}, label=OWNERS % 2))
    assert (read.source.group == name) == is_group == (name not in dataset.inputs)
    assert ("--no-group" in read.hints) == is_group


def test_grouping_can_be_declined_and_time_is_suggested(read):
    content = table(customer_id=OWNERS, day=pd.date_range("2024-01-01", periods=300))
    dataset = read(content, no_group=True)
    assert "group" not in dataset.index
    assert "customer_id" not in dataset.inputs
    assert "--time 'day'" in read.hints
    assert "group" not in read(content, time="day").index
    assert "--group 'customer_id'" in read.hints


def test_a_time_that_is_a_number_is_no_input(read):
    dataset = read(table(week=np.arange(300) // 7), time="week")
    assert "week" not in dataset.inputs
    assert dataset.index["time"].max() == 42


def test_an_export_appended_twice_still_shows_its_ids(read):
    once = table(receipt=np.arange(1001, 1201, 2), x=np.arange(100) / 8)
    dataset = read(once + once.partition("\n")[2])
    assert (read.source.key, read.source.group) == (["receipt"], None)
    assert dataset.index["identity"].nunique() == 100


def test_an_order_is_the_row_and_its_customer_the_group(read):
    read(table(customer_id=[f"C{n}" for n in range(30)], order_id=[f"A{n}" for n in range(30)]))
    assert (read.source.key, read.source.group) == (["order_id"], "customer_id")


@pytest.mark.parametrize("cell", ["15-Sept-2024", "Sept. 15, 2024", "15 September 2024"])
def test_september_in_any_spelling(read, cell):
    days = read(table(day=[cell, "16-Oct-2024"] * 2)).inputs["day"]
    assert days[0] == pd.Timestamp("2024-09-15")


def test_an_empty_column_without_a_name_can_be_dropped(read):
    dataset = read("x,,label\n1,,a\n2,,b\n3,,a\n4,,b\n", drop=["column_2"])
    assert list(dataset.inputs) == ["x"]
