"""Transferring thresholds from the fits that they were chosen for to a refit model.

A refit model has no validation rows, and its probabilities can have another distribution. So both
models predict the same *anchor rows*, which both were trained on, and each threshold keeps its
quantile among them (equipercentile equating). No label is used.
"""

import numpy as np

from classline.dataset.examples import Examples
from classline.dataset.schema import Array
from classline.models.saved.decision import Decision, as_logits, softmax
from classline.models.saved.trained import Member
from classline.training.answering import score
from classline.training.cut_offs import threshold_for_target
from classline.training.deciding import chosen_threshold
from classline.training.members import Fitted
from classline.training.scored import AFTER_REFIT, BEFORE_REFIT, Scored, Threshold, joined

# On this many rows, a 1% quantile has a relative standard error of 10%.
MAX_ANCHOR_ROWS = 10_000
# A threshold with fewer anchor rows on one side has no measurable quantile, and is kept.
MIN_TAIL_ROWS = 3
# The half-width of the window of quantiles, in standard errors of the threshold's rank.
WINDOW_STANDARD_ERRORS = 2
# Above this Kolmogorov-Smirnov p-value, anchor and validation rows have one score distribution.
MIN_POOLING_P_VALUE = 0.05


def sample_rows(examples: Examples, is_eligible: Array, max_rows: int) -> Examples:
    # Seeded, not strided: a file may list its classes by turns.
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(is_eligible))
    return examples[np.sort(shuffled[:max_rows])]


def predict_anchor_rows(
    fits: list[Fitted], members: list[Member], examples: Examples, decision: Decision
) -> dict[str, Scored]:
    """Predict training rows of each fit that `decision` was chosen for, with it and with the refit.

    `members` are those of the saved model. If they are no refit, the two blocks are equal: an
    ensemble needs them from every component.
    """
    fits = [fitted for fitted in fits if fitted.held_out_logits is not None]
    if not decision.aim.has_target or not fits:
        return {}
    is_refit = members[0].predictor is not fits[0].fit.predictor
    before = []
    after = []
    for fitted in fits:
        rows = sample_rows(examples, fitted.job.fold.learned, MAX_ANCHOR_ROWS // len(fits))
        before.append(score(rows, fitted.member.logits(rows.inputs), decision))
        if is_refit:
            after.append(score(rows, members[0].logits(rows.inputs), decision))
    return {BEFORE_REFIT: joined(before), AFTER_REFIT: joined(after or before)}


def finalize_decision(
    decision: Decision, logits: Array, targets: Array, blocks: dict[str, Scored]
) -> tuple[Decision, Threshold | None]:
    """Return the saved model's decision, and what its threshold gave before any refit.

    `logits` and `targets` are those of the held-out rows that `decision` was chosen on.
    """
    if decision.aim.flag_share and BEFORE_REFIT in blocks and "cv" not in blocks:
        decision = _pool_flag_threshold(decision, logits, blocks[BEFORE_REFIT])
    threshold = chosen_threshold(decision, logits, targets)
    decision = transfer_thresholds(decision, blocks)
    if threshold and decision.threshold is not None:
        threshold = threshold.model_copy(update={"value": decision.threshold})
    return decision, threshold


def _pool_flag_threshold(decision: Decision, logits: Array, anchors: Scored) -> Decision:
    """Estimate the `flag_share` quantile from the anchor rows too, if they score like new rows.

    From 500 validation rows alone, a share of 5% has a standard error of one point. Memorisation or
    drift makes the two distributions differ, and then only the validation rows count.
    """
    from scipy.stats import ks_2samp  # slow to import

    validation_scores = decision.scores(logits)[:, 1]
    anchor_scores = anchors.scores[:, 1]
    if ks_2samp(validation_scores, anchor_scores, method="asymp").pvalue <= MIN_POOLING_P_VALUE:
        return decision
    scores = np.concatenate([validation_scores, anchor_scores])
    threshold = threshold_for_target(scores, np.zeros(len(scores)), decision.aim)  # needs no labels
    return decision.model_copy(update={"threshold": threshold})


def transfer_thresholds(decision: Decision, blocks: dict[str, Scored]) -> Decision:
    """Return `decision` for the refit model, given the anchor rows' predictions in `blocks`.

    Only thresholds that were chosen for a target move. Those from costs, class weights or
    `evaluate.threshold` are statements about probabilities, and hold for any calibrated model.
    """
    if BEFORE_REFIT not in blocks:
        return decision
    before = blocks[BEFORE_REFIT]
    after = blocks[AFTER_REFIT]
    if np.array_equal(before.scores, after.scores):
        return decision

    def transfer_threshold(threshold: float, old_scores: Array, new_scores: Array) -> float:
        if not decision.probabilities:
            return threshold + _estimate_shift(threshold, old_scores, new_scores)
        log_odds = _to_log_odds(np.array(threshold))
        shift = _estimate_shift(float(log_odds), _to_log_odds(old_scores), _to_log_odds(new_scores))
        return float(softmax(np.array([[0, log_odds + shift]]))[0, 1])

    if decision.threshold is not None and decision.aim.has_threshold_target:
        threshold = transfer_threshold(decision.threshold, before.scores[:, 1], after.scores[:, 1])
        decision = decision.model_copy(update={"threshold": threshold})
    if decision.sure_from is not None:
        after = after.decided(after.scores, decision)  # confidence depends on the predicted class
        is_valid = np.isfinite(before.confidence) & np.isfinite(after.confidence)
        sure_from = transfer_threshold(
            decision.sure_from, before.confidence[is_valid], after.confidence[is_valid]
        )
        decision = decision.model_copy(update={"sure_from": sure_from})
    return decision


def _to_log_odds(probabilities: Array) -> Array:
    return as_logits(probabilities) - as_logits(1 - probabilities)


def _estimate_shift(threshold: float, old_scores: Array, new_scores: Array) -> float:
    """Return the median shift of the quantiles around that of `threshold` in `old_scores`.

    A model that memorises its training rows has few scores near a threshold, where a single
    quantile would be noise.
    """
    row_count = len(old_scores)
    rank = int((old_scores < threshold).sum())
    tail_rows = min(rank, row_count - rank)
    if tail_rows < MIN_TAIL_ROWS:
        return 0.0
    standard_error = np.sqrt(rank * (row_count - rank) / row_count)
    half_width = min(int(WINDOW_STANDARD_ERRORS * standard_error), tail_rows)
    shifts = np.sort(new_scores) - np.sort(old_scores)
    return float(np.median(shifts[rank - half_width : rank + half_width]))
