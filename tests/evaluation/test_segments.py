"""Cutting a column into values or bands that people can read, and that give nobody away."""

import numpy as np
import pandas as pd
import pytest

from classline.evaluation.segments import segments


def sizes(values):
    return {segment.name: segment.members.sum() for segment in segments(pd.Series(values))}


def test_whole_numbers_get_round_bands_that_hold_what_they_say():
    ages = np.repeat(np.arange(17.0, 77.0), 10)
    assert sizes(ages) == {
        "under 25": 80,
        "25 to 34": 100,
        "35 to 49": 150,
        "50 to 59": 100,
        "60 to 69": 100,
        "70 and over": 70,
    }


def test_fractions_and_negative_numbers_get_edges_without_float_noise():
    assert list(sizes(np.linspace(-0.33, 0.67, 1000))) == [
        "under -0.2",
        "-0.2 to under 0",
        "0 to under 0.2",
        "0.2 to under 0.4",
        "0.4 to under 0.6",
        "0.6 and over",
    ]


@pytest.mark.parametrize(
    ("sign", "expected"),
    [(1, {"under 100": 970, "100 and over": 30}), (-1, {"under 0": 30, "0 and over": 970})],
)
def test_a_value_that_nearly_all_rows_have_is_told_from_the_rest(sign, expected):
    assert sizes(sign * np.r_[np.zeros(970), 114 + np.arange(30.0)]) == expected


def test_dates_are_cut_where_years_or_months_start():
    names = list(sizes(pd.date_range("2022-03-17", periods=1000)))
    assert names[:2] == ["before 2022-08-01", "2022-08-01 to before 2023-01-01"]
    assert names[-1] == "2024-10-01 and later"


def test_times_of_one_day_are_named_without_the_day():
    names = list(sizes(pd.date_range("1970-01-01 08:00", periods=600, freq="min")))
    assert names[:2] == ["before 09:00", "09:00 to before 11:00"]


def test_a_few_numbers_are_values_and_gaps_are_one_more():
    assert sizes([10.0, 2.0, np.nan] * 20) == {"2": 20, "10": 20, "(empty)": 20}
    assert sizes([np.nan] * 20) == {"(empty)": 20}


def test_many_and_tiny_values_are_pooled_and_a_tiny_pool_is_left_out():
    many = sizes([f"shop {number}" for number in range(30)] * 25)
    assert len(many) == 13
    assert many["(other values)"] == 18 * 25
    assert sizes(["a"] * 50 + ["Ada Lovelace", None]) == {"a": 50}
