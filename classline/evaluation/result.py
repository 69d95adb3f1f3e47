"""Everything measured about one model."""

from typing import Any

import numpy as np

from classline.config.aim import Aim
from classline.dataset.schema import Array
from classline.evaluation.intervals import Estimate, estimate
from classline.evaluation.metrics import Metrics
from classline.models.saved.decision import Decision
from classline.project.frozen import Frozen
from classline.training.scored import Scored, TrainingNotes

RESULT = "result.json"
# The training rows are scored too, but get no interval.
BLOCKS_WITH_INTERVALS = ("validation", "cv", "test")


class Result(Frozen):
    name: str
    # Of the model.json that was scored.
    model_sha256: str = ""
    training: TrainingNotes = TrainingNotes()
    # By block, then by metric.
    estimates: dict[str, dict[str, Estimate]] = {}
    # By block. Rows of one group count once.
    independent_rows: dict[str, int] = {}
    on_training_rows: dict[str, float] = {}
    by_fold: list[dict[str, float]] = []
    # A number for each column of a table, or a list of numbers for each band of an image.
    importance: list[Any] = []

    def values(self) -> dict[str, dict[str, float]]:
        """Returns the scores by block and metric, rounded as metrics.json gives them."""
        values = {}
        for block, estimates in self.estimates.items():
            values[block] = {metric: round(score.value, 4) for metric, score in estimates.items()}
        return values


def assess(name: str, training: TrainingNotes, scored: dict[str, Scored]) -> Result:
    """Measures a model from its answers on each block of rows.

    Rows that are all of one class get no score, since always answering it would be perfect.

    >>> rows = np.arange(4)
    >>> scores = np.array([[0.9, 0.1], [0.8, 0.2], [0.6, 0.4], [0.3, 0.7]])
    >>> answers = Scored.of_answers(
    ...     rows=rows,
    ...     targets=np.array([0, 0, 1, 1]),
    ...     groups=rows,
    ...     scores=scores,
    ...     predicted=scores.argmax(axis=1),
    ... )
    >>> result = assess("mine", TrainingNotes(), {"train": answers, "test": answers})
    >>> result.values()["test"]["accuracy"]
    0.75
    """
    probabilities = training.decision.probabilities
    aim = training.decision.aim
    estimates = {}
    independent_rows = {}
    for block in BLOCKS_WITH_INTERVALS:
        if block not in scored:
            continue
        answers = scored[block]
        independent_rows[block] = len(np.unique(answers.groups))
        if len(np.unique(answers.targets)) > 1:
            estimates[block] = estimate(answers, probabilities, aim)

    by_fold = []
    if "cv" in scored:
        cv = scored["cv"]
        for fold in np.unique(cv.folds):
            by_fold.append(Metrics(cv[cv.folds == fold], probabilities, aim)())

    return Result(
        name=name,
        training=training,
        estimates=estimates,
        independent_rows=independent_rows,
        on_training_rows=Metrics(scored["train"], probabilities)(),
        by_fold=by_fold,
    )


def baseline(like: dict[str, Scored], training_counts: Array, aim: Aim) -> Result:
    """Measures the best constant answer on the rows of `like`, with the classes' shares as scores.

    That is the commonest class or, with costs, the one whose rows cost the most to get wrong.
    """
    shares = training_counts / training_counts.sum()
    weights = aim.costs or [1.0] * len(shares)
    decision = Decision(aim=aim, weights=weights)
    scored = {
        block: rows.decided(np.broadcast_to(shares, rows.scores.shape), decision)
        for block, rows in like.items()
    }
    return assess("baseline", TrainingNotes(decision=decision), scored)
