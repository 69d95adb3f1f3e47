"""Cross-validation folds that keep groups whole: stratified, or forward in time."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from classline.dataset.keys import ranks
from classline.dataset.schema import Array
from classline.project.errors import UserError

DEFAULT_FOLDS = 5
# On 300 rows an accuracy of 0.9 is known to within 3.5 points.
ENOUGH_VALIDATION_ROWS = 300
# A table within both of these limits is cross-validated in a few minutes.
MOST_ROWS = 50_000
MOST_CELLS = 2_000_000


@dataclass(frozen=True)
class Fold:
    """Masks of the rows that a fold trains on and of those that it holds out."""

    learned: Array
    held: Array


def automatic_folds(validation_rows: int, targets: Array, groups: Array, columns: int = 0) -> int:
    """Returns how many folds to use, or 0 for none. `columns` is 0 for images."""
    if not validation_rows:
        return 0
    rows = len(targets)
    is_small_table = 0 < columns * rows <= MOST_CELLS and rows <= MOST_ROWS
    if not is_small_table and validation_rows >= ENOUGH_VALIDATION_ROWS:
        return 0
    count = min(DEFAULT_FOLDS, _most_folds(targets, groups))
    return count if count > 1 else 0


def stratified_folds(targets: Array, groups: Array, count: int, seed: int | None) -> list[Fold]:
    """Returns folds that share out each class. Without a seed, rows are taken in file order."""
    most = _most_folds(targets, groups)
    if count > most:
        raise _too_many_folds(count, most)
    if seed is None:
        numbers = _fold_numbers_in_file_order(targets, groups, count)
    else:
        numbers = fold_numbers(targets, groups, count, seed)
    return [Fold(learned=numbers != fold, held=numbers == fold) for fold in np.unique(numbers)]


def fold_numbers(targets: Array, groups: Array, count: int, seed: int) -> Array:
    """Returns each row's fold.

    Groups are dealt round like cards, class by class and the largest first.
    """
    distinct_groups, group_of_row, group_sizes = np.unique(
        groups, return_inverse=True, return_counts=True
    )
    rarest_class_first = np.bincount(targets).argsort(kind="stable")
    place_of_class = rarest_class_first.argsort()
    # A group of several classes counts as the rarest of them, which is the hardest to share out.
    class_of_group = pd.Series(place_of_class[targets]).groupby(group_of_row).min().to_numpy()

    # lexsort sorts by its last key first.
    deck = np.lexsort((ranks(distinct_groups, seed), -group_sizes, class_of_group))
    place_in_deck = deck.argsort()
    fold_of_group = place_in_deck % count
    return fold_of_group[group_of_row]


def folds_in_time(times: Array, groups: Array, count: int) -> list[Fold]:
    """Returns folds that each hold out a period, and learn from other groups' earlier rows."""
    earlier_rows = pd.Series(times).rank(method="min").to_numpy() - 1
    # There is one more period than folds, since the first is only learned from.
    periods = earlier_rows * (count + 1) // len(times)
    # A moment with many rows can leave a period empty, so the periods are numbered again.
    _, periods = np.unique(periods, return_inverse=True)

    folds = []
    for period in range(1, periods.max() + 1):
        held = periods == period
        learned = (periods < period) & ~np.isin(groups, groups[held])
        if learned.any():
            folds.append(Fold(learned=learned, held=held))
    if len(folds) < 2:
        raise _too_many_folds(count, len(folds))
    return folds


def _fold_numbers_in_file_order(targets: Array, groups: Array, count: int) -> Array:
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    group_numbers, distinct_groups = pd.factorize(groups)
    has_groups = len(distinct_groups) < len(groups)
    splitter = StratifiedGroupKFold(count) if has_groups else StratifiedKFold(count)
    numbers = np.empty(len(targets), int)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of rare classes
        for fold, (_, held) in enumerate(splitter.split(targets, targets, group_numbers)):
            numbers[held] = fold
    return numbers


def _most_folds(targets: Array, groups: Array) -> int:
    largest_class = np.bincount(targets).max()
    return int(min(largest_class, len(np.unique(groups))))


def _too_many_folds(count: int, most: int) -> UserError:
    return UserError(
        f"params.yaml: evaluate.cv_folds is {count}, and the data has independent rows for "
        f"only {most}. Use fewer folds, or 0."
    )
