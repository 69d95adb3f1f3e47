from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from classline.config.aim import Aim
from classline.config.assessment import EvaluateSettings, TrainSettings
from classline.evaluation.metrics import Metrics
from classline.models.saved.decision import Decision, softmax
from classline.project.errors import UserError
from classline.training.answering import score
from classline.training.calibration import fit_temperature
from classline.training.deciding import chosen_threshold, cross_fitted, decide
from tests import samples
from tests.samples import fitted


def rare_logits(rows, seed, share=0.05):
    """The true log odds of a weak signal."""
    targets = (np.arange(rows) < share * rows).astype(int)
    signal = np.random.default_rng(seed).normal(targets * 1.2)
    odds = 1.2 * signal - 0.72 + np.log(share / (1 - share))
    return np.column_stack([0 * odds, odds]), targets


def many_logits(rows, seed, shares, signal=2.0):
    """The true log odds of several classes, each of which raises its own input."""
    random = np.random.default_rng(seed)
    targets = np.searchsorted(np.cumsum(shares), (np.arange(rows) + 0.5) / rows)
    inputs = random.normal(size=(rows, len(shares))) + signal * np.eye(len(shares))[targets]
    return signal * inputs + np.log(shares), targets


def answered(logits, targets, decision, groups=None):
    return score(samples.examples(pd.DataFrame(logits), targets, groups), logits, decision)


def decided(logits, targets, probabilities=True, groups=None, **aim):
    held = answered(logits, targets, Decision(), groups)
    return decide(held, logits, probabilities, TrainSettings(aim=Aim(**aim)))


def figures(logits, targets, decision):
    return Metrics(answered(logits, targets, decision), decision.probabilities, decision.aim)()


def test_rare_churn_gets_a_threshold_and_balanced_churn_does_not():
    rare = fitted("sgd", samples.customer_data(3000, churn=0.03), {"cv_folds": 3})
    held = rare.scored["cv"]
    assert rare.model.manifest.decision.threshold == rare.notes.threshold.value
    assert held.predicted[held.targets == 1].mean() > 0.5
    assert fitted("sgd", samples.customer_data()).notes.threshold is None


def test_reported_scores_are_what_fresh_rows_give_and_tuned_ones_are_not():
    settings, fresh_rows, found = TrainSettings(), rare_logits(20_000, 999), []
    for seed in range(60):
        logits, targets = rare_logits(300, seed)
        decision = decided(logits, targets)
        tuned = answered(logits, targets, decision)
        reported = cross_fitted(tuned, lambda _, logits=logits: logits, True, settings)
        scores = [Metrics(rows, True)()["f1_macro"] for rows in (tuned, reported)]
        found.append([*scores, figures(*fresh_rows, decision)["f1_macro"]])
    tuned, reported, fresh = np.mean(found, 0)
    assert reported == pytest.approx(fresh, abs=0.012)
    assert tuned > fresh + 0.025


def test_no_row_takes_part_in_its_own_temperature_or_threshold():
    logits, targets = rare_logits(300, 0, share=0.2)
    held = replace(samples.scored(targets, 1), folds=np.arange(300) % 5)
    before = cross_fitted(held, lambda _: logits, True, TrainSettings())
    flipped = replace(held, targets=np.where(held.folds == 0, 1 - targets, targets))
    after = cross_fitted(flipped, lambda _: logits, True, TrainSettings())
    assert np.array_equal((before.scores == after.scores).all(1), held.folds == 0)
    assert np.array_equal(before.predicted[::5], after.predicted[::5])


def test_a_default_threshold_serves_the_metric():
    learned, fresh = rare_logits(5000, 0, 0.1), rare_logits(50_000, 1, 0.1)

    def chosen_for(metric):
        serves = EvaluateSettings(metric=metric).aim_without_costs.serves
        return figures(*fresh, decided(*learned, serves=serves))

    plain, macro, f1 = map(chosen_for, ("accuracy", "f1_macro", "f1"))
    assert plain["accuracy"] > macro["accuracy"] > f1["accuracy"]
    assert macro["f1_macro"] > plain["f1_macro"] + 0.05
    assert f1["f1"] > macro["f1"] > plain["f1"]


def test_a_target_precision_is_met_with_the_most_recall_and_a_recall_with_the_most_precision():
    scores, targets = np.arange(40.0), np.array([0] * 15 + [1] + [0] * 4 + [1] * 20)

    def chosen(**target):
        margins = np.column_stack([0 * scores, scores])
        decision = decided(margins, targets, probabilities=False, **target)
        found = chosen_threshold(decision, margins, targets)
        return found.value, round(found.precision, 2), round(found.recall, 2)

    assert chosen(target_precision=0.8) == chosen(target_recall=0.99) == (14.5, 0.84, 1)
    assert chosen(target_precision=0.9) == chosen(target_recall=0.95) == (19.5, 1, 0.95)


def test_one_lucky_row_does_not_reach_a_target():
    margins, targets = np.column_stack([np.zeros(100), np.arange(100.0)]), np.arange(100) % 2
    decision = decided(margins, targets, probabilities=False, target_precision=0.9)
    assert chosen_threshold(decision, margins, targets).misses_target


@pytest.mark.parametrize(
    "target", ["target_precision", "target_recall", "flag_share", "target_accuracy"]
)
def test_a_target_needs_held_out_rows_and_a_fixed_threshold_does_not(target):
    data = samples.customer_data(validation_every=None)
    with pytest.raises(UserError, match=f"{target} needs held-out rows"):
        fitted("sgd", data, aim={target: 0.9})
    seen = fitted("sgd", data, aim={"threshold": 0.1}).scored["train"]
    assert np.array_equal(seen.predicted, seen.scores[:, 1] >= 0.1)
    assert (seen.predicted != seen.scores.argmax(1)).any()


@pytest.mark.parametrize("share", [0.22, 0.28])
def test_a_weak_signal_is_found_on_either_side_of_a_quarter(share):
    def weak(rows, seed):
        return many_logits(rows, seed, [1 - share, share], signal=0.45)

    fresh = weak(20_000, 1)
    assert figures(*fresh, Decision())["recall"] < 0.15
    assert figures(*fresh, decided(*weak(3000, 0)))["recall"] > 0.3


def test_a_rare_class_among_many_is_answered():
    shares = [0.006, *[0.994 / 9] * 9]
    fresh = many_logits(50_000, 1, shares, signal=1.7)
    decision = decided(*many_logits(9000, 0, shares, signal=1.7))
    plain, weighed = (answered(*fresh, chosen) for chosen in (Decision(), decision))
    plain_recall, recall = ((one.predicted[fresh[1] == 0] == 0).mean() for one in (plain, weighed))
    assert recall > max(2 * plain_recall, 0.1)
    assert Metrics(weighed, True)()["f1_macro"] > Metrics(plain, True)()["f1_macro"] + 0.002


def test_probabilities_that_favour_the_rare_class_are_not_taken_at_their_word():
    """A model with balanced class weights gives such probabilities."""
    learned, fresh = rare_logits(5000, 0), rare_logits(50_000, 1)
    honest = figures(*fresh, decided(*learned))["f1_macro"]
    learned, fresh = (
        (logits + np.array([0, 2.9]), targets) for logits, targets in (learned, fresh)
    )
    assert figures(*fresh, decided(*learned))["f1_macro"] > honest - 0.015


def test_luck_moves_no_weight_far():
    fresh = many_logits(20_000, 99, [0.4, 0.3, 0.3])
    plain = figures(*fresh, Decision())["f1_macro"]
    for seed in range(10):
        decision = decided(*many_logits(150, seed, [0.4, 0.3, 0.3]))
        assert figures(*fresh, decision)["f1_macro"] > plain - 0.005


@pytest.mark.parametrize("costs", [[1, 5], [3, 1], [1, 1, 8]])
def test_costs_give_the_answer_with_the_least_expected_cost(costs):
    shares = [0.8, 0.2] if len(costs) == 2 else [0.5, 0.4, 0.1]
    logits, targets = many_logits(4000, 0, shares, signal=1)
    decision = decided(logits, targets, costs=costs)
    found = answered(logits, targets, decision)
    cost_of_answer = np.array(costs)[:, None] * (1 - np.eye(len(costs)))  # (actual, answer)
    assert np.array_equal(found.predicted, (found.scores @ cost_of_answer).argmin(1))
    cost = figures(logits, targets, decision)["cost"]
    assert cost == pytest.approx(cost_of_answer[targets, found.predicted].mean())

    # Margins on any scale are weighed as the probabilities are.
    margins = 700 * (logits - logits[:, :1])
    of_margins = decided(margins, targets, probabilities=False, costs=costs)
    assert (of_margins.classes(margins) == found.predicted).mean() > 0.99


def test_the_flagged_share_holds_for_the_average_of_the_folds():
    """One fold's trees scatter more than their average, which flagged half as many rows."""

    def weak(rows, seed):
        random = np.random.default_rng(seed)
        inputs = pd.DataFrame(random.normal(size=(rows, 8))).add_prefix("x")
        return inputs, (random.logistic(size=rows) < 0.4 * inputs["x0"] - 2).to_numpy(int)

    data = samples.training_data(*weak(3000, 0))
    trained = fitted("extra_trees", data, {"cv_folds": 5}, aim={"flag_share": 0.1}, n_estimators=15)
    flagged = trained.notes.decision.classes(trained.model.scores(weak(10_000, 1)[0]))
    assert flagged.mean() == pytest.approx(0.1, abs=0.015)
    assert trained.scored["cv"].predicted.mean() == pytest.approx(0.1, abs=0.005)


@pytest.mark.parametrize(
    ("rows", "copies", "least_share"), [(200, 1, 0.2), (1000, 1, 0.45), (200, 5, 0.2)]
)
def test_sure_answers_reach_the_target_in_nine_draws_of_ten(rows, copies, least_share):
    shares = [0.4, 0.3, 0.2, 0.1]
    fresh = many_logits(20_000, 999, shares)
    found = []
    for seed in range(60):
        logits, targets = many_logits(rows, seed, shares)
        groups = np.repeat(np.arange(rows), copies)
        aim = {"target_accuracy": 0.95, "serves": None}
        decision = decided(logits[groups], targets[groups], groups=groups, **aim)
        sure = answered(*fresh, decision)
        sure = sure[sure.sure]
        found.append(((sure.predicted != sure.targets).sum(), len(sure.rows)))
    wrong, sure_rows = np.transpose(found)
    assert (wrong > 0.05 * sure_rows).mean() <= 0.1
    assert sure_rows.mean() / 20_000 > least_share


def test_few_rows_make_nothing_sure_even_if_all_are_right():
    for rows, is_sure in ((40, False), (80, True)):
        logits, targets = many_logits(rows, 0, [0.5, 0.5], signal=9)
        decision = decided(logits, targets, target_accuracy=0.95)
        assert answered(logits, targets, decision).sure.any() == is_sure


def test_empty_rows_are_not_sure_and_do_not_vouch_for_the_others():
    targets = np.arange(1000) % 2
    logits = np.eye(2)[targets] * 3.0
    is_empty = np.arange(1000) < 700
    targets[700:][::10] ^= 1  # the rest is right 90% of the time, and all rows 97%
    inputs = pd.DataFrame({"note": np.where(is_empty, " ", "words")})
    held = score(samples.examples(inputs, targets), logits, Decision())
    for target, expected in ((0.95, np.zeros(1000, bool)), (0.8, ~is_empty)):
        decision = decide(held, logits, True, TrainSettings(aim=Aim(target_accuracy=target)))
        assert np.array_equal(held.decided(decision.scores(logits), decision).sure, expected)


def test_calibration_finds_the_temperature_and_stays_humble_on_few_rows():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (20_000, 4))
    targets = (logits + random.gumbel(size=logits.shape)).argmax(1)
    assert fit_temperature(logits / 2, targets) == pytest.approx(0.5, rel=0.03)
    all_right = np.eye(2)[[0, 1] * 5]
    assert softmax(all_right / fit_temperature(all_right, all_right.argmax(1))).max() < 0.97
