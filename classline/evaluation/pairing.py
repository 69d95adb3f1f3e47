"""Two models' answers on the test rows that they share, scored against the newer labels."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from classline.config.aim import Aim
from classline.dataset.schema import Array, InputSchema
from classline.evaluation.metrics import Metrics
from classline.training.scored import Scored

# How often two equal models may be called different.
LEVEL = 0.05
NEED_SCORES = (
    "log_loss",
    "roc_auc",
    "average_precision",
    "precision_at_share",
    "recall_at_precision",
    "precision_at_recall",
)
# These are 0 for every model that cannot reach the target, however good or bad it is.
NEED_TARGET_IN_REACH = ("recall_at_precision", "share_at_accuracy")
# For a comparison in a metric that one side cannot give.
FALLBACK_METRIC = "f1_macro"
# The sides must share half of the earlier test set's groups, but at least and at most this many.
FEWEST_SHARED = 10
ENOUGH_SHARED = 100
TOO_FEW_SHARED = "they share too few test rows"
# A class that is gone was renamed or merged if this share of its rows has one new label.
RENAMED_SHARE = 0.9


@dataclass(frozen=True)
class Predictions:
    """One model's answers on rows that it did not train on."""

    keys: Array
    groups: Array
    # Class names.
    actual: Array
    predicted: Array
    # Of two classes, the second is the positive one.
    classes: list[str]
    # A column for each class, if they are known.
    scores: Array | None = None
    confidence: Array | None = None
    # The abstention threshold on `confidence`. No row reaches the default.
    sure_from: float = np.inf

    def confidence_at(self, positions: Array) -> Array:
        if self.confidence is None:
            return np.full(len(positions), np.nan)
        return self.confidence[positions]


@dataclass(frozen=True)
class Pairing:
    """`before` and `after` hold the shared rows, in one order and with the newer labels."""

    before: Scored
    after: Scored
    rows_before: int
    rows_after: int
    relabelled: int
    has_scores: bool
    # Why these rows cannot show whether a model got worse.
    obstacle: str | None

    @property
    def shared(self) -> int:
        return len(self.after.rows)

    @property
    def independent(self) -> int:
        return len(np.unique(self.after.groups))

    def select_labelled_classes(self) -> "Pairing":
        """Score only the classes that have shared rows, as the champion comparison does."""
        classes = np.unique(self.after.targets)
        if len(classes) < 2:
            return self
        before, after = (select_classes(side, classes) for side in (self.before, self.after))
        return replace(self, before=before, after=after)

    def can_give(self, metric: str, aim: Aim) -> bool:
        """Tells whether the two sides can be compared in this metric."""
        if metric in NEED_SCORES and not self.has_scores:
            return False
        return can_test(metric, self.before, self.after, self.has_scores, aim)


def can_test(metric: str, before: Scored, after: Scored, probabilities: bool, aim: Aim) -> bool:
    """Tells whether the paired test can judge these answers by this metric."""
    # The test ranks rows by one score, so it gives the ROC area of two classes only.
    if metric == "roc_auc" and after.scores.shape[1] > 2:
        return False
    values = [Metrics(side, probabilities, aim)().get(metric) for side in (before, after)]
    if metric in NEED_TARGET_IN_REACH and not any(values):
        return False
    return None not in values


def select_classes(scored: Scored, classes: Array) -> Scored:
    """Numbers these classes from 0. Any other answer is wrong, and f1_macro does not count it."""
    unscored_class = len(classes)
    # One place more, for answers that were already past the last class.
    new_numbers = np.full(scored.scores.shape[1] + 1, unscored_class)
    new_numbers[classes] = np.arange(len(classes))
    return replace(
        scored,
        targets=new_numbers[scored.targets],
        scores=scored.scores[:, classes],
        is_unseen_class=scored.is_unseen_class[:, classes],
        predicted=new_numbers[scored.predicted],
    )


def pair(
    before: Predictions,
    after: Predictions,
    same_rows: bool = False,
    renamed_classes: dict[str, str] | None = None,
) -> Pairing:
    """Lines up two models' answers on the rows that may score both.

    `same_rows` is whether both results come from the same rows, however they were split.
    `renamed_classes` maps classes of `before` to those of `after` that they are declared to be part
    of. The shared rows show other merges, but only of classes that have test rows.
    """
    from classline.splitting.groups import joined  # SciPy is slow to import

    keys, in_before, in_after = _shared_rows(before, after, same_rows)
    old_labels = pd.Series(before.actual[in_before])
    new_labels = pd.Series(after.actual[in_after])
    renamed_classes = renamed_classes or {}
    class_is_gone = ~old_labels.isin([*after.classes, *renamed_classes])
    new_names = _commonest_new_labels(old_labels[class_is_gone], new_labels[class_is_gone])
    new_names |= renamed_classes
    is_relabelled = old_labels.replace(new_names) != new_labels

    old_classes = [new_names.get(name, name) for name in before.classes]
    old_answers = pd.Series(before.predicted[in_before]).replace(new_names)
    answers_of_no_class = sorted(set(old_answers) - set(after.classes))
    classes = pd.Index([*after.classes, *answers_of_no_class])

    has_same_classes = sorted(old_classes) == sorted(classes)
    if before.scores is not None and after.scores is not None and has_same_classes:
        has_scores = True
        old_columns = pd.Index(old_classes).get_indexer(classes)
        old_scores = before.scores[in_before][:, old_columns]
        new_scores = after.scores[in_after]
    else:
        has_scores = False
        old_scores = np.zeros((len(keys), len(classes)))
        new_scores = old_scores

    # Rows are related if either side says so.
    old_groups, _ = pd.factorize(before.groups[in_before])
    new_groups, _ = pd.factorize(after.groups[in_after])
    scored_after = Scored.of_answers(
        rows=keys,
        targets=classes.get_indexer(new_labels),
        groups=joined(old_groups, new_groups),
        scores=new_scores,
        predicted=classes.get_indexer(after.predicted[in_after]),
    )
    new_confidence = after.confidence_at(in_after)
    old_confidence = before.confidence_at(in_before)
    scored_after = replace(
        scored_after, confidence=new_confidence, sure=new_confidence >= after.sure_from
    )
    scored_before = replace(
        scored_after,
        scores=old_scores,
        predicted=classes.get_indexer(old_answers),
        confidence=old_confidence,
        sure=old_confidence >= before.sure_from,
    )

    # For each class that is gone, the share of its rows that its new name does not explain.
    unexplained = is_relabelled[class_is_gone].groupby(old_labels[class_is_gone]).mean()
    shares_every_row = len(before.keys) == len(keys) == len(after.keys)
    obstacle = None
    if (unexplained > 1 - RENAMED_SHARE).any():
        obstacle = "their classes differ"
    elif not shares_every_row and _are_too_few(scored_after, before):
        obstacle = TOO_FEW_SHARED

    return Pairing(
        before=scored_before,
        after=scored_after,
        rows_before=len(before.keys),
        rows_after=len(after.keys),
        relabelled=int(is_relabelled.sum()),
        has_scores=has_scores,
        obstacle=obstacle,
    )


def _shared_rows(
    before: Predictions, after: Predictions, same_rows: bool
) -> tuple[Array, Array, Array]:
    """Returns the keys of the rows that may score both models, and their positions on each side."""
    keys, in_before, in_after = np.intersect1d(before.keys, after.keys, return_indices=True)
    if not same_rows:
        return keys, in_before, in_after
    may_score_before = _may_score(before, tested=after)[in_after]
    may_score_after = _may_score(after, tested=before)[in_before]
    is_kept = may_score_before & may_score_after
    return keys[is_kept], in_before[is_kept], in_after[is_kept]


def _commonest_new_labels(old_labels: pd.Series, new_labels: pd.Series) -> dict[str, str]:
    """Maps each old label to the label that most of its rows have now."""
    commonest = new_labels.groupby(old_labels).agg(lambda labels: labels.mode()[0])
    return commonest.to_dict()


def _may_score(model: Predictions, tested: Predictions) -> Array:
    """Marks the test rows of the other result, `tested`, that may score the model.

    It learned from the rows that it was not tested on. If it knew of no groups, it must not be
    scored on the relatives of those.
    """
    from classline.splitting.learned import Learned, Rows

    learned = Learned(keys=np.setdiff1d(tested.keys, model.keys))
    rows = Rows(keys=tested.keys, related=tested.groups)
    return learned.reasons_to_leave_out(rows, InputSchema(), exact_keys=True) == ""


def _are_too_few(shared: Scored, before: Predictions) -> bool:
    needed = np.clip(len(np.unique(before.groups)) / 2, FEWEST_SHARED, ENOUGH_SHARED)
    has_few_groups = len(np.unique(shared.groups)) < needed
    has_one_class = len(np.unique(shared.targets)) < 2
    return bool(has_few_groups or has_one_class)
