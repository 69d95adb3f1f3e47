"""reports/index.html: one file that needs nothing else."""

from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from classline.dataset.schema import Array
from classline.evaluation.leaderboard import BLOCK_NAMES
from classline.evaluation.metrics import Metrics, confusion
from classline.evaluation.result import Result
from classline.reporting import examples, figures, segment_tables, trade_offs, verdict, wording
from classline.reporting.glossary import MEANINGS
from classline.reporting.run import Run

MOST_CLASSES_IN_FULL = 30
MOST_CONFUSED_PAIRS = 12


def pages(run: Run) -> tuple[str, str]:
    """Returns the whole page, and the page without any row or picture of the data."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    many_classes = len(run.classes) > MOST_CLASSES_IN_FULL
    shared = {
        "run": run,
        "board": run.board,
        "wording": wording,
        "verdict": verdict,
        "segment_tables": segment_tables,
        "meanings": MEANINGS,
        "block_names": BLOCK_NAMES,
        "many_classes": many_classes,
        "learning_curves": figures.learning_curves(run),
        "ranking": figures.ranking_and_calibration(run),
        "trade_offs": trade_offs.trade_offs(run),
        "importance": figures.importance(run),
        "classwise": {
            result.name: _classwise(run, result, many_classes) for result in run.board.ranked
        },
    }
    rows = {
        "samples": examples.samples(run),
        "closest_pairs": examples.closest_pairs(run),
        "pair_plot": figures.pair_plot(run),
        "mistakes": {result.name: examples.mistakes(run, result) for result in run.board.ranked},
        "label_errors": examples.label_errors(run),
        "words": examples.typical_words(run),
        "attention": examples.attention(run),
    }
    template = environment.get_template("page.html")
    return template.render(shared, rows=rows), template.render(shared, rows=None)


def _classwise(run: Run, result: Result, many_classes: bool) -> dict[str, Any]:
    """Returns a model's scores for each class, and which classes it confuses."""
    counts = confusion(run.scored[result.name][run.block])
    scored = run.scored[result.name][run.fullest_block(result)]
    metrics = Metrics(scored, probabilities=False)
    precision, recall, f1, _ = metrics.per_class(np.ones(len(scored.rows)))
    table = []
    for number, name in enumerate(run.classes):
        rows = (scored.targets == number).sum()
        if rows:
            scores = {"precision": precision[number], "recall": recall[number], "f1": f1[number]}
            table.append({"name": name, "rows": rows} | scores)
    if many_classes:
        table.sort(key=lambda line: line["f1"])
    return {
        "table": table,
        "confusion": counts,
        "map": figures.confusion_map(counts) if many_classes else None,
        "confused": _commonest_confusions(counts, run.classes),
    }


def _commonest_confusions(counts: Array, classes: list[str]) -> list[tuple[str, str, int]]:
    """Lists the actual class, the predicted class and the number of rows."""
    errors = counts - np.diag(counts.diagonal())
    commonest_cells = np.argsort(-errors, axis=None, kind="stable")[:MOST_CONFUSED_PAIRS]
    confusions = []
    for cell in commonest_cells:
        actual, predicted = divmod(cell, len(classes))
        if errors[actual, predicted]:
            confusions.append((classes[actual], classes[predicted], errors[actual, predicted]))
    return confusions
