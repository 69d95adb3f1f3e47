"""From logits to scores and classes."""

from typing import NamedTuple, Self

import numpy as np

from classline.config.aim import Aim
from classline.dataset.schema import Array
from classline.project.frozen import Frozen

SMALLEST_PROBABILITY = 1e-300
EVIDENCE_FLOOR = 1e-4
# Finer digits of a weight would only be rounding errors.
DECIMALS = 12


class Answers(NamedTuple):
    """Each array has an entry for each row."""

    predicted: Array
    # The answer's probability, or else its lead over the next margin. It is -inf for an
    # input that is empty, or unlike the training data.
    confidence: Array
    sure: Array


class Unfamiliar(Frozen):
    """A row is unlike the training data if it lies far from it, and the model is in doubt."""

    # How much of a row's distance is made up for by one unit of the log odds of its answer.
    weight_of_certainty: float
    limit: float

    def oddness(self, distances: Array, certainty: Array) -> Array:
        return distances - self.weight_of_certainty * certainty


class Decision(Frozen):
    """A weight for each class, and how confident an answer must be to be sure.

    The answer is the class with the highest weighted probability.

    >>> probabilities = np.array([[0.7, 0.1, 0.2]])
    >>> Decision().weighted(np.log([1, 1, 5])).classes(probabilities).tolist()
    [2]
    >>> Decision().weighted(np.log([1, 4])).threshold
    0.2
    """

    # A model that gives no probabilities gives margins, to which its weights are added.
    probabilities: bool = True
    temperature: float = 1.0
    aim: Aim = Aim()
    weights: list[float] | None = None
    # Two classes' weights are stored as the score from which the positive class wins.
    threshold: float | None = None
    # None if no answer is sure.
    sure_from: float | None = None
    unfamiliar: Unfamiliar | None = None

    def weighted(self, log_weights: Array) -> Self:
        """Returns a copy with these weights."""
        if len(log_weights) == 2:
            even_odds = softmax(log_weights[None])[0, 0]
            threshold = even_odds if self.probabilities else log_weights[0] - log_weights[1]
            return self.model_copy(update={"threshold": round(float(threshold), DECIMALS)})
        above_lightest = log_weights - log_weights.min()
        weights = np.exp(above_lightest) if self.probabilities else above_lightest
        return self.model_copy(update={"weights": weights.round(DECIMALS).tolist()})

    def scores(self, logits: Array) -> Array:
        """Returns probabilities or, from a model that has none, its own margins."""
        return softmax(logits / self.temperature) if self.probabilities else logits

    def classes(self, scores: Array) -> Array:
        if self.threshold is not None:
            return (scores[:, 1] >= self.threshold).astype(int)
        if self.weights is not None:
            scores = scores * self.weights if self.probabilities else scores + self.weights
        return scores.argmax(1)

    def certainty(self, scores: Array) -> Array:
        """Returns the log odds of the likeliest class, or else its lead over the next margin."""
        ordered = np.sort(scores, axis=1)
        if not self.probabilities:
            return ordered[:, -1] - ordered[:, -2]
        return evidence(ordered[:, -1]) - evidence(ordered[:, :-1].sum(axis=1))

    def answers(self, scores: Array, distances: Array) -> Answers:
        """Decides each row. `distances` are from the training data, and infinite for empty rows."""
        predicted = self.classes(scores)
        is_chosen = np.arange(scores.shape[1]) == predicted[:, None]
        confidence = scores[is_chosen]
        if not self.probabilities:
            confidence = confidence - np.where(is_chosen, -np.inf, scores).max(axis=1)
        is_unfamiliar = np.isinf(distances)
        if self.unfamiliar:
            oddness = self.unfamiliar.oddness(distances, self.certainty(scores))
            is_unfamiliar = oddness > self.unfamiliar.limit
        confidence = np.where(is_unfamiliar, -np.inf, confidence)
        sure_from = np.inf if self.sure_from is None else self.sure_from
        return Answers(predicted, confidence, sure=confidence >= sure_from)


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


def averaged(logits: list[Array], probabilities: bool) -> Array:
    """Returns the logits of several fits' mean probabilities, or else their mean margins."""
    first, *others = logits
    if not others or not probabilities:
        return sum(others, first) / len(logits)
    return as_logits(sum(map(softmax, others), softmax(first)) / len(logits))


def evidence(probabilities: Array) -> Array:
    """Returns logits to be weighed with other models'. No single model may rule a class out."""
    return np.log(probabilities + EVIDENCE_FLOOR)


def as_logits(probabilities: Array) -> Array:
    return np.log(np.maximum(probabilities, SMALLEST_PROBABILITY))
