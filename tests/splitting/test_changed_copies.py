"""Copies that were changed a little, and rows that only look like copies."""

import numpy as np
import pandas as pd
import pytest

from classline.config.preparation import SplitSettings
from classline.dataset.identity import identities
from classline.splitting.groups import keys_and_groups
from classline.splitting.split import split
from tests.samples import sentences
from tests.splitting.rows import as_first_fitted, copies_in, index_for

ROWS = 300
LABELS = np.random.default_rng(0).integers(0, 2, ROWS)
NUMBERS = pd.Series(np.random.default_rng(0).integers(10**5, 10**6, ROWS)).astype(str)
CHANGES = {
    "spaces": lambda texts: texts.str.replace(" ", "  ", n=1),
    "capitals": lambda texts: texts.str.title(),
    "punctuation": lambda texts: texts.str.replace(" ", ", ", n=1) + "!",
    "reference": lambda texts: texts + " ref " + NUMBERS,
    "code": lambda texts: "Ticket AB" + NUMBERS + ": " + texts,
    "date": lambda texts: texts + " 2024-03-" + NUMBERS.str[:2],
    "typo": lambda texts: texts.str[:30] + "x" + texts.str[30:],
    "lost word": lambda texts: texts.str.partition(" ")[2],
    "signature": lambda texts: texts + " Sent from my phone, so please excuse any typos in it",
}


def moments(seed, rows=ROWS):
    seconds = np.random.default_rng(seed).integers(0, 10**7, rows)
    return pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, "s"))


def found_share(first, second):
    """Of the rows whose copy is found. No other rows may be joined."""
    inputs = pd.concat([pd.DataFrame(first), pd.DataFrame(second)], ignore_index=True)
    copies = copies_in(inputs, index_for(inputs, np.tile(LABELS, 2)))
    assert len(set(copies[:ROWS])) == ROWS
    return np.mean(copies[:ROWS] == copies[ROWS:])


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_text_that_was_changed_a_little_is_a_copy_whatever_the_other_columns_say(change):
    texts = sentences(ROWS)
    first = {"message": texts, "received": moments(1), "size": np.arange(ROWS) * 1.0}
    second = {"message": change(texts), "received": moments(2), "size": np.arange(ROWS) + 0.5}
    assert found_share(first, second) >= 0.97


def test_short_texts_in_other_capitals_are_copies():
    names = sentences(4 * ROWS, words=2).drop_duplicates()[:ROWS].reset_index(drop=True)
    assert found_share({"name": names}, {"name": names.str.upper()}) == 1


def test_a_long_footer_on_every_text_joins_none_and_hides_no_copy():
    texts = sentences(ROWS) + " " + sentences(1, words=80, seed=1)[0]
    assert found_share({"mail": texts}, {"mail": CHANGES["typo"](texts)}) >= 0.97


@pytest.mark.parametrize("others", [{}, {"age": np.arange(600.0)}, {"day": moments(0, 600)}])
def test_stock_answers_are_no_copies(others):
    stock = ["yes", "no comment", "nothing to add", "I do not know", ""]
    answers = pd.concat([sentences(400), pd.Series(stock * 40)], ignore_index=True)
    inputs = pd.DataFrame({"answer": answers, **others})
    assert len(set(copies_in(inputs, index_for(inputs, np.arange(600) % 2)))) == 600


@pytest.mark.parametrize("stamp", [moments, lambda seed: moments(seed).astype(int) / 1e6])
@pytest.mark.parametrize("others", [{}, {"born": moments(5)}])
def test_rows_that_differ_in_a_time_stamp_alone_are_copies(stamp, others):
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 3)), columns=list("abc"))
    values = values.assign(**others)
    assert found_share(values.assign(sent=stamp(1)), values.assign(sent=stamp(2))) == 1


def test_a_date_beside_one_number_or_a_few_categories_makes_no_copies():
    random = np.random.default_rng(0)
    prices = pd.DataFrame({"price": random.integers(0, 400, 900) * 1.0})
    ticks = pd.DataFrame(random.integers(0, 4, (900, 4)) * 1.0, columns=list("abcd"))
    for values in (prices, ticks):
        inputs = values.assign(day=moments(0, 900))
        assert len(set(copies_in(inputs, index_for(inputs, np.arange(900) % 2)))) == 900


def rows_kept_in_time(inputs, labels, has_ids):
    times = moments(3, len(inputs))
    ids = pd.DataFrame({"id": np.arange(len(inputs)).astype(str)})
    keys = identities(ids if has_ids else inputs.assign(time=times))
    index = index_for(inputs, labels, time=times, identity=keys)
    copies = copies_in(inputs, index, key=["id"] if has_ids else [])
    return split(index, keys_and_groups(index, copies), SplitSettings())


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("with_address", [True, False])
def test_a_split_by_time_keeps_people_who_come_back(has_ids, with_address):
    random = np.random.default_rng(0)
    people = pd.DataFrame(random.integers(0, 80, (ROWS, 4)) * 1.0, columns=list("abcd"))
    if with_address:
        people["address"] = sentences(ROWS, words=5)
    visits = people.iloc[random.integers(0, ROWS, 900)].reset_index(drop=True)
    assert len(rows_kept_in_time(visits, random.random(900) < 0.2, has_ids)) == 900


@pytest.mark.parametrize(("column", "has_ids"), [("x", False), ("text", False), ("text", True)])
def test_a_record_that_was_sent_again_later_stays_on_one_side_in_time(column, has_ids):
    values = {"x": np.random.default_rng(0).normal(size=ROWS), "text": sentences(ROWS)}
    once = pd.DataFrame({column: values[column], "y": np.arange(ROWS) % 7.0})
    rows = rows_kept_in_time(pd.concat([once] * 2, ignore_index=True), np.tile(LABELS, 2), has_ids)
    is_test = rows["part"] == "test"
    assert is_test.groupby(rows["row"] % ROWS).nunique().max() == 1
    rows = as_first_fitted(rows, times=moments(3, 2 * ROWS))
    assert rows.groupby(rows["row"] % ROWS)["part"].nunique().max() == 1
