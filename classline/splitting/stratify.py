"""Drawing the lowest ranks, so that every class keeps its share and every group stays whole."""

import numpy as np
import pandas as pd

from classline.dataset.schema import Array


def quotas(labels: Array, share: float, leave: int = 0) -> Array:
    """Returns how many rows to draw from each class: the share in all, leaving `leave` of each.

    Each quota is rounded down, and then those with the largest remainders get one more.
    """
    class_sizes = np.bincount(labels)
    exact = class_sizes * share
    available = np.maximum(class_sizes - leave, 0)
    rounded = np.minimum(np.floor(exact).astype(int), available)

    shortfall = max(round(exact.sum()) - rounded.sum(), 0)
    largest_remainder_first = np.argsort(rounded - exact, kind="stable")
    has_room = rounded < available
    candidates = largest_remainder_first[has_room[largest_remainder_first]]
    rounded[candidates[:shortfall]] += 1
    return rounded


def draw(labels: Array, ranks: Array, wanted: Array) -> Array:
    """Returns a mask of about `wanted[c]` rows of each class c, lowest ranks first.

    Rows of one rank are a group, and are drawn together. Without groups the counts are exact.
    """
    _, group_of_row = np.unique(ranks, return_inverse=True)
    cells = _count_cells(group_of_row, labels, classes=len(wanted))
    is_group_drawn = np.zeros(len(ranks), bool)
    # (classes,): the rows still to be drawn, and the rows beyond the quota.
    needed = wanted.copy()
    spare = np.bincount(labels) - wanted

    # First the groups that fit, then those that overshoot but bring the counts closer.
    for must_fit in (True, False):
        waiting = cells[~is_group_drawn[cells["group"]]]
        while True:
            waiting = _worth_drawing(waiting, needed, spare, must_fit)
            if waiting.empty:
                break
            is_taken = _taken_in_any_case(waiting, needed)
            taken = waiting[is_taken]
            is_group_drawn[taken["group"]] = True
            np.subtract.at(needed, taken["label"], taken["rows"].to_numpy())
            waiting = waiting[~is_taken]
    return is_group_drawn[group_of_row]


def _count_cells(groups: Array, labels: Array, classes: int) -> pd.DataFrame:
    """Counts the `rows` of each cell, which is one `label` in one `group`. Groups stay in order."""
    cell_numbers, sizes = np.unique(groups * classes + labels, return_counts=True)
    group_of_cell, label_of_cell = np.divmod(cell_numbers, classes)
    return pd.DataFrame({"group": group_of_cell, "label": label_of_cell, "rows": sizes})


def _worth_drawing(
    cells: pd.DataFrame, needed: Array, spare: Array, must_fit: bool
) -> pd.DataFrame:
    """Keeps the cells of the groups that would bring the counts closer to the quotas."""
    needed_before = needed[cells["label"]]
    needed_after = needed_before - cells["rows"]
    if must_fit:
        overshoots = _sum_over_group(cells, needed_after < 0) > 0
        return cells[~overshoots]
    excess = -needed_after
    empties_class = _sum_over_group(cells, excess >= spare[cells["label"]]) > 0
    comes_closer = _sum_over_group(cells, abs(needed_before) - abs(needed_after)) > 0
    return cells[comes_closer & ~empties_class]


def _taken_in_any_case(cells: pd.DataFrame, needed: Array) -> Array:
    """Marks the cells of the groups that would be drawn whatever happens to those before them.

    Taking all of these at once is much faster than taking one group at a time.
    """
    rows_with_earlier_cells = cells.groupby("label")["rows"].cumsum()
    fits_with_earlier_cells = rows_with_earlier_cells <= needed[cells["label"]]
    is_first_of_class = rows_with_earlier_cells == cells["rows"]
    is_in_doubt = ~(fits_with_earlier_cells | is_first_of_class)
    return _sum_over_group(cells, is_in_doubt) == 0


def _sum_over_group(cells: pd.DataFrame, values: pd.Series) -> Array:
    """Returns, for each cell, the sum of the values of all cells in its group."""
    sums = np.bincount(cells["group"], values)
    return sums[cells["group"]]
