"""Where the training data's embeddings lie, and how far from there a new row's do."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from classline.dataset.embeddings import embedding_of
from classline.dataset.empty_rows import empty_rows
from classline.dataset.examples import Examples
from classline.dataset.schema import Array
from classline.features.clusters import cluster_means

ROWS_PER_CENTRE = 10
ROUNDS = 10
MOST_ROWS = 5000


@dataclass(frozen=True)
class Centres:
    """For each embedded column, the means of clusters of similar rows."""

    columns: list[str]
    # For each column: (clusters, numbers).
    means: list[Array]
    # For each column: the mean and the deviation of held-out rows' squared distances.
    usual: Array
    deviations: Array

    @classmethod
    def fit(cls, examples: Examples, columns: list[str], folds: Array) -> tuple[Self, Array]:
        """Returns the centres, and each row's distance from those of the other folds' rows."""
        held_out = np.empty((len(examples), len(columns)))
        for fold in np.unique(folds):
            of_others = cls._unscaled(examples[folds != fold], columns)
            held_out[folds == fold] = of_others._by_column(examples[folds == fold].inputs)
        deviations = held_out.std(axis=0)
        deviations[deviations == 0] = 1
        centres = cls._unscaled(examples, columns)
        centres = replace(centres, usual=held_out.mean(axis=0), deviations=deviations)
        return centres, centres._farthest(held_out)

    @classmethod
    def _unscaled(cls, examples: Examples, columns: list[str]) -> Self:
        sample = examples[np.sort(np.random.default_rng(0).permutation(len(examples))[:MOST_ROWS])]
        means = [_centres_of(sample, name) for name in columns]
        return cls(columns, means, np.zeros(len(columns)), np.ones(len(columns)))

    def distances(self, table: pd.DataFrame) -> Array:
        return self._farthest(self._by_column(table))

    def _farthest(self, by_column: Array) -> Array:
        """Returns by how many deviations each row's oddest column exceeds the usual distance."""
        return ((by_column - self.usual) / self.deviations).max(axis=1)

    def _by_column(self, table: pd.DataFrame) -> Array:
        """Returns the squared distances to the nearest centre: (rows, columns)."""
        nearest = []
        for name, means in zip(self.columns, self.means, strict=True):
            # In float64, rounding that varies with the number of rows is too small to matter.
            vectors = _vectors(table, name).astype(float)
            centres = means.astype(float)
            beyond_own_length = np.square(centres).sum(axis=1) - 2 * vectors @ centres.T
            nearest.append(np.square(vectors).sum(axis=1) + beyond_own_length.min(axis=1))
        return np.column_stack(nearest)

    def save(self, file: Path) -> None:
        np.savez(file, *self.means, columns=self.columns, scale=[self.usual, self.deviations])

    @classmethod
    def load(cls, file: Path) -> Self:
        with np.load(file) as stored:
            columns = stored["columns"].tolist()
            means = [stored[f"arr_{number}"] for number in range(len(columns))]
            return cls(columns, means, *stored["scale"])


def distances(centres: Centres | None, table: pd.DataFrame) -> Array:
    """Tells how unlike the training data each row is: 0 is usual, and an empty row has infinity."""
    found = centres.distances(table) if centres and len(table) else np.zeros(len(table))
    return np.where(empty_rows(table), np.inf, found)


def _vectors(table: pd.DataFrame, name: str) -> Array:
    vectors = embedding_of(table, name)
    assert vectors is not None
    return vectors


def _centres_of(examples: Examples, name: str) -> Array:
    """Clusters each class's rows. The mean of all rows is a centre too."""
    vectors = _vectors(examples.inputs, name)
    means = [vectors.mean(axis=0, keepdims=True)]
    for target in np.unique(examples.targets):
        rows = np.flatnonzero(examples.targets == target)
        count = len(rows) // ROWS_PER_CENTRE
        means.append(cluster_means(vectors[rows], examples.groups[rows], count, ROUNDS, seed=0))
    return np.concatenate(means)
