"""Scores on new rows against a model's reference scores."""

import numpy as np
import pytest

from classline.config.aim import Aim
from classline.evaluation.intervals import estimate, wilson
from classline.evaluation.score_comparison import (
    Reference,
    Score,
    find_score_drops,
    get_reference,
    select_scores,
)
from classline.evaluation.scorecard import Scorecard
from classline.monitoring.profile import Labelling, Profile
from tests.samples import scored


def compute_scores(targets, skill, seed, class_count=2, costs=None, unknown_row_count=0):
    predictions = scored(targets, skill, class_count, seed)
    estimates = estimate(predictions, False, Aim(costs=costs))
    return select_scores(predictions, estimates, unknown_row_count)


def list_dropped_metrics(scores, reference_scores):
    return [drop.metric for drop in find_score_drops(scores, Reference("test", reference_scores))]


@pytest.mark.parametrize(("test_rows", "new_rows"), [(30, 5000), (5000, 30), (200, 200)])
@pytest.mark.parametrize("accuracy", [0.6, 0.95])
def test_the_sampling_noise_of_neither_side_raises_false_alarms(accuracy, test_rows, new_rows):
    random = np.random.default_rng(0)

    def sample_scores(row_count):
        value = random.binomial(row_count, accuracy) / row_count
        return {"accuracy": Score(value, *wilson(value, row_count))}

    alarms = [
        bool(list_dropped_metrics(sample_scores(new_rows), sample_scores(test_rows)))
        for _ in range(1000)
    ]
    assert np.mean(alarms) < 0.035


@pytest.mark.parametrize(
    ("skill", "expected"), [(1, ["accuracy", "precision", "recall", "cost"]), (2, []), (4, [])]
)
def test_only_worse_scores_are_drops(skill, expected):
    targets = np.arange(500) % 2
    reference = compute_scores(targets, 2, seed=0, costs=[1, 3])
    scores = compute_scores(targets, skill, seed=1, costs=[1, 3])
    assert list_dropped_metrics(scores, reference) == expected


@pytest.mark.parametrize(("class_count", "expected"), [(2, ["recall"]), (3, ["f1_macro"])])
def test_losing_a_rare_class_is_a_drop_although_accuracy_holds(class_count, expected):
    targets = np.arange(2000) % (class_count - 1)
    targets[:12] = class_count - 1
    reference = compute_scores(targets, 4, 0, class_count)
    reference["accuracy"] = Score(0.99, *wilson(0.99, 2000))
    predictions = scored(targets, 4, class_count, seed=1)
    predictions.predicted[predictions.predicted == class_count - 1] = 0
    scores = select_scores(predictions, estimate(predictions, False), 0)
    assert list_dropped_metrics(scores, reference) == expected


def test_f1_macro_is_not_compared_on_few_rows_per_class():
    assert list(compute_scores(np.arange(60) % 20, 3, 0, class_count=20)) == ["accuracy"]


def test_rows_of_unknown_classes_count_as_errors():
    scores = compute_scores(np.arange(100) % 2, 20, seed=0, unknown_row_count=100)
    assert scores["accuracy"] == pytest.approx((0.5, *wilson(0.5, 200)))


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"test": {"accuracy": (0.9, 0.8, 1)}}, ("test", 0.9)),
        (
            {"test": {"accuracy": (0.9, 0.8, 1)}, "disjoint_test": {"accuracy": (0.6, 0.5, 0.7)}},
            ("test", 0.6),
        ),
        ({"test": {"accuracy": (0.9, 0.8, 1)}, "disjoint_test": {}}, ("held-out", 0.7)),
        ({"test": {}}, ("held-out", 0.7)),
    ],
)
def test_the_reference_is_from_rows_that_do_not_overlap_training(fields, expected):
    profile = Profile(
        labelling=Labelling(), distributions=[], answers=[60, 40], held_out_accuracy=0.7
    )
    reference = get_reference(Scorecard(model_sha256="", **fields), profile)
    assert (reference.split, reference.scores["accuracy"].value) == expected
