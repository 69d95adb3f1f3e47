"""Cutting rows into earlier and later ones, with each group on one side."""

import numpy as np
import pandas as pd

from classline.dataset.schema import Array

# Each cut costs a pass over the rows, and these lie only 2% of the rows apart.
CUTS_TRIED = 50


def cut_by_time(times: pd.Series, ranks: Array, share: float) -> tuple[Array, Array]:
    """Returns masks of the earlier rows and of the later ones, which are about `share` of both.

    Rows of one rank are a group. A group that spans the cut keeps its rows on one side and loses
    the others, so the cut is the one that keeps the most. Rows of one moment stay together.
    """
    moments, _ = pd.factorize(times, sort=True)
    _, groups = np.unique(ranks, return_inverse=True)
    sorted_moments = np.sort(moments)

    later_rows_wanted = max(round(len(moments) * share), 1)
    exact_cut = sorted_moments[-later_rows_wanted]
    even_positions = np.linspace(0, len(moments) - 1, CUTS_TRIED).astype(int)
    # The first of equally good cuts wins, so those on either side of the exact moment lead.
    cuts = dict.fromkeys([exact_cut, exact_cut + 1, *sorted_moments[even_positions]])

    def usable_and_kept_rows(sides: tuple[Array, Array]) -> tuple[float, float]:
        is_earlier, is_later = sides
        earlier_rows = is_earlier.sum()
        later_rows = is_later.sum()
        return float(_usable_rows(earlier_rows, later_rows, share)), earlier_rows + later_rows

    candidates = (_sides(moments >= cut, groups, share) for cut in cuts)
    return max(candidates, key=usable_and_kept_rows)


def _sides(is_late: Array, groups: Array, share: float) -> tuple[Array, Array]:
    """Gives each group to one side of a cut, and returns masks of the rows that each side keeps.

    Of the groups that span the cut, those that lie most after it go to the later side.
    """
    # (groups,): each group's rows after the cut and before it.
    late_rows = np.bincount(groups, is_late)
    early_rows = np.bincount(groups, ~is_late)
    goes_later = early_rows == 0

    spanning = np.flatnonzero((late_rows > 0) & (early_rows > 0))
    earliness = early_rows[spanning] / late_rows[spanning]
    spanning = spanning[np.argsort(earliness, kind="stable")]

    # (spanning + 1,): the size of each side if the first 0, 1, 2, ... of these groups go later.
    later_sizes = np.cumsum([late_rows[goes_later].sum(), *late_rows[spanning]])
    earlier_sizes = early_rows.sum() - np.cumsum([0, *early_rows[spanning]])
    best_count = np.argmax(_usable_rows(earlier_sizes, later_sizes, share))
    goes_later[spanning[:best_count]] = True

    in_later_group = goes_later[groups]
    return ~is_late & ~in_later_group, is_late & in_later_group


def _usable_rows(earlier_rows: Array, later_rows: Array, share: float) -> Array:
    """Counts the rows that would be left if one side were trimmed to give exactly `share`."""
    return np.minimum(earlier_rows / (1 - share), later_rows / share)
