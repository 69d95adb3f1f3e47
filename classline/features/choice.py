"""The features that suit a model and its inputs, fitted or opened."""

from pathlib import Path

import numpy as np

from classline.dataset.examples import Examples
from classline.dataset.schema import InputSchema
from classline.features.embeddings import EmbeddingScalers
from classline.features.images import Pixels
from classline.features.interface import Encoding, Features, Matrix
from classline.features.numbers import Scaler
from classline.features.tables import ARRAYS, COLUMNS, Columns, TableFeatures


def fit_features(
    encoding: Encoding, schema: InputSchema, examples: Examples, classes: int
) -> tuple[Features, Matrix]:
    """Returns the features, and the matrix to learn from."""
    column = schema.image_column
    if column and examples.inputs[column].array.features is None and schema.is_all_images:
        return Pixels(column), Pixels(column).transform(examples.inputs)
    return TableFeatures.fit(
        encoding, schema, examples.inputs, examples.targets, classes, examples.groups
    )


def load_features(folder: Path, schema: InputSchema) -> Features:
    if (folder / COLUMNS).exists():
        return TableFeatures.load(folder)
    assert schema.image_column
    if not (folder / ARRAYS).exists():
        return Pixels(schema.image_column)
    with np.load(folder / ARRAYS) as arrays:  # version 2 stored only the scale of photos' features
        scalers = EmbeddingScalers({schema.image_column: Scaler(**arrays)})
    return TableFeatures(Columns(embedded=[schema.image_column]), embedding_scalers=scalers)
