"""The one reader: from raw rows to a table of typed columns.

`add`, the pipeline, `predict`, `check`, Python and the served model all read through `read_table`.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from classline.config.columns import Column
from classline.dataset.images import Images
from classline.dataset.schema import Array, InputSchema
from classline.dataset.utc_offsets import get_offset_column, get_offsets
from classline.project.errors import UserError
from classline.reading.cells import dates
from classline.reading.cells.categories import as_known
from classline.reading.cells.conventions import with_file_conventions
from classline.reading.cells.text_columns import rows_of
from classline.reading.cells.values import find_missing, values
from classline.reading.embedder import Embedder
from classline.reading.raw_table import RawTable

# What to do with a cell that cannot be read. Training stops, and prediction takes it as a gap.
BadCells = Literal["stop", "count"]


@dataclass(frozen=True)
class TypedTable:
    # The schema's input columns, in its order, and then their UTC offsets, if any.
    table: pd.DataFrame
    # The schema's columns, with the decimal marks and date orders of these rows.
    written_as: dict[str, Column]
    # By column: masks of the cells that could not be read, and of the unknown categories.
    unreadable: dict[str, Array] = field(default_factory=dict)
    unseen: dict[str, Array] = field(default_factory=dict)
    # By row: why its image could not be read. Such a row must get no answer.
    image_errors: dict[int, str] = field(default_factory=dict)


def read_table(
    raw: RawTable,
    schema: InputSchema,
    bad_cells: BadCells,
    known_categories: Mapping[str, Collection[str]] | None = None,
    embedder: Embedder | None = None,
) -> TypedTable:
    """Reads each column by its type, and computes the formulas. No row depends on another.

    >>> from classline.reading.frames import from_python
    >>> schema = InputSchema(columns={"spend": Column(type="number")})
    >>> raw = from_python([{"Spend": "$1,200.50"}, {"Spend": "lots"}], schema)
    >>> typed = read_table(raw, schema, bad_cells="count")
    >>> typed.table["spend"].tolist(), typed.unreadable["spend"].tolist()
    ([1200.5, nan], [False, True])
    """
    needed = schema.raw_columns
    written_as = _with_conventions(raw, schema.columns | needed, bad_cells)
    columns: dict[str, Any] = {}
    unreadable: dict[str, Array] = {}
    unseen: dict[str, Array] = {}
    image_errors: dict[int, str] = {}
    for name, column in needed.items():
        if column.type == "image":
            from classline.reading.images import read_images  # other tables need no Pillow

            # A model of images alone has no input left to predict from.
            is_required = schema.is_all_images and bad_cells == "count"
            is_missing = None if is_required else find_missing_images(raw, name)
            columns[name], image_errors = read_images(raw.typed[name], schema, embedder, is_missing)
        elif name in raw.typed:
            columns[name] = raw.typed[name]
        else:
            columns[name], unreadable[name] = parse_column(
                raw, name, written_as[name], bad_cells, validate_hours=schema.reader_version > 1
            )
        if column.type == "date" and schema.reader_version > 1:
            offsets = read_offsets(raw, name, written_as[name])
            _set_offsets(columns, name, offsets)
        if column.type == "category" and known_categories and name in known_categories:
            columns[name], unseen[name] = as_known(columns[name], known_categories[name])
    for formula in schema.formulas():
        columns[formula.name] = formula.compute(columns)
        _set_offsets(columns, formula.name, formula.compute_offsets(columns))

    names = [*schema.input_columns, *map(get_offset_column, schema.names_of("date"))]
    table = pd.DataFrame({name: columns[name] for name in names if name in columns}, copy=False)
    return TypedTable(table, written_as, unreadable, unseen, image_errors)


def parse_column(
    raw: RawTable, name: str, column: Column, bad_cells: BadCells, validate_hours: bool = True
) -> tuple[Any, Array]:
    """Returns the values, and a mask of the cells that cannot be read."""
    parsed, is_unreadable = values(raw.text[name], column, validate_hours)
    if bad_cells == "stop":
        is_fault = is_unreadable & rows_in_use(raw)
        if is_fault.any():
            raise UserError(
                f"{raw.origin}, {raw.text[name][is_fault].cited(name)}, which is not a "
                f"{column.type}. Fix the cell, leave it empty, or change the column in the "
                "dataset's file in datasets/."
            )
    return parsed, is_unreadable


def find_missing_images(raw: RawTable, name: str) -> Array:
    """Return a mask of the rows that give no image. A file that is not found is not among them."""
    sources = raw.typed[name]
    if isinstance(sources, Images):
        return sources.is_missing
    if name in raw.text:
        return find_missing(raw.text[name]) & pd.isna(sources)
    return np.array([_is_empty_source(source) for source in sources], bool)


def _is_empty_source(source: object) -> bool:
    return source is None or (isinstance(source, str | bytes) and not source.strip())


def read_offsets(raw: RawTable, name: str, column: Column) -> Array | None:
    """Return the UTC offsets of the date column `name`, or None if it is typed and has none."""
    if name in raw.typed:
        return get_offsets(raw.typed, name)
    return raw.text[name].each(dates.parse_utc_offsets, column.date_format)


def _set_offsets(columns: dict[str, Any], name: str, offsets: Array | None) -> None:
    if offsets is not None and not np.isnan(offsets).all():
        columns[get_offset_column(name)] = np.where(pd.isna(columns[name]), np.nan, offsets)


def rows_in_use(raw: RawTable) -> Array:
    """Training leaves out the rows without a label, so their cells need not be right."""
    assert raw.labels is not None
    return raw.labels.notna().to_numpy()


def _with_conventions(
    raw: RawTable, columns: dict[str, Column], bad_cells: BadCells
) -> dict[str, Column]:
    if bad_cells == "count":
        return columns  # `row_conventions` has rewritten the values to fit the stored formats
    cells = rows_of(raw.text, rows_in_use(raw))
    return with_file_conventions(cells, columns, raw.reading, raw.origin, "train")
