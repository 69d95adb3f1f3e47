"""Whether rows that match are copies, or match by chance."""

import math

import numpy as np

from classline.dataset.schema import Array

# The chance of a match is only an estimate, so matches must exceed it by this share of it,
EXCESS = 0.5
# and by this many standard deviations.
DEVIATIONS = 4
# Copies may differ in their labels this often, as a share of how often any two rows do.
RELABELLED = 0.2


def is_beyond_chance(matches: Array, chance: float) -> bool:
    """Whether more of the mask is true than a chance of `chance` for each row explains."""
    rows = len(matches)
    doubt = EXCESS * rows * min(chance, 1 - chance)
    noise = DEVIATIONS * math.sqrt(rows * chance * (1 - chance))
    return bool(matches.sum() > rows * chance + doubt + noise)


def labels_agree(differing: Array, labels: Array) -> bool:
    """Copies share their label. People who come back with the same details need not.

    `differing` is true for each matching pair with two labels, and `labels` are of all rows.
    """
    shares = np.unique(labels, return_counts=True)[1] / len(labels)
    by_chance = 1 - np.square(shares).sum()
    return bool(differing.sum() <= RELABELLED * by_chance * len(differing))
