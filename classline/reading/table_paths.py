"""Raw rows from tables in files, a chunk at a time."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from classline.config.source import Reading
from classline.dataset.names import match, matches
from classline.dataset.schema import InputSchema
from classline.project.errors import UserError
from classline.reading.cells.text_columns import TextTable, rows_of
from classline.reading.cells.values import as_labels
from classline.reading.files.folders import is_folder, is_image
from classline.reading.files.image_finder import ImageFinder
from classline.reading.files.table_file import ONE_HOT_LABEL, TableFile
from classline.reading.files.totals import Totals
from classline.reading.frames import as_objects
from classline.reading.raw_table import (
    RawTable,
    assign_positional_names,
    has_positional_names,
    list_stored_names,
    match_columns,
)
from classline.reading.row_conventions import normalize_file_rows


@dataclass(frozen=True)
class Labels:
    """Where to look for labels: in a column, or in the names of folders."""

    column: str | None
    is_known: Callable[[str], bool]
    # Columns to read with the labels, which the model need not know. A table must have them.
    other_columns: tuple[str, ...] = ()


def from_table_paths(
    paths: list[Path], schema: InputSchema, reading: Reading, labels: Labels | None
) -> Iterator[RawTable]:
    # All are opened first, so that a mistake in the last shows before any answer is written.
    files = [_open_table(path, schema, reading, preserve_rows=labels is None) for path in paths]
    if schema.image_column:
        files = [with_marked_classes(file, labels) for file in files]
    found = [match_columns(schema, file.names, file.path.name) for file in files]
    ids = [name for name in schema.names_of("id", "image") if any(name in own for own in found)]
    for file, names in zip(files, found, strict=True):
        for raw in table_chunks(file, schema, names, ids, labels):
            if len(files) > 1 and raw.row_names is not None:
                raw.row_names.insert(0, "file", str(file.path), allow_duplicates=True)
            yield raw


def with_marked_classes(file: TableFile, labels: Labels | None) -> TableFile:
    """Opens a list of images again, if it has a column for each class in place of the labels."""
    if labels is None or labels.column != ONE_HOT_LABEL or match(ONE_HOT_LABEL, file.names):
        return file
    classes = list(filter(labels.is_known, file.names))
    if len(classes) < 2:
        return file
    reading = file.reading.model_copy(update={"one_hot": classes})
    return TableFile(file.path, limited=False, reading=reading)


def table_chunks(
    file: TableFile,
    schema: InputSchema,
    names: dict[str, str],
    ids: list[str],
    labels: Labels | None,
) -> Iterator[RawTable]:
    """`names` has the file's name for each of the schema's columns, and `ids` name the rows."""
    label = match(labels.column, file.names) if labels and labels.column else None
    others = [file.find(name) for name in labels.other_columns] if labels else []
    wanted = dict.fromkeys([*names.values(), *([label] if label else []), *others])
    numbers = [names[name] for name, c in schema.raw_columns.items() if c.type == "number"]
    summed_names = numbers if file.is_free_form else []
    finder = ImageFinder(file.path, file.reading.images)
    rows_before = 0
    for chunk, notes in _without_totals(file, file.tables(wanted), summed_names):
        text = {name: chunk[name_in_file] for name, name_in_file in names.items()}
        raw = RawTable(
            origin=file.path.name,
            text=normalize_file_rows(text, schema, file.reading, file.path.name),
            reading=file.reading,
            labels=as_labels(chunk[label]) if label else None,
            row_names=_row_names(text, ids, rows_before),
            notes=notes,
            other_text={name: chunk[name] for name in others},
        )
        rows_before += len(raw)
        yield with_listed_images(raw, schema.image_column, finder)


def with_listed_images(raw: RawTable, column: str | None, finder: ImageFinder) -> RawTable:
    """Looks up the files that the column of images names, if the table has one."""
    if column is None:
        return raw
    labels = [""] * len(raw) if raw.labels is None else raw.labels.fillna("")
    paths = map(finder.find, raw.text[column].series(), labels)
    return replace(raw, typed={column: as_objects(paths)})


def _without_totals(
    file: TableFile, chunks: Iterator[TextTable], numbers: list[str]
) -> Iterator[tuple[TextTable, list[str]]]:
    """Yields each chunk with the notes on it. It reads one ahead, to know which is the last."""
    totals = Totals()
    for chunk, following in itertools.pairwise(itertools.chain(chunks, [{}])):
        numeric = {name: chunk[name] for name in numbers}
        if following:
            totals.add(numeric)
            yield chunk, []
            continue
        line = file.last_filled_line
        lines = next(iter(chunk.values())).lines
        if line in lines and totals.end(rows_of(numeric, lines <= line)):
            note = f"Line {line} of {file.path.name} adds up the rows above it."
            yield rows_of(chunk, lines != line), [*file.notes, note]
        else:
            yield chunk, file.notes


def _row_names(text: TextTable, ids: list[str], rows_before: int) -> pd.DataFrame:
    lines = next(iter(text.values())).lines
    if not ids:
        return pd.DataFrame({"row": rows_before + np.arange(len(lines))})
    present = {name: text[name].series() for name in ids if name in text}
    return pd.DataFrame(present, index=lines).reindex(columns=ids).reset_index(drop=True)


def _open_table(
    path: Path, schema: InputSchema, reading: Reading, preserve_rows: bool
) -> TableFile:
    if is_folder(path) or is_image(path):
        raise UserError(f"{path} is not a table, and the model was trained on one.")
    open_file = partial(TableFile, path, limited=False, preserve_rows=preserve_rows)
    stored = list_stored_names(schema)
    had_no_header = has_positional_names(schema)
    file = open_file(schema.raw_columns, reading=reading)
    if (
        file.reading.separator == " "
        and len(schema.raw_columns) == 1
        and not matches(stored, file.names)
    ):
        # Its one column happens to have equally many words in each line.
        file = open_file(reading=reading.model_copy(update={"separator": ","}))
    if had_no_header and reading.header is None and not matches(stored, file.names):
        file = open_file(reading=reading.model_copy(update={"header": 0}))
    if had_no_header and not file.has_header:
        file.names = assign_positional_names(schema, len(file.names))
    return file
