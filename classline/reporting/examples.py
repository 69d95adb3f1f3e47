"""The parts of the report that show rows of the data. The page without rows has none of them."""

from typing import Any

import numpy as np
import pandas as pd

from classline.dataset.blocks import held_out
from classline.dataset.display import as_shown
from classline.dataset.schema import Array
from classline.dataset.thumbnails import read_pictures
from classline.evaluation.label_errors import likely_label_errors
from classline.evaluation.result import Result
from classline.reporting.pictures import spotlit
from classline.reporting.run import Run
from classline.training.scored import Scored

MOST_SHOWN = 12
MOST_COLUMNS_SHOWN = 8
SAMPLE_IMAGES = 120
MOST_SAMPLES_OF_CLASS = 8
ROWS_FOR_WORDS = 20_000


def samples(run: Run) -> dict[int, list[str]]:
    """Picks training images, by class number."""
    if not run.info.input_schema.image_shape:
        return {}
    per_class = np.clip(SAMPLE_IMAGES // len(run.classes), 1, MOST_SAMPLES_OF_CLASS)
    rows = run.training_sample(int(per_class))
    images = pd.Series(run.pictures(rows["row"].to_numpy()))
    return images.groupby(rows["target"].to_numpy()).agg(list).to_dict()


def closest_pairs(run: Run) -> list[dict[str, Any]]:
    """Lists the test images that are most like another part's, so that a reader can spot a copy."""
    pairs = []
    for test_row, other_row, correlation in run.overlap.closest_pairs:
        rows = np.array([test_row, other_row])
        if np.isin(rows, run.targets["row"]).all():  # `subsample` may have left one out
            pairs.append(
                {"images": run.pictures(rows), "names": run.names(rows), "correlation": correlation}
            )
    return pairs


def attention(run: Run) -> list[tuple[str, str]]:
    """Shows a few training photos as the backbone looked at them, with their classes."""
    if not run.backbone:
        return []
    rows = run.training_sample(max(MOST_SHOWN // len(run.classes), 1))
    rows = rows.sort_values("target", kind="stable")[:MOST_SHOWN]
    pictures = read_pictures(run.features_folder, rows["row"].to_numpy()).itertuples(index=False)
    return [
        (run.classes[target], spotlit(*picture))
        for target, picture in zip(rows["target"], pictures, strict=True)
    ]


def typical_words(run: Run) -> dict[str, list[list[str]]]:
    """Lists the words that are typical of a class, by column of text and then by class."""
    names = run.info.input_schema.names_of("text")
    if not names:
        return {}
    from classline.evaluation.telling_words import telling_words  # SciPy is slow to import

    rows = run.training_sample(ROWS_FOR_WORDS // len(run.classes))
    table = run.inputs(rows["row"].to_numpy())
    targets = rows["target"].to_numpy()
    words = {name: telling_words(table[name], targets, len(run.classes)) for name in names}
    return {name: by_class for name, by_class in words.items() if any(by_class)}


def mistakes(run: Run, result: Result) -> list[dict[str, Any]]:
    """Describes the mistakes that the model was surest of."""
    scored = run.scored[result.name][run.block]
    wrong = scored[scored.targets != scored.predicted]
    surest_first = np.argsort(-_scores_for(wrong, wrong.predicted), kind="stable")
    wrong = wrong[surest_first]
    return _shown(run, result, wrong, _scores_for(wrong, wrong.predicted))


def label_errors(run: Run) -> dict[str, Any] | None:
    """Counts the rows whose labels may be wrong, and describes the first few."""
    found = _suspects(run)
    if not found:
        return None
    result, rows = found
    if not len(rows.rows):
        return None
    shown = _shown(run, result, rows, _scores_for(rows, rows.targets))
    return {"model": result.name, "count": len(rows.rows), "rows": shown}


def label_errors_table(run: Run) -> pd.DataFrame:
    """Lists the rows whose labels may be wrong, with all their values, for a spreadsheet."""
    names = ["row", "id", "label", "predicted", "probability_of_label"]
    found = _suspects(run)
    if not found:
        return pd.DataFrame(columns=names)
    _, rows = found
    classes = np.array(run.classes, object)
    table = pd.DataFrame(
        {
            "row": rows.rows,
            "id": run.names(rows.rows),
            "label": classes[rows.targets],
            "predicted": classes[rows.predicted],
            "probability_of_label": _scores_for(rows, rows.targets).round(4),
        }
    )
    if "line" in run.index and "name" not in run.index:
        table = table.rename(columns={"id": "where"})
    elif "name" not in run.index:
        del table["id"]
    if run.info.input_schema.image_column:
        table = table.rename(columns={"id": "image"})
    return pd.concat([table, _cells(run, rows)], axis=1)


def _suspects(run: Run) -> tuple[Result, Scored] | None:
    """Finds the best model that gives probabilities, and the rows whose labels it doubts."""
    for result in run.board.ranked:
        held = held_out(run.scored[result.name])
        if held and result.training.decision.probabilities:
            return result, likely_label_errors(held)
    return None


def _shown(run: Run, result: Result, rows: Scored, probabilities: Array) -> list[dict[str, Any]]:
    """Describes the first few rows for the page, by the columns that the model relies on most."""
    rows = rows[np.arange(min(len(rows.rows), MOST_SHOWN))]
    schema = run.info.input_schema
    pictures = run.pictures(rows.rows) if schema.image_column else [None] * len(rows.rows)
    cells = _cells(run, rows)
    weights = dict(zip(schema.input_columns, np.ravel(result.importance), strict=False))
    most_important = sorted(cells, key=lambda name: -weights.get(name, 0))[:MOST_COLUMNS_SHOWN]
    has_probabilities = result.training.decision.probabilities
    return [
        {
            "name": name,
            "actual": run.classes[rows.targets[position]],
            "predicted": run.classes[rows.predicted[position]],
            "probability": f"{probabilities[position]:.1%}" if has_probabilities else "",
            "picture": pictures[position],
            "cells": cells[most_important].iloc[position].to_dict(),
        }
        for position, name in enumerate(run.names(rows.rows))
    ]


def _cells(run: Run, rows: Scored) -> pd.DataFrame:
    return as_shown(run.inputs(rows.rows), run.info.input_schema.columns)


def _scores_for(rows: Scored, classes: Array) -> Array:
    return rows.scores[np.arange(len(classes)), classes]
