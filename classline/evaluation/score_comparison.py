"""Test whether a model's scores on new rows are significantly worse than its reference scores."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from classline.evaluation.intervals import QUANTILES, Estimate, wilson
from classline.evaluation.metrics import LOWER_IS_BETTER, gain
from classline.evaluation.scorecard import Scorecard
from classline.monitoring.profile import Profile
from classline.training.scored import Scored

# One-sided, for all metrics together (Bonferroni). On very few rows the true rate is higher.
SIGNIFICANCE_LEVEL = 0.01
# Accuracy alone would miss a loss in a rare class, or in the model's objective.
COMPARED_METRICS = ("accuracy", "precision", "recall", "cost", "sure_accuracy")
# With fewer rows of a class, `f1_macro` is biased downwards, which its interval does not cover.
MIN_ROWS_PER_CLASS = 10


class Score(NamedTuple):
    """A metric's value and the bounds of its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Reference:
    """The scores that a model is expected to reach on new rows, by metric."""

    split: Literal["test", "held-out"]
    scores: dict[str, Score]


@dataclass(frozen=True)
class ScoreDrop:
    metric: str
    current: Score
    reference: Score


def get_reference(scorecard: Scorecard | None, profile: Profile) -> Reference | None:
    """Return the test scores, else the held-out accuracy, or None if the model has neither."""
    if scorecard:
        test = scorecard.test if scorecard.disjoint_test is None else scorecard.disjoint_test
        if test:
            return Reference("test", {metric: Score(*score) for metric, score in test.items()})
    accuracy = profile.held_out_accuracy
    if accuracy is None:
        return None
    group_count = math.ceil(sum(profile.answers) * profile.independent_share)
    return Reference("held-out", {"accuracy": Score(accuracy, *wilson(accuracy, group_count))})


def select_scores(
    scored: Scored, estimates: Mapping[str, Estimate], unknown_row_count: int
) -> dict[str, Score]:
    """Return those `estimates` of `scored` that can be compared with a sample of another size.

    Accuracy also counts `unknown_row_count` errors: the rows whose label is no class of the model.
    """
    class_count = scored.scores.shape[1]
    metrics = list(COMPARED_METRICS)
    class_sizes = np.bincount(scored.targets, minlength=class_count)
    if class_count > 2 and class_sizes.min() >= MIN_ROWS_PER_CLASS:
        metrics.append("f1_macro")
    scores = {
        metric: Score(estimates[metric].value, estimates[metric].low, estimates[metric].high)
        for metric in metrics
        if metric in estimates
    }
    if unknown_row_count:
        known_fraction = len(scored.rows) / (len(scored.rows) + unknown_row_count)
        value, low, high = (known_fraction * number for number in scores["accuracy"])
        wilson_low, wilson_high = wilson(value, len(np.unique(scored.groups)) + unknown_row_count)
        scores["accuracy"] = Score(value, min(low, wilson_low), max(high, wilson_high))
    return scores


def find_score_drops(scores: Mapping[str, Score], reference: Reference) -> list[ScoreDrop]:
    """Return the metrics in `scores` that are significantly worse than in `reference`.

    The samples are independent, so the margins of their intervals add in quadrature (MOVER).

    >>> reference = Reference("test", {"accuracy": Score(0.9, 0.85, 0.94)})
    >>> find_score_drops({"accuracy": Score(0.84, 0.78, 0.89)}, reference)
    []
    >>> [drop.metric for drop in find_score_drops({"accuracy": Score(0.7, 0.64, 0.76)}, reference)]
    ['accuracy']
    """
    metrics = [metric for metric in scores if metric in reference.scores]
    quantile = NormalDist().inv_cdf
    margin_scale = quantile(SIGNIFICANCE_LEVEL / len(metrics)) / quantile(QUANTILES[0])
    drops = []
    for metric in metrics:
        current = scores[metric]
        expected = reference.scores[metric]
        lower, higher = (expected, current) if metric in LOWER_IS_BETTER else (current, expected)
        margin = math.hypot(higher.value - higher.low, lower.high - lower.value)
        if gain(metric, expected.value - current.value) > margin_scale * margin:
            drops.append(ScoreDrop(metric, current, expected))
    return drops
