"""Whether two models differ on the same test rows by more than the choice of rows explains."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Literal

import numpy as np
from scipy import sparse

from classline.config.aim import CUT_OFF_METRICS, Aim
from classline.dataset.schema import Array
from classline.evaluation.metrics import (
    LOWER_IS_BETTER,
    NO_AIM,
    SMALLEST_PROBABILITY,
    Metrics,
    gain,
    ranking_metrics,
)
from classline.training.scored import Scored, joined
from classline.training.trade_off import TradeOff

# With the observed difference these make 4,000, of which usual levels are a whole number.
SWAPS = 3999
RANKING_METRICS = ("roc_auc", "average_precision")
# More cut-offs than this would slow every swap, and hardly move a metric that is read at one.
MOST_CUT_OFFS = 2000
# Swaps are tried in batches of about this many numbers, to bound the memory.
CELLS_AT_ONCE = 2**21
# For rounding errors, when two sums of the same terms are compared.
TOLERANCE = 1e-12

Verdict = Literal["better", "worse", "within noise"]


@dataclass(frozen=True)
class Change:
    before: float
    after: float
    # The difference is significant exactly when it is larger than this.
    margin: float
    p_value: float
    # The interval of the difference. It holds 0 exactly when the difference is not significant.
    low: float
    high: float

    @property
    def difference(self) -> float:
        return self.after - self.before

    @property
    def is_significant(self) -> bool:
        return abs(self.difference) > self.margin + TOLERANCE


@dataclass(frozen=True)
class MetricOfSums:
    """A metric as a function of sums over the answers.

    A few matrix products then replace thousands of passes over the rows.
    """

    # (answers, terms): what each answer adds to each sum.
    terms: sparse.csr_array
    # From sums shaped (swaps, terms) to the metric's values, shaped (swaps,).
    value: Callable[[Array], Array]


def verdict(metric: str, change: Change) -> Verdict:
    if not change.is_significant:
        return "within noise"
    return "better" if gain(metric, change.difference) > 0 else "worse"


def paired_test(
    before: Scored, after: Scored, metric: str, level: float, aim: Aim = NO_AIM, swaps: int = SWAPS
) -> Change:
    """Runs a permutation test: if the models are alike, swapping their answers changes nothing.

    Groups of related rows swap together. For accuracy on single rows it is McNemar's exact test.
    """
    # As ranks, so that the two models' scores share a scale.
    if metric in (*RANKING_METRICS, *CUT_OFF_METRICS):
        levels = MOST_CUT_OFFS if metric in CUT_OFF_METRICS else len(before.rows)
        before = _as_ranks(before, levels)
        after = _as_ranks(after, levels)
    with_losses = metric == "log_loss"
    score_before = Metrics(before, with_losses, aim)()[metric]
    score_after = Metrics(after, with_losses, aim)()[metric]
    difference = score_after - score_before

    chance_gaps = _gaps_after_swaps(before, after, metric, aim, swaps)
    allowed = math.floor(level * (swaps + 1))
    margin = np.sort(chance_gaps)[-allowed] if allowed else math.inf
    as_large = (chance_gaps >= abs(difference) - TOLERANCE).sum()
    p_value = (1 + as_large) / (swaps + 1)

    # Swaps move only the rows that differ here, and in another sample more may. So the interval
    # widens away from 0 as Wilson's does for a share.
    z = NormalDist().inv_cdf(1 - level / 2)
    spread = z * math.sqrt(np.square(chance_gaps).mean())
    room = _room_for_unseen(before, after, metric, aim, z)
    reach = max(room / 2 + math.hypot(spread, room / 2), margin)
    low = difference - reach
    high = difference + reach
    # The interval of a significant difference must not reach 0.
    if difference > margin + TOLERANCE:
        low = difference - margin
    if difference < -margin - TOLERANCE:
        high = difference + margin
    if metric not in LOWER_IS_BETTER:  # the other metrics lie between 0 and 1
        low = max(low, -1)
        high = min(high, 1)

    return Change(
        before=score_before,
        after=score_after,
        margin=float(margin),
        p_value=float(p_value),
        low=float(low),
        high=float(high),
    )


def _gaps_after_swaps(before: Scored, after: Scored, metric: str, aim: Aim, swaps: int) -> Array:
    """Returns how far apart the two models are, each time that random groups swap answers."""
    both = Metrics(joined([before, after]), metric == "log_loss", aim)
    of_sums = _as_sums(both, metric)
    rows = len(before.rows)
    terms_before = of_sums.terms[:rows]
    terms_after = of_sums.terms[rows:]
    sums_before = terms_before.sum(axis=0)
    sums_after = terms_after.sum(axis=0)

    _, group_of_row = np.unique(before.groups, return_inverse=True)
    membership = sparse.csr_array((np.ones(rows), (group_of_row, np.arange(rows))))
    # (groups, terms): what a swap moves from one model's sums to the other's. Most move nothing.
    moves = membership @ (terms_after - terms_before)
    moves = moves[abs(moves).sum(axis=1) > 0]

    random = np.random.default_rng(0)
    batch_count = swaps * max(moves.shape) // CELLS_AT_ONCE + 1
    gaps = []
    for batch in np.array_split(range(swaps), batch_count):
        is_swapped = random.integers(2, size=(len(batch), moves.shape[0]), dtype=bool)
        moved = is_swapped @ moves  # (swaps, terms)
        gaps.append(abs(of_sums.value(sums_before + moved) - of_sums.value(sums_after - moved)))
    return np.concatenate(gaps)


def _room_for_unseen(before: Scored, after: Scored, metric: str, aim: Aim, z: float) -> float:
    """Returns how far apart two models may be that answer every row of this sample alike."""

    def unseen_share(is_counted: Array) -> float:
        """Returns Wilson's upper bound for a share that none of the counted rows belongs to."""
        independent_rows = len(np.unique(before.groups[is_counted]))
        return z**2 / (independent_rows + z**2)

    every_row = np.ones(len(before.rows), bool)
    if metric in ("accuracy", "share_at_accuracy"):
        return unseen_share(every_row)
    if metric == "cost":
        return unseen_share(every_row) * max(aim.costs or [1])
    if metric == "precision_at_share":
        return min(unseen_share(every_row) / (aim.flag_share or 1), 1)
    if metric == "log_loss":
        sorted_scores = np.sort(np.vstack([before.scores, after.scores]))
        usual_runner_up = np.median(sorted_scores[:, -2])
        loss_of_a_mistake = -math.log(max(usual_runner_up, SMALLEST_PROBABILITY))
        return unseen_share(every_row) * loss_of_a_mistake
    if metric == "precision":
        return max(unseen_share(before.predicted == 1), unseen_share(after.predicted == 1))

    by_class = [unseen_share(before.targets == target) for target in np.unique(before.targets)]
    if metric == "f1_macro":  # another answer changes the scores of two classes
        two_largest = sorted(by_class)[-2:]
        return sum(two_largest) / len(by_class)
    if metric == "roc_auc":
        return max(by_class)
    return unseen_share(before.targets == 1)


def _as_sums(both: Metrics, metric: str) -> MetricOfSums:
    """Expresses a metric in sums. `both` holds one model's answers, and then the other's."""
    if metric == "accuracy":
        return _mean_as_sums(both.right)
    if metric == "log_loss":
        assert both.losses is not None
        return _mean_as_sums(both.losses)
    if metric == "cost":
        assert both.costs is not None
        return _mean_as_sums(both.costs)
    if metric == "roc_auc":
        assert both.area is not None
        # To first order, and without a constant that cancels.
        return _mean_as_sums(both.area.influence * len(both.targets))
    if metric in ("average_precision", *CUT_OFF_METRICS):
        return _trade_off_as_sums(both, metric)
    return _class_metric_as_sums(both, metric)


def _mean_as_sums(values: Array) -> MetricOfSums:
    def mean(sums: Array) -> Array:
        return 2 * sums[:, 0] / len(values)  # each model has half of the answers

    return MetricOfSums(terms=sparse.csr_array(values[:, None]), value=mean)


def _trade_off_as_sums(both: Metrics, metric: str) -> MetricOfSums:
    def value(sums: Array) -> Array:
        hits, rows = np.hsplit(sums, 2)
        curve = TradeOff.of_ranks(rows, hits)
        if metric == "share_at_accuracy":
            return curve.share_at_precision(both.aim.target_accuracy or 1)
        return ranking_metrics(curve, both.aim)[metric]

    bins = both.ranks
    is_hit = both.targets
    if metric == "share_at_accuracy":
        assert both.confidence_ranks is not None
        bins = both.confidence_ranks
        is_hit = both.right
    if metric == "average_precision":
        # Precision counts only at the ranks of positive rows, so the ranks between share a bin.
        bins = np.searchsorted(np.unique(bins[is_hit == 1]), bins)
    return MetricOfSums(terms=_tallies(bins, bins.max() + 1, counted=is_hit), value=value)


def _class_metric_as_sums(both: Metrics, metric: str) -> MetricOfSums:
    """Expresses f1_macro, or the positive class's precision, recall or F1, in sums."""
    # Halved, since every row is there once for each model.
    actual = np.bincount(both.targets, minlength=both.classes) / 2

    def value(sums: Array) -> Array:
        hits, flagged = np.hsplit(sums, 2)
        # The last bin holds the answers that are no scored class.
        hits = hits[:, : both.classes]
        flagged = flagged[:, : both.classes]
        if metric == "precision":
            return (hits / flagged.clip(1))[:, 1]
        if metric == "recall":
            return (hits / actual.clip(1))[:, 1]
        f1 = 2 * hits / (actual + flagged).clip(1)
        if metric == "f1":
            return f1[:, 1]
        is_present = actual + flagged > 0
        return f1.sum(axis=1) / is_present.sum(axis=1)

    terms = _tallies(both.predicted, both.classes + 1, counted=both.right)
    return MetricOfSums(terms=terms, value=value)


def _tallies(bins: Array, bin_count: int, counted: Array) -> sparse.csr_array:
    """Returns terms whose sums are each bin's counted answers, and then all its answers."""
    answers = len(bins)
    places = (np.arange(answers), bins)
    one_hot = sparse.csr_array((np.ones(answers), places), shape=(answers, bin_count))
    return sparse.hstack([one_hot * counted[:, None], one_hot], format="csr")


def _as_ranks(scored: Scored, levels: int) -> Scored:
    """Replaces the confidences, and the scores of two classes, by their ranks."""
    ranks = _mean_ranks(scored.scores[:, 1], levels)
    scores = np.column_stack([-ranks, ranks]) if scored.scores.shape[1] == 2 else scored.scores
    return replace(scored, scores=scores, confidence=_mean_ranks(scored.confidence, levels))


def _mean_ranks(values: Array, levels: int) -> Array:
    """Gives equal values their mean rank, and joins neighbours if there are more than `levels`."""
    ordered = np.sort(values)
    doubled = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    if len(values) <= levels:
        return doubled / 2
    return np.floor(doubled / 2 * levels / len(values))
