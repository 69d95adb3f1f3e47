"""What a row has beside its inputs: its label, identity, group and time."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from classline.config.columns import Column
from classline.dataset.identity import combined, content_identity, identities, value_hashes
from classline.dataset.info import DatasetInfo
from classline.dataset.initial_columns import INITIAL_NAME
from classline.dataset.names import loose
from classline.dataset.schema import Array, InputSchema
from classline.project.errors import UserError
from classline.reading.cells import dates
from classline.reading.cells.text_columns import TextTable
from classline.reading.cells.values import BOOLEANS, NO_VALUE, as_labels, values
from classline.reading.initial_columns import parse_edited_inputs, resolve_initial_formats
from classline.reading.raw_table import RawTable
from classline.reading.reader import BadCells, TypedTable, parse_column, rows_in_use


def row_index(
    raw: RawTable, typed: TypedTable, info: DatasetInfo, bad_cells: BadCells
) -> pd.DataFrame:
    """Returns the rows' part of a dataset's index. `info` names the key, the group and the time."""
    index = pd.DataFrame({"label": raw.labels})
    if info.group in raw.text:
        index["group"] = raw.text[info.group].each(without_padding)
    if info.time in raw.text:
        index["time"] = _times(raw, info.time, typed.written_as[info.time], bad_cells)
    schema = info.input_schema
    formats = resolve_initial_formats(raw, typed, schema)
    index = index.assign(**parse_edited_inputs(raw, formats, schema))
    if schema.image_column:
        index["image_hash"] = _hash_images(raw, typed, schema.image_column)
        index["identity"] = _hash_image_rows(
            raw.text, formats, info, index["image_hash"].to_numpy()
        )
        return index
    inputs = [name for name in schema.get_initial_schema().input_columns if name in raw.text]
    index["identity"] = _row_identities(raw.text, formats, info.key, inputs)
    if (names := _read_names(raw.text, info, schema)) is not None:
        index["name"] = names
    if schema.initial_columns is not None:
        names = _read_names(raw.text, info, schema.get_initial_schema())
        index[INITIAL_NAME] = pd.Series(names, index.index, "str")
    return index


def without_padding(cells: pd.Series) -> pd.Series:
    """A spreadsheet saves 007 and 7.0 as 7."""
    return cells.str.replace(r"^0*(\d+?)(?:[.,]0+)?$", r"\1", regex=True).mask(cells == "")


def row_hashes(table: TextTable, columns: Mapping[str, Column], names: Iterable[str]) -> Array:
    return combined((loose(name), cell_hashes(table, name, columns.get(name))) for name in names)


def cell_hashes(table: TextTable, name: str, column: Column | None) -> Array:
    """Goes by the column's format and not its type, so that --drop changes no row's identity."""
    if name not in table:
        return np.zeros(len(next(iter(table.values()))), np.uint64)
    if column and (column.decimal or column.date_format):
        as_input = column.with_type("date" if column.date_format else "number")
        parsed, _ = values(table[name], as_input, validate_hours=False)  # as stored keys were
        return value_hashes(parsed)
    if column and column.type == "id":
        return table[name].each(_hash_ids)
    return table[name].each(_text_hashes)


def _times(raw: RawTable, name: str, column: Column, bad_cells: BadCells) -> Array:
    is_date = column.date_format or column.type == "date"
    column = column.with_type("date" if is_date else "number")
    times, _ = parse_column(raw, name, column, bad_cells)
    if is_date:  # rows from all time zones are ordered by UTC
        offsets = raw.text[name].each(dates.parse_utc_offsets, column.date_format)
        times = times - np.nan_to_num(offsets).astype("timedelta64[s]")
    is_undated = pd.isna(times) & rows_in_use(raw)
    if bad_cells == "stop" and is_undated.any():
        raise UserError(
            f"{raw.origin}, line {raw.text[name][is_undated].lines[0]}: '{name}' is empty. "
            "A split by time needs it in every row: fill it in or remove the row."
        )
    return times


def _hash_images(raw: RawTable, typed: TypedTable, column: str) -> Array:
    """Hash an image file by its content, and any other image by its pixels. No image gives 0."""
    sources = raw.typed[column]
    is_missing = typed.table[column].isna().to_numpy()
    if not any(isinstance(source, Path) for source in sources):
        return np.where(is_missing, np.uint64(0), identities(typed.table[[column]]))
    hashes = np.zeros(len(raw), np.uint64)
    for row, path in enumerate(sources):
        if row not in typed.image_errors and not is_missing[row]:
            hashes[row] = content_identity(path.read_bytes())
    return hashes


def _hash_image_rows(
    table: TextTable, columns: Mapping[str, Column], info: DatasetInfo, image_hashes: Array
) -> Array:
    """Identify a row by its id, else by its image and its other inputs.

    Without a key, as up to Classline 0.3.0, the other columns count only if there is no image.
    """
    schema = info.input_schema.get_initial_schema()
    inputs = [name for name in schema.input_columns if name != schema.image_column]
    inputs = [name for name in inputs if name in table]
    if not info.key:
        ids = [name for name in schema.names_of("id") if name in table]
        return np.where(image_hashes == 0, row_hashes(table, columns, ids + inputs), image_hashes)
    if not info.has_ids:
        key_values = [name for name in info.key if name != schema.image_column]
        return image_hashes + row_hashes(table, columns, key_values)
    lacks_id = cell_hashes(table, info.key[0], columns.get(info.key[0])) == 0
    by_values = image_hashes + row_hashes(table, columns, inputs)
    return np.where(lacks_id, by_values, row_hashes(table, columns, info.key))


def _row_identities(
    table: TextTable, columns: Mapping[str, Column], key: list[str], inputs: list[str]
) -> Array:
    """A row that lacks its id is known by its inputs."""
    by_key = row_hashes(table, columns, key)
    if len(key) > 1:
        return by_key
    lacks_id = cell_hashes(table, key[0], columns.get(key[0])) == 0
    if not lacks_id.any():
        return by_key
    return np.where(lacks_id, row_hashes(table, columns, inputs), by_key)


def _read_names(table: TextTable, info: DatasetInfo, schema: InputSchema) -> pd.Series | None:
    """Return the values of the key if it is an id, else of the first unique id in `schema`."""
    if info.has_ids and info.key[0] in table:
        return as_labels(table[info.key[0]])
    ids = (table[name] for name in schema.names_of("id") if name in table)
    return next((as_labels(cells) for cells in ids if cells.series().is_unique), None)


def _hash_ids(cells: pd.Series) -> Array:
    """Hash `1,000` as 1000, and not as 1. Ids with several separators keep their stored keys."""
    return _text_hashes(cells.str.replace(r"^([1-9]\d{0,2})[,.](\d{3})$", r"\1\2", regex=True))


def _text_hashes(cells: pd.Series) -> Array:
    # People retype a word in other capitals, but in a generated code capitals tell ids apart.
    is_code = cells.str.fullmatch(r"[\w-]{10,}") & cells.str.contains(r"\d.*[A-Z]|[a-z].*[A-Z].*\d")
    text = without_padding(cells.where(is_code & ~cells.str.isupper(), cells.str.lower()))
    for value in (0, 1):  # true may be saved as TRUE or WAHR
        spellings = [word for word in BOOLEANS if BOOLEANS[word] == value]
        text = text.mask(text.isin(spellings), str(value))
    return value_hashes(text.mask(text.isin(NO_VALUE)).to_numpy(object))
