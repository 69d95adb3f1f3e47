"""Appended rows either replace the earlier rows with their keys, or join them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from classline.config.source import AppendedAs, Source
from classline.dataset.identity import identities
from classline.dataset.initial_columns import get_initial_inputs
from classline.dataset.names import listed
from classline.dataset.schema import Array, take
from classline.dataset.storage import Dataset

MOSTLY_DIFFERENT = 0.8


def append_numbers(source: Source, sizes: list[int]) -> dict[str, Array]:
    """Tells which append brought each row, or 0. `sizes` has each file's number of rows."""
    files = [*source.train, *source.test]
    if source.format == "idx":  # each file of images is followed by its labels
        files = files[::2]
    numbers = [source.reading(file).appended or 0 for file in files]
    return {"appended": np.repeat(numbers, sizes)} if any(numbers) else {}


def without_replaced_rows(dataset: Dataset, source: Source) -> Dataset:
    if "appended" not in dataset.index:
        return dataset
    index = dataset.index.copy()
    numbers = index.pop("appended")
    index["appended_file"] = numbers.map(_get_appended_files(source)).astype("str")
    meanings = {reading.appended: reading.appended_as for reading in source.files.values()}
    has_ids = source.id_column is not None
    has_label = index["label"].notna()
    kept = pd.Series(True, index.index)
    for number in np.unique(numbers[numbers > 0]):
        old = index["identity"][kept & has_label & (numbers < number)]
        new = index["identity"][has_label & (numbers == number)]
        meaning = meanings[number] or _meaning_in_version_2(old, new, has_ids)
        if meaning == "new rows":
            if not has_ids:
                continue
            new = _told_apart(new, old, dataset)
            index.loc[new.index, "identity"] = new
        gone = old[old.isin(new) if has_ids else are_repeated(old, new)]
        tested = gone[index["official_test"][gone.index]]
        index.loc[new.index[are_repeated(new, tested)], "official_test"] = True
        kept[gone.index] = False
    rows = np.flatnonzero(kept)
    others = take(dataset.others, rows) if len(dataset.others) else dataset.others
    inputs = take(dataset.inputs, rows)
    return replace(dataset, inputs=inputs, index=take(index, rows), others=others)


def are_repeated(rows: pd.Series, others: pd.Series) -> pd.Series:
    """Tells which identities have a partner among the others. Each of those serves only one."""
    partners = rows.map(others.value_counts()).fillna(0)
    return rows.groupby(rows).cumcount() < partners


def _get_appended_files(source: Source) -> dict[int, str]:
    """Return the names of the files of each append, by its number."""
    files: dict[int, list[str]] = {}
    for file in (*source.train, *source.test):
        if number := source.reading(file).appended:
            files.setdefault(number, []).append(file)
    return {number: listed(names) for number, names in files.items()}


def _told_apart(new: pd.Series, old: pd.Series, dataset: Dataset) -> pd.Series:
    """A new row whose id is taken is known by its id and its values together."""
    schema = dataset.info.input_schema
    inputs = get_initial_inputs(dataset.inputs, dataset.index, schema)
    hashes = identities(inputs.drop(columns=schema.names_of("image")))
    if "image_hash" in dataset.index:  # the pixels depend on the size at which they are read
        hashes += dataset.index["image_hash"].to_numpy()
    with_values = new.to_numpy() + hashes[new.index]
    return pd.Series(np.where(new.isin(old), with_values, new), new.index)


def _meaning_in_version_2(old: pd.Series, new: pd.Series, has_ids: bool) -> AppendedAs:
    """A dataset's file of version 2 does not say, and was read by this rule."""
    rows_differ = old.nunique() >= MOSTLY_DIFFERENT * len(old)
    return "corrections" if has_ids or rows_differ or are_repeated(old, new).all() else "new rows"
