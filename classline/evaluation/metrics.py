"""The metrics, as functions of row weights so that a bootstrap costs one pass a resample."""

import copy
from typing import NamedTuple, Self

import numpy as np

from classline.config.aim import Aim
from classline.dataset.schema import Array
from classline.training.scored import Scored
from classline.training.trade_off import TradeOff

# Without a floor, one sure mistake would make the log loss infinite.
SMALLEST_PROBABILITY = 1e-15
LOWER_IS_BETTER = ("log_loss", "cost")
NO_AIM = Aim()


class RocArea(NamedTuple):
    value: float
    # (rows,): each row's first-order effect on the area (DeLong et al. 1988).
    influence: Array


class Metrics:
    """Computes the metrics of some answers, when called with a weight for each row or with none.

    A metric that these rows or this model cannot give is left out. An answer one past the last
    class stands for any class that is not scored. An aim adds the metrics that go with it.
    """

    def __init__(self, scored: Scored, probabilities: bool, aim: Aim = NO_AIM) -> None:
        self.aim = aim
        self.targets = scored.targets
        self.classes = scored.scores.shape[1]
        self._take_answers(scored.predicted)
        self.losses: Array | None = None
        if probabilities:
            label_probabilities = scored.scores[np.arange(len(self.targets)), self.targets]
            self.losses = -np.log(np.maximum(label_probabilities, SMALLEST_PROBABILITY))
        self.area = _roc_area(scored.scores, self.targets)
        self.ranks = _ranks(scored.scores[:, 1])
        self.sure = scored.sure
        self.confidence_ranks: Array | None = None
        if aim.target_accuracy and not np.isnan(scored.confidence).any():
            self.confidence_ranks = _ranks(scored.confidence)

    def with_answers(self, predicted: Array) -> Self:
        """Returns the metrics of other answers from the same scores, without ranking them again."""
        other = copy.copy(self)
        other._take_answers(predicted)
        return other

    def _take_answers(self, predicted: Array) -> None:
        self.predicted = predicted
        # (rows,): 1 for a right answer, and 0 for a wrong one.
        self.right = (self.targets == predicted).astype(float)
        self.costs: Array | None = None
        if self.aim.costs:
            self.costs = np.take(self.aim.costs, self.targets) * (1 - self.right)

    def __call__(self, weights: Array | None = None) -> dict[str, float]:
        if weights is None:
            weights = np.ones(len(self.targets))
        precision, recall, f1, is_present = self.per_class(weights)
        total = weights.sum()

        values = {}
        values["accuracy"] = (self.right * weights).sum() / total
        values["f1_macro"] = f1[is_present].mean()
        if self.losses is not None:
            values["log_loss"] = (self.losses * weights).sum() / total
        if self.area is not None:
            change = (self.area.influence * (weights - 1)).sum()
            values["roc_auc"] = np.clip(self.area.value + change, 0, 1)
        if self.classes == 2 and self.targets.any():
            values["precision"] = precision[1]
            values["recall"] = recall[1]
            values["f1"] = f1[1]
            values |= ranking_metrics(_trade_off(self.ranks, self.targets, weights), self.aim)
        if self.costs is not None:
            values["cost"] = (self.costs * weights).sum() / total
        values |= self._of_sure_answers(weights)
        return {name: float(value) for name, value in values.items()}

    def per_class(self, weights: Array) -> tuple[Array, Array, Array, Array]:
        """Returns each class's precision, recall and F1, and whether it occurs or is predicted."""
        hits = np.bincount(self.targets, weights * self.right, minlength=self.classes)
        actual = np.bincount(self.targets, weights, minlength=self.classes)
        flagged = np.bincount(self.predicted, weights, minlength=self.classes)[: self.classes]
        precision = _ratio(hits, flagged)
        recall = _ratio(hits, actual)
        f1 = _ratio(2 * hits, actual + flagged)
        return precision, recall, f1, actual + flagged > 0

    def _of_sure_answers(self, weights: Array) -> dict[str, Array]:
        if not self.aim.target_accuracy or self.confidence_ranks is None:
            return {}
        curve = _trade_off(self.confidence_ranks, self.right, weights)
        sure_rows = (self.sure * weights).sum()
        values = {
            "share_at_accuracy": curve.share_at_precision(self.aim.target_accuracy),
            "sure_share": sure_rows / weights.sum(),
        }
        if self.sure.any():
            values["sure_accuracy"] = (self.right * self.sure * weights).sum() / max(sure_rows, 1)
        return values


def ranking_metrics(curve: TradeOff, aim: Aim) -> dict[str, Array]:
    """Returns the metrics that depend only on how the positive class's scores rank the rows.

    Each model gets the cut-off that meets the aim, so one with another threshold can be judged.
    """
    values = {"average_precision": curve.average_precision()}
    if aim.flag_share:
        values["precision_at_share"] = curve.precision_at_share(aim.flag_share)
    if aim.target_precision:
        values["recall_at_precision"] = curve.recall_at_precision(aim.target_precision)
    if aim.target_recall:
        values["precision_at_recall"] = curve.precision_at_recall(aim.target_recall)
    return values


def gain(metric: str, value: float) -> float:
    """Returns the value with a sign that makes higher better."""
    return -value if metric in LOWER_IS_BETTER else value


def confusion(scored: Scored) -> Array:
    """Counts the answers, shaped (actual classes, predicted classes)."""
    classes = scored.scores.shape[1]
    cells = np.bincount(scored.targets * classes + scored.predicted, minlength=classes**2)
    return cells.reshape(classes, classes)


def rankable_classes(targets: Array, classes: int) -> Array:
    """Returns the classes with one-vs-rest curves: those present or, of two, the positive one."""
    present = np.unique(targets)
    if len(present) < 2:
        return np.empty(0, int)
    return present[1:] if classes == 2 else present


def _ranks(scores: Array) -> Array:
    """Gives the highest score the rank 0. Equal scores share a rank."""
    return np.unique(-scores, return_inverse=True)[1]


def _trade_off(ranks: Array, is_hit: Array, weights: Array) -> TradeOff:
    return TradeOff.of_ranks(np.bincount(ranks, weights), np.bincount(ranks, weights * is_hit))


def _ratio(part: Array, whole: Array) -> Array:
    """Divides, and gives 0 where the whole is 0."""
    return np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0)


def _roc_area(scores: Array, targets: Array) -> RocArea | None:
    """Returns the mean one-vs-rest area: how often a class's row outscores another class's."""
    classes = rankable_classes(targets, scores.shape[1])
    if not classes.size:
        return None
    areas = []
    influence = np.zeros(len(targets))
    for positive in classes:
        is_positive = targets == positive
        positive_scores = scores[is_positive, positive]
        negative_scores = scores[~is_positive, positive]
        # For each row, the share of its pairs with the opposite side that are in the right order.
        of_positives = _share_below(negative_scores, positive_scores)
        of_negatives = 1 - _share_below(positive_scores, negative_scores)
        area = of_positives.mean()
        areas.append(area)
        influence[is_positive] += (of_positives - area) / len(positive_scores)
        influence[~is_positive] += (of_negatives - area) / len(negative_scores)
    return RocArea(value=float(np.mean(areas)), influence=influence / len(classes))


def _share_below(population: Array, values: Array) -> Array:
    """Returns the share of the population that lies below each value. Ties count half."""
    ordered = np.sort(population)
    below = np.searchsorted(ordered, values, "left")
    below_or_equal = np.searchsorted(ordered, values, "right")
    return (below + below_or_equal) / (2 * len(ordered))
