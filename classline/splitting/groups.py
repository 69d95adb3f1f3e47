"""Which rows must stay together: copies of each other, and the rows of one named group."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from classline.dataset.keys import copy_order, hashes, row_keys
from classline.dataset.schema import Array


def keys_and_groups(index: pd.DataFrame, copies: Array | None) -> pd.DataFrame:
    """Returns each row's `key` and `group`. Copies of a row share its number in `copies`.

    A group's number decides its side, so it must outlast new rows: it is the hash of the group's
    name, else the identity of the original among the copies, else a lone row's own key.
    """
    keys = row_keys(index)
    if copies is None:
        copies = np.arange(len(index))
    names = index["group"] if "group" in index else pd.Series(None, index.index, "str")
    name_numbers, _ = pd.factorize(names)
    components = joined(copies, name_numbers)
    in_group = np.bincount(components)[components] > 1
    is_named = names.notna().to_numpy()

    # Each row proposes a number for its group.
    numbers = np.where(in_group, index["identity"], keys)
    numbers = np.where(is_named, hashes(names), numbers)

    # The group takes that of its first member: a named row, else the likely original.
    members = pd.DataFrame(
        {
            "unnamed": ~is_named[in_group],
            "copy_order": np.where(is_named[in_group], 0, copy_order(index[in_group])),
            "number": numbers[in_group],
        },
        index=components[in_group],
    )
    sorted_members = members.sort_values(["unnamed", "copy_order", "number"])
    number_of_component = sorted_members["number"].groupby(level=0).first()
    numbers[in_group] = number_of_component[members.index]
    return pd.DataFrame({"key": keys, "group": numbers}, index.index)


def joined(*groupings: Array) -> Array:
    """Returns a number for each row, shared by rows that any grouping links. -1 links nothing.

    >>> joined(np.array([0, 0, -1, -1]), np.array([-1, 5, 5, -1])).tolist()
    [0, 0, 0, 1]
    """
    rows = np.arange(len(groupings[0]))
    linked_rows = []
    linked_to = []
    for grouping in groupings:
        _, first_members, group_of_row = np.unique(grouping, return_index=True, return_inverse=True)
        in_group = grouping >= 0
        linked_rows.append(rows[in_group])
        linked_to.append(first_members[group_of_row[in_group]])
    return connected(np.concatenate(linked_rows), np.concatenate(linked_to), len(rows))


def connected(first: Array, second: Array, rows: int) -> Array:
    """Returns a number for each row, shared by those that pairs link, directly or in a chain."""
    links = sparse.coo_array((np.ones(len(first), bool), (first, second)), shape=(rows, rows))
    _, components = connected_components(links, directed=False)
    return components
