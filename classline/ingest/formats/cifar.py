"""CIFAR's binary batches: a label byte, then the red, green and blue planes."""

from pathlib import Path

import numpy as np

from classline.config.source import Source
from classline.dataset.storage import Dataset
from classline.ingest.formats.images import Labelled, image_dataset

PLANES = (3, 32, 32)


def read(source: Source, folder: Path) -> Dataset:
    train = [_batch(folder / name) for name in source.train]
    return image_dataset(source, train, [_batch(folder / name) for name in source.test])


def _batch(path: Path) -> Labelled:
    records = np.fromfile(path, np.uint8).reshape(-1, 1 + np.prod(PLANES))
    return records[:, 1:].reshape(-1, *PLANES).transpose(0, 2, 3, 1), records[:, 0]
