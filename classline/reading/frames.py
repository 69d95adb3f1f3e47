"""Raw rows from Python's objects: DataFrames, dicts, and images on their own."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from classline.config.columns import Column
from classline.config.source import Reading
from classline.dataset.images import Images
from classline.dataset.names import clean
from classline.dataset.schema import Array, InputSchema
from classline.dataset.utc_offsets import get_offset_column
from classline.project.errors import UserError
from classline.reading import limits
from classline.reading.cells.dates import as_dates
from classline.reading.cells.numbers import LARGEST
from classline.reading.cells.text_columns import Batch, text_table
from classline.reading.cells.values import written_as
from classline.reading.files.lines import as_text
from classline.reading.files.table_file import AS_FOUND, cleaned
from classline.reading.raw_table import RawTable, match_columns
from classline.reading.record_keys import group_keys
from classline.reading.row_conventions import normalize_independent_rows

ORIGIN = "The input"
NUMBER_TYPES = {int, float, type(None)}


def from_python(inputs: Any, schema: InputSchema) -> RawTable:
    """Take a pandas or polars frame, dicts or one dict. Images alone need no table around them.

    No dtype is inferred from a column, since one null would turn all its integers into floats.
    """
    if hasattr(inputs, "to_pandas") and hasattr(inputs, "columns"):  # polars or Arrow
        inputs = inputs.to_pandas(integer_object_nulls=True)
    if isinstance(inputs, pd.DataFrame):
        return from_columns(list(inputs), lambda index: inputs.iloc[:, index], schema)
    is_one_row = isinstance(inputs, pd.Series) and not schema.is_all_images
    if is_one_row or isinstance(inputs, Mapping):
        return _from_mapping(dict(inputs), schema)
    if isinstance(inputs, Sequence | np.ndarray) and all(isinstance(x, Mapping) for x in inputs):
        return _from_records(list(inputs), schema)
    if not schema.is_all_images:
        raise UserError(
            f"The model was trained on a table, and got a {type(inputs).__name__}. Give it a "
            "DataFrame, a list of dicts or a file's path, so that columns can be matched by name."
        )
    return RawTable(ORIGIN, typed={schema.image_column or "": _bare_images(inputs, schema)})


def from_columns(
    names: Sequence[Any],
    get_column: Callable[[int], Iterable[Any]],
    schema: InputSchema,
    reading: Reading = AS_FOUND,
) -> RawTable:
    """Build a table from `get_column(index)`, which is called only for the schema's columns."""
    names = list(map(_normalize_name, names))
    if schema.is_all_images and len(names) == 1:
        names = list(schema.input_columns)
    matched_names = match_columns(schema, names, ORIGIN)
    counts = Counter(names)
    indices = {name: index for index, name in enumerate(names)}
    columns = schema.columns | schema.raw_columns

    typed = {}
    texts = {}
    string_masks = {}
    for name, input_name in matched_names.items():
        if counts[input_name] > 1:
            raise UserError(f"{ORIGIN} has several columns named '{input_name}'. Keep one.")
        column = columns[name]
        if not column.is_input and not written_as(column):  # else it may show the decimal mark
            continue
        values = _to_series(get_column(indices[input_name]), column)
        if (already := _already_typed(values, column)) is not None:
            typed[name] = already
            if column.type == "date" and (offsets := _compute_offsets(values, already)) is not None:
                typed[get_offset_column(name)] = offsets
            continue
        texts[name] = _as_cells(values).cast(pa.large_string())
        if written_as(column):
            string_masks[name] = _find_strings(values)
    row_counts = set(map(len, [*typed.values(), *texts.values()]))
    if len(row_counts) > 1:
        raise UserError(
            f"{ORIGIN} has columns of {min(row_counts):,} and of {max(row_counts):,} values. All "
            "must have the same length."
        )
    if not texts:
        return RawTable(ORIGIN, typed=typed)
    (row_count,) = row_counts
    rows = Batch(np.arange(row_count) + 1, pa.concat_arrays(list(texts.values())))
    text = text_table(list(texts), [rows], row_count)
    text, notes = normalize_independent_rows(text, schema, reading, ORIGIN, string_masks)
    return RawTable(ORIGIN, text=text, typed=typed, notes=notes)


def as_objects(items: Iterable[Any]) -> Array:
    """Makes an array with one entry for each item, even if the items are arrays."""
    return np.fromiter(items, object)


def _from_mapping(mapping: dict[Any, Any], schema: InputSchema) -> RawTable:
    """Take a dict of columns, or one record."""
    columns = list(mapping.values())
    if not all(map(pd.api.types.is_list_like, columns)):
        return _from_records([mapping], schema)
    if any(isinstance(column, pd.Series) for column in columns):  # aligned by their indexes
        return from_python(pd.DataFrame(mapping), schema)
    if all(isinstance(column, Mapping) for column in columns):  # as `DataFrame.to_dict` writes
        labels = dict.fromkeys(label for column in columns for label in column)
        _check_padding(len(labels), sum(map(len, columns)), schema)
        return from_columns(list(mapping), lambda index: map(columns[index].get, labels), schema)
    return from_columns(list(mapping), columns.__getitem__, schema)


def _from_records(records: list[Mapping[Any, Any]], schema: InputSchema) -> RawTable:
    """Take dicts whose keys may differ, in time and memory that are linear in their size."""
    if not records:
        return from_columns(list(schema.raw_columns), lambda _: [], schema)
    _check_padding(len(records), sum(map(len, records)), schema)
    keys = dict.fromkeys(key for record in records for key in record)
    key_by_text = {str(key): key for key in keys}
    keys_by_column = group_keys(key_by_text, schema.columns)
    names = list(keys_by_column)

    def get_column(index: int) -> list[Any]:
        spellings = [key_by_text[text] for text in keys_by_column[names[index]]]
        if len(spellings) == 1:
            return [record.get(spellings[0]) for record in records]
        all_spellings = set(spellings)
        return [_get_value(record, names[index], all_spellings) for record in records]

    return from_columns(names, get_column, schema)


def _get_value(record: Mapping[Any, Any], name: str, spellings: set[Any]) -> Any:
    if name in record:
        return record[name]
    keys = [key for key in record if key in spellings]
    if len(keys) > 1:
        raise UserError(f"{ORIGIN} has a record with both '{keys[0]}' and '{keys[1]}'. Keep one.")
    return record[keys[0]] if keys else None


def _check_padding(row_count: int, value_count: int, schema: InputSchema) -> None:
    limits.check_omitted_values(ORIGIN, row_count * len(schema.columns) - value_count)


def _normalize_name(name: Any) -> str:
    return " ".join(clean(str(name)).split())


def _to_series(values: Iterable[Any], column: Column) -> pd.Series:
    """Keep an array's dtype, and otherwise each value's own type."""
    if isinstance(values, pd.Series):
        return values
    if hasattr(values, "dtype") and getattr(values, "ndim", None) == 1:
        return pd.Series(values)
    values = list(values)
    if column.type == "number" and column.gaps is None and set(map(type, values)) <= NUMBER_TYPES:
        with suppress(OverflowError):
            numbers = np.array(values, float)  # faster than parsing, with the same result
            if not (np.abs(numbers) >= LARGEST).any():
                return pd.Series(numbers)
    return pd.Series(as_objects(values), dtype=object)


def _has_only_strings(values: pd.Series) -> bool:
    return pd.api.types.infer_dtype(values, skipna=True) == "string"


def _find_strings(values: pd.Series) -> Array:
    if _has_only_strings(values):
        return np.ones(len(values), bool)
    if values.dtype.kind != "O":
        return np.zeros(len(values), bool)
    return np.array([isinstance(value, str) for value in values], bool)


def _bare_images(inputs: Any, schema: InputSchema) -> Array:
    from classline.reading.images import as_batch  # other tables need no Pillow

    assert schema.image_shape
    if isinstance(inputs, np.ndarray) and inputs.dtype.kind not in "OU":
        return as_batch(inputs, schema.image_shape)
    is_several = isinstance(inputs, Iterable) and not isinstance(inputs, str | bytes)
    return as_objects(inputs if is_several else [inputs])


def _already_typed(cells: pd.Series, column: Column) -> Array | Images | None:
    if column.type == "image":
        return cells.array if isinstance(cells.array, Images) else as_objects(map(_or_none, cells))
    if column.type == "date" and cells.dtype.kind == "M":
        dates = cells.convert_dtypes(dtype_backend="numpy_nullable").dt
        in_utc = dates.tz and column.date_format == "ISO8601"  # as a file's would be read
        return as_dates((dates.tz_convert(None) if in_utc else dates.tz_localize(None)).to_numpy())
    if column.type == "boolean" and cells.dtype.kind == "b":
        return cells.to_numpy(float, na_value=np.nan)
    # Through text, a float32's 0.1 stays 0.1. And `gaps` may name a number, such as -9.
    is_exact = cells.dtype.kind in "iu" or (cells.dtype.kind == "f" and cells.dtype.itemsize == 8)
    if column.type == "number" and is_exact and column.gaps is None:
        numbers = cells.to_numpy(float, na_value=np.nan)
        return np.where(np.abs(numbers) < LARGEST, numbers, np.nan)
    return None


def _compute_offsets(timestamps: pd.Series, local_times: Array | Images) -> Array | None:
    """Return the seconds by which `local_times` are ahead of UTC, if there is a time zone."""
    dates = timestamps.convert_dtypes(dtype_backend="numpy_nullable").dt
    if dates.tz is None:
        return None
    utc_times = dates.tz_convert(None).to_numpy("datetime64[us]")
    return (np.asarray(local_times) - utc_times) / np.timedelta64(1, "s")


def _or_none(cell: Any) -> Any:
    return None if pd.isna(cell) is True else cell


def _as_cells(cells: pd.Series) -> pa.Array:
    """Writes the values as a file would hold them."""
    if cells.dtype == object and not _has_only_strings(cells):  # `factorize` equates 1 and True
        return cleaned(list(map(as_text, cells)))
    places, distinct = pd.factorize(cells.array)
    texts = cleaned([*map(as_text, distinct), ""])
    return texts.take(np.where(places < 0, len(distinct), places))
