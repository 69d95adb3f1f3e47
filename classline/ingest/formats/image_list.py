"""Images that a table lists, with their labels and perhaps other inputs."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from classline.config.source import Source
from classline.dataset.names import listed
from classline.dataset.storage import Dataset
from classline.ingest.formats.table import raw_table
from classline.ingest.image_files import dataset_of_files
from classline.ingest.labels import check_labels
from classline.reading.cells.text_columns import rows_of
from classline.reading.files.image_finder import ImageFinder
from classline.reading.files.table_file import OpenFiles
from classline.reading.raw_table import RawTable
from classline.reading.reader import find_missing_images, rows_in_use
from classline.reading.table_paths import with_listed_images


def read(source: Source, folder: Path, files: OpenFiles | None = None) -> Dataset:
    files = files or OpenFiles()
    tables = [listed_images(source, folder, name, files) for name in (*source.train, *source.test)]
    labels = pd.concat([raw.labels for raw in tables])
    check_labels(labels, f"The label column '{source.label}'")
    return dataset_of_files(source, folder, tables)


def listed_images(source: Source, folder: Path, name: str, files: OpenFiles) -> RawTable:
    """Keeps the rows of one list that have a label, unless they name a file that is absent."""
    column = source.image_column or ""
    finder = ImageFinder(folder / name, source.reading(name).images)
    raw = with_listed_images(raw_table(source, folder, name, files), column, finder)
    has_label = rows_in_use(raw)
    is_absent = pd.isna(raw.typed[column]) & ~find_missing_images(raw, column)

    notes = list(raw.notes)
    if not has_label.all():
        notes.append(f"Rows of {raw.origin} left out for having no label: {(~has_label).sum():,}.")
    absent = raw.text[column][has_label & is_absent].series()
    if len(absent):
        notes.append(f"Left out, as listed in {raw.origin} but not found: {listed(absent)}.")
    is_kept = has_label & ~is_absent
    assert raw.labels is not None
    return replace(
        raw,
        text=rows_of(raw.text, is_kept),
        typed={column: raw.typed[column][is_kept]},
        labels=raw.labels[is_kept].reset_index(drop=True),
        notes=notes,
    )
