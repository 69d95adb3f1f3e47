"""A key for each row, and a seeded order of keys. Neither depends on where a row stands."""

import numpy as np
import pandas as pd

from classline.dataset.initial_columns import get_initial_names
from classline.dataset.schema import Array


def row_keys(index: pd.DataFrame) -> Array:
    """Returns a different uint64 for each row of a dataset's index: as a rule, the row's identity.

    Rows that share an identity are numbered. Where their labels conflict, each label counts on
    its own, so that sorting the file or adding to it leaves every key with its label.
    """
    keys = index["identity"].to_numpy(np.uint64, copy=True)
    shares_identity = pd.Series(keys).duplicated(keep=False)
    copies = index.reset_index(drop=True)[shares_identity]
    copies = copies.assign(copy_order=copy_order(copies))
    # The test file comes first, so that its keys do not depend on the training file.
    copies = copies.sort_values(
        ["official_test", "label", "copy_order"], ascending=[False, True, True]
    )

    # The first copy has an offset of 0, so its key stays its identity.
    first_label = copies.groupby("identity")["label"].transform("first")
    label_offset = np.where(copies["label"] == first_label, np.uint64(0), hashes(copies["label"]))
    occurrence = copies.groupby(["identity", "label"]).cumcount().to_numpy(np.uint64)
    keys[copies.index] += _scrambled(label_offset + occurrence)
    return keys


def ranks(keys: Array, seed: int) -> Array:
    """Returns a uint64 for each key, in an order that looks random and differs for each seed.

    Drawing the lowest ranks gives nearly the same rows again after others were added or removed.
    """
    salt = _scrambled(np.array([seed + 1], np.uint64))
    return _scrambled(keys.astype(np.uint64) ^ salt)


def copy_order(index: pd.DataFrame) -> Array:
    """Returns a number for each row that sorts the likely original before its copies.

    A copy has a longer file name or a later id, so names sort by length and then alphabetically.
    """
    names = get_initial_names(index)
    if names is None:
        return np.zeros(len(index), int)
    names = names.fillna("").str.replace(".*/", "", regex=True)
    lengths = names.str.len().to_numpy()
    alphabetical_order, _ = pd.factorize(names, sort=True)
    return lengths * len(names) + alphabetical_order


def hashes(values: pd.Series) -> Array:
    """Returns a uint64 for each value, which is the same in every process."""
    return pd.util.hash_pandas_object(values, index=False).to_numpy()


def _scrambled(numbers: Array) -> Array:
    """Mixes the bits with SplitMix64's last step, which is one to one and keeps 0."""
    return pd.util.hash_array(numbers)
