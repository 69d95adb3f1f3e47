"""A model leans only on the parts of a date that will come again."""

import numpy as np
import pandas as pd
import pytest

from classline.features.dates import lasting_parts
from tests import samples


def days(first, last):
    return pd.Series(pd.date_range(first, last))


def appointments(rows, span, seed=0):
    random = np.random.default_rng(seed)
    day = pd.Timestamp("2022-01-01") + pd.to_timedelta(random.integers(0, span, rows), "D")
    booked = day - pd.to_timedelta(random.integers(0, 40, rows), "D")
    return pd.DataFrame({"booked": booked, "day": day}), random.logistic(size=rows)


def answers(trained, table):
    return trained.notes.decision.classes(trained.model.scores(table))


@pytest.mark.parametrize("name", ["boosting", "logistic", "random_forest"])
def test_whole_weeks_later_the_answers_are_the_same(name):
    table, noise = appointments(1500, span=400)
    wait = (table["day"] - table["booked"]).dt.days
    missed = (wait / 4 + 3 * (table["day"].dt.day_of_week == 0) + noise > 7).to_numpy(int)
    trained = samples.fitted(name, samples.training_data(table, missed))
    now = answers(trained, table)
    assert (now == missed).mean() > 0.85
    for weeks in (4, 31):
        assert np.array_equal(answers(trained, table + pd.Timedelta(weeks=weeks)), now)


@pytest.mark.parametrize("name", ["boosting", "logistic"])
def test_a_season_of_two_years_is_known_in_the_third(name):
    table, noise = appointments(1500, span=730)
    in_summer = table["day"].dt.month.between(6, 8).to_numpy()
    trained = samples.fitted(name, samples.training_data(table, (8 * in_summer + noise > 4) * 1))
    later = table + pd.DateOffset(years=2)
    assert (answers(trained, later) == in_summer).mean() > 0.97


def test_which_parts_last():
    summers = pd.concat([days(f"{year}-06-01", f"{year}-08-31") for year in (2022, 2023, 2024)])
    with_placeholders = pd.concat(
        [days("2024-01-01", "2024-12-31"), pd.Series([pd.Timestamp("1900")] * 50)]
    )
    births = days("1950-01-01", "2005-12-31")
    cases = [summers, with_placeholders, days("2023-01-01", "2024-11-30"), births, births[:0]]
    found = [lasting_parts(dates.reset_index(drop=True))[:-2] for dates in cases]
    assert found == [["month"], [], [], ["year", "month"], []]
