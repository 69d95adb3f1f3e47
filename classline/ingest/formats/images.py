"""A dataset from arrays of images, which is what the built-in formats hold."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from classline.config.source import Source
from classline.dataset.identity import identities
from classline.dataset.images import image_table
from classline.dataset.info import DatasetInfo
from classline.dataset.schema import Array, InputSchema
from classline.dataset.storage import Dataset
from classline.ingest.appending import append_numbers
from classline.ingest.labels import check_image_labels
from classline.project.errors import UserError

# Images and their labels.
Labelled = tuple[Array, Sequence[object] | Array]


def image_dataset(source: Source, train: list[Labelled], test: list[Labelled]) -> Dataset:
    """`train` and `test` have an entry for each file."""
    pieces = train + test
    shapes = sorted({images.shape[1:] for images, _ in pieces})
    if len(shapes) > 1:
        sizes = " and ".join("x".join(map(str, shape)) for shape in shapes)
        raise UserError(f"The files hold images of {sizes}. Give all of them one size.")
    labels = pd.concat([pd.Series(labels, dtype="str") for _, labels in pieces], ignore_index=True)
    check_image_labels(labels)
    inputs = image_table(np.concatenate([images for images, _ in pieces]))
    training_rows = sum(len(images) for images, _ in train)
    index = {
        "label": labels,
        "official_test": np.arange(len(labels)) >= training_rows,
        "identity": identities(inputs),
        **append_numbers(source, [len(images) for images, _ in pieces]),
    }
    schema = InputSchema(image_shape=shapes[0], characters=source.characters, white=source.white)
    return Dataset(inputs, pd.DataFrame(index), DatasetInfo(input_schema=schema))
