"""A served model's answers to one request."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from classline.dataset.schema import Array
from classline.models.classifier import Classifier
from classline.models.python_answers import as_values
from classline.project.errors import UserError
from classline.reading.reader import TypedTable
from classline.serving.requests import from_request


def respond(classifier: Classifier, request: Any, max_rows: float = math.inf) -> pd.DataFrame:
    """Return one prediction for each row of a request's body, or raise `UserError`."""
    raw = from_request(request, classifier.schema, max_rows)
    return _answers(classifier, classifier.read(raw)).replace({np.nan: None})


def _answers(classifier: Classifier, typed: TypedTable) -> pd.DataFrame:
    if typed.image_errors:
        row, reason = min(typed.image_errors.items())
        raise UserError(f"Image {row + 1} is not an image file in base64: {reason}.")
    table = typed.table
    names = np.array(list(classifier.schema.raw_columns), object)
    is_odd = _odd_cells(typed, names)
    table = classifier.with_embeddings(table)
    scores = classifier.scores(table)
    answers = classifier.answers_from(table, scores, as_values(classifier.classes))
    if not classifier.schema.is_all_images:
        answers["unreadable"] = [", ".join(names[row]) for row in is_odd]
    return answers


def _odd_cells(typed: TypedTable, names: Collection[str]) -> Array:
    """Marks the cells that cannot be read, or hold an unknown category: (rows, names)."""
    is_odd = np.zeros((len(typed.table), len(names)), bool)
    for position, name in enumerate(names):
        is_odd[:, position] = typed.unreadable.get(name, False) | typed.unseen.get(name, False)
    return is_odd
