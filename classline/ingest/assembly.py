"""A dataset from the raw rows of its files."""

import itertools

import numpy as np
import pandas as pd
import pyarrow as pa

from classline.config.columns import Column
from classline.config.source import Source
from classline.dataset.counts import commonest_first
from classline.dataset.info import DatasetInfo
from classline.dataset.initial_columns import PREFIX
from classline.dataset.names import listed, spelling
from classline.dataset.schema import IMAGES, READER_VERSION, InputSchema, take
from classline.dataset.storage import Dataset
from classline.ingest.appending import append_numbers
from classline.reading.cells.categories import as_known
from classline.reading.other_columns import other_columns
from classline.reading.raw_table import RawTable
from classline.reading.reader import read_table
from classline.reading.row_index import row_index

MOST_IMAGES_NAMED = 20
# Shorter categories are codes, such as `Aa` and `AA`, whose capitals matter.
FEWEST_LETTERS_TO_MERGE = 3


def build_schema(source: Source) -> InputSchema:
    """Return the schema of a table or of image files, without the properties of the images."""
    images = {source.image_column or IMAGES: Column(type="image")} if source.has_image_files else {}
    initial_columns = source.get_initial_columns()
    is_edited = initial_columns != source.get_stored_columns()
    return InputSchema(
        columns=images | source.columns,
        initial_columns=images | initial_columns if is_edited else None,
        reader_version=READER_VERSION,
    )


def assemble(source: Source, files: list[RawTable], info: DatasetInfo) -> Dataset:
    """`files` has an entry for each of the source's training and test files."""
    schema = info.input_schema
    categories = schema.names_of("category") if source.merge_categories else []
    known: dict[str, set[str]] = {}
    tables = []
    indexes = []
    other_tables = []
    image_errors = []
    for number, raw in enumerate(files):
        typed = read_table(raw, schema, "stop", known_categories=known)
        index = row_index(raw, typed, info, "stop")
        index["official_test"] = number >= len(source.train)
        if raw.row_names is not None:
            index["name"] = raw.row_names["name"]
        if raw.text and ("name" not in index or index["name"].hasnans):
            index["line"] = next(iter(raw.text.values())).lines
            if len(files) > 1:
                index["file"] = raw.origin
        table = typed.table
        others = other_columns(raw, typed)
        if typed.image_errors:
            image_errors += [(index["name"][row], why) for row, why in typed.image_errors.items()]
            readable = np.delete(np.arange(len(raw)), list(typed.image_errors))
            table = take(table, readable)
            index = take(index, readable)
            others = take(others, readable)
        tables.append(table)
        indexes.append(index)
        other_tables.append(others)
        for name in categories if number + 1 < len(files) else ():
            known.setdefault(name, set()).update(table[name].dropna().unique())

    inputs = pd.concat(tables, ignore_index=True) if len(tables) > 1 else tables[0]
    index = _join_indexes(indexes, schema, source.merge_categories)
    index = index.assign(**append_numbers(source, list(map(len, indexes))))
    notes = [*info.notes, *(note for raw in files for note in raw.notes)]
    notes += _image_notes(image_errors)
    notes += merge_spellings(inputs, categories)
    others = pd.concat(other_tables, ignore_index=True)
    dropped = [name for name in schema.names_of("ignored") if name in others]
    merge_spellings(others, [name for name in dropped if others[name].dtype == "str"])
    return Dataset(inputs, index, info.model_copy(update={"notes": notes}), others)


def _join_indexes(
    indexes: list[pd.DataFrame], schema: InputSchema, merge_categories: bool
) -> pd.DataFrame:
    """Concatenate the files' indexes, and merge their edited categories as those of inputs are."""
    categories = schema.get_initial_schema().names_of("category") if merge_categories else []
    names = [PREFIX + name for name in categories if PREFIX + name in indexes[0]]
    for name in names:
        known: set[str] = set()
        for previous, index in itertools.pairwise(indexes):
            known.update(previous[name].dropna().unique())
            index[name], _ = as_known(index[name].array, known)
    index = pd.concat(indexes, ignore_index=True)
    merge_spellings(index, names)
    return index


def _image_notes(errors: list[tuple[str, str]]) -> list[str]:
    notes = []
    for name, reason in errors[:MOST_IMAGES_NAMED]:
        short_name = "/".join(name.split("/")[-3:])
        notes.append(f"Left out {short_name}: {reason}.")
    if len(errors) > MOST_IMAGES_NAMED:
        more = len(errors) - MOST_IMAGES_NAMED
        notes.append(f"Left out {more:,} more images that cannot be read.")
    return notes


def merge_spellings(inputs: pd.DataFrame, names: list[str]) -> list[str]:
    """Gives each category its commonest spelling, and returns a note if that changed any."""
    # All columns at once, since most tables have nothing to merge and some have thousands.
    pieces = [piece for name in names for piece in pa.chunked_array(inputs[name]).chunks]
    values = pa.chunked_array(pieces, pa.large_string()).unique().drop_null().to_pylist()
    words = [value for value in values if len(value) >= FEWEST_LETTERS_TO_MERGE or value.isdigit()]
    forms = pd.Series({word: spelling(word).removesuffix(".") for word in words})
    clashing = forms[forms.duplicated(keep=False)]
    if clashing.empty:
        return []
    merged = []
    for name in names:
        counts = commonest_first(inputs[name][inputs[name].isin(clashing.index)])
        written = counts.index.to_series()
        usual = written.groupby(clashing[written.index]).transform("first")
        if (usual != written).any():
            inputs[name] = inputs[name].map(usual).fillna(inputs[name])
            merged.append(f"'{name}'")
    note = f"Categories that differ only in capitals or the like count as one in {listed(merged)}."
    return [note] if merged else []
