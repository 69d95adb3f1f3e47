"""Making stated probabilities come true as often as they say."""

from dataclasses import replace

import numpy as np

from classline.dataset.schema import Array
from classline.models.estimator import NEVER_SEEN
from classline.splitting.folds import Fold
from classline.training.scored import Scored

# A few numbers are fitted well enough on this many logits, if they come from this many rows.
MOST_LOGITS = 200_000
FEWEST_SAMPLED_ROWS = 5000
# A logit this far below its row's highest means "never", however much lower it is.
LOGIT_RANGE = 100
# If a larger share of rows has a label that the model rules out, the model is just overconfident.
RARELY_RULED_OUT = 0.05
# With fewer rows whose class the model was trained on, the temperature is 1.
MIN_CALIBRATION_ROWS = 5
# Temperatures from 0.05 to 55, found to a thousandth of their size.
LOG_TEMPERATURE_BOUNDS = (-3, 4)
LOG_TEMPERATURE_TOLERANCE = 1e-3


def enough_rows(rows: int, classes: int) -> Array:
    """Returns the positions of as many random rows as it takes to fit a few numbers."""
    count = max(MOST_LOGITS // classes, FEWEST_SAMPLED_ROWS)
    shuffled = np.random.default_rng(0).permutation(rows)
    return np.sort(shuffled[:count])


def find_unseen_classes(folds: list[Fold], targets: Array, class_count: int) -> Array:
    """Return `Scored.is_unseen_class` for all rows, from the fold that holds each one out."""
    is_unseen_class = np.zeros((len(targets), class_count), bool)
    for fold in folds:
        class_sizes = np.bincount(targets[fold.learned], minlength=class_count)
        if np.count_nonzero(class_sizes) > 1:  # a fold of one class has no fit
            is_unseen_class[fold.held] = class_sizes == 0
    return is_unseen_class


def mask_unseen_classes(logits: Array, is_unseen_class: Array) -> Array:
    return np.where(is_unseen_class, NEVER_SEEN, logits) if is_unseen_class.any() else logits


def smooth_unseen_classes(scored: Scored) -> Scored:
    """Give each unseen class the probability that add-one smoothing gives a class without rows.

    With a probability of 0, single-row classes would dominate the log loss. The predicted classes
    stay, since a class that a fold's fit has not seen is a label in that fold.
    """
    if not scored.is_unseen_class.any():
        return scored
    row_count, class_count = scored.scores.shape
    unseen = scored.is_unseen_class / (row_count + class_count)
    seen = np.where(scored.is_unseen_class, 0, scored.scores)
    scale = (1 - unseen.sum(axis=1)) / seen.sum(axis=1).clip(np.finfo(float).tiny)
    return replace(scored, scores=seen * scale[:, None] + unseen)


def fit_temperature(logits: Array, targets: Array) -> float:
    """Finds the divisor of the logits that gives the lowest log loss or Brier score.

    It allows for one unseen mistake, so that a few rows, all right, do not breed certainty.
    Logits equal to `NEVER_SEEN` are ignored, and so are the rows whose label has one: no
    temperature predicts a class that the model was not trained on.
    """
    # Slow to import, and a model that is not applicable never gets here.
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    sample = enough_rows(*logits.shape)
    has_seen_label = logits[sample, targets[sample]] != NEVER_SEEN
    sample = sample[has_seen_label]
    if len(sample) < MIN_CALIBRATION_ROWS:
        return 1.0
    logits = logits[sample]
    targets = targets[sample]
    smoothing = 1 / (len(targets) + 2)  # Laplace's rule of succession

    is_seen = logits != NEVER_SEEN
    floors = logits.max(axis=1) - LOGIT_RANGE
    logits = np.where(is_seen, np.maximum(logits, floors[:, None]), -np.inf)
    # A few outliers must not set the temperature.
    is_ruled_out = logits[np.arange(len(targets)), targets] <= floors
    if is_ruled_out.mean() < RARELY_RULED_OUT:
        logits = logits[~is_ruled_out]
        targets = targets[~is_ruled_out]
        is_seen = is_seen[~is_ruled_out]
    rows = np.arange(len(targets))

    def compute_brier_score(log_temperature: float) -> float:
        probabilities = np.exp(log_softmax(logits / np.exp(log_temperature), axis=1))
        labels = smoothing * is_seen / is_seen.sum(axis=1, keepdims=True)
        labels[rows, targets] += 1 - smoothing
        return float(np.square(probabilities - labels).sum())

    def compute_log_loss(log_temperature: float) -> float:
        log_probabilities = log_softmax(logits / np.exp(log_temperature), axis=1)
        of_labels = log_probabilities[rows, targets].mean()
        of_all_classes = log_probabilities.mean(where=is_seen)
        return -float((1 - smoothing) * of_labels + smoothing * of_all_classes)

    # With a few rows per class, one fold often gives a label almost no probability, which the
    # folds' average does not. Such rows would dominate the log loss; the Brier score is bounded.
    has_tiny_classes = 1 - has_seen_label.mean() >= RARELY_RULED_OUT
    optimum = minimize_scalar(
        compute_brier_score if has_tiny_classes else compute_log_loss,
        bounds=LOG_TEMPERATURE_BOUNDS,
        method="bounded",
        options={"xatol": LOG_TEMPERATURE_TOLERANCE},
    )
    return round(float(np.exp(optimum.x)), 3)
