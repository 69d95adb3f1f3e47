"""The models of one run, ranked on rows that are not the test rows."""

import math
from dataclasses import dataclass
from functools import cached_property

from classline.dataset.blocks import held_out_name
from classline.evaluation.intervals import Estimate, difference
from classline.evaluation.metrics import gain
from classline.evaluation.result import Result
from classline.training.deciding import FEWEST_ROWS

BLOCK_NAMES = {
    "train": "training",
    "validation": "validation",
    "cv": "cross-validation",
    "test": "test",
}


@dataclass(frozen=True)
class Leaderboard:
    metric: str
    # In the order of `models`, those that do not apply included.
    results: list[Result]
    baseline: Result

    @property
    def held_out(self) -> str | None:
        """Names the block that ranks the models: `cv` or `validation`, if it is large enough."""
        large_enough = [
            block
            for block, rows in self.baseline.independent_rows.items()
            if block in self.baseline.estimates and rows >= FEWEST_ROWS
        ]
        return held_out_name(large_enough)

    @cached_property
    def by_metric(self) -> list[Result]:
        """Sorts the trained models by the metric, then by log loss, then as `models` lists them."""

        def places(result: Result) -> tuple[float, float]:
            return self._place(result, self.metric), self._place(result, "log_loss")

        trained = [result for result in self.results if not result.training.not_applicable]
        return sorted(trained, key=places)

    @cached_property
    def ranked(self) -> list[Result]:
        """Puts the best first: of the models within noise of the leader, the lowest in log loss.

        Log loss uses each row's probability, not just right or wrong, so luck sways it less.
        """
        leader, *followers = self.by_metric
        best = leader
        if self.held(leader, "log_loss") is not None:
            equals = [result for result in followers if self.within_noise(leader, result)]
            best = min([leader, *equals], key=lambda result: self._place(result, "log_loss"))
        rest = [result for result in self.by_metric if result is not best]
        return [best, *rest]

    @property
    def best(self) -> Result:
        return self.ranked[0]

    @cached_property
    def best_single(self) -> Result:
        """Returns the best model that is not an ensemble."""
        singles = [result for result in self.results if not result.training.weights]
        return Leaderboard(self.metric, singles, self.baseline).best

    def held(self, result: Result, metric: str | None = None) -> Estimate | None:
        """Returns the model's score on the held-out rows, by default in the board's metric."""
        block = self.held_out
        if block is None:
            return None
        return result.estimates.get(block, {}).get(metric or self.metric)

    def within_noise(self, first: Result, second: Result) -> bool:
        """Tells whether the interval of the two models' held-out difference holds 0."""
        first_score = self.held(first)
        second_score = self.held(second)
        if first_score is None or second_score is None:
            return False
        low, high = difference(first_score, second_score)
        return low <= 0 <= high

    def _place(self, result: Result, metric: str) -> float:
        """Returns a sort key that is lower for a better score, and highest for none."""
        estimate = self.held(result, metric)
        if estimate is None:
            return math.inf
        return -gain(metric, estimate.value)
