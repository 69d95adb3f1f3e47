"""Choosing a decision on held-out rows, and scoring those rows without flattering it."""

from collections.abc import Callable

import numpy as np

from classline.config.aim import SET_THE_WEIGHTS, Aim, Served
from classline.config.assessment import TrainSettings
from classline.dataset.schema import Array
from classline.models.estimator import NEVER_SEEN
from classline.models.saved.decision import Decision
from classline.project.errors import UserError
from classline.splitting.folds import DEFAULT_FOLDS, fold_numbers
from classline.training.calibration import (
    fit_temperature,
    mask_unseen_classes,
    smooth_unseen_classes,
)
from classline.training.cut_offs import (
    confidence_for_accuracy,
    limit_of_the_familiar,
    threshold_for_target,
)
from classline.training.scored import Scored, Threshold, joined
from classline.training.trade_off import TradeOff
from classline.training.weighing import weights_for_metric

# Fewer independent rows than this can choose nothing.
FEWEST_ROWS = 10
NEED_HELD_OUT_ROWS = ("flag_share", "target_precision", "target_recall", "target_accuracy")


def decide(held: Scored, logits: Array, probabilities: bool, settings: TrainSettings) -> Decision:
    """Chooses a temperature, the classes' weights and what is sure, on these held-out rows."""
    aim = settings.aim
    logits = mask_unseen_classes(logits, held.is_unseen_class)
    decision = Decision(probabilities=probabilities, aim=aim)
    if settings.hold_out.calibrate and probabilities and _can_choose(held.targets):
        decision = Decision(temperature=fit_temperature(logits, held.targets), aim=aim)
    decision = _with_weights(decision, logits, held.targets)
    if not aim.target_accuracy:
        return decision
    scores = decision.scores(logits)
    unfamiliar = limit_of_the_familiar(held.distances, decision.certainty(scores))
    decision = decision.model_copy(update={"unfamiliar": unfamiliar})
    answered = held.decided(scores, decision)
    is_right = answered.predicted == held.targets
    sure_from = confidence_for_accuracy(
        answered.confidence, is_right, held.groups, aim.target_accuracy
    )
    return decision.model_copy(update={"sure_from": sure_from})


def _with_weights(decision: Decision, logits: Array, targets: Array) -> Decision:
    aim = decision.aim
    if aim.threshold and decision.probabilities:
        return decision.model_copy(update={"threshold": aim.threshold})
    if aim.threshold:  # margins are read as log odds
        return decision.weighted(np.log([aim.threshold, 1 - aim.threshold]))
    if aim.for_two_classes and len(np.unique(targets)) > 1:
        threshold = threshold_for_target(decision.scores(logits)[:, 1], targets, aim)
        if threshold is not None:
            return decision.model_copy(update={"threshold": threshold})

    unit = 1.0 if decision.probabilities else _margin_of_one_logit(logits, targets)
    if aim.costs:  # the answer with the least expected cost
        return decision.weighted(unit * np.log(aim.costs))
    metric = _served_metric(aim)
    if metric is None or not _can_choose(targets):
        return decision
    log_weights = weights_for_metric(logits / decision.temperature / unit, targets, metric)
    return decision.weighted(unit * log_weights) if log_weights.any() else decision


def _served_metric(aim: Aim) -> Served | None:
    """Names the metric for the weights. It also stands in for a precision that is out of reach."""
    return aim.serves or ("f1_macro" if aim.target_precision else None)


def _can_choose(targets: Array) -> bool:
    return len(targets) >= FEWEST_ROWS and len(np.unique(targets)) > 1


def _margin_of_one_logit(margins: Array, targets: Array) -> float:
    """Finds the scale of a model's margins, so that they can be weighed as probabilities are."""
    if not _can_choose(targets):
        return 1.0
    is_unseen_class = margins == NEVER_SEEN
    lowest = margins.min(axis=1, where=~is_unseen_class, initial=np.inf)
    spread = float(np.median(margins.max(axis=1) - lowest)) or 1.0
    return spread * fit_temperature(mask_unseen_classes(margins / spread, is_unseen_class), targets)


def chosen_threshold(decision: Decision, logits: Array, targets: Array) -> Threshold | None:
    """Tells what a threshold gives on the held-out rows that it was chosen on."""
    aim = decision.aim
    was_chosen = decision.threshold is not None or aim.target_precision
    if not was_chosen or aim.threshold or not targets.any():
        return None
    scores = decision.scores(logits)
    _, curve = TradeOff.of(scores[:, 1], targets)
    highest_precision = curve.credible_precision.max()
    chosen_for = next(iter(aim.those_set(SET_THE_WEIGHTS)), "").removeprefix("evaluate.")
    if not chosen_for or highest_precision < (aim.target_precision or 0):
        chosen_for = _served_metric(aim) or ""
    flagged_targets = targets[decision.classes(scores) == 1]
    even_odds = 0.5 if decision.probabilities else 0
    return Threshold(
        value=even_odds if decision.threshold is None else decision.threshold,
        chosen_for=chosen_for,
        precision=flagged_targets.sum() / max(len(flagged_targets), 1),
        recall=flagged_targets.sum() / targets.sum(),
        highest_precision=highest_precision,
        target=aim.target_precision or aim.target_recall,
    )


def check_aim_can_be_met(targets: Array, aim: Aim) -> None:
    """Refuses a target if the held-out rows' `targets` are of one class."""
    asked = aim.those_set(NEED_HELD_OUT_ROWS)
    if asked and len(np.unique(targets)) < 2:
        raise UserError(
            f"params.yaml: {asked[0]} needs held-out rows of two classes to choose a cut-off on. "
            "Add labelled rows, raise split.validation or set evaluate.cv_folds."
        )


def cross_fitted(
    held: Scored,
    logits_fitted_on: Callable[[Array], Array],
    probabilities: bool,
    settings: TrainSettings,
) -> Scored:
    """Answers each fold of the rows with a decision that was chosen on the other folds.

    `logits_fitted_on` takes a mask of the rows that it may learn from, and gives all rows' logits.
    """
    folds = held.folds
    if not folds.any():  # validation rows come without folds
        folds = fold_numbers(held.targets, held.groups, DEFAULT_FOLDS, settings.fold_seed)
    answered = []
    for fold in np.unique(folds):
        in_fold = folds == fold
        logits = mask_unseen_classes(logits_fitted_on(~in_fold), held.is_unseen_class)
        decision = decide(held[~in_fold], logits[~in_fold], probabilities, settings)
        answered.append(held[in_fold].decided(decision.scores(logits[in_fold]), decision))
    positions = np.argsort(folds, kind="stable")
    out_of_fold = joined(answered)[positions.argsort()]
    return smooth_unseen_classes(out_of_fold) if probabilities else out_of_fold
