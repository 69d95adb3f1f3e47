"""A dataset as `download` stores it. A row's number is its position in the source."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from classline.dataset.examples import Examples
from classline.dataset.images import Images
from classline.dataset.info import INFO, DatasetInfo, read_info
from classline.dataset.schema import Array, take
from classline.dataset.utc_offsets import is_offset_column
from classline.project.files import write_json

IMAGE_BYTES_PER_ROW_GROUP = 2**24
CELLS_AT_ONCE = 10_000_000


@dataclass(frozen=True)
class Dataset:
    """`index` has a line for each row of `inputs`, with these columns:

    label          text, or missing
    official_test  whether the row came from the test file
    identity       a uint64 hash of the row's id, else of its values or content; copies share one
    name           if there is one: the row's id as the user wrote it, or the image's file
    line, file     if it has no name: where the row stands, and of several files in which
    group, time    if the source has them
    image_hash     if there are image files: a uint64 hash of the file's content, or 0
    initial:*      after an edit of the columns: see initial_columns.py
    appended_file  after an append: the file that brought the row, missing for the first files
    """

    inputs: pd.DataFrame
    index: pd.DataFrame
    info: DatasetInfo
    # The same rows' columns that are no inputs, if there are any. Only `evaluate.by` reads them.
    others: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def without_formulas(self) -> pd.DataFrame:
        return self.info.input_schema.without_formulas(self.inputs)


def write_dataset(dataset: Dataset, folder: Path) -> None:
    write_json(folder / INFO, dataset.info)
    dataset.index.to_parquet(folder / "index.parquet", index=False)
    image_column = dataset.info.input_schema.image_column
    cells = dataset.inputs
    if image_column:  # its pixels have a file of their own, and this one marks the missing images
        cells = cells.copy(deep=False)
        cells[image_column] = cells[image_column].isna()
    cells.to_parquet(folder / "inputs.parquet", index=False)
    if len(dataset.others.columns):
        dataset.others.to_parquet(folder / "others.parquet", index=False)
    if image_column:
        _write_images(dataset.inputs[image_column].array.pixels, folder / "images.parquet")


def read_index(folder: Path) -> pd.DataFrame:
    return pd.read_parquet(folder / "index.parquet")


def read_inputs(folder: Path, rows: Array) -> pd.DataFrame:
    """Reads the given rows, which must be in ascending order."""
    schema = read_info(folder).input_schema
    table = _read_cells(folder / "inputs.parquet", rows)
    if schema.image_shape:
        pixels = _read_images(folder / "images.parquet", rows, schema.image_shape)
        is_missing = table[schema.image_column].to_numpy(bool)
        table[schema.image_column] = Images(pixels, is_missing=is_missing)
    return table[[*schema.input_columns, *filter(is_offset_column, table)]]


def read_columns(folder: Path, names: list[str], rows: Array) -> pd.DataFrame:
    """Reads these columns of the given rows, inputs or not. One that no file had is all gaps."""
    columns = {}
    for path in (folder / "inputs.parquet", folder / "others.parquet"):
        stored = pq.read_schema(path).names if path.exists() else []
        for name in set(names).intersection(stored):
            columns[name] = pd.read_parquet(path, columns=[name])[name]
    return pd.DataFrame(columns).reindex(index=rows, columns=names).reset_index(drop=True)


def read_examples(folder: Path, targets: pd.DataFrame) -> Examples:
    """`targets` has the `row`, `target`, `group` and `key` of each, in ascending order of rows."""
    rows = targets["row"].to_numpy()
    return Examples(
        rows=rows,
        inputs=read_inputs(folder, rows),
        targets=targets["target"].to_numpy(),
        groups=targets["group"].to_numpy(),
        keys=targets["key"].to_numpy(),
    )


def _read_cells(path: Path, rows: Array) -> pd.DataFrame:
    """Reads some columns at a time, so that the other rows cost little memory."""
    blocks = [pd.DataFrame(index=range(len(rows)))]
    with pq.ParquetFile(path) as file:
        names = file.schema_arrow.names
        step = math.ceil(CELLS_AT_ONCE / max(file.metadata.num_rows, 1))
        for start in range(0, len(names), step):
            blocks.append(take(file.read(names[start : start + step]).to_pandas(), rows))
    return pd.concat(blocks, axis=1)


def _write_images(pixels: Array, path: Path) -> None:
    size = pixels[0].size
    content = pa.py_buffer(np.ascontiguousarray(pixels))
    column = pa.Array.from_buffers(pa.binary(size), len(pixels), [None, content])
    pq.write_table(
        pa.table({"image": column}),
        path,
        row_group_size=max(1, IMAGE_BYTES_PER_ROW_GROUP // size),
        use_dictionary=False,
        write_statistics=False,
    )


def _read_images(path: Path, rows: Array, shape: tuple[int, int, int]) -> Array:
    """Reads one row group at a time, so that a few rows cost little memory."""
    images = np.empty((len(rows), *shape), np.uint8)
    start = 0
    with pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            stop = start + file.metadata.row_group(group).num_rows
            first, last = np.searchsorted(rows, [start, stop])
            if first < last:
                chosen = file.read_row_group(group)["image"].take(rows[first:last] - start)
                pixels = np.frombuffer(chosen.combine_chunks().buffers()[1], np.uint8)
                images[first:last] = pixels[: images[first:last].size].reshape(-1, *shape)
            start = stop
    return images
