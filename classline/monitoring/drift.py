"""Whether new data differs from the training data by more than chance, and by enough to matter."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from classline.dataset.schema import Array, InputSchema
from classline.monitoring.measures import CONTENT
from classline.monitoring.profile import Distribution, Profile

FALSE_ALARMS = 0.05
# The smallest change in a share of rows that raises an alarm. With enough rows, even a harmless
# change is statistically significant.
LEAST_CHANGE = {"gaps": 0.02, "outside": 0.02, "shift": 0.05}
GROSS = 0.3
PREDICTIONS = "predictions"

Kind = Literal["gaps", "outside", "shift"]


@dataclass(frozen=True)
class Difference:
    """The share of some kind of row, in training and now."""

    kind: Kind
    # Of a shift: the category, or the value that the rows lie above.
    where: str | float | None
    before: float
    now: float
    alarm: bool

    @property
    def size(self) -> float:
        return abs(self.now - self.before)


@dataclass(frozen=True)
class Drift:
    distribution: Distribution
    gaps: Difference
    outside: Difference
    # The largest.
    shift: Difference

    @property
    def alarms(self) -> list[Difference]:
        return [found for found in (self.gaps, self.outside, self.shift) if found.alarm]


@dataclass
class DriftCounter:
    """Counts new rows a chunk at a time."""

    profile: Profile
    schema: InputSchema
    # By column: all the categories that the model stores.
    categories: dict[str, list[str]]
    classes: list[str]
    rows: int = 0
    counts: list[Array] = field(default_factory=list)

    def see(self, inputs: pd.DataFrame, predicted: Array) -> None:
        new = self.profile.count(inputs, self.schema, self.categories)
        answers = np.bincount(predicted, minlength=len(self.classes))
        new.append(np.array([0, 0, *answers]))  # no answer is a gap, or outside the classes
        self.counts = list(map(np.add, self.counts, new)) if self.counts else new
        self.rows += len(predicted)

    def drifts(self) -> list[Drift]:
        """Returns one for each column, and last one for the mix of predictions."""
        answers = self.profile.answers or [0] * len(self.classes)
        mix = Distribution(column=PREDICTIONS, categories=self.classes, counts=[0, 0, *answers])
        distributions = [*self.profile.distributions, mix]
        # Chernoff's bound holds for any number of rows. All comparisons share the false alarms.
        comparisons = sum(len(one.counts) for one in distributions)
        bar = np.log(comparisons / FALSE_ALARMS) / self.profile.independent_share
        dates = self.schema.names_of("date")
        drifts = []
        for trained, new in zip(distributions, self.counts, strict=True):
            is_date = trained is not mix and trained.column in dates and not trained.aspect
            drifts.append(_drift(trained, new, bar, is_date))
        return _with_one_for_content(drifts)


def _with_one_for_content(drifts: list[Drift]) -> list[Drift]:
    """An embedding's directions mean nothing by themselves, so the clearest stands for all."""
    by_name: dict[tuple[str, str], list[Drift]] = {}
    for drift in drifts[:-1]:  # a column may have the name of the last
        distribution = drift.distribution
        if distribution.aspect.startswith(CONTENT):
            distribution = distribution.model_copy(update={"aspect": CONTENT})
        renamed = replace(drift, distribution=distribution)
        by_name.setdefault((distribution.column, distribution.aspect), []).append(renamed)
    return [*(max(namesakes, key=_clearness) for namesakes in by_name.values()), drifts[-1]]


def _clearness(drift: Drift) -> tuple[float, float]:
    return max((alarm.size for alarm in drift.alarms), default=0), drift.shift.size


def _drift(trained: Distribution, new: Array, bar: float, is_date: bool) -> Drift:
    """Dates move on by nature, so only their gaps raise an alarm."""
    counts = np.array([trained.counts, new], float)
    gaps = counts[:, 0]
    outside = counts[:, 1]
    bins = counts[:, 2:]
    filled = bins.sum(1)

    def difference(kind: Kind, where: str | float | None, part: Array, whole: Array) -> Difference:
        before, now = part / np.where(whole > 0, whole, 1)
        change = now - before if kind == "outside" else abs(now - before)
        matters = change >= LEAST_CHANGE[kind] and (kind == "gaps" or not is_date)
        alarm = matters and whole.all() and _log_likelihood_ratio(part, whole) > bar
        return Difference(kind, where, before, now, bool(alarm))

    places: list[str | float | None] = [*(trained.categories or []), None]
    if trained.categories is None:  # for numbers, compare the rows above each decile
        places = [*trained.quantiles[1:-1], None]
        bins = filled[:, None] - bins.cumsum(1)
    shifts = [
        difference("shift", where, part, filled)
        for where, part in zip(places, bins.T, strict=False)
    ]
    evidence_weights = np.array([1 / trained.outside_dispersion, 1])
    return Drift(
        trained,
        difference("gaps", None, gaps, gaps + filled),
        difference("outside", None, outside * evidence_weights, filled * evidence_weights),
        max(shifts, key=lambda found: (found.alarm, found.size)),
    )


def _log_likelihood_ratio(part: Array, whole: Array) -> float:
    """Weighs a share for each sample against one share for both, as in a G-test."""
    seen = np.array([part, whole - part])
    expected = np.outer(seen.sum(1), whole) / whole.sum()
    return float((seen[seen > 0] * np.log(seen[seen > 0] / expected[seen > 0])).sum())
