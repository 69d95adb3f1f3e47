"""A model's answers to files, a chunk of rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from classline.config.source import Reading
from classline.dataset.schema import Array, take
from classline.models.classifier import Classifier
from classline.monitoring.drift import DriftCounter
from classline.project.errors import UserError
from classline.reading.paths import from_paths
from classline.reading.raw_table import RawTable
from classline.reading.reader import TypedTable
from classline.reading.remarks import Remarks


@dataclass(frozen=True)
class Answered:
    """The rows of a chunk that have an answer, which are all but those of unreadable images."""

    typed: TypedTable
    # Their positions in the chunk, their inputs and their scores.
    rows: Array
    inputs: pd.DataFrame
    scores: Array


@dataclass
class Answerer:
    """Answers chunks, and keeps count of what is odd about them."""

    classifier: Classifier
    remarks: Remarks = field(default_factory=Remarks)
    # None for a model that has no profile.
    drift: DriftCounter | None = field(init=False)

    def __post_init__(self) -> None:
        classifier = self.classifier
        self.remarks.pooled_columns = classifier.manifest.pooled_columns
        self.drift = None
        if profile := classifier.profile:
            categories = classifier.manifest.categories
            self.drift = DriftCounter(profile, classifier.schema, categories, classifier.classes)

    def answer(self, raw: RawTable) -> Answered:
        typed = self.classifier.read(raw)
        self.remarks.count(raw, typed)
        rows = np.delete(np.arange(len(raw)), list(typed.image_errors))
        inputs = take(typed.table, rows) if typed.image_errors else typed.table
        inputs = self.classifier.with_embeddings(inputs)
        scores = self.classifier.scores(inputs)
        if self.drift and len(rows):
            self.drift.see(inputs, self.classifier.manifest.decision.classes(scores))
        return Answered(typed, rows, inputs, scores)


@dataclass(frozen=True)
class Wanted:
    """What to give beside the answers, as the command's options name it."""

    probabilities: bool = False
    explain: bool = False
    split_characters: bool = False


def answer_files(
    answerer: Answerer, paths: list[Path], reading: Reading, wanted: Wanted
) -> Iterator[pd.DataFrame]:
    """Yields the rows' names with their answers. A model that takes images adds an `error`."""
    classifier = answerer.classifier
    has_rows = False
    for raw in from_paths(paths, classifier.schema, reading):
        if wanted.split_characters:
            answers, errors = _of_characters(answerer, raw)
        else:
            answered = answerer.answer(raw)
            answers = _table(classifier, answered, wanted.explain)
            errors = answered.typed.image_errors
        answers = answers.reindex(range(len(raw)))
        if "sure" in answers:  # an image that cannot be read has no answer, and so no sure one
            answers["sure"] = answers["sure"].eq(True)
        if classifier.schema.image_column:
            answers["error"] = [errors.get(row, "") for row in range(len(raw))]
        table = pd.concat([raw.row_names, answers], axis=1)
        if wanted.probabilities:
            table = _with_probabilities(table, answered, classifier.classes)
        has_rows |= len(raw) > 0
        yield table
    if not has_rows:
        raise UserError(f"{paths[0]} has a header and no rows.")


def _table(classifier: Classifier, answered: Answered, explain: bool) -> pd.DataFrame:
    names = np.array(classifier.classes, object)
    answers = classifier.answers_from(answered.inputs, answered.scores, names)
    if explain:
        answers = answers.join(classifier.reasons(answered.inputs))
    return answers.set_axis(answered.rows)


def _with_probabilities(
    table: pd.DataFrame, answered: Answered, classes: list[str]
) -> pd.DataFrame:
    """Adds a column for each class. They get a prefix if one would have another column's name."""
    prefix = "probability_" if table.columns.isin(classes).any() else ""
    names = [prefix + name for name in classes]
    by_class = pd.DataFrame(answered.scores.round(6), answered.rows, names)
    return pd.concat([table, by_class.reindex(table.index)], axis=1)


def _of_characters(answerer: Answerer, raw: RawTable) -> tuple[pd.DataFrame, dict[int, str]]:
    """Answers each character of each image, and joins the answers of one image."""
    from classline.reading.images import split_characters  # other models need no Pillow

    schema = answerer.classifier.schema
    column = schema.image_column or ""
    characters, owners, errors = split_characters(raw.typed[column], schema)
    answerer.remarks.unreadable_images += len(errors)
    answered = answerer.answer(replace(raw, text={}, typed={column: characters}))
    by_image = _table(answerer.classifier, answered, explain=False).groupby(owners)
    joined = by_image[["predicted"]].agg("".join)
    if answerer.classifier.manifest.decision.aim.target_accuracy:
        joined["sure"] = by_image["sure"].all()
    joined["confidence"] = by_image["confidence"].prod(min_count=1).round(6)
    return joined, errors
