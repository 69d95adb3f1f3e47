"""Finding the cut-off on held-out rows that meets a target."""

import numpy as np

from classline.config.aim import Aim
from classline.dataset.schema import Array
from classline.models.saved.decision import Unfamiliar
from classline.training.trade_off import TradeOff

# In standard errors: how far the sure answers' accuracy must lie above the target. Many cut-offs
# are tried, so a bound that each one misses 10% of the time would be missed more often than that.
MARGIN = 1.645
# This share of the held-out rows counts as unlike the training data.
FALSE_ALARMS = 0.05


def threshold_for_target(scores: Array, targets: Array, aim: Aim) -> float | None:
    """Returns the positive class's threshold, or None if there is no target that can be met."""
    values, curve = TradeOff.of(scores, targets)
    if aim.flag_share:
        chosen = np.abs(curve.share - aim.flag_share).argmin()
    elif aim.target_recall:
        chosen = np.argmax(curve.recall >= aim.target_recall)
    elif aim.target_precision and curve.credible_precision.max() >= aim.target_precision:
        chosen = np.argmax(curve.hits * (curve.credible_precision >= aim.target_precision))
    else:
        return None
    return _below(values, int(chosen))


def confidence_for_accuracy(
    confidence: Array, is_right: Array, groups: Array, target: float
) -> float | None:
    """Returns the lowest confidence from which these rows show that the target holds, if any."""
    may_be_sure = np.isfinite(confidence)
    if not may_be_sure.any():
        return None
    values, curve = TradeOff.of(confidence[may_be_sure], is_right[may_be_sure])
    independent_rows = curve.flagged / _design_effect(is_right[may_be_sure], groups[may_be_sure])
    # The test that Wilson's bound inverts.
    standard_errors = np.sqrt(target * (1 - target) / independent_rows)
    is_shown = curve.precision - MARGIN * standard_errors >= target
    if not is_shown.any():
        return None
    return _below(values, np.flatnonzero(is_shown)[-1])


def limit_of_the_familiar(distances: Array, certainty: Array) -> Unfamiliar | None:
    """Lets distance and doubt count alike. Returns None for rows that have no embeddings."""
    has_input = np.isfinite(distances)
    if not distances[has_input].any():
        return None
    weight = 1 / max(certainty[has_input].std(), 1)
    unlimited = Unfamiliar(weight_of_certainty=round(weight, 6), limit=0)
    oddness = unlimited.oddness(distances[has_input], certainty[has_input])
    limit = np.quantile(oddness, 1 - FALSE_ALARMS, method="higher")
    return unlimited.model_copy(update={"limit": round(float(limit), 6)})


def fewest_rows_to_show(target: float) -> int:
    """Counts the answers, all of them right, that it takes to show an accuracy.

    >>> fewest_rows_to_show(0.95)
    52
    """
    return int(np.ceil(MARGIN**2 * target / (1 - target)))


def _below(values: Array, position: int) -> float:
    """Returns a cut-off halfway to the next lower score, so that rounding cannot move a row."""
    return float(values[position : position + 2].mean())


def _design_effect(is_right: Array, groups: Array) -> float:
    """Returns how many rows give one row's evidence, since related rows err together."""
    _, group_of_row = np.unique(groups, return_inverse=True)
    deviations = is_right - is_right.mean()
    if not deviations.any():  # without a mistake to go by, a group may be one row's copies
        deviations = np.ones(len(groups))
    of_groups = np.bincount(group_of_row, deviations)
    return max(np.square(of_groups).sum() / np.square(deviations).sum(), 1)
