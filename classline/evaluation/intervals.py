"""How far a metric could move on another sample of rows."""

import math
from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from classline.config.aim import Aim
from classline.dataset.schema import Array
from classline.evaluation.metrics import NO_AIM, Metrics
from classline.project.frozen import Frozen
from classline.training.scored import Scored

# More would slow every evaluation, and hardly move the ends of an interval.
RESAMPLES = 500
# The ends of a 95% interval.
QUANTILES = (0.025, 0.975)
# Resampled values are stored, and finer digits would only lengthen the file.
DECIMALS = 6


class Estimate(Frozen):
    value: float
    low: float
    high: float
    # Every model is scored on the same resamples, so differences between them are paired.
    resampled: list[float]


def estimate(scored: Scored, probabilities: bool, aim: Aim = NO_AIM) -> dict[str, Estimate]:
    """Returns each metric with a 95% interval.

    The interval comes from a bootstrap over groups, and is never narrower than Wilson's. A
    bootstrap alone would claim certainty from a small sample that has no mistakes.
    """
    metrics = Metrics(scored, probabilities, aim)
    resamples = [metrics(weights) for weights in _resample_weights(scored.groups)]

    estimates = {}
    for name, value in metrics().items():
        resampled = np.round([resample[name] for resample in resamples], DECIMALS)
        bounds = [value, *np.quantile(resampled, QUANTILES)]
        if name == "cost":  # rows without a mistake do not rule out the dearest one
            _, unseen_share = wilson(0, _independent_rows(scored, name, aim))
            bounds.append(max(value, unseen_share * max(aim.costs or [1])))
        elif name != "log_loss":  # the others are shares
            bounds.extend(wilson(value, _independent_rows(scored, name, aim)))
        estimates[name] = Estimate(
            value=value, low=min(bounds), high=max(bounds), resampled=resampled.tolist()
        )
    return estimates


def wilson(share: float, count: int, level: float = 0.05) -> tuple[float, float]:
    """Returns Wilson's interval for a share of `count` rows.

    >>> low, high = wilson(1.0, count=30)
    >>> print(f"{low:.3f} to {high:.3f}")
    0.886 to 1.000
    """
    z = NormalDist().inv_cdf(1 - level / 2)
    centre = (count * share + z**2 / 2) / (count + z**2)
    spread = z * math.sqrt(count * share * (1 - share) + z**2 / 4) / (count + z**2)
    return max(centre - spread, 0), min(centre + spread, 1)


def difference(first: Estimate, second: Estimate) -> tuple[float, float]:
    """Returns the 95% interval of `first - second`, for two models scored on the same rows."""
    low, high = np.quantile(np.subtract(first.resampled, second.resampled), QUANTILES)
    return float(low), float(high)


def _resample_weights(groups: Array) -> Iterator[Array]:
    """Yields, for each resample, how often each row's group was drawn."""
    random = np.random.default_rng(0)
    distinct_groups, group_of_row = np.unique(groups, return_inverse=True)
    group_count = len(distinct_groups)
    for _ in range(RESAMPLES):
        drawn = random.integers(group_count, size=group_count)
        times_drawn = np.bincount(drawn, minlength=group_count).astype(float)
        yield times_drawn[group_of_row]


def _independent_rows(scored: Scored, metric: str, aim: Aim) -> int:
    """Counts the groups among the rows that the metric is a share of."""
    is_positive = scored.targets == 1
    is_flagged = scored.predicted == 1
    groups = scored.groups
    if metric == "precision":
        groups = groups[is_flagged]
    elif metric in ("recall", "average_precision", "recall_at_precision", "precision_at_recall"):
        groups = groups[is_positive]
    elif metric == "f1":
        groups = groups[is_positive | is_flagged]
    elif metric == "sure_accuracy":
        groups = groups[scored.sure]
    elif metric == "precision_at_share":
        return math.ceil(len(np.unique(groups)) * (aim.flag_share or 1))
    return len(np.unique(groups))
