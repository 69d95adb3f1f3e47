"""ROC, precision-recall and calibration curves. With many classes, one-vs-rest averages."""

from dataclasses import dataclass

import numpy as np

from classline.dataset.schema import Array
from classline.evaluation.metrics import rankable_classes
from classline.training.scored import Scored
from classline.training.trade_off import TradeOff

# Finer towards both ends, where good models differ.
GRID = (1 - np.cos(np.linspace(0, np.pi, 200))) / 2
# Precision at a recall of 0 is undefined, so it is read at the first hit.
SMALLEST_RECALL = 1e-9
CALIBRATION_BINS = 10
# The share of fewer rows is too noisy to draw.
FEWEST_ROWS_IN_BIN = 5


@dataclass(frozen=True)
class Curve:
    x: Array
    y: Array
    area: float


def ranking_curves(scored: Scored) -> tuple[Curve, Curve] | None:
    """Returns the ROC curve and the precision-recall curve, whose area is the average precision."""
    classes = rankable_classes(scored.targets, scored.scores.shape[1])
    if not classes.size:
        return None

    # For each class: its two curves at the points of GRID, and their two areas.
    recalls = []
    precisions = []
    areas = []
    for positive in classes:
        _, curve = TradeOff.of(scored.scores[:, positive], scored.targets == positive)
        false_alarms = curve.flagged - curve.hits
        precision = curve.precision
        recall = curve.recall
        # The ROC curve starts at the origin, where no row is flagged.
        roc_x = np.r_[0, false_alarms / false_alarms[-1]]
        roc_y = np.r_[0, recall]

        recalls.append(np.interp(GRID, roc_x, roc_y))
        first_reaching_recall = np.searchsorted(recall, np.maximum(GRID, SMALLEST_RECALL))
        precisions.append(precision[first_reaching_recall])
        areas.append([np.trapezoid(roc_y, roc_x), curve.average_precision()])

    roc_area, average_precision = np.mean(areas, axis=0)
    roc = Curve(x=np.r_[0, GRID], y=np.r_[0, np.mean(recalls, axis=0)], area=roc_area)
    precision_recall = Curve(x=GRID, y=np.mean(precisions, axis=0), area=average_precision)
    return roc, precision_recall


def calibration_curve(scored: Scored) -> Curve:
    """Sets stated probabilities against how often they came true.

    The area is the mean gap between the two, which is the expected calibration error.
    """
    if scored.scores.shape[1] == 2:
        stated = scored.scores[:, 1]
        came_true = scored.targets == 1
    else:
        stated = scored.scores.max(axis=1)
        came_true = scored.scores.argmax(axis=1) == scored.targets

    bins = np.minimum((stated * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    counts = np.bincount(bins)
    expected = np.bincount(bins, stated)
    observed = np.bincount(bins, came_true)
    is_drawn = counts >= FEWEST_ROWS_IN_BIN
    return Curve(
        x=expected[is_drawn] / counts[is_drawn],
        y=observed[is_drawn] / counts[is_drawn],
        area=np.abs(expected - observed).sum() / len(stated),
    )
