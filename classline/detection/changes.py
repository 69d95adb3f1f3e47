"""How one version of a dataset differs from the one before."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from classline.dataset.identity import value_hashes
from classline.dataset.schema import Array
from classline.dataset.storage import Dataset


@dataclass(frozen=True)
class Changes:
    added: int
    changed: int
    removed: int
    same: int
    # Of the changed rows, those that are more like an unrelated row than like their old selves.
    rewritten: int


def changes_between(old: Dataset, new: Dataset) -> Changes:
    before = _labelled_rows(old)
    after = _labelled_rows(new)
    # Copies of a row pair up by their labels first, so that sorting them changes nothing.
    same_label, before, after = _paired(before, after, ["identity", "label"])
    other_label, removed, added = _paired(before, after, ["identity"])
    pairs = pd.concat([same_label, other_label])

    differing = _share_differing(old, new, pairs["row_x"].to_numpy(), pairs["row_y"].to_numpy())
    has_other_label = np.arange(len(pairs)) >= len(same_label)
    changed = int(((differing > 0) | has_other_label).sum())
    rewritten = int((differing > _usual_difference(old) / 2).sum()) if differing.any() else 0
    return Changes(len(added), changed, len(removed), len(pairs) - changed, rewritten)


def _labelled_rows(dataset: Dataset) -> pd.DataFrame:
    return dataset.index[["identity", "label"]].dropna().reset_index(names="row")


def _paired(
    before: pd.DataFrame, after: pd.DataFrame, columns: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Pairs rows that agree in the columns. Returns the pairs, and the rows left on each side."""
    numbered = [rows.assign(copy=rows.groupby(columns).cumcount()) for rows in (before, after)]
    pairs = numbered[0].merge(numbered[1], on=[*columns, "copy"])
    unpaired_before = before[~before["row"].isin(pairs["row_x"])]
    unpaired_after = after[~after["row"].isin(pairs["row_y"])]
    return pairs, unpaired_before, unpaired_after


def _usual_difference(dataset: Dataset) -> float:
    """Measures the share of their cells in which two unrelated rows differ."""
    rows = np.random.default_rng(0).permutation(len(dataset.index))
    return float(_share_differing(dataset, dataset, rows, np.roll(rows, 1)).mean())


def _share_differing(old: Dataset, new: Dataset, old_rows: Array, new_rows: Array) -> Array:
    count = np.zeros(len(old_rows))
    shared = old.without_formulas.columns.intersection(new.without_formulas.columns)
    shared = shared.difference(old.info.input_schema.names_of("image"))
    for name in shared:
        before = value_hashes(old.inputs[name].to_numpy())
        after = value_hashes(new.inputs[name].to_numpy())
        count += before[old_rows] != after[new_rows]
    has_image_files = "image_hash" in old.index and "image_hash" in new.index
    if has_image_files:
        before = old.index["image_hash"].to_numpy()
        after = new.index["image_hash"].to_numpy()
        count += before[old_rows] != after[new_rows]
    return count / max(len(shared) + has_image_files, 1)
