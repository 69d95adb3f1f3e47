"""The one path from raw inputs to answers: Python, the commands, the stages and serving take it."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pandas as pd

from classline.dataset.embeddings import Embed, embed_texts, embedding_column, with_embedding
from classline.dataset.schema import Array, InputSchema, take
from classline.features.frozen import PhotoExtractor, TextExtractor
from classline.models.python_answers import Probabilities, as_values
from classline.models.saved.folder import open_model
from classline.models.saved.names import BACKBONE, ENCODER
from classline.models.saved.trained import Manifest, TrainedModel
from classline.monitoring.profile import MOST_COLUMNS, PROFILE, Profile
from classline.monitoring.reasons import Explained, reasons
from classline.project.errors import UserError
from classline.reading.embedder import Embedder
from classline.reading.frames import from_python
from classline.reading.paths import from_paths
from classline.reading.raw_table import RawTable
from classline.reading.reader import TypedTable, read_table
from classline.reading.remarks import InputWarning, Remarks, lost_to_pandas

if TYPE_CHECKING:
    from sklearn.utils import Tags

ROWS_AT_ONCE = 20_000
# From a warning up to the user's line: `_tables`, the public method, and its caller.
CALLER = 3


@dataclass(frozen=True, repr=False, eq=False)
class Classifier:
    """Takes a pandas or polars frame, dicts, or a file's path.

    A model of images alone also takes image paths, PIL images and uint8 arrays.
    """

    model: TrainedModel
    folder: Path
    backbone: PhotoExtractor
    encoder: Embed

    def __repr__(self) -> str:
        manifest = self.manifest
        return f"<Classifier: {manifest.model} on {manifest.dataset}, {len(self.classes)} classes>"

    @property
    def manifest(self) -> Manifest:
        return self.model.manifest

    @property
    def schema(self) -> InputSchema:
        return self.manifest.input_schema

    @property
    def classes(self) -> list[str]:
        """The names of the classes. Of two, the second is the positive one."""
        return self.manifest.classes

    @property
    def classes_(self) -> Array:
        """The labels that `predict` gives, sorted as scikit-learn expects them."""
        return np.sort(as_values(self.classes))

    def predict(self, inputs: Any) -> Array:
        """Returns each row's label. Whole numbers and booleans come as such."""
        scores = self._all_scores(self._tables(inputs))
        return as_values(self.classes)[self.manifest.decision.classes(scores)]

    def predict_proba(self, inputs: Any) -> pd.DataFrame:
        """Returns a column for each of `classes_`."""
        self.check_has_probabilities()
        scores = self._all_scores(self._tables(inputs))
        order = np.argsort(as_values(self.classes))
        return _with_index(Probabilities(scores[:, order], columns=self.classes_), inputs)

    def answers(self, inputs: Any) -> pd.DataFrame:
        """Returns `predicted`, `confidence` and, with two classes, `probability` or `score`.

        A model that was trained with `evaluate.target_accuracy` adds `sure`.
        """
        labels = as_values(self.classes)
        tables = map(self.with_embeddings, self._tables(inputs))
        found = [self.answers_from(table, self.scores(table), labels) for table in tables]
        return _with_index(pd.concat(found, ignore_index=True), inputs)

    def explain(self, inputs: Any) -> pd.DataFrame:
        """Returns each row's three main reasons, such as `debt = 9,200 raises 'bad'`."""
        self.check_can_explain()
        found = [self.reasons(table) for table in self._tables(inputs)]
        return _with_index(pd.concat(found, ignore_index=True), inputs)

    # The steps that the methods above are made of. The commands take them a chunk at a time.

    def read(self, raw: RawTable) -> TypedTable:
        """Reads the rows as training did. A cell that cannot be read becomes a gap."""
        setup = self.manifest.backbone
        embedder = Embedder(setup, self.backbone.features) if setup else None
        return read_table(raw, self.schema, "count", self.manifest.categories, embedder)

    def with_embeddings(self, table: pd.DataFrame) -> pd.DataFrame:
        """Adds those of the texts, if it lacks them. A table that is used twice is read once."""
        setup = self.manifest.encoder
        for name in setup.columns if setup and len(table) else []:
            if embedding_column(name) not in table:
                table = with_embedding(table, name, embed_texts(table[name], self.encoder))
        return table

    def scores(self, table: pd.DataFrame) -> Array:
        """Returns (rows, classes) for a table that `read` has made."""
        scores = [np.empty((0, len(self.classes)))]
        for start in range(0, len(table), ROWS_AT_ONCE):
            chunk = take(table, slice(start, start + ROWS_AT_ONCE))
            scores.append(self.model.scores(self.with_embeddings(chunk)))
        return np.concatenate(scores)

    def answers_from(self, table: pd.DataFrame, scores: Array, labels: Array) -> pd.DataFrame:
        """`labels` has what to write for each class."""
        decision = self.manifest.decision
        chosen = decision.classes(scores)
        answers = pd.DataFrame({"predicted": labels[chosen]})
        if decision.aim.target_accuracy:
            distances = self.model.distances(self.with_embeddings(table))
            answers["sure"] = decision.answers(scores, distances).sure
        of_chosen = scores[np.arange(len(scores)), chosen]
        answers["confidence"] = of_chosen.round(6) if decision.probabilities else np.nan
        if len(self.classes) == 2:
            answers["probability" if decision.probabilities else "score"] = scores[:, 1].round(6)
        return answers

    def check_has_probabilities(self) -> None:
        if not self.manifest.decision.probabilities:
            raise UserError(
                f"{self.manifest.model} was trained with a loss that gives no probabilities. "
                "Ask for its answers alone, or train it with log_loss."
            )

    def check_can_explain(self) -> None:
        if self.schema.is_all_images or len(self.schema.input_columns) > MOST_COLUMNS:
            raise UserError(
                f"Reasons are given for tables of up to {MOST_COLUMNS} columns. For images, the "
                "report has a heat map."
            )

    def reasons(self, table: pd.DataFrame) -> pd.DataFrame:
        decision = self.manifest.decision
        model = Explained(
            schema=self.schema,
            profile=self.required_profile("give reasons"),
            classes=self.classes,
            scores=self.scores,
            decide=decision.classes,
            gives_probabilities=decision.probabilities,
            encoder=self.encoder if self.manifest.encoder else None,
        )
        return reasons(model, self.with_embeddings(table))

    @cached_property
    def profile(self) -> Profile | None:
        """The summary of the training data, which format version 1 lacks."""
        return Profile.read(self.folder / PROFILE) if PROFILE in self.manifest.sha256 else None

    def required_profile(self, purpose: str) -> Profile:
        if self.profile is None:
            raise UserError(
                f"To {purpose}, a model needs a profile of its training data, which Classline "
                "0.1.0 did not save. Train it again: dvc repro"
            )
        return self.profile

    # What scikit-learn and MLflow look for.

    __call__ = predict

    def score(self, inputs: Any, labels: Any) -> float:
        """Returns the accuracy."""
        return float(np.mean(self.predict(inputs) == np.asarray(labels)))

    def fit(self, inputs: Any, labels: Any) -> NoReturn:
        raise UserError("This classifier is trained already. To train another, run: dvc repro")

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(allow_nan=True, string=True, categorical=True),
        )

    def _all_scores(self, tables: list[pd.DataFrame]) -> Array:
        return np.concatenate([self.scores(table) for table in tables])

    def _tables(self, inputs: Any) -> list[pd.DataFrame]:
        """Reads the inputs, and warns of what the command would remark on."""
        remarks = Remarks(pooled_columns=self.manifest.pooled_columns)
        tables: list[pd.DataFrame] = []
        for raw in self._raw_tables(inputs):
            typed = self.read(raw)
            if typed.image_errors:
                row, reason = min(typed.image_errors.items())
                raise UserError(f"{_image_name(raw, self.schema, row)} cannot be read: {reason}.")
            remarks.count(raw, typed)
            if isinstance(inputs, pd.DataFrame):
                remarks.notes += lost_to_pandas(typed.table, self.manifest.categories)
            tables.append(typed.table)
        if not tables:
            raise UserError(f"{inputs} has a header and no rows.")
        for sentence in remarks.sentences():
            warnings.warn(sentence, InputWarning, stacklevel=CALLER)
        return tables

    def _raw_tables(self, inputs: Any) -> Iterator[RawTable]:
        if not isinstance(inputs, str | PathLike):
            return iter([from_python(inputs, self.schema)])
        path = Path(inputs).expanduser()
        if not path.exists():
            raise UserError(f"{path} does not exist.")
        return from_paths([path], self.schema)


def load_classifier(
    folder: str | PathLike[str], networks: Mapping[str, Path] | None = None
) -> Classifier:
    """Opens a model's folder, such as models/ensemble, without running any code from it.

    `networks` is for a tracker, which keeps one copy of a frozen network for all of its models.
    """
    folder = Path(folder).expanduser()
    files = {BACKBONE: folder / BACKBONE, ENCODER: folder / ENCODER, **(networks or {})}
    return Classifier(
        model=open_model(folder, files),
        folder=folder.absolute(),
        backbone=PhotoExtractor(files[BACKBONE].absolute()),
        encoder=TextExtractor(files[ENCODER].absolute()),
    )


def _image_name(raw: RawTable, schema: InputSchema, row: int) -> str:
    column = schema.image_column or ""
    if column in raw.text:
        return raw.text[column].series().iloc[row]
    source = raw.typed[column][row]
    return str(source) if isinstance(source, str | PathLike) else f"Image {row + 1}"


def _with_index(answers: pd.DataFrame, inputs: Any) -> pd.DataFrame:
    """Gives the answers a DataFrame's index, so that they join with its rows."""
    if isinstance(inputs, pd.DataFrame):
        answers.index = inputs.index
    return answers
