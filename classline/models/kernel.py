"""Logistic regression on a row's likeness to cluster centres, with learned column weights.

The likeness of two rows at distance r is the Matérn kernel, (1 + r) exp(-r). Equations are those of
Rasmussen and Williams 2006, "Gaussian Processes for Machine Learning".
"""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from classline.config.section import Count, Positive
from classline.config.space import Range, Space
from classline.dataset.schema import Array
from classline.features.interface import Encoding
from classline.models.estimator import NEVER_SEEN
from classline.models.interface import Advice, DataSize, Fit, Lesson, ModelSettings
from classline.models.pixels import in_chunks

FILE = "kernel.npz"
MOST_CLASSES = 30
MOST_CELLS = 3_000_000
# A few hundred centres cannot follow what more rows would tell.
MOST_ROWS = 50_000
CLUSTERING_ROUNDS = 2
# Keeps the kernel matrices invertible.
JITTER = 1e-4
LEAST_NOISE = 0.002

# The weights are learned by Adam, on fresh rows at each step.
STEPS = 30
ROWS_PER_STEP = 400
RATE = 0.35
BETAS = (0.7, 0.95)
EPSILON = 2.5e-5
FIRST_SQUARED_LENGTH = 1.5
FIRST_NOISE = 0.3
# Divided by the number of rows, this pulls the logarithms of the weights to their mean.
PULL = 0.3


class Settings(ModelSettings):
    search_space: ClassVar[Space] = {
        "alpha": Range(low=0.02, high=2, log=True),
        "centres": [250, 500, 1000],
    }
    requirements: ClassVar[tuple[str, ...]] = ()

    centres: Count = 500
    alpha: Positive = 0.2

    @property
    def encoding(self) -> Encoding:
        return Encoding(numbers="ranks" if self.scaling == "standard" else self.scaling)

    def why_not_applicable(self, data: DataSize) -> str | None:
        if data.why_no_table:
            return data.why_no_table
        if data.classes > MOST_CLASSES:
            return f"it is too slow for more than {MOST_CLASSES} classes"
        if data.rows > MOST_ROWS or data.cells > MOST_CELLS:
            return f"it is for tables of up to {MOST_ROWS:,} rows and {MOST_CELLS:,} cells"
        return None


@dataclass(frozen=True)
class KernelModel:
    # What each input is moved by, and then multiplied by.
    means: Array
    scales: Array
    # (centres, inputs), scaled.
    centres: Array
    # (centres, classes)
    coefficients: Array
    intercepts: Array

    def logits(self, inputs: Array) -> Array:
        return in_chunks(self._logits, inputs)

    def _logits(self, inputs: Array) -> Array:
        # In float64, rounding that varies with the number of rows is too small to matter.
        scaled = (inputs.astype(float) - self.means) * self.scales
        likeness = _likeness(scaled, self.centres.astype(float))
        return likeness @ self.coefficients + self.intercepts

    def save(self, folder: Path) -> None:
        np.savez(folder / FILE, **vars(self))


def load(folder: Path) -> KernelModel:
    with np.load(folder / FILE) as arrays:
        return KernelModel(**arrays)


class Kernel(NamedTuple):
    """The variances of a Gaussian process, and the scale of each input in its distances."""

    scales: Array
    amplitude: float
    noise: float


def fit(settings: Settings, lesson: Lesson) -> Fit:
    from scipy.linalg import cholesky, solve_triangular
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    from classline.features.clusters import cluster_means

    means = lesson.inputs.mean(axis=0)
    lesson = replace(lesson, inputs=lesson.inputs - means)  # or float32 would lose the distances
    kernel = _learn_kernel(lesson)
    scaled = lesson.inputs * kernel.scales
    found = cluster_means(scaled, lesson.groups, settings.centres, CLUSTERING_ROUNDS, lesson.seed)
    centres = np.vstack([scaled.mean(axis=0), found])

    # Nyström's method: on these features, the usual penalty is that of the kernel.
    among_centres = _likeness(centres.astype(float), centres.astype(float))
    identity = np.eye(len(centres))
    whitening = solve_triangular(cholesky(among_centres + JITTER * identity), identity)
    features = _likeness(scaled, centres) @ whitening.astype(np.float32)
    C = kernel.amplitude / (settings.alpha * kernel.noise)
    if lesson.classes == 2:  # one logit then does the work of two
        C *= 2
    regression = LogisticRegression(C=C, solver="newton-cg", tol=3e-4)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        regression.fit(features, lesson.targets)

    coefficients = np.zeros((len(centres), lesson.classes))
    intercepts = np.full(lesson.classes, NEVER_SEEN)
    intercepts[regression.classes_] = 0
    fitted_classes = regression.classes_[-len(regression.coef_) :]  # of two, only the second
    coefficients[:, fitted_classes] = whitening @ regression.coef_.T
    intercepts[fitted_classes] = regression.intercept_
    model = KernelModel(means, kernel.scales, centres, coefficients, intercepts)
    return Fit(model, settings, advice=Advice(memorises=True))


def _distances(rows: Array, others: Array) -> Array:
    squares = np.square(rows).sum(1)[:, None] + np.square(others).sum(1) - 2 * rows @ others.T
    return np.sqrt(np.maximum(squares, 0))


def _likeness(rows: Array, others: Array) -> Array:
    distances = _distances(rows, others)
    return (1 + distances) * np.exp(-distances)


def _unrelated_rows(groups: Array, random: np.random.Generator) -> Array:
    """Draws one row of each group, since related rows would teach a kernel to recall them.

    Where those are too few for a step, the groups take further turns.
    """
    import pandas as pd

    shuffled = random.permutation(len(groups))
    turns = pd.Series(shuffled).groupby(groups[shuffled]).cumcount().to_numpy()
    count = max(np.count_nonzero(turns == 0), ROWS_PER_STEP)
    return shuffled[turns.argsort(kind="stable")[:count]]


def _learn_kernel(lesson: Lesson) -> Kernel:
    """Maximises the marginal likelihood of a regression on the classes."""
    random = np.random.default_rng(lesson.seed)
    rows = _unrelated_rows(lesson.groups, random)
    inputs = lesson.inputs[rows]
    one_hot = np.eye(lesson.classes, dtype=np.float32)[lesson.targets[rows]]
    outputs = one_hot - one_hot.mean(0)
    outputs /= np.sqrt(outputs.var(0).mean() + JITTER)
    # The one-hot inputs of a category share a weight.
    widths = [*lesson.layout.categories, *[1] * (inputs.shape[1] - lesson.category_columns)]
    column_of_input = np.repeat(np.arange(len(widths)), widths)

    def kernel_of(logarithms: Array) -> Kernel:
        *squared_weights, amplitude, noise = np.exp(logarithms).tolist()
        scales = np.sqrt(squared_weights, dtype=np.float32)[column_of_input]
        return Kernel(scales, amplitude, noise + LEAST_NOISE)

    first_weight = FIRST_SQUARED_LENGTH / (inputs.var(0).sum() + JITTER)
    logarithms = np.log([*[first_weight] * len(widths), 1, FIRST_NOISE])
    mean_slope = np.zeros_like(logarithms)
    mean_square = np.zeros_like(logarithms)
    for step in range(1, STEPS + 1):
        batch = random.permutation(len(rows))[:ROWS_PER_STEP]
        of_inputs, *of_variances = _slopes(kernel_of(logarithms), inputs[batch], outputs[batch])
        pull = PULL / len(rows) * (logarithms[:-2] - logarithms[:-2].mean())
        slope = np.append(np.bincount(column_of_input, of_inputs) + pull, of_variances)

        mean_slope += (1 - BETAS[0]) * (slope - mean_slope)
        mean_square += (1 - BETAS[1]) * (np.square(slope) - mean_square)
        spread = np.sqrt(mean_square / (1 - BETAS[1] ** step)) + EPSILON
        rate = RATE * min(2 * (STEPS + 1 - step) / STEPS, 1)  # it falls over the second half
        logarithms -= rate * mean_slope / (1 - BETAS[0] ** step) / spread
    return kernel_of(logarithms)


def _slopes(kernel: Kernel, inputs: Array, outputs: Array) -> tuple[Array, float, float]:
    """Differentiates the negative log marginal likelihood of one output of one row (eq. 5.9).

    Returns its slopes along the logarithms of each squared scale, the amplitude and the noise.
    """
    from scipy.linalg import inv

    scaled = inputs * kernel.scales
    distances = _distances(scaled, scaled)
    decays = kernel.amplitude * np.exp(-distances)
    covariances = (1 + distances) * decays
    noise = kernel.noise * np.eye(len(inputs), dtype=np.float32)
    inverse = inv(covariances + noise, assume_a="pos", check_finite=False)
    weights = inverse @ outputs  # (rows, classes)
    along_covariances = (inverse - weights @ weights.T / outputs.shape[1]) / (2 * len(inputs))

    along_squares = along_covariances * decays / -2  # of the distances
    # For each input, the sum of that times (a - b)^2 over all pairs of rows.
    own_squares = along_squares.sum(1) @ np.square(scaled)
    products = (scaled * (along_squares @ scaled)).sum(0)
    return (
        2 * (own_squares - products),
        np.vdot(along_covariances, covariances),
        np.trace(along_covariances) * (kernel.noise - LEAST_NOISE),
    )
