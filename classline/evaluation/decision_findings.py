"""Where a model's answers fall short of their aim."""

import numpy as np

from classline.dataset.names import listed
from classline.evaluation.findings import Finding
from classline.evaluation.metrics import confusion
from classline.evaluation.result import Result
from classline.training.cut_offs import fewest_rows_to_show
from classline.training.scored import Scored

# A class with a lower recall is hardly found, if it has enough held-out rows to show that.
LOW_RECALL = 0.15
FEWEST_ROWS_OF_CLASS = 5
MOST_CLASSES_DETAILED = 5
# A flagged share that is off by more than this part of itself is not what was asked for.
SHARE_TOLERANCE = 0.25


def decision_findings(result: Result, held: Scored, classes: list[str]) -> list[Finding]:
    """Returns the findings about a model's answers. `held` has those on the held-out rows."""
    findings = [
        _precision_out_of_reach(result),
        _share_out_of_reach(result, held),
        _nothing_is_sure(result, held),
        _sure_too_often(result),
        _hardly_found(result, held, classes),
    ]
    return [finding for finding in findings if finding is not None]


def _precision_out_of_reach(result: Result) -> Finding | None:
    threshold = result.training.threshold
    if threshold is None or not threshold.misses_target:
        return None
    # Rounded down to a whole percent, but above 0, which the setting does not allow.
    reachable = max(np.floor(threshold.highest_precision * 100) / 100, 0.01)
    return Finding(
        f"{result.name} cannot reach a precision of {threshold.target:g}",
        f"No threshold gives more than {threshold.highest_precision:.3f} on held-out rows, so its "
        f"threshold is chosen for {threshold.chosen_for} instead.",
        "Ask for a precision that it can reach.",
        f"evaluate.target_precision={reachable:g}",
    )


def _share_out_of_reach(result: Result, held: Scored) -> Finding | None:
    decision = result.training.decision
    wanted = decision.aim.flag_share
    flagged = (held.predicted == 1).mean()
    if not wanted or abs(flagged - wanted) <= SHARE_TOLERANCE * wanted:
        return None
    return Finding(
        f"{result.name} flags {flagged:.1%} of the rows, not {wanted:.1%}",
        f"No threshold comes closer on the {len(held.rows):,} held-out rows: they are too few, or "
        "many have the same score.",
        "Add rows, or inputs that tell them apart. Or sort the answers by their probability, and "
        "take as many as you can look at.",
    )


def _nothing_is_sure(result: Result, held: Scored) -> Finding | None:
    decision = result.training.decision
    target = decision.aim.target_accuracy
    if not target or decision.sure_from is not None:
        return None
    return Finding(
        "No answer is sure: more labelled rows are needed",
        f"To show an accuracy of {target:g} takes {fewest_rows_to_show(target):,} independent "
        "held-out answers that are all right, and more for each mistake. Even the most confident "
        f"of the {len(held.rows):,} answers of {result.name} do not show it.",
        "Label more rows, or lower evaluate.target_accuracy.",
    )


def _sure_too_often(result: Result) -> Finding | None:
    target = result.training.decision.aim.target_accuracy
    accuracy = result.estimates.get("test", {}).get("sure_accuracy")
    if not target or accuracy is None or accuracy.high >= target:
        return None
    return Finding(
        "On the test rows, the sure answers miss their target",
        f"They are right {accuracy.value:.1%} of the time, and the 95% interval ends at "
        f"{accuracy.high:.1%}, below the target of {100 * target:g}%.",
        "The test rows may differ from the others, as later rows do. Expect this lower figure, or "
        "leave room for it with a higher evaluate.target_accuracy.",
    )


def _hardly_found(result: Result, held: Scored, classes: list[str]) -> Finding | None:
    counts = confusion(held)
    rows = counts.sum(axis=1)
    found = counts.diagonal()
    is_missed = (found < LOW_RECALL * rows) & (rows >= FEWEST_ROWS_OF_CLASS)
    missed = np.flatnonzero(is_missed)
    if not missed.size:
        return None
    figures = [
        f"{found[number]:,} of the {rows[number]:,} rows of '{classes[number]}'"
        for number in missed[:MOST_CLASSES_DETAILED]
    ]
    names = listed([f"'{classes[number]}'" for number in missed])
    advice = "More rows of such a class help most."
    if result.training.decision.aim.flag_share:
        advice += " A higher evaluate.flag_share finds more."
    else:
        advice += " If missing it is worse than a false alarm, say so in evaluate.costs."
    return Finding(
        f"{result.name} almost never finds {names}",
        f"Of the held-out rows, it finds {', and '.join(figures)}.",
        advice,
    )
