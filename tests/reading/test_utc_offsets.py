"""Intervals use UTC offsets, while dates keep their local time."""

import datetime

import numpy as np
import pandas as pd
import pytest

from classline.config.columns import Column
from classline.dataset.display import as_shown
from classline.dataset.schema import READER_VERSION, InputSchema
from classline.dataset.storage import read_inputs, write_dataset
from classline.dataset.utc_offsets import get_offset_column
from classline.detection.addition import added
from classline.detection.choices import Choices
from classline.features.dates import choose_parts, date_numbers, days_between
from classline.project.errors import UserError
from classline.reading.frames import from_python
from classline.reading.reader import read_table

DATE = Column(type="date", date_format="%Y-%m-%d")
# The answer comes 3 hours later, although its local time is earlier.
SENT = "2024-03-01T18:00:00+09:00"
ANSWERED = "2024-03-01T07:00:00-05:00"


def read_row(sent, answered, date=DATE, reader_version=READER_VERSION, **columns):
    columns = {"sent": date, "answered": date} | columns
    schema = InputSchema(columns=columns, reader_version=reader_version)
    raw = from_python([{"sent": sent, "answered": answered}], schema)
    return read_table(raw, schema, "count").table


def get_interval_hours(table):
    return days_between(table, ["sent", "answered"])["sent", "answered"] * 24


@pytest.mark.parametrize(
    ("sent", "answered", "date_format"),
    [
        (SENT, ANSWERED, "%Y-%m-%d"),
        (SENT, ANSWERED, "ISO8601"),
        (SENT, ANSWERED, "%Y-%m-%dT%H:%M:%S%z"),
        ("2024-03-01 14:30:00.000+0530", "2024-03-01 12:00Z", "%Y-%m-%d"),
        ("2024-03-01 05:30-03:30", "2024-03-01 13:00+01", "%Y-%m-%d"),
        ("13/03/2024 18:00 +09:00", "13/03/2024 07:00 -05:00", "%d/%m/%Y"),
        ("13/03/2024 18:00 +09:00", "13/03/2024 07:00 -05:00", "%d/%m/%Y %H:%M %z"),
        ("Mar 1, 2024 4:00 AM EST", "Mar 1, 2024 1:00 PM CET", "%Y-%m-%d"),
        ("Fri, 01 Mar 2024 11:00:00 GMT+0200", "2024-03-01 12:00 UTC", "%Y-%m-%d"),
        ("2024-03-01 09:00", "2024-03-01 12:00-08:00", "%Y-%m-%d"),
    ],
)
def test_an_interval_is_the_elapsed_time(sent, answered, date_format):
    date = Column(type="date", date_format=date_format)
    hours = Column(type="number", formula="(answered - sent) * 24")
    table = read_row(sent, answered, date, hours=hours)
    assert get_interval_hours(table) == pytest.approx([3])
    assert table["hours"].tolist() == pytest.approx([3])


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("answered > sent", 1),
        ("answered == sent + 0.125", 1),
        ("hour(sent)", 18),
        ("hour(max(sent, answered))", 7),
        ("(answered - min(answered, sent)) * 24", 3),
        ("(due - answered) * 24", 21),
        ("sent < '2024-03-02'", 1),
    ],
)
def test_formulas_compare_instants_and_extract_local_parts(formula, expected):
    due = Column(type="date", formula="sent + 1")
    ignored = DATE.with_type("ignored")
    table = read_row(SENT, ANSWERED, ignored, due=due, x=Column(type="number", formula=formula))
    assert table["x"].tolist() == pytest.approx([expected])


def test_the_hour_feature_and_the_displayed_value_are_local():
    table = read_row(SENT, ANSWERED)
    assert date_numbers(table, {"sent": ["hour"]})[0].tolist() == [18]
    shown = as_shown(table, {"sent": DATE, "answered": DATE})
    assert shown.to_numpy().tolist() == [["2024-03-01 18:00:00", "2024-03-01 07:00:00"]]


@pytest.mark.parametrize(
    ("offset_hours", "depends_on_local_time", "is_local"),
    [([-8, 0, 9], False, False), ([-8, 0, 9], True, True), ([1, 2], False, True)],
)
def test_hours_of_several_zones_are_in_utc_unless_local_time_matters(
    offset_hours, depends_on_local_time, is_local
):
    random = np.random.default_rng(0)
    instants = pd.date_range("2024-03-01", periods=400, freq="47min")
    offsets = random.choice(offset_hours, 400) * 3600.0
    local = instants + pd.to_timedelta(offsets, "s")
    table = pd.DataFrame({"sent": local, get_offset_column("sent"): offsets})
    targets = (local.hour < 6) * 1 if depends_on_local_time else random.integers(2, size=400)
    *_, hours = date_numbers(table, {"sent": choose_parts(table, "sent", targets)})
    assert hours.tolist() == (local if is_local else instants).hour.tolist()


def test_a_stored_model_parses_as_it_did_in_training():
    version = InputSchema.model_validate_json("{}").reader_version
    hours = Column(type="number", formula="(answered - sent) * 24 # in hours")
    table = read_row(SENT, ANSWERED, reader_version=version, hours=hours)
    assert get_interval_hours(table) == pytest.approx([-11])
    assert table["hours"].tolist() == pytest.approx([-11])
    overflowing = read_row("2024-03-01 99:00", "", reader_version=version)
    assert overflowing["sent"][0] == pd.Timestamp("2024-03-05 03:00")


@pytest.mark.parametrize("date_format", ["%Y-%m-%dT%H:%M:%S%z", "%d/%m/%Y %H:%M %z"])
def test_stored_rows_keep_their_intervals_and_are_ordered_by_utc(tmp_path, date_format):
    random = np.random.default_rng(0)
    sent = pd.date_range("2024-03-13", periods=40, freq="10min", tz="UTC")
    minutes = random.integers(1, 600, len(sent))

    def format_in_random_zones(instants):
        offsets = random.integers(-22, 26, len(instants)) * datetime.timedelta(minutes=30)
        zones = map(datetime.timezone, offsets)
        pairs = zip(instants, zones, strict=True)
        return [instant.tz_convert(zone).strftime(date_format) for instant, zone in pairs]

    answered = sent + pd.to_timedelta(minutes, "min")
    columns = {"sent": format_in_random_zones(sent), "answered": format_in_random_zones(answered)}
    pd.DataFrame(columns | {"label": ["a", "b"] * 20}).to_csv(tmp_path / "t.csv", index=False)
    dataset = added(tmp_path / "t.csv", None, Choices(time="sent")).dataset
    write_dataset(dataset, tmp_path)

    assert dataset.index["time"].tolist() == sent.tz_localize(None).tolist()
    assert get_interval_hours(read_inputs(tmp_path, np.arange(40))) == pytest.approx(minutes / 60)
    assert list(dataset.without_formulas) == ["sent", "answered"]


@pytest.mark.parametrize("time", ["99:00", "25:00:00", "24:01", "24:00:30", "13:00 AM"])
def test_a_time_out_of_range_is_invalid(time):
    assert read_row(f"2024-03-01 {time}", "")["sent"].isna().all()
    assert read_row(time, "", Column(type="date", date_format="%H:%M:%S"))["sent"].isna().all()


@pytest.mark.parametrize(
    ("time", "expected"),
    [("24:00", "2024-03-02"), ("23:59:59", "2024-03-01 23:59:59"), ("12:30 AM", "2024-03-01 0:30")],
)
def test_a_time_at_the_limit_is_valid(time, expected):
    assert read_row(f"2024-03-01 {time}", "")["sent"][0] == pd.Timestamp(expected)


def test_a_hash_sign_in_a_formula_is_rejected_outside_backticks():
    with pytest.raises(UserError, match="'#' outside backticks"):
        read_row(SENT, ANSWERED, x=Column(type="number", formula="hour(sent) # + 1"))
    columns = {"item #": Column(type="number"), "x": Column(type="number", formula="`item #` * 2")}
    schema = InputSchema(columns=columns, reader_version=READER_VERSION)
    assert read_table(from_python([{"item #": 4}], schema), schema, "count").table["x"][0] == 8
