"""A model's decision in words."""

import numpy as np

from classline.models.saved.decision import Decision

MOST_WEIGHTS_NAMED = 5


def how_it_answers(decision: Decision, classes: list[str]) -> str | None:
    """Completes "The model ...". Returns None if the likeliest class simply wins.

    >>> how_it_answers(Decision(weights=[1, 1, 4]), ["fine", "worn", "broken"])
    "weighs the classes' probabilities ('broken' by 4, the others by 1)"
    """
    if decision.threshold is not None:
        return f"answers '{classes[1]}' from a score of {decision.threshold:.4g}"
    if decision.weights is None:
        return None
    weights = np.array(decision.weights)
    heavier = np.flatnonzero(weights > weights.min())
    heaviest = heavier[np.argsort(-weights[heavier], kind="stable")][:MOST_WEIGHTS_NAMED]
    named = [f"'{classes[number]}' by {weights[number]:.3g}" for number in heaviest]
    rest = "less" if len(heavier) > len(heaviest) else f"{weights.min():g}"
    action = "weighs the classes' probabilities" if decision.probabilities else "raises the scores"
    return f"{action} ({', '.join([*named, f'the others by {rest}'])})"


def when_it_is_sure(decision: Decision) -> str | None:
    """Returns a sentence on the column `sure`, if the answers have one."""
    target = decision.aim.target_accuracy
    if not target:
        return None
    if decision.sure_from is None:
        return (
            f"No answer is sure: more labelled rows are needed to show an accuracy of {target:g}."
        )
    unless = ", unless its input is unlike the training data" if decision.unfamiliar else ""
    return (
        f"An answer is sure from a confidence of {decision.sure_from:.4g}, chosen for an accuracy "
        f"of {target:g}{unless}."
    )
