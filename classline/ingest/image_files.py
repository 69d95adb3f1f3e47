"""What folders and lists of image files share."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from classline.config.source import Source
from classline.dataset.images import Images
from classline.dataset.info import DatasetInfo
from classline.dataset.schema import IMAGES
from classline.dataset.storage import Dataset
from classline.ingest.assembly import assemble, build_schema
from classline.ingest.labels import check_image_labels
from classline.project.errors import UserError
from classline.reading import limits, photos
from classline.reading.raw_table import RawTable

# The longer side for up to so many images. Larger sets are read smaller, to keep training quick.
SIDES = {5_000: 64, 20_000: 48, math.inf: 32}
SHORTEST_SIDE = 4


def dataset_of_files(source: Source, folder: Path, tables: list[RawTable]) -> Dataset:
    """Each table has the paths of its images, and stands for one of the source's entries."""
    column = source.image_column or IMAGES
    training_paths = [path for raw in tables[: len(source.train)] for path in raw.typed[column]]
    shape = _colour_shape(list(filter(None, training_paths)), source.image_size)
    limits.check_decoded_size(sum(map(len, tables)) * math.prod(shape), "The image folder")

    schema = build_schema(source).model_copy(update={"image_shape": shape, "white": source.white})
    info = DatasetInfo(input_schema=schema, key=source.key, group=source.group, time=source.time)
    named = [replace(raw, row_names=_names(raw, column, folder)) for raw in tables]
    dataset = assemble(source, named, info)
    check_image_labels(dataset.index["label"])

    pixels = dataset.inputs[column].array.pixels
    if (pixels[..., :1] == pixels).all():
        pixels = pixels[..., :1]
    dataset.inputs[column] = Images(pixels, is_missing=dataset.inputs[column].array.is_missing)
    # Only now, since the training images are what handwriting is made to match.
    facts = {"image_shape": pixels.shape[1:], "characters": source.characters}
    info = dataset.info.model_copy(update={"input_schema": schema.model_copy(update=facts)})
    return replace(dataset, info=info)


def _names(raw: RawTable, column: str, folder: Path) -> pd.DataFrame:
    names = [path and _get_relative_name(path, folder) for path in raw.typed[column]]
    return pd.DataFrame({"name": pd.Series(names, dtype="str")})


def _get_relative_name(path: Path, directory: Path) -> str:
    name = (path.relative_to(directory) if path.is_relative_to(directory) else path).as_posix()
    printable = name.encode(errors="replace").decode()
    if name != printable:
        raise UserError(f"The name of {printable} is not in UTF-8. Rename it.")
    return name


def get_image_paths(index: pd.DataFrame, directory: Path) -> list[Path | None]:
    """Return the image file of each row of `index`, or None for a row without an image."""
    return [directory / name if pd.notna(name) else None for name in index["name"]]


def _colour_shape(paths: list[Path], image_size: int | None) -> tuple[int, int, int]:
    sizes = photos.sample_sizes(paths)
    if not sizes:
        raise UserError("No readable images were found. Put them in one subfolder per class.")
    usual = np.median(sizes, axis=0)
    longest = next(side for most, side in SIDES.items() if len(paths) <= most)
    side = image_size or min(usual.max(), longest)
    width, height = (max(round(length * side / usual.max()), SHORTEST_SIDE) for length in usual)
    return height, width, 3
