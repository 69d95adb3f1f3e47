"""How each model of a run stands against the champion, the model that is in use."""

from typing import Literal

import numpy as np

from classline.config.aim import Aim
from classline.evaluation.metrics import NO_AIM
from classline.evaluation.pairing import (
    FALLBACK_METRIC,
    FEWEST_SHARED,
    LEVEL,
    can_test,
    select_classes,
)
from classline.project.frozen import Frozen
from classline.training.scored import Scored

NOTES = "champion.json"
# In a champion's folder: its match with the champion before it.
AT_PROMOTION = "at_promotion.json"
# Finer digits would only show rounding errors.
DECIMALS = 6


class Match(Frozen):
    """One model against the champion, on the test rows that may score both."""

    # The primary metric or, if a check in `gate.py` failed, the metric of that check.
    metric: str
    rows: int
    champion: float
    challenger: float
    # The 95% interval of their difference.
    low: float
    high: float
    verdict: Literal["better", "worse", "within noise"]
    of_scored_fit: bool = False


class ChampionNotes(Frozen):
    """The `champion` stage writes these beside the champion's answers."""

    model: str
    probabilities: bool = True
    # What its decision rule was chosen for.
    aim: Aim = NO_AIM
    # Why it could not be scored.
    obstacle: str | None = None
    # Whether a final champion's scored fit answered in its place.
    of_scored_fit: bool = False
    # Of its model.json, which shows whether it is this run's own model.
    model_sha256: str = ""
    # How it stood against the champion before it.
    at_promotion: Match | None = None


def why_no_match(champion: Scored) -> str | None:
    """Says why the champion's test rows cannot judge a model. Returns None if they can."""
    has_enough_groups = len(np.unique(champion.groups)) >= FEWEST_SHARED
    has_several_classes = len(np.unique(champion.targets)) > 1
    if has_enough_groups and has_several_classes:
        return None
    return f"only {len(champion.rows):,} test rows are new to it, which is too few to judge by"


def match(
    champion: Scored,
    challenger: Scored,
    metric: str,
    probabilities: bool,
    aim: Aim = NO_AIM,
    champion_aim: Aim = NO_AIM,
) -> Match:
    """Tests a model against the champion. `probabilities` is whether both models give them.

    Both are judged by the challenger's `aim`: first by `metric`, then by their predictions.
    """
    from classline.evaluation.gate import find_regression  # SciPy is slow to import
    from classline.evaluation.significance import paired_test, verdict

    challenger = challenger[np.isin(challenger.rows, champion.rows)]
    classes = np.unique(champion.targets)
    champion = select_classes(champion, classes)
    challenger = select_classes(challenger, classes)
    if aim.costs:
        aim = aim.model_copy(update={"costs": np.take(aim.costs, classes).tolist()})
    if not can_test(metric, champion, challenger, probabilities, aim):
        metric = FALLBACK_METRIC
    change = paired_test(champion, challenger, metric, LEVEL, aim)
    outcome = verdict(metric, change)
    if outcome != "worse":
        regression = find_regression(champion, challenger, champion_aim, aim, LEVEL)
        if regression:
            metric = regression.metric
            change = regression.change
            outcome = "worse"
    return Match(
        metric=metric,
        rows=len(champion.rows),
        champion=round(change.before, DECIMALS),
        challenger=round(change.after, DECIMALS),
        low=round(change.low, DECIMALS),
        high=round(change.high, DECIMALS),
        verdict=outcome,
    )
