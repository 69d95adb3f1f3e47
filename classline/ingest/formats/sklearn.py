"""The small datasets that ship inside scikit-learn."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

from classline.config.columns import Column
from classline.config.source import Source
from classline.dataset.identity import identities
from classline.dataset.info import DatasetInfo
from classline.dataset.schema import InputSchema
from classline.dataset.storage import Dataset
from classline.ingest.formats.images import image_dataset

DIGITS_BRIGHTEST = 16


def read(source: Source, folder: Path) -> Dataset:
    bunch = getattr(datasets, f"load_{source.train[0]}")()
    labels = bunch.target_names[bunch.target].astype(str)
    if "images" in bunch:
        images = np.round(bunch.images * 255 / DIGITS_BRIGHTEST).astype(np.uint8)
        return image_dataset(source, [(images[..., None], labels)], [])
    names = [name.removesuffix(" (cm)").replace(" ", "_") for name in bunch.feature_names]
    table = pd.DataFrame(bunch.data, columns=names)
    index = {"label": labels, "official_test": False, "identity": identities(table)}
    return Dataset(
        inputs=table,
        index=pd.DataFrame(index),
        info=DatasetInfo(
            label="species",
            input_schema=InputSchema(columns=dict.fromkeys(names, Column(type="number"))),
        ),
    )
