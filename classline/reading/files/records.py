"""Parquet and JSON, which name their columns and may nest them."""

import json
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from classline.project.errors import UserError
from classline.reading import limits
from classline.reading.files.decoded_size import longest_parquet_row
from classline.reading.files.delimited import text_lines
from classline.reading.files.opened import Line, OpenedTable, Opener, whole_content
from classline.reading.record_keys import group_keys

# Each record with its line number. A record's values may be of any type, and may nest.
Records = Iterator[tuple[int, dict[str, Any]]]

# Rows become Python objects this many at a time, to bound the memory.
ROWS_AT_ONCE = 4096
# pandas stores a table's unnamed index in columns that start like this.
PANDAS_INDEX = "__index_level_"
# Space, and the marks and zero bytes of Unicode's encodings.
BEFORE_BRACKET = b" \t\r\n\0\xef\xbb\xbf\xfe\xff"
BYTES_BEFORE_BRACKET = 1000


def parquet(path: Path, limited: bool, opener: Opener | None = None) -> OpenedTable:
    """Opens a file, or a folder of parts as Spark writes them. `opener` unpacks a packed file."""
    import pyarrow.dataset as datasets
    import pyarrow.parquet as pq

    if opener:
        content = whole_content(opener, path.name)
        data = datasets.ParquetFileFormat().make_fragment(pa.py_buffer(content))
        schema = data.physical_schema
        fragments = [data]
    else:
        data = datasets.dataset(path, format="parquet", partitioning="hive")
        schema = data.schema
        fragments = list(data.get_fragments())
    fields = [field for field in schema if not field.name.startswith(PANDAS_INDEX)]
    names = [field.name for field in fields]
    row_count = data.count_rows() if limited else 0
    limits.check_table(path.name, rows=row_count, columns=len(names))
    longest_row = longest_parquet_row(fragments, path.name, limited)
    batch_size = min(ROWS_AT_ONCE, limits.BATCH_BYTES // max(longest_row, 1))

    def rows() -> Iterator[list[object]]:
        # Part by part, since the dataset's own scanner would decode far ahead.
        for fragment in fragments:
            folder_values = datasets.get_partition_keys(fragment.partition_expression)
            with pq.ParquetFile(fragment.open()) as part:
                for batch in part.iter_batches(batch_size, use_threads=False):
                    yield from _batch_rows(batch, names, folder_values)

    def records() -> Records:
        for line, row in enumerate(rows(), 1):
            yield line, dict(zip(names, row, strict=True))

    if any(pa.types.is_nested(field.type) for field in fields):
        return _flattened(records, path.name)._replace(line_count=row_count)
    return OpenedTable(enumerate(rows(), 1), names=names, line_count=row_count)


def json_records(opener: Opener, name: str, expected_names: Collection[str]) -> OpenedTable:
    """Opens a JSON array, or a file that has a JSON object on each line."""
    with opener() as file:
        start = file.read(BYTES_BEFORE_BRACKET)
    if start.lstrip(BEFORE_BRACKET).startswith(b"["):
        return _json_array(opener, name, expected_names)

    def records() -> Records:
        for line, text in enumerate(text_lines(opener, name, "utf-8"), 1):
            if not text.strip():
                continue
            try:
                record = json.loads(text)
            except ValueError:
                record = None
            if not isinstance(record, dict):
                raise UserError(
                    f"{name}, line {line}: this is not one JSON object. Write one on each line, "
                    "or put them all in one array, or save the table as CSV."
                )
            yield line, record

    return _flattened(records, name, expected_names)


def _json_array(opener: Opener, name: str, expected_names: Collection[str]) -> OpenedTable:
    """Its items are objects, or lists of cells. They are numbered in place of the lines."""
    content = whole_content(opener, name)
    limits.check_loaded_at_once(name, cells=content.count(b",") + content.count(b"["))
    try:
        items = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{name} is not valid JSON: {error}.") from None
    if items and all(isinstance(item, list) for item in items):
        return OpenedTable(enumerate(items, 1), line_count=len(items))
    if not all(isinstance(item, dict) for item in items):
        raise UserError(f"{name} is no table: its array must hold an object for each row.")
    table = _flattened(lambda: enumerate(items, 1), name, expected_names)
    return table._replace(line_count=len(items))


def _batch_rows(
    batch: pa.RecordBatch, names: list[str], folder_values: dict[str, object]
) -> Iterator[list[object]]:
    """Returns a batch's rows. A column that it lacks comes from folders such as `year=2024`."""
    stored = dict(zip(batch.schema.names, batch.columns, strict=True))
    columns = []
    for name in names:
        if name in stored:
            columns.append(_values(stored[name]))
        else:
            columns.append([folder_values.get(name)] * len(batch))
    return map(list, zip(*columns, strict=True))


def _values(column: pa.Array) -> list[object]:
    if column.type == pa.float32():  # through text, so that 0.1 stays 0.1
        column = column.cast("string").cast("double")
    return column.to_pylist()


def _flattened(
    records: Callable[[], Records], name: str, expected_names: Collection[str] = ()
) -> OpenedTable:
    """Makes a table of records. They are read twice, since any of them may bring a new column."""
    keys_by_column = group_keys(_collect_keys(records(), name), expected_names)
    names = [keys[0] for keys in keys_by_column.values()]
    aliases = {key: keys[0] for keys in keys_by_column.values() for key in keys[1:]}

    def lines() -> Iterator[Line]:
        for line, record in records():
            cells = dict(_leaves(record, name))
            if aliases:
                cells = {aliases[key]: cells[key] for key in cells if key in aliases} | cells
            yield line, [cells.get(column) for column in names]

    return OpenedTable(lines(), names=names)


def _collect_keys(records: Records, name: str) -> list[str]:
    """Return the flattened keys in the order of their first occurrence, within the limits."""
    keys: dict[str, None] = {}
    total_length = 0
    value_count = 0
    for record_count, (_, record) in enumerate(records, 1):
        for key, _ in _leaves(record, name):
            value_count += 1
            if key not in keys:
                keys[key] = None
                total_length += len(key)
                limits.check_column_names(name, len(key), total_length)
                limits.check_table(name, columns=len(keys))
        limits.check_omitted_values(name, record_count * len(keys) - value_count, limits.CELLS)
    return list(keys)


def _leaves(record: dict[str, Any], name: str, prefix: str = "") -> Iterator[tuple[str, object]]:
    """Yields a record's values under dotted names, such as `address.town`.

    A list of numbers gives a column for each of them, and any other list gives text.
    """
    for key, value in record.items():
        if isinstance(value, list):
            if all(isinstance(item, int | float | None) for item in value):
                value = dict(enumerate(value))
            else:
                value = ", ".join(map(str, value))
        if isinstance(value, dict):
            limits.check_column_names(name, len(prefix) + len(str(key)))
            yield from _leaves(value, name, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
