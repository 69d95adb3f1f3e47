"""The weights of the classes that serve a metric."""

import numpy as np

from classline.config.aim import Served
from classline.dataset.schema import Array
from classline.models.saved.decision import softmax

# How far to divide the probabilities by the classes' shares. At 1, the rarity counts for nothing.
POWERS = np.linspace(-1, 1.5, 51)
# In log odds. The positive class's F1 gains from a weight even if that class is not rare.
LEAST_RARITY_OF_POSITIVE = 2.0
# A row counts this much for its label, and for the rest as the model's probabilities say. Those
# tell of a rare class in every row, where its few labels are mostly luck.
WEIGHT_OF_LABEL = 0.25
ROUNDS_OF_RESCALING = 10
# To move the weights, the classes' F1 must gain this much in sum, and this many standard errors.
SMALLEST_GAIN = 0.01
EVIDENCE = 1.1
# In standard errors: how much of the best weights' gain may be luck, and is given up.
LUCK = 0.5


def weights_for_metric(logits: Array, targets: Array, metric: Served) -> Array:
    """Returns the log weights nearest to even that do as well as any, but for luck.

    They are a power of the classes' rarity. One number can be learned from a few rare rows, where
    a weight for each class would fit their noise.
    """
    counts = np.bincount(targets, minlength=logits.shape[1])
    is_counted = counts > 0
    rarity = np.log(counts.max() / counts.clip(1)) * is_counted
    if metric == "f1":
        is_counted = np.array([False, True])
        rarity = np.array([0, max(rarity[1], LEAST_RARITY_OF_POSITIVE)])
    labels = _soft_labels(logits, targets, counts)  # (rows, classes)
    rows = np.arange(len(targets))

    def f1_and_sizes(predicted: Array) -> tuple[Array, Array]:
        """Returns each class's F1, and its rows plus its answers."""
        hits = np.bincount(predicted, labels[rows, predicted], minlength=len(counts))
        sizes = (counts + np.bincount(predicted, minlength=len(counts))).clip(1)
        return 2 * hits / sizes, sizes

    answers = [(logits + power * rarity).argmax(axis=1).astype(np.int32) for power in POWERS]
    sums = np.array([f1_and_sizes(predicted)[0] @ is_counted for predicted in answers])
    best = answers[sums.argmax()]
    f1, sizes = f1_and_sizes(best)

    def worth(predicted: Array) -> Array:
        """Returns what each row's answer adds to the sum, to first order."""
        return (2 * labels[rows, predicted] - f1[predicted]) * (is_counted / sizes)[predicted]

    worth_of_best = worth(best)
    errors = np.array([np.linalg.norm(worth(predicted) - worth_of_best) for predicted in answers])
    losses = sums.max() - sums
    even = np.abs(POWERS).argmin()
    if losses[even] <= max(EVIDENCE * errors[even], SMALLEST_GAIN):
        return np.zeros(len(counts))
    power = min(POWERS[losses <= LUCK * errors], key=abs)
    return power.round(2) * rarity


def _soft_labels(logits: Array, targets: Array, counts: Array) -> Array:
    """Mixes the labels with the probabilities, scaled to add up to each class's number of rows."""
    probabilities = softmax(logits)
    tiny = np.finfo(float).eps
    for _ in range(ROUNDS_OF_RESCALING):
        probabilities *= counts / (probabilities.sum(axis=0) + tiny)
        probabilities /= probabilities.sum(axis=1, keepdims=True) + tiny
    labels = (1 - WEIGHT_OF_LABEL) * probabilities
    labels[np.arange(len(targets)), targets] += WEIGHT_OF_LABEL
    return labels
