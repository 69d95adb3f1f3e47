"""Rows whose label is probably wrong: a model that never saw them finds that label unlikely.

A model gives a rare class low probabilities even where the label is right. So a probability is
judged against what is usual for its class, as in confident learning (Northcutt et al. 2021).
"""

import numpy as np

from classline.training.scored import Scored

# A label is suspect if its probability is below this share of what is usual for its class.
UNLIKELY = 0.2
# Nobody checks more rows than this.
MOST_ROWS = 1000
# A class that always gets a probability of 0 must not be divided by.
SMALLEST_USUAL_PROBABILITY = 1e-12


def likely_label_errors(held: Scored) -> Scored:
    """Returns the held-out rows whose labels are suspect, the least likely label first."""
    label_probabilities = held.scores[np.arange(len(held.rows)), held.targets]
    class_sizes = np.bincount(held.targets)
    class_means = np.bincount(held.targets, label_probabilities) / np.maximum(class_sizes, 1)
    usual = class_means[held.targets]
    share_of_usual = label_probabilities / np.maximum(usual, SMALLEST_USUAL_PROBABILITY)

    # Where the model hardly knows a class, its doubt of a label shows little, so the bar is lower.
    is_unlikely = share_of_usual < UNLIKELY * usual
    is_mistake = held.predicted != held.targets
    suspects = np.flatnonzero(is_unlikely & is_mistake)
    order = np.argsort(label_probabilities[suspects], kind="stable")
    return held[suspects[order[:MOST_ROWS]]]
