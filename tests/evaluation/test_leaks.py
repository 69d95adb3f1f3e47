"""Each sign of a leak where it must show, and where it must not."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

from classline.evaluation.leaks import giveaway_findings
from classline.evaluation.split_findings import (
    find_untrained_classes,
    lost_row_findings,
    overlap_findings,
)
from classline.splitting.overlap import Overlap
from tests.samples import examples, messages, schema_of, sentences

BALANCED = np.arange(1000) % 2
RARE = (np.arange(1000) % 20 == 0).astype(int)


def giveaways(rows, classes, dataset):
    findings = list(giveaway_findings(rows, classes, dataset, schema_of(rows.inputs)))
    assert all(finding.blocks_promotion for finding in findings)
    return findings


@pytest.mark.parametrize("targets", [BALANCED, RARE])
def test_a_column_that_gives_the_label_away(targets):
    noise = np.random.default_rng(0).normal(size=1000)
    table = pd.DataFrame(
        {
            "useful": targets * 2 + noise,
            "status": np.where(targets, "closed", "open"),
            "refund": np.where(targets, noise, np.nan),
            "patchy": np.where(noise > 0, noise, np.nan),
        }
    )
    found = list(giveaways(examples(table, targets), ["stayed", "left"], "shop"))
    assert [finding.title.split("'")[1] for finding in found] == ["status", "refund"]
    assert "empty in 100% of the training rows of 'stayed'" in found[1].evidence


@pytest.mark.parametrize("targets", [BALANCED, RARE])
def test_a_column_that_gives_most_of_one_class_away(targets):
    random = np.random.default_rng(0)
    amount, plans = random.uniform(1, 100, 1000), random.choice(["basic", "plus"], 1000)
    most, some = ((targets == 1) & (np.arange(1000) < rows) for rows in (700, 300))
    table = pd.DataFrame(
        {
            "refund": np.where(most, amount, 0),
            "closed": pd.Series(pd.to_datetime(amount, unit="D")).where(most),
            "plan": np.where(most, "cancelled", plans),
            "idle_days": amount + 100 * targets * (np.arange(1000) < 900),
            "complaint": np.where(some, amount, 0),
            "discount": np.where(most | (amount > 90), amount, 0),
            "joined": pd.to_datetime(amount, unit="D"),
        }
    )
    found = list(giveaways(examples(table, targets), ["stayed", "left"], "shop"))
    assert [f.title.split("'")[1] for f in found] == ["refund", "closed", "plan", "idle_days"]
    assert "70% of the training rows of 'left' and in 0.0% of the others" in found[0].evidence


@pytest.mark.parametrize("targets", [BALANCED, RARE, np.arange(1000) % 3])
def test_a_phrase_that_gives_one_class_away(targets):
    marked = (targets == 1) & (np.arange(1000) < 900)
    notes = sentences(1000) + np.where(marked, ". Account closed", "")
    table = pd.DataFrame({"story": sentences(1000, seed=1), "notes": notes})
    classes = ["stayed", "left", "moved"][: targets.max() + 1]
    (found,) = giveaways(examples(table, targets), classes, "shop")
    assert (found.title, found.quote) == (
        "The column 'notes' gives the label away",
        "account closed",
    )
    assert "90% of the training rows of 'left'" in found.evidence
    assert "closed" not in found.evidence


def test_the_words_of_honest_topics_are_no_giveaway():
    table, targets = messages(900)
    assert not list(giveaways(examples(table, targets), list("abc"), ""))
    topics = np.arange(1000) % 20
    table = pd.DataFrame({"message": sentences(1000) + np.where(topics == 0, " pin", "")})
    names = list(map(str, range(20)))
    assert not list(giveaways(examples(table, topics), names, ""))


@pytest.mark.parametrize("targets", [BALANCED, RARE])
def test_what_the_models_derive_from_dates_may_give_the_label_away(targets):
    random = np.random.default_rng(0)

    def days(low, high):
        return pd.to_timedelta(random.integers(low, high, 1000), "D")

    start = pd.Timestamp("2015-01-01") + days(0, 3000)
    table = pd.DataFrame(
        {
            "start": start,
            "end": start + days(30, 300).where(targets == 1, days(360, 370)),
            "called": start + days(0, 3000),
            "edited": start + days(0, 3000) + pd.to_timedelta(3 * targets, "h"),
        }
    )
    found = list(giveaways(examples(table, targets), ["stayed", "left"], "shop"))
    assert [finding.title.removesuffix(" gives the label away") for finding in found] == [
        "The column 'edited'",
        "The time from 'start' to 'end'",
    ]
    assert found[0].evidence.startswith("The hour does.")


def test_what_tells_customers_apart_is_no_giveaway():
    customers = np.arange(1000) // 20
    table = pd.DataFrame(
        {"street": np.random.default_rng(0).permutation(50).astype(str)[customers]}
    )
    rows = examples(table, customers % 2, customers)
    assert list(giveaways(rows, ["stayed", "left"], "shop")) == []


@pytest.mark.parametrize(("bands", "count"), [(30, 1), (600, 0)])
def test_bands_of_values_give_the_label_away_unless_they_only_memorise_rows(bands, count):
    values = np.random.default_rng(0).integers(bands, size=6000)
    rows = examples(pd.DataFrame({"code": values.astype(float)}), values % 3)
    found = giveaways(rows, ["a", "b", "c"], "shop")
    assert ["On its own it predicts 100.0%" in f.evidence for f in found] == [True] * count


def test_a_strong_measurement_is_no_giveaway():
    iris = load_iris(as_frame=True)
    for seed in range(5):
        rows = iris.data.sample(108, random_state=seed)
        flowers = examples(rows.reset_index(drop=True), iris.target[rows.index])
        assert list(giveaways(flowers, list(iris.target_names), "iris")) == []


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_measurements_that_set_most_of_a_class_apart_are_no_giveaway(load):
    data = load(as_frame=True)
    assert list(giveaways(examples(data.data, data.target), data.target_names, "")) == []


@pytest.mark.parametrize(
    ("counts", "title"),
    [
        ({"test_rows_with_copies_outside": 200}, "The official test set overlaps the other rows"),
        ({"test_rows_with_copies_outside": 2}, None),
        ({"test_rows_with_equal_rows_outside": 900}, None),
        (
            {"test_rows_with_equal_rows_outside": 900, "checked": False},
            "Some test rows are identical to other rows",
        ),
        ({"test_rows_of_known_groups": 1}, "The test file shares groups with the training file"),
        ({"rows_lost_to_time": 2000}, "The split by time leaves many rows out"),
        ({"rows_lost_to_time": 20}, None),
    ],
)
def test_what_the_two_sides_of_a_split_share(counts, title):
    usual = {
        "checked": True,
        "labelled_rows": 5000,
        "rows_with_copies": 400,
        "test_rows": 1000,
        "test_rows_with_copies_outside": 0,
        "test_rows_of_known_groups": 0,
    }
    overlap = Overlap(**usual | counts)
    found = [*overlap_findings(overlap, images=False), *lost_row_findings(overlap)]
    assert [finding.title for finding in found] == ([title] if title else [])
    assert not any(finding.blocks_promotion for finding in found)


@pytest.mark.parametrize("by_time", [False, True])
def test_a_class_without_training_rows_is_named(by_time):
    classes = ["fraud", "ok", "refund"]
    counts = {"train": [0, 50, 20], "validation": [0, 6, 2], "test": [12, 8, 0]}
    counts = {split: np.array(row_counts) for split, row_counts in counts.items()}
    (finding,) = find_untrained_classes(counts, classes, by_time)
    assert finding.title == "The training rows lack the class 'fraud'"
    assert "It has 12 of the 20 test rows." in finding.evidence
    counts["train"][0] = 1
    assert list(find_untrained_classes(counts, classes, by_time)) == []
