"""From a model's logits or scores to scored rows."""

from dataclasses import replace

import numpy as np

from classline.dataset.examples import Examples
from classline.dataset.schema import Array
from classline.models.saved.decision import Decision
from classline.models.saved.trained import TrainedModel
from classline.monitoring.centres import distances
from classline.training.scored import Scored


def score(examples: Examples, logits: Array, decision: Decision) -> Scored:
    """Of the rows' distances, it knows only which rows are empty."""
    scores = decision.scores(logits)
    return _predict(examples, scores, distances(None, examples.inputs), decision)


def answered_by(model: TrainedModel, examples: Examples, scores: Array) -> Scored:
    return _predict(examples, scores, model.distances(examples.inputs), model.manifest.decision)


def _predict(examples: Examples, scores: Array, distances: Array, decision: Decision) -> Scored:
    undecided = np.zeros(len(examples))
    rows = Scored.of_answers(examples.rows, examples.targets, examples.groups, scores, undecided)
    return replace(rows, distances=distances).decided(scores, decision)
