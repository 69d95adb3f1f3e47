from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference

from classline.config.aim import Aim
from classline.evaluation.curves import calibration_curve, ranking_curves
from classline.evaluation.intervals import estimate, wilson
from classline.evaluation.metrics import Metrics, confusion
from classline.evaluation.significance import paired_test
from tests.samples import scored


def labels(rows, classes=2):
    return np.arange(rows) % classes


@given(st.integers(2, 6), st.integers(0, 999))
def test_the_metrics_equal_scikit_learns(classes, seed):
    rows = scored(labels(90, classes), 1, classes, seed)
    rows = replace(rows, scores=rows.scores[np.arange(90) // 2 * 2])  # ties
    truth, given, scores = rows.targets, rows.predicted, rows.scores
    expected = {
        "accuracy": reference.accuracy_score(truth, given),
        "f1_macro": reference.f1_score(truth, given, average="macro"),
        "log_loss": reference.log_loss(truth, scores),
        "roc_auc": reference.roc_auc_score(np.eye(classes)[truth], scores),
    }
    if classes == 2:
        found = reference.precision_recall_fscore_support(truth, given, average="binary")
        expected |= dict(zip(("precision", "recall", "f1"), found, strict=False))
        expected["average_precision"] = reference.average_precision_score(truth, scores[:, 1])
    assert Metrics(rows, True)() == pytest.approx(expected)
    assert np.array_equal(confusion(rows), reference.confusion_matrix(truth, given))

    roc, precision = ranking_curves(rows)
    macro = reference.average_precision_score(np.eye(classes)[truth], scores)
    assert roc.area == pytest.approx(expected["roc_auc"])
    assert precision.area == pytest.approx(expected.get("average_precision", macro))


def test_what_cannot_be_measured_is_left_out():
    assert "log_loss" not in Metrics(scored(labels(20), 1), probabilities=False)()
    assert set(Metrics(scored(np.zeros(20, int), 1), True)()) == {
        "accuracy",
        "f1_macro",
        "log_loss",
    }


def test_wilsons_interval_equals_scipys():
    assert wilson(27 / 30, 30) == pytest.approx(
        stats.binomtest(27, 30).proportion_ci(method="wilson")
    )


def test_a_perfect_score_on_few_rows_is_not_certain():
    assert estimate(scored(labels(30, 3), 99, 3), True)["f1_macro"].low < 0.9


def test_intervals_cover_the_truth_about_95_times_in_100():
    truth = Metrics(scored(labels(200_000), 1.2, seed=1000), True)()
    draws = [np.random.default_rng(seed).integers(2, size=200) for seed in range(60)]
    samples = [estimate(scored(targets, 1.2, seed=n + 99), True) for n, targets in enumerate(draws)]
    for name, value in truth.items():
        assert np.mean([s[name].low <= value <= s[name].high for s in samples]) >= 0.88, name
    assert np.mean([s["accuracy"].high - s["accuracy"].low for s in samples]) < 0.13


def test_copies_of_a_row_do_not_narrow_an_interval():
    rows = scored(labels(100), 1)
    alone, copied = (
        estimate(r, True)["accuracy"] for r in (rows, rows[np.repeat(np.arange(100), 10)])
    )
    assert (copied.low, copied.high) == pytest.approx((alone.low, alone.high))


def test_calibration_tells_honest_probabilities_from_bold_ones():
    honest = scored(labels(20_000), 1)
    bold = honest.scores**4 / (honest.scores**4).sum(1, keepdims=True)
    assert (
        calibration_curve(honest).area
        < 0.02
        < 0.1
        < calibration_curve(replace(honest, scores=bold)).area
    )


@pytest.mark.parametrize("skill", [1.0, 1.2, 1.5])
def test_the_paired_test_of_accuracy_is_mcnemars(skill):
    before, after = scored(labels(400), 1, seed=1), scored(labels(400), skill, seed=2)
    was, now = (rows.predicted == rows.targets for rows in (before, after))
    exact = stats.binomtest(int((now & ~was).sum()), int((now != was).sum())).pvalue
    change = paired_test(before, after, "accuracy", 0.05)
    assert change.p_value == pytest.approx(exact, abs=0.02)
    assert change.is_significant == (exact < 0.05)
    assert change.margin == pytest.approx(1.96 * np.sqrt((now != was).sum()) / 400, rel=0.1)


def test_the_paired_test_of_f1_equals_scipys_permutation_test():
    before, after = scored(labels(150, 3), 1, 3, seed=1), scored(labels(150, 3), 1.3, 3, seed=2)

    def gap(one, other):
        one, other = (reference.f1_score(before.targets, p, average="macro") for p in (one, other))
        return abs(one - other)

    options = {
        "permutation_type": "samples",
        "alternative": "greater",
        "n_resamples": 599,
        "rng": 0,
    }
    expected = stats.permutation_test((before.predicted, after.predicted), gap, **options).pvalue
    assert paired_test(before, after, "f1_macro", 0.05).p_value == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize(("metric", "copies"), [("f1_macro", 1), ("roc_auc", 1), ("accuracy", 5)])
def test_equal_models_seldom_raise_a_false_alarm(metric, copies):
    """Two models a comparison, at half the level each. 16 of 200 is the 97.5% point of 5%."""

    def differs(seed):
        pair = (
            scored(labels(80), 1, seed=2 * seed + n)[np.repeat(np.arange(80), copies)]
            for n in (0, 1)
        )
        return paired_test(*pair, metric, 0.05 / 2, swaps=39).is_significant

    assert 1 <= sum(differs(2 * trial) or differs(2 * trial + 1) for trial in range(200)) <= 16


@pytest.mark.parametrize("metric", ["accuracy", "f1_macro"])
@pytest.mark.parametrize("slips", [1, 2, 5])
def test_a_few_rows_that_differ_leave_room_for_more(metric, slips):
    perfect = scored(labels(400), 99)
    slipping = replace(perfect, predicted=perfect.predicted ^ (np.arange(400) < slips))
    change = paired_test(slipping, perfect, metric, 0.05)
    highest = stats.binomtest(slips, 400).proportion_ci(method="wilson").high
    if metric == "accuracy":
        assert change.high == pytest.approx(highest, rel=0.02)
    assert 0.98 * highest < change.high < 2 * highest
    assert not change.is_significant


def test_a_model_does_not_differ_from_itself():
    rows = scored(labels(100), 1)
    assert not paired_test(rows, rows, "average_precision", 0.05, swaps=99).is_significant


def test_the_interval_of_a_cost_is_near_it_and_allows_for_an_unseen_mistake():
    aim = Aim(costs=[1, 5])
    usual, flawless = (
        estimate(scored(labels(2000, 2), skill), True, aim)["cost"] for skill in (1, 99)
    )
    assert 0.85 * usual.value < usual.low < usual.high < 1.15 * usual.value
    assert (flawless.value, round(flawless.high, 3)) == (0, 0.01)
