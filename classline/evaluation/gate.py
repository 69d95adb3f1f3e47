"""The checks of a model's actual predictions, which `promote` and `compare` share.

The metric that heads a comparison may ignore the decision rule: `roc_auc` and `log_loss` use only
probabilities, and `precision_at_share` and its kin place their own threshold. `recall` or
`precision` alone rewards a useless threshold. So a gate also needs these checks.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from classline.config.aim import Aim
from classline.dataset.schema import Array
from classline.evaluation.intervals import Estimate, estimate, wilson
from classline.evaluation.metrics import Metrics
from classline.evaluation.significance import Change, paired_test
from classline.training.scored import Scored

# A threshold chosen on a sample misses its target a little, so it counts as misplaced only if a
# metric is significantly below this fraction of its target ...
MIN_TARGET_RATIO = 0.9
# ... or below this fraction of what the best threshold for that target gives on the same rows.
MIN_OPTIMUM_RATIO = 0.6
# The rate of positive predictions may differ from `flag_share` by this factor.
MAX_FLAG_SHARE_FACTOR = 1.25
# A class has collapsed if it keeps less than this fraction of its F1 score.
MIN_CLASS_F1_RATIO = 2 / 3

# Metrics that are the fraction of rows with some property.
RATE_INDICATORS: dict[str, Callable[[Scored], Array]] = {
    "positive_rate": lambda scored: scored.predicted == 1,
    "sure_share": lambda scored: scored.sure,
    "sure_error_rate": lambda scored: scored.sure & (scored.predicted != scored.targets),
}
LOWER_IS_BETTER = ("positive_rate", "sure_error_rate")


@dataclass(frozen=True)
class Regression:
    metric: str
    change: Change


@dataclass(frozen=True)
class Check:
    """Fails if `metric` is significantly worse than before and `is_material()` holds."""

    metric: str
    is_material: Callable[[], bool] = lambda: True


def find_regression(
    before: Scored, after: Scored, previous_objective: Aim, objective: Aim, level: float
) -> Regression | None:
    """Return the first check that `after` fails against `before`, on the same rows.

    The decision rules of `before` and `after` were chosen for `previous_objective` and `objective`.
    `level` is the significance level of each paired test.
    """
    checks = [
        *_list_class_checks(before, after, previous_objective, objective),
        *_list_target_checks(after, objective),
    ]
    for check in checks:
        change = _test_decline(before, after, check.metric, level)
        if change and check.is_material():
            return Regression(check.metric, change)
    return None


def _list_class_checks(
    before: Scored, after: Scored, previous_objective: Aim, objective: Aim
) -> Iterator[Check]:
    """Yield checks of the metric that the decision rule was chosen for, if it has no target."""

    def has_collapsed_class() -> bool:
        weights = np.ones(len(after.rows))
        _, _, old_f1, _ = Metrics(before, probabilities=False).per_class(weights)
        _, _, new_f1, _ = Metrics(after, probabilities=False).per_class(weights)
        return bool((new_f1 < MIN_CLASS_F1_RATIO * old_f1).any())

    # `cost` already counts the actual predictions, and targets have checks of their own.
    if objective.costs or objective.has_threshold_target:
        return
    if objective.threshold == previous_objective.threshold and objective.threshold:
        yield Check("f1_macro")
    elif objective.threshold:  # a new threshold may trade precision for recall, within limits
        yield Check("f1_macro", has_collapsed_class)
    elif objective.serves:
        yield Check(objective.serves)
    else:
        yield Check("accuracy")
        if _is_argmax_rule(previous_objective):  # a switch to accuracy gives up rare classes
            yield Check("f1_macro", has_collapsed_class)


def _is_argmax_rule(objective: Aim) -> bool:
    return not (objective.serves or objective.costs or objective.for_two_classes)


def _list_target_checks(after: Scored, objective: Aim) -> Iterator[Check]:
    """Yield a check for each direction in which a threshold can miss its target.

    Meeting a new target lowers some metric on purpose, and drift makes equal models miss alike. So
    a model fails only if it is both off target and worse than the one before.
    """

    @cache
    def get_estimates() -> dict[str, Estimate]:
        return estimate(after, probabilities=False, aim=objective)

    def is_below_target(metric: str, target: float) -> bool:
        return get_estimates()[metric].high < MIN_TARGET_RATIO * target

    def is_below_optimum(metric: str, optimum: str) -> bool:
        estimates = get_estimates()
        if optimum not in estimates:
            return False
        return estimates[metric].high < MIN_OPTIMUM_RATIO * estimates[optimum].value

    if share := objective.flag_share:
        low, high = wilson((after.predicted == 1).mean(), len(np.unique(after.groups)))
        yield Check("recall", lambda: high < share / MAX_FLAG_SHARE_FACTOR)
        yield Check("positive_rate", lambda: low > share * MAX_FLAG_SHARE_FACTOR)
    if recall := objective.target_recall:
        yield Check("recall", lambda: is_below_target("recall", recall))
        yield Check("precision", lambda: is_below_optimum("precision", "precision_at_recall"))
    if precision := objective.target_precision:
        yield Check("recall", lambda: is_below_optimum("recall", "recall_at_precision"))
        yield Check("precision", lambda: is_below_target("precision", precision))
    if accuracy := objective.target_accuracy:
        yield Check("sure_share", lambda: is_below_optimum("sure_share", "share_at_accuracy"))
        yield Check("sure_error_rate", lambda: _is_below_target_accuracy(after, accuracy))


def _is_below_target_accuracy(scored: Scored, target: float) -> bool:
    """The abstention threshold has a safety margin of its own, so this allows no tolerance."""
    sure = scored[scored.sure]
    _, high = wilson((sure.predicted == sure.targets).mean(), len(np.unique(sure.groups)))
    return high < target


def _test_decline(before: Scored, after: Scored, metric: str, level: float) -> Change | None:
    """Return the change in `metric` if it is significantly worse, and None otherwise."""
    sign = -1 if metric in LOWER_IS_BETTER else 1
    if indicator := RATE_INDICATORS.get(metric):
        # The accuracy of predicting the indicator for rows of class 1 is its mean.
        before, after = (
            replace(side, targets=np.ones_like(side.targets), predicted=indicator(side).astype(int))
            for side in (before, after)
        )
        metric = "accuracy"
    old_value, new_value = (Metrics(side, False)().get(metric) for side in (before, after))
    if old_value is None or new_value is None or sign * (new_value - old_value) >= 0:
        return None
    change = paired_test(before, after, metric, level)
    return change if change.is_significant else None
