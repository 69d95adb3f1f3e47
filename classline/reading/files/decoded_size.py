"""How large a Parquet table is once decoded, measured without decoding it.

Parquet stores a repeated text once, so a tiny file can fill any memory.
"""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from classline.dataset.schema import Array
from classline.reading import limits

VALUES_AT_ONCE = 65_536


def longest_parquet_row(fragments: list[Any], name: str, limited: bool) -> int:
    """A bound on a row's bytes. `limited` refuses a table that is too large as a whole."""
    longest_row = size = values = 0
    for fragment in fragments:
        for group in range(fragment.metadata.num_row_groups):
            about = fragment.metadata.row_group(group)
            row = 0
            for column in range(about.num_columns):
                chunk = about.column(column)
                limits.check_decoded_size(chunk.total_uncompressed_size, name)
                values += chunk.num_values
                if limited:
                    limits.check_cells(name, values)
                # A list gives a row several values.
                values_a_row = -(-chunk.num_values // max(about.num_rows, 1))
                limits.check_row_length(name, values_a_row)
                # A list of records is written as text, which repeats each field's name.
                path = chunk.path_in_schema
                limits.check_column_names(name, len(path))
                field_name = path.partition(".list.")[2].partition(".")[2]
                size += len(field_name) * chunk.num_values
                longest_value = 0
                for lengths in _value_lengths(fragment, group, column):
                    size += lengths.sum()
                    longest_value = max(longest_value, lengths.max(initial=0))
                    limits.check_table(name, size if limited else 0)
                row += (longest_value + len(field_name)) * values_a_row
            longest_row = max(longest_row, row)
    limits.check_row_length(name, longest_row)
    return int(longest_row)


def _value_lengths(fragment: Any, group: int, column: int) -> Iterator[Array]:
    """The lengths of the texts in one column of a row group, some at a time."""
    import pyarrow.parquet as pq

    chunk = fragment.metadata.row_group(group).column(column)
    if not chunk.physical_type.endswith("BYTE_ARRAY"):
        return
    path = chunk.path_in_schema
    as_dictionary = [path]
    batch_size = VALUES_AT_ONCE
    has_deltas = any(encoding.startswith("DELTA") for encoding in chunk.encodings)
    if has_deltas or chunk.physical_type != "BYTE_ARRAY":
        # Arrow reads these only in full, and one value may be as long as the whole chunk.
        as_dictionary = []
        batch_size = max(limits.LOADED_BYTES // max(chunk.total_uncompressed_size, 1), 1)
    with pq.ParquetFile(fragment.open(), read_dictionary=as_dictionary) as file:
        for batch in file.iter_batches(batch_size, [group], [path], use_threads=False):
            for values in batch.columns:
                yield from _lengths(values)


def _lengths(values: pa.Array) -> Iterator[Array]:
    kind = values.type
    if isinstance(values, pa.ExtensionArray):
        yield from _lengths(values.storage)
    elif pa.types.is_dictionary(kind):
        for lengths in _lengths(values.dictionary):
            yield lengths[values.indices.drop_null().to_numpy()]
    elif pa.types.is_struct(kind):
        for field in values.flatten():
            yield from _lengths(field)
    elif pa.types.is_nested(kind):
        yield from _lengths(values.values)
    elif pa.types.is_fixed_size_binary(kind) or "string" in str(kind) or "binary" in str(kind):
        yield pc.binary_length(values.cast(pa.large_binary())).fill_null(0).to_numpy()
