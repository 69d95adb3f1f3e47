"""Folders of images, with one subfolder for each class."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from classline.config.source import Source
from classline.dataset.names import clean, listed, matches
from classline.dataset.schema import IMAGES
from classline.dataset.storage import Dataset
from classline.ingest.image_files import dataset_of_files
from classline.project.errors import UserError
from classline.reading import limits
from classline.reading.files.folders import files_under, is_image
from classline.reading.frames import as_objects
from classline.reading.raw_table import RawTable


def read(source: Source, folder: Path) -> Dataset:
    train = [_labelled_files(folder / name) for name in source.train]
    classes = set(pd.concat([raw.labels for raw in train]))
    limits.check_classes("The image folder", len(classes))  # before any image is decoded
    test = [_spelled_as(classes, _labelled_files(folder / name)) for name in source.test]
    return dataset_of_files(source, folder, train + test)


def _labelled_files(root: Path) -> RawTable:
    if not root.is_dir():
        raise UserError(f"{root} is not a folder. `dvc checkout` or `dvc pull` restores it.")
    label_of = {}
    others = []
    for path in files_under(root):
        parts = path.relative_to(root).parts
        if len(parts) > 1 and is_image(path):
            label_of[path] = clean(parts[0])
        else:
            others.append(path.relative_to(root.parent).as_posix())
    return RawTable(
        origin=root.name,
        typed={IMAGES: as_objects(label_of)},
        labels=pd.Series(label_of.values(), dtype="str"),
        notes=[f"Left out, as not images in a class folder: {listed(others)}."] if others else [],
    )


def _spelled_as(classes: set[str], raw: RawTable) -> RawTable:
    assert raw.labels is not None
    return replace(raw, labels=raw.labels.replace(matches(set(raw.labels), classes)))
