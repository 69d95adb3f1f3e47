"""MNIST's IDX files, listed in pairs: images, then their labels."""

from pathlib import Path

from classline.config.source import Source
from classline.dataset.storage import Dataset
from classline.ingest.formats.images import Labelled, image_dataset
from classline.reading.files.idx import read_idx_images, read_idx_labels


def read(source: Source, folder: Path) -> Dataset:
    return image_dataset(source, _pairs(folder, source.train), _pairs(folder, source.test))


def _pairs(folder: Path, names: list[str]) -> list[Labelled]:
    pairs: list[Labelled] = []
    for images_name, labels_name in zip(names[::2], names[1::2], strict=True):
        images = read_idx_images(folder / images_name)
        labels = read_idx_labels(folder / labels_name, folder / images_name, len(images))
        pairs.append((images, labels))
    return pairs
