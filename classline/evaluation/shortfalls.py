"""Whether a model makes more mistakes in a segment than chance explains.

Rows are compared only with rows of their own class. Accuracy, precision and F1 would differ
between two segments that merely have another mix of classes.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from classline.dataset.schema import Array
from classline.training.scored import Scored

# How often data in which no segment is worse may get any finding at all.
LEVEL = 0.05
# A smaller difference is not worth acting on, even if it is real.
CLEAR_GAP = 0.03
# Both sides of a comparison need so many rows that are not related to each other.
FEWEST_UNRELATED = 5
# Floats end a little below this.
SMALLEST_CHANCE = 1e-300


@dataclass(frozen=True)
class Comparison:
    """The share of right answers in a segment, and in the other rows."""

    # The class whose rows are compared. None stands for all, in the segment's mix of classes.
    target: int | None
    rows: int
    inside: float
    outside: float
    p_value: float

    @property
    def gap(self) -> float:
        return self.outside - self.inside


def shortfalls(scored: Scored, segments: list[Array]) -> list[Comparison | None]:
    """Returns each segment's widest measurable shortfall, or None. A segment is a mask of rows.

    Give it the segments of all columns at once, since they share the level (Bonferroni).
    """
    by_segment = [compare_by_class(scored, members) for members in segments]
    count = sum(map(len, by_segment))
    widest = []
    for comparisons in by_segment:
        unlikely = [found for found in comparisons if found.p_value <= LEVEL / count]
        clear = [found for found in unlikely if found.gap >= CLEAR_GAP]
        widest.append(max(clear, key=lambda found: found.gap, default=None))
    return widest


def compare_by_class(scored: Scored, members: Array) -> list[Comparison]:
    """Compares each class that is on both sides, and then all of those together."""
    shared_classes = np.intersect1d(scored.targets[members], scored.targets[~members])
    compared_rows: dict[int | None, Array] = {}
    for target in shared_classes:
        compared_rows[int(target)] = scored.targets == target
    if len(shared_classes) > 1:
        compared_rows[None] = np.isin(scored.targets, shared_classes)

    is_wrong = scored.predicted != scored.targets
    comparisons = []
    for compared, rows in compared_rows.items():
        sides = (scored.groups[rows & members], scored.groups[rows & ~members])
        if min(len(np.unique(side)) for side in sides) < FEWEST_UNRELATED:
            continue
        _, classes = np.unique(scored.targets[rows], return_inverse=True)
        _, groups = np.unique(scored.groups[rows], return_inverse=True)
        comparisons.append(_compare(compared, is_wrong[rows], members[rows], classes, groups))
    return comparisons


def _compare(
    target: int | None, is_wrong: Array, members: Array, classes: Array, groups: Array
) -> Comparison:
    """Each array has an entry for each row. Classes and groups are numbered from 0."""
    # (classes,)
    rows = np.bincount(classes)
    rows_inside = np.bincount(classes[members], minlength=len(rows))
    mistakes = np.bincount(classes[is_wrong], minlength=len(rows))
    mistakes_inside = np.bincount(classes[is_wrong & members], minlength=len(rows))
    error_outside = (mistakes - mistakes_inside) / (rows - rows_inside)

    p_value = _chance_of_at_least(mistakes_inside.sum(), rows, rows_inside, mistakes)
    if p_value < 0.5:  # otherwise the segment is no worse, however its rows are related
        surprise = is_wrong - (mistakes / rows)[classes]
        contrast = members - (rows_inside / rows)[classes]
        deviations = NormalDist().inv_cdf(p_value)
        deviations /= math.sqrt(_design_effect(surprise, contrast, groups))
        p_value = NormalDist().cdf(deviations)
    return Comparison(
        target=target,
        rows=int(rows_inside.sum()),
        inside=float(1 - mistakes_inside.sum() / rows_inside.sum()),
        outside=float(1 - np.average(error_outside, weights=rows_inside)),
        p_value=p_value,
    )


def _chance_of_at_least(observed: int, rows: Array, rows_inside: Array, mistakes: Array) -> float:
    """Returns the chance of so many mistakes inside, if each class's fell on its rows at random.

    For one class this is Fisher's exact test. The arrays have an entry for each class.
    """
    log_factorials = np.concatenate([[0], np.log(np.arange(1, rows.max() + 1)).cumsum()])

    def log_choices(total: int, chosen: Array | int) -> Array:
        return log_factorials[total] - log_factorials[chosen] - log_factorials[total - chosen]

    # The chances of `fewest` mistakes, of one more, and so on.
    fewest = 0
    chances = np.ones(1)
    for total, inside, wrong in zip(rows, rows_inside, mistakes, strict=True):
        counts = np.arange(max(0, wrong - (total - inside)), min(wrong, inside) + 1)
        log_ways = log_choices(inside, counts) + log_choices(total - inside, wrong - counts)
        of_class = np.exp(log_ways - log_choices(total, wrong))
        chances = np.convolve(chances, of_class[of_class > SMALLEST_CHANCE])
        fewest += counts[of_class > SMALLEST_CHANCE][0]
    return max(float(chances[max(observed - fewest, 0) :].sum()), SMALLEST_CHANCE)


def _design_effect(surprise: Array, contrast: Array, groups: Array) -> float:
    """Returns how many times related rows raise the variance of the segment's excess of mistakes.

    That excess is the sum of `surprise * contrast`. Its variance by group misses what the groups
    of a small segment happen not to show, so the correlation within all groups gives a floor.
    """
    sizes = np.bincount(groups)
    related_pairs = (sizes * (sizes - 1)).sum()
    if not related_pairs:
        return 1

    def inflation(terms: Array) -> float:
        return float(np.square(np.bincount(groups, terms)).sum() / np.square(terms).sum())

    correlation = np.clip((inflation(surprise) - 1) * len(groups) / related_pairs, 0, 1)
    from_correlation = 1 + correlation * (inflation(contrast) - 1)
    return max(1, float(from_correlation), inflation(surprise * contrast))
