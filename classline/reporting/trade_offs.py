"""Charts of what the best model would gain and lose by another decision."""

from dataclasses import replace

import numpy as np

from classline.dataset.schema import Array
from classline.evaluation.metrics import Metrics
from classline.models.saved.decision import Decision
from classline.reporting.charts import Axis, Chart, Series
from classline.reporting.figures import COLOURS, GREY, PAGE_WIDTH, shares_axis
from classline.reporting.run import Run
from classline.training.scored import Scored
from classline.training.trade_off import FEWEST_FLAGGED, TradeOff

HEIGHT = 280
# At 0 the likeliest class wins, and at 1 the weights are those in use.
STRENGTHS = np.linspace(0, 2, 41)
# The axis of flagged rows goes this many times as far as the chosen share or the class's own.
REACH = 4


def trade_offs(run: Run) -> list[Chart]:
    if run.board.held_out is None:
        return []
    best = run.board.best
    decision = best.training.decision
    # As the saved model would answer them. The reported scores are of other folds' decisions.
    held = run.scored[best.name][run.board.held_out]
    held = held.decided(held.scores, decision)
    charts = []
    if len(run.classes) == 2:
        charts += _by_flagged_share(held, decision)
    elif decision.weights:
        charts.append(_by_strength_of_weights(held, decision))
    if decision.aim.target_accuracy:
        place = 0 if decision.aim.metric == "share_at_accuracy" else len(charts)
        charts.insert(place, _by_sure_share(held, decision.aim.target_accuracy))
    return charts


def _by_flagged_share(held: Scored, decision: Decision) -> list[Chart]:
    _, curve = TradeOff.of(held.scores[:, 1], held.targets)
    chosen = _position(curve, (held.predicted == 1).sum())
    end = min(REACH * max(curve.share[chosen], held.targets.mean()), 1)
    x = Axis("share of the rows that are flagged", 0, end)
    shown = slice(0, np.searchsorted(curve.share, end, "right"))

    lines = {"precision": curve.precision[shown], "recall": curve.recall[shown]}
    series = _lines(curve.share[shown], lines, chosen)
    charts = [_chart("Precision and recall", x, shares_axis(), series)]
    if decision.aim.costs:
        false_alarm, miss = decision.aim.costs
        totals = false_alarm * (curve.flagged - curve.hits) + miss * (curve.hits[-1] - curve.hits)
        costs = totals[shown] / len(held.rows)
        series = _lines(curve.share[shown], {"cost": costs}, chosen)
        charts.insert(0, _chart("Cost a row", x, Axis.around(costs), series))
    return charts


def _by_strength_of_weights(held: Scored, decision: Decision) -> Chart:
    assert decision.weights
    log_weights = np.log(decision.weights) if decision.probabilities else np.array(decision.weights)
    metrics = Metrics(held, probabilities=False, aim=decision.aim)
    lines: dict[str, list[float]] = {
        "cost" if decision.aim.costs else "f1_macro": [],
        "accuracy": [],
    }
    for strength in STRENGTHS:
        predicted = decision.weighted(strength * log_weights).classes(held.scores)
        values = metrics.with_answers(predicted)()
        for name, line in lines.items():
            line.append(values[name])
    x = Axis.around(STRENGTHS, "strength of the weights: at 0 the likeliest class wins")
    chosen = int(np.abs(STRENGTHS - 1).argmin())
    series = _lines(STRENGTHS, {name: np.array(line) for name, line in lines.items()}, chosen)
    return _chart("The classes' weights", x, Axis.around(list(lines.values())), series)


def _by_sure_share(held: Scored, target: float) -> Chart:
    _, curve = TradeOff.of(held.confidence, held.predicted == held.targets)
    # The accuracy of the first few rows jumps about, and would squeeze the rest of the line.
    start = _position(curve, min(FEWEST_FLAGGED, len(held.rows)))
    accuracy = curve.precision[start:]
    chosen = max(_position(curve, held.sure.sum()) - start, 0) if held.sure.any() else None
    series = _lines(curve.share[start:], {"accuracy": accuracy}, chosen)
    series.append(Series([0, 1], [target, target], GREY, "target", "guide"))
    x = shares_axis("share of the answers that are sure")
    return _chart("Accuracy of the sure answers", x, Axis.around([*accuracy, target, 1]), series)


def _position(curve: TradeOff, flagged: int) -> int:
    return int(np.searchsorted(curve.flagged, flagged))


def _lines(x: Array, lines: dict[str, Array], chosen: int | None) -> list[Series]:
    """Returns each line, with a mark at the chosen position."""
    series = []
    for (label, y), colour in zip(lines.items(), COLOURS, strict=False):
        line = Series(x, y, colour, label)
        series.append(line)
        if chosen is not None:
            series.append(replace(line, x=[x[chosen]], y=[y[chosen]], label="", style="chosen"))
    return series


def _chart(title: str, x: Axis, y: Axis, series: list[Series]) -> Chart:
    return Chart(title, x, y, series, PAGE_WIDTH // 2, HEIGHT)
