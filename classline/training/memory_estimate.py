"""The peak memory of one fit on a table, as a function of the row count.

The constants describe the most memory-intensive default model for each kind of column.
"""

import bisect
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import pandas as pd

from classline.dataset.schema import Array, InputSchema
from classline.features.class_shares import needs_target_encoding
from classline.features.dates import MOST_DATES_PAIRED
from classline.features.interface import Encoding
from classline.features.numbers import CURVES, MOST_CURVED
from classline.features.tables import get_max_categories

# Reserved for the libraries and the model: this fraction of the memory, or `MIN_RESERVED_BYTES`.
RESERVED_FRACTION = 0.15
MIN_RESERVED_BYTES = 400e6
BYTES_PER_ROW = 300
BYTES_PER_CLASS = 64
# These include all copies of a value: in the table, in the fold and in the estimator.
BYTES_PER_NUMBER = 26
BYTES_PER_CATEGORY = 64
BYTES_PER_CHARACTER = 20
BYTES_PER_EMBEDDING = 384 * 50
# Beside a text, `logistic` also converts each non-zero value to sparse formats.
BYTES_PER_SPARSE_VALUE = 32
# A one-hot or spline column exists only in the float32 matrices of training and validation rows.
BYTES_PER_MATRIX_VALUE = 5
# Newton's method in `logistic` holds two more copies, up to 200 million values in 80% of the rows.
NEWTON_BYTES_PER_VALUE = 8
MAX_NEWTON_VALUES = 250e6
# Year, month, weekday and hour.
NUMBERS_PER_DATE = 4
NON_ZERO_SPLINES = 3
# The fewest distinct values that any default model target-encodes: `extra_trees` does from 32.
MIN_TARGET_ENCODED_VALUES = 32
MAX_ROW_COUNT = 2**31 - 1


@dataclass(frozen=True)
class TableShape:
    """The properties of a table that determine the width of its encoded matrix."""

    schema: InputSchema
    class_count: int
    characters_per_row: float
    has_encoder: bool
    # The number of distinct values in each categorical column.
    cardinalities: tuple[int, ...]
    target_encoded_count: int
    # The numeric columns that get splines, if few enough: those with over two distinct values.
    continuous_count: int

    @classmethod
    def assume_worst_case(
        cls, schema: InputSchema, class_count: int, characters_per_row: float, has_encoder: bool
    ) -> Self:
        """Return the widest shape that `schema` allows, without reading any column."""
        return cls(
            schema=schema,
            class_count=class_count,
            characters_per_row=characters_per_row,
            has_encoder=has_encoder,
            cardinalities=(Encoding().most_categories,) * len(schema.names_of("category")),
            target_encoded_count=len(schema.names_of("category", "number")),
            continuous_count=min(len(schema.names_of("number")), MOST_CURVED),
        )

    def measure_columns(self, columns: Iterable[pd.Series], targets: Array, groups: Array) -> Self:
        """Return the actual shape. `columns` yields every categorical and numeric column."""
        cardinalities = []
        target_encoded_count = 0
        continuous_count = 0
        for column in columns:
            if pd.api.types.is_numeric_dtype(column):
                continuous_count += column.nunique() > 2
            else:
                cardinalities.append(column.nunique(dropna=False))
            target_encoded_count += needs_target_encoding(
                column, MIN_TARGET_ENCODED_VALUES, targets, groups
            )
        return replace(
            self,
            cardinalities=tuple(cardinalities),
            target_encoded_count=target_encoded_count,
            continuous_count=continuous_count,
        )


def find_max_rows(memory_gb: float, shape: TableShape) -> int:
    """Return the largest row count whose fit is estimated to need at most `memory_gb`."""
    total_bytes = memory_gb * 1e9
    reserved_bytes = max(RESERVED_FRACTION * total_bytes, min(MIN_RESERVED_BYTES, total_bytes / 2))
    row_counts = range(1, MAX_ROW_COUNT)
    estimate = partial(estimate_fit_bytes, shape)
    return bisect.bisect(row_counts, total_bytes - reserved_bytes, key=estimate)


def estimate_fit_bytes(shape: TableShape, row_count: int) -> float:
    """Return the peak memory of a fit on `row_count` rows, without the libraries and the model."""
    # A fold may target-encode fewer columns. That can take more memory, as they then get splines.
    spline_limit = MOST_CURVED - shape.continuous_count - _count_date_numbers(shape.schema)
    count_with_splines = max(spline_limit // _count_class_outputs(shape), 0)
    counts = shape.target_encoded_count, min(count_with_splines, shape.target_encoded_count)
    return max(_estimate_bytes(shape, row_count, count) for count in counts)


def _estimate_bytes(shape: TableShape, row_count: int, target_encoded_count: int) -> float:
    schema = shape.schema
    category_count = len(shape.cardinalities)
    text_count = len(schema.names_of("text"))
    output_count = _count_class_outputs(shape)
    derived_count = _count_date_numbers(schema) + target_encoded_count * output_count
    number_count = len(schema.names_of("number", "boolean")) + derived_count
    spline_input_count = shape.continuous_count + derived_count
    if spline_input_count > MOST_CURVED:
        spline_input_count = 0

    row_bytes = BYTES_PER_ROW + BYTES_PER_CLASS * shape.class_count
    row_bytes += BYTES_PER_NUMBER * number_count + BYTES_PER_CATEGORY * category_count
    if text_count:
        non_zero_count = category_count + number_count + NON_ZERO_SPLINES * spline_input_count
        row_bytes += BYTES_PER_SPARSE_VALUE * non_zero_count
        row_bytes += math.ceil(BYTES_PER_CHARACTER * shape.characters_per_row)
        row_bytes += BYTES_PER_EMBEDDING * text_count * shape.has_encoder

    max_categories = get_max_categories(Encoding(), row_count * category_count)
    one_hot_width = sum(min(count + 1, max_categories) for count in shape.cardinalities)
    expanded_width = one_hot_width + CURVES * spline_input_count
    row_bytes += BYTES_PER_MATRIX_VALUE * expanded_width
    # A larger matrix gets L-BFGS, which copies nothing. The maximum keeps the estimate monotonic.
    newton_row_count = min(row_count, MAX_NEWTON_VALUES / max(expanded_width + number_count, 1))
    newton_bytes = newton_row_count * (row_bytes + NEWTON_BYTES_PER_VALUE * expanded_width)
    return max(row_count * row_bytes, newton_bytes)


def _count_class_outputs(shape: TableShape) -> int:
    """Return the width of one column's target encoding."""
    return shape.class_count if shape.class_count > 2 else 1


def _count_date_numbers(schema: InputSchema) -> int:
    date_count = len(schema.names_of("date"))
    return NUMBERS_PER_DATE * date_count + math.comb(min(date_count, MOST_DATES_PAIRED), 2)
