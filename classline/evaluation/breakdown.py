"""For whom a model works: its scores for each value or band of some columns."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from classline.config.aim import CUT_OFF_METRICS, Aim
from classline.evaluation.intervals import Estimate, estimate
from classline.evaluation.metrics import NO_AIM
from classline.evaluation.segments import segments
from classline.evaluation.shortfalls import FEWEST_UNRELATED, Comparison, shortfalls
from classline.training.scored import Scored

# These say nothing about rows that are all of one class.
NEED_TWO_CLASSES = ("f1_macro", "precision", "f1", "average_precision")


@dataclass(frozen=True)
class SegmentScores:
    name: str
    rows: int
    # Related rows count once.
    independent_rows: int
    estimates: dict[str, Estimate]
    # Set if the model does measurably worse here than on the other rows.
    shortfall: Comparison | None

    @property
    def is_private(self) -> bool:
        """Tells whether its rows may be those of a few people, and so must stay out of Git."""
        return self.independent_rows < FEWEST_UNRELATED


@dataclass(frozen=True)
class Breakdown:
    column: str
    segments: list[SegmentScores]
    # The rows that are in none of the segments.
    rows_left_out: int

    def without_private(self) -> "Breakdown":
        public = [segment for segment in self.segments if not segment.is_private]
        private_rows = sum(segment.rows for segment in self.segments if segment.is_private)
        return Breakdown(self.column, public, self.rows_left_out + private_rows)


def break_down(
    scored: Scored, columns: pd.DataFrame, probabilities: bool, aim: Aim = NO_AIM
) -> list[Breakdown]:
    """Scores each segment of each column. `columns` has a line for each row of `scored`."""
    by_column = {name: segments(columns[name]) for name in columns}
    masks = [segment.members for of_column in by_column.values() for segment in of_column]
    shortfall_of_each = iter(shortfalls(scored, masks))

    breakdowns = []
    for name, of_column in by_column.items():
        scores = []
        for segment in of_column:
            answers = scored[segment.members]
            scores.append(
                SegmentScores(
                    name=segment.name,
                    rows=len(answers.rows),
                    independent_rows=len(np.unique(answers.groups)),
                    estimates=_estimates(answers, probabilities, aim),
                    shortfall=next(shortfall_of_each),
                )
            )
        rows_left_out = len(scored.rows) - sum(segment.rows for segment in scores)
        breakdowns.append(Breakdown(name, scores, rows_left_out))
    return breakdowns


def _estimates(answers: Scored, probabilities: bool, aim: Aim) -> dict[str, Estimate]:
    if len(np.unique(answers.groups)) == 1:
        # The question is then about this one group, and its rows are the sample.
        answers = replace(answers, groups=np.arange(len(answers.rows)))
    undefined = set(CUT_OFF_METRICS)  # which would give each segment a cut-off of its own
    if len(np.unique(answers.targets)) == 1:
        undefined.update(NEED_TWO_CLASSES)
    if not (answers.predicted == 1).any():
        undefined.add("precision")
    estimates = estimate(answers, probabilities, aim)
    return {metric: score for metric, score in estimates.items() if metric not in undefined}
