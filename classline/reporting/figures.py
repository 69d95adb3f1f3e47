"""The charts of the report. Each function gives nothing where its charts do not apply."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from classline.dataset.schema import Array
from classline.evaluation.curves import calibration_curve, ranking_curves
from classline.reporting.charts import Axis, Chart, Series
from classline.reporting.pictures import heat_map
from classline.reporting.run import Run

# Okabe and Ito's palette, which colour-blind readers can tell apart. Its black is a
# violet here, which also shows on a dark page.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#8E6BD8", "#999999"]
GREY = "#777777"
# Sizes are in pixels.
PAGE_WIDTH = 1020
LEARNING_CURVE_HEIGHT = 220
RANKING_HEIGHT = 310
CONFUSION_WIDTH = 480
CONFUSION_HEIGHT = 450
PAIR_PLOT_WIDTH = 880
WIDEST_SCATTER = 320
# A scatter is this much wider than high, which leaves room for the numbers on its upright axis.
SCATTER_MARGIN = 45
# An axis of shares runs this far past 0 and 1, so that a line along its edge shows.
SHARE_MARGIN = 0.02
MOST_PAIRED_COLUMNS = 5
MOST_PAIRED_ROWS = 400
# The rows of a column with fewer values would hide each other in a few dots.
FEWEST_VALUES_PLOTTED = 5
MOST_BARS = 15


def learning_curves(run: Run) -> list[Chart]:
    charts = []
    for result in run.board.ranked:
        if not result.training.curve:
            continue
        curve = pd.DataFrame(result.training.curve)
        colour = _colour(run, result.name)
        epochs = curve["epoch"]
        kept = result.training.settings.get("epochs", len(curve))
        x = Axis.around(epochs, "epoch", whole_numbers=True)
        for measure in ("loss", "accuracy"):
            y = Axis.around(curve.filter([measure, f"val_{measure}"]).to_numpy())
            lines = [Series(epochs, curve[measure], colour, "training", "dashed")]
            if f"val_{measure}" in curve:
                lines.append(Series(epochs, curve[f"val_{measure}"], colour, "validation"))
            if kept < len(curve):
                lines.append(_upright(kept, y, "kept epoch"))
            title = f"{result.name} {measure}"
            charts.append(Chart(title, x, y, lines, PAGE_WIDTH // 2, LEARNING_CURVE_HEIGHT))
    return charts


def ranking_and_calibration(run: Run) -> list[Chart]:
    diagonal = Series([0, 1], [0, 1], GREY, style="guide")
    roc = [diagonal]
    calibration = [diagonal]
    precision: list[Series] = []
    for result in run.leaders:
        scored = run.scored[result.name][run.block]
        colour = _colour(run, result.name)
        curves = ranking_curves(scored)
        if curves is None:
            return []
        for lines, curve in zip((roc, precision), curves, strict=True):
            lines.append(Series(curve.x, curve.y, colour, f"{result.name} {curve.area:.4f}"))
        if result.training.decision.probabilities:
            curve = calibration_curve(scored)
            line = Series(curve.x, curve.y, colour, f"{result.name} {curve.area:.3f}")
            calibration += [line, replace(line, label="", style="dots")]

    def square(title: str, x: str, y: str, lines: list[Series]) -> Chart:
        return Chart(title, shares_axis(x), shares_axis(y), lines, PAGE_WIDTH // 3, RANKING_HEIGHT)

    return [
        square("ROC", "false positive rate", "true positive rate", roc),
        square("Precision and recall", "recall", "precision", precision),
        square("Calibration", "stated probability", "share that came true", calibration),
    ]


def confusion_map(counts: Array) -> Chart:
    """Draws the confusion matrix as a heat map, for more classes than a table can hold."""
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    end = len(counts) - 0.5
    x = Axis("predicted class, by position", -0.5, end, whole_numbers=True)
    y = Axis("actual class, by position", end, -0.5, whole_numbers=True)
    return Chart(
        "Confusion matrix", x, y, [], CONFUSION_WIDTH, CONFUSION_HEIGHT, image=heat_map(shares)
    )


@dataclass(frozen=True)
class Importance:
    model: str
    colour: str
    # By column of a table, in the order to show them.
    columns: dict[str, float]
    # Or a heat map of an image's regions.
    image: str | None
    highest: float


def importance(run: Run) -> list[Importance]:
    """Shows what the best models rely on. Of a table, all show the first model's top columns."""
    measured = [result for result in run.board.ranked if result.importance]
    results = measured[: len(run.leaders)]
    names = list(run.info.input_schema.input_columns)
    found = []
    for result in results:
        values = np.array(result.importance)
        columns = {}
        image = None
        if values.ndim == 2:
            image = heat_map(values / (values.max() or 1))
        else:
            top = np.argsort(np.negative(results[0].importance), kind="stable")[:MOST_BARS]
            columns = {names[position]: values[position] for position in top}
        colour = _colour(run, result.name)
        found.append(Importance(result.name, colour, columns, image, values.max()))
    return found


def pair_plot(run: Run) -> dict[str, list[Chart]]:
    """Plots the numbers that the best model relies on most, each against all earlier ones."""
    inputs = run.info.input_schema.input_columns
    weights = dict(zip(inputs, run.board.best.importance, strict=False))
    numbers = [name for name, column in inputs.items() if column.type == "number"]
    if len(numbers) < 2 or len(run.classes) > len(COLOURS):
        return {}
    rows = run.training_sample(MOST_PAIRED_ROWS // len(run.classes))
    table = run.inputs(rows["row"].to_numpy())
    varied = [name for name in numbers if table[name].nunique() >= FEWEST_VALUES_PLOTTED]
    top = sorted(varied, key=lambda name: -weights.get(name, 0))[:MOST_PAIRED_COLUMNS]
    names = [name for name in varied if name in top]
    targets = rows["target"].to_numpy()

    def scatter(across: str, up: str) -> Chart:
        x = table[across].to_numpy()
        y = table[up].to_numpy()
        dots = []
        for number, name in enumerate(run.classes):
            of_class = targets == number
            dots.append(Series(x[of_class], y[of_class], COLOURS[number], name, "dots"))
        width = min(PAIR_PLOT_WIDTH // (len(names) - 1), WIDEST_SCATTER)
        return Chart(across, Axis.around(x), Axis.around(y), dots, width, width - SCATTER_MARGIN)

    charts = {}
    for position, up in enumerate(names[1:], start=1):
        charts[up] = [scatter(across, up) for across in names[:position]]
    return charts


def shares_axis(label: str = "") -> Axis:
    return Axis(label, -SHARE_MARGIN, 1 + SHARE_MARGIN)


def _upright(x: float, y: Axis, label: str) -> Series:
    return Series([x, x], [y.start, y.end], GREY, label, "guide")


def _colour(run: Run, model: str) -> str:
    names = [result.name for result in run.board.ranked]
    return COLOURS[names.index(model) % len(COLOURS)]
