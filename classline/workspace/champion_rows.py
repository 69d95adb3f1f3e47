"""Rows of today's dataset, with the columns that a champion needs. Those may be no inputs now."""

from pathlib import Path

import numpy as np
import pandas as pd

from classline.config.columns import Column
from classline.config.source import Source
from classline.dataset.frozen_features import read_features, read_setup
from classline.dataset.images import Images
from classline.dataset.info import read_info
from classline.dataset.names import listed
from classline.dataset.schema import Array, take
from classline.dataset.storage import read_index, read_inputs
from classline.dataset.utc_offsets import is_offset_column
from classline.ingest.formats.load import read_source
from classline.ingest.image_files import get_image_paths
from classline.models.saved.trained import Manifest
from classline.project.errors import UserError
from classline.reading.frames import as_objects
from classline.reading.raw_table import RawTable
from classline.workspace import layout
from classline.workspace.snapshots import locate


def champion_rows(champion: Manifest, source: Source, rows: Array) -> RawTable:
    needed = champion.input_schema.raw_columns
    image_column = champion.input_schema.image_column
    cells = {name: column for name, column in needed.items() if name != image_column}
    typed: dict[str, Array | Images] = {}
    if cells:
        table = _cells(cells, source, rows)
        typed = {
            name: _values(table[name]) for name in table if name in cells or is_offset_column(name)
        }
    if image_column:
        typed[image_column] = _images(champion, source, rows)
    return RawTable("The dataset", typed=typed)


def _cells(needed: dict[str, Column], source: Source, rows: Array) -> pd.DataFrame:
    info = read_info(layout.RAW)
    today = {name: c for name, c in info.input_schema.columns.items() if not c.formula}
    if lacking := [name for name in needed if name not in today]:
        raise UserError(f"it needs columns that the data no longer has: {listed(lacking)}")
    if all(today[name].type == column.type for name, column in needed.items()):
        return read_inputs(layout.RAW, rows)
    columns = {name: column for name, column in source.columns.items() if not column.formula}
    columns |= {name: today[name].with_type(column.type) for name, column in needed.items()}
    as_it_reads = source.model_copy(update={"columns": columns})
    return take(read_source(as_it_reads, locate(info.name, source)).inputs, rows)


def _values(column: pd.Series) -> Array:
    return column.array if column.dtype == "str" else np.asarray(column)


def _images(champion: Manifest, source: Source, rows: Array) -> Array | Images:
    """Takes the stored images and features if they are what the champion would make."""
    info = read_info(layout.RAW)
    schema = info.input_schema
    if not schema.image_column:
        raise UserError("it needs images, and the data has none")
    images = read_inputs(layout.RAW, rows)[schema.image_column].array
    has_its_size = champion.input_schema.image_shape == schema.image_shape
    if champion.backbone and has_its_size and champion.backbone == read_setup(layout.FEATURES):
        features = read_features(layout.FEATURES, schema.image_column, rows)
        return Images(images.pixels, features, images.is_missing)
    if source.has_image_files and (champion.backbone or not has_its_size):
        folder: Path = locate(info.name, source)
        return as_objects(get_image_paths(read_index(layout.RAW).loc[rows], folder))
    return images
