from dataclasses import replace

import numpy as np
import pytest

from classline.config.aim import CUT_OFF_METRICS, Aim
from classline.evaluation.metrics import Metrics
from classline.evaluation.pairing import FALLBACK_METRIC, LEVEL, Predictions, pair
from classline.evaluation.significance import paired_test
from classline.training.scored import joined
from tests.samples import scored


def predictions(keys, skill, classes=("no", "yes"), seed=0):
    """A row's class and noise follow from its key, and the keys are too large for a float."""
    rows = scored(np.arange(2000) % len(classes), skill, len(classes), seed)[np.asarray(keys)]
    names, keys = np.array(classes, object), np.uint64(2**63) + np.asarray(keys, np.uint64)
    said = names[rows.predicted]
    return Predictions(keys, keys, names[rows.targets], said, list(classes), rows.scores)


def compare_predictions(before, after, metric):
    pairing = pair(before, after)
    if pairing.obstacle:
        return None, pairing
    metric = metric if pairing.can_give(metric, Aim()) else FALLBACK_METRIC
    return paired_test(pairing.before, pairing.after, metric, LEVEL), pairing


def test_rows_are_paired_by_key_in_any_order():
    before, after = predictions(range(300), 1), predictions(range(399, 49, -1), 1)
    change, pairing = compare_predictions(before, after, "log_loss")
    assert (pairing.shared, pairing.rows_before, pairing.rows_after) == (250, 300, 350)
    assert change.difference == change.margin == 0
    assert compare_predictions(before, predictions(range(50, 400), 0), "roc_auc")[0].is_significant


def test_both_sides_are_scored_against_the_newer_labels():
    before = predictions(range(100), 99)
    corrected = replace(before, actual=np.where(np.arange(100) < 20, "yes", before.actual))
    change, pairing = compare_predictions(before, corrected, "accuracy")
    assert (change.before, change.after, pairing.relabelled) == (0.9, 0.9, 10)


def test_the_positive_class_may_change_sides():
    before = predictions(range(200), 1)
    after = replace(before, classes=["yes", "no"], scores=before.scores[:, ::-1])
    change, _ = compare_predictions(before, after, "average_precision")
    assert change.before == change.after > 0.7


@pytest.mark.parametrize("names", [("x", "y", "z"), ("a", "b", "b"), ("a", "not a", "not a")])
def test_renamed_or_merged_classes_are_no_improvement(names):
    before = predictions(range(300), 1, ("a", "b", "c"))
    after = replace(predictions(range(300), 1, names), classes=sorted(set(names)), scores=None)
    change, pairing = compare_predictions(before, after, "log_loss")
    assert not pairing.can_give("log_loss", Aim())
    assert (change.difference, pairing.relabelled) == (0, 0)


def test_another_question_is_not_comparable():
    before = predictions(range(300), 1, ("a", "not a", "not a"))
    after = predictions(range(300), 1, ("not b", "b", "not b"))
    sides = [replace(p, classes=sorted(set(p.classes)), scores=None) for p in (before, after)]
    change, pairing = compare_predictions(*sides, "accuracy")
    assert (change, pairing.obstacle) == (None, "their classes differ")


@pytest.mark.parametrize(
    ("before", "after", "enough"),
    [
        (range(30), range(1, 31), True),
        (range(6), range(6), True),
        (range(700), range(600, 1300), True),
        (range(700), range(640, 1300), False),
        (range(30), range(24, 54), False),
        (range(700), range(4), False),
        (range(300), range(300, 600), False),
        (range(300), range(0, 600, 2), False),  # one class
    ],
)
def test_too_few_shared_rows_give_no_verdict(before, after, enough):
    change, _ = compare_predictions(predictions(before, 1), predictions(after, 1), "f1")
    assert (change is not None) == enough


def test_a_result_is_not_scored_on_relatives_of_its_training_rows():
    """Groups of four came later. Of the first 50, the earlier result tested one row each."""
    before = predictions([*range(0, 200, 4), *range(200, 400)], 1)
    after = replace(predictions(range(400), 1), groups=np.arange(400) // 4)
    assert (pair(before, after).shared, pair(before, after, same_rows=True).shared) == (250, 200)
    assert pair(after, before, same_rows=True).shared == 200


def test_rows_that_either_side_groups_count_once():
    good, bad = predictions(range(200), 3), predictions(range(200), -3)
    assert compare_predictions(good, bad, "accuracy")[0].is_significant
    grouped = replace(good, groups=np.arange(200) // 50)
    assert not compare_predictions(grouped, bad, "accuracy")[0].is_significant


@pytest.mark.parametrize(
    "metric",
    [
        "accuracy",
        "f1_macro",
        "log_loss",
        "roc_auc",
        "precision",
        "recall",
        "f1",
        "average_precision",
        "cost",
        *CUT_OFF_METRICS,
    ],
)
def test_the_quick_test_equals_trying_every_swap(metric):
    targets, groups = np.arange(160) % 4 // 3, np.arange(160) // 20
    sides = [scored(targets, 1 + n / 4, seed=n, groups=groups) for n in (0, 1)]
    aim = Aim(
        costs=[1, 5], flag_share=0.1, target_precision=0.5, target_recall=0.8, target_accuracy=0.85
    )
    if metric in ("roc_auc", "average_precision", *CUT_OFF_METRICS):  # these swap ranks
        for number, side in enumerate(sides):
            ranks = side.scores[:, 1].argsort().argsort()
            confidence = side.confidence.argsort().argsort().astype(float)
            sides[number] = replace(side, scores=np.c_[-ranks, ranks], confidence=confidence)
    both = joined(sides)
    gaps = []
    for pattern in range(2**7):
        swapped = pattern >> groups & 1
        one, other = (both[np.arange(160) + 160 * side] for side in (swapped, 1 - swapped))
        gaps.append(abs(Metrics(one, True, aim)()[metric] - Metrics(other, True, aim)()[metric]))
    change = paired_test(*sides, metric, 0.25, aim)
    assert change.p_value == pytest.approx(np.mean(np.array(gaps) >= gaps[0] - 1e-12), abs=0.04)
    # The area under the curve is swapped to first order, and the others exactly.
    nearly_75th = np.sort(gaps)[92:100]
    assert abs(nearly_75th - change.margin).min() < (0.002 if metric == "roc_auc" else 1e-9)
