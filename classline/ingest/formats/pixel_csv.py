"""Tables with a label and one column for each pixel."""

from pathlib import Path

import numpy as np
import pandas as pd

from classline.config.source import Source
from classline.dataset.storage import Dataset
from classline.ingest.formats.images import Labelled, image_dataset
from classline.project.errors import UserError
from classline.reading.files.pixel_table import read_pixel_rows
from classline.reading.files.table_file import TableFile


def read(source: Source, folder: Path) -> Dataset:
    train = [_read_file(folder, name, source) for name in source.train]
    test = [_read_file(folder, name, source) for name in source.test]
    return image_dataset(source, train, test)


def _read_file(folder: Path, name: str, source: Source) -> Labelled:
    file = TableFile(folder / name, [source.label or ""], reading=source.reading(name))
    batches = list(read_pixel_rows(file, file.find(source.label or "", "label column")))
    if not batches:
        raise UserError(f"{file.path.name} has a header and no rows.")
    images, labels = zip(*batches, strict=True)
    return np.concatenate(images), pd.concat(labels).to_numpy(object)
