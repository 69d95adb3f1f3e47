"""Reading a source in whichever format it has."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

from classline.config.source import Source
from classline.dataset.storage import Dataset
from classline.ingest.appending import without_replaced_rows
from classline.reading.files.table_file import OpenFiles


def read_source(source: Source, folder: Path, files: OpenFiles | None = None) -> Dataset:
    """Reads the files that the source names, which lie in `folder`.

    >>> iris = read_source(Source(format="sklearn", train=["iris"]), Path())
    >>> iris.inputs.shape, iris.index["label"][0]
    ((150, 4), 'setosa')
    """
    return current_rows(every_row(source, folder, files), source)


def every_row(source: Source, folder: Path, files: OpenFiles | None = None) -> Dataset:
    """Reads all rows with their labels as written, even those that were replaced since."""
    read = import_module(f"classline.ingest.formats.{source.format}").read
    shares_files = source.format in ("table", "image_list")
    dataset = read(source, folder, files) if shares_files else read(source, folder)
    notes = list(dataset.info.notes)
    if unlabelled := dataset.index["label"].isna().sum():
        notes.append(f"Rows left out for having no label: {unlabelled:,}.")
    label = source.label or dataset.info.label
    info = dataset.info.model_copy(update={"label": label, "notes": notes})
    return replace(dataset, info=info)


def current_rows(dataset: Dataset, source: Source) -> Dataset:
    dataset = _exclude_rows_without_inputs(without_replaced_rows(dataset, source))
    return respelled(dataset, source.spellings)


def _exclude_rows_without_inputs(dataset: Dataset) -> Dataset:
    """Remove the label of a row that lacks its image, if images are the only input.

    The row itself stays, so that row numbers do not depend on which columns are inputs.
    """
    schema = dataset.info.input_schema
    if not schema.is_all_images or not dataset.inputs[schema.image_column].hasnans:
        return dataset
    is_missing = dataset.inputs[schema.image_column].isna()
    note = f"Rows left out for having no image, which is the only input: {is_missing.sum():,}."
    return replace(
        dataset,
        index=dataset.index.assign(label=dataset.index["label"].mask(is_missing)),
        info=dataset.info.model_copy(update={"notes": [*dataset.info.notes, note]}),
    )


def respelled(dataset: Dataset, spellings: dict[str, str]) -> Dataset:
    labels = dataset.index["label"].replace(spellings)
    return replace(dataset, index=dataset.index.assign(label=labels))
