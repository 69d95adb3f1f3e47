"""The means of clusters of similar rows, which a model may keep in place of the rows."""

import warnings

import numpy as np
import pandas as pd

from classline.dataset.privacy import MIN_GROUP_COUNT
from classline.dataset.schema import Array


def cluster_means(rows: Array, groups: Array, most: int, rounds: int, seed: int) -> Array:
    """Clusters by k-means, and leaves out the clusters that are too small."""
    from scipy.cluster.vq import kmeans2

    rows, first_copies = np.unique(rows, axis=0, return_index=True)
    groups = groups[first_copies]
    count = max(min(most, len(np.unique(groups)) // MIN_GROUP_COUNT), 1)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of empty clusters
        means, clusters = kmeans2(rows, count, rounds, minit="points", rng=seed)
    group_counts = pd.Series(groups).groupby(clusters).nunique()
    return means[group_counts.index[group_counts >= MIN_GROUP_COUNT]]
