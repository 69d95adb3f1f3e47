"""Gradient-boosted trees, which read gaps and categories as they are."""

import copy
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from joblib import cpu_count

from classline.config.section import Count, Fraction, NotNegative, Positive
from classline.config.space import Range, Space
from classline.dataset.schema import Array
from classline.features.interface import Encoding, Matrix, Scaling
from classline.models import estimator
from classline.models.interface import Advice, DataSize, Fit, Lesson, ModelSettings
from classline.models.pixels import vectors

TREES_FILE = "trees.npz"
# Each round grows a tree for every class.
MOST_CLASSES = 30
# scikit-learn's trees take at most 255 values of a category.
MOST_CATEGORIES = 250
DEFAULT_ROUNDS = 1000
# With no validation rows to tell when to stop: the learning rate times the rounds.
TOTAL_RATE_WITHOUT_VALIDATION = 6
# Below this many cells, threads spend longer waiting for each other than working.
CELLS_FOR_THREADS = 500_000


class Settings(ModelSettings):
    search_space: ClassVar[Space] = {
        "learning_rate": Range(low=0.02, high=0.2, log=True),
        "max_leaf_nodes": [4, 8, 16, 31, 63, 127],
        "min_samples_leaf": [2, 5, 10, 20, 50],
        "l2_regularization": Range(low=0.1, high=30, log=True),
        "max_features": Range(low=0.1, high=1),
    }

    scaling: Scaling = "none"
    learning_rate: Positive = 0.06
    max_iter: Count = DEFAULT_ROUNDS
    max_leaf_nodes: Count = 31
    min_samples_leaf: Count = 10
    l2_regularization: NotNegative = 3.0
    max_features: Fraction = 0.3
    patience: Count = 25

    @property
    def encoding(self) -> Encoding:
        numbers = "native" if self.scaling == "none" else self.scaling
        return Encoding(numbers=numbers, categories="codes", most_categories=MOST_CATEGORIES)

    @property
    def stops_early(self) -> bool:
        return True

    def why_not_applicable(self, data: DataSize) -> str | None:
        if data.why_no_table:
            return data.why_no_table
        if data.classes > MOST_CLASSES:
            return f"it is too slow for more than {MOST_CLASSES} classes"
        return None


def fit(settings: Settings, lesson: Lesson) -> Fit:
    from sklearn.ensemble import HistGradientBoostingClassifier
    from threadpoolctl import threadpool_limits

    validation = _validation_arguments(lesson)
    rounds = settings.max_iter
    if not validation and rounds == DEFAULT_ROUNDS:
        rounds = min(round(TOTAL_RATE_WITHOUT_VALIDATION / settings.learning_rate) + 1, rounds)
    trees = HistGradientBoostingClassifier(
        learning_rate=settings.learning_rate,
        max_iter=rounds,
        max_leaf_nodes=settings.max_leaf_nodes,
        min_samples_leaf=settings.min_samples_leaf,
        l2_regularization=settings.l2_regularization,
        max_features=settings.max_features,
        categorical_features=list(range(lesson.category_columns)) or None,
        early_stopping=bool(validation),
        n_iter_no_change=settings.patience,
        random_state=lesson.seed,
    )
    inputs = lesson.inputs
    is_empty_column = np.isnan(inputs).all(0)
    if is_empty_column.any():  # scikit-learn cannot bin such a column
        inputs = np.where(is_empty_column, 0, inputs)
    threads = 1 if inputs.size < CELLS_FOR_THREADS else max(cpu_count() // lesson.members, 1)
    with threadpool_limits(threads, "openmp"):
        trees.fit(inputs, lesson.targets, **validation)
    trees._bin_mapper.n_threads = 1  # it is saved, and the threads change nothing else
    _move_thresholds_off_training_values(trees, inputs, lesson.category_columns)

    more_rounds = None
    if validation and trees.n_iter_ == rounds:  # it was still improving
        more_rounds = f"max_iter={max(3 * rounds, DEFAULT_ROUNDS)}"
    advice = Advice(underfitting=more_rounds, memorises=True)
    # Without validation rows, the default number of rounds would stand for far fewer.
    same_rounds = trees.n_iter_ - 1 if trees.n_iter_ == DEFAULT_ROUNDS else trees.n_iter_
    for_refit = settings.model_copy(update={"max_iter": same_rounds})
    predictor = Boosted(trees, "none", lesson.classes)
    return Fit(predictor, settings, advice=advice, refit_settings=for_refit)


def _move_thresholds_off_training_values(trees: Any, inputs: Array, category_count: int) -> None:
    """Replace the bin edges, which scikit-learn takes from single rows' exact values.

    Every training row stays in its bin. The first `category_count` columns are categorical.
    """
    from classline.features.quantiles import move_between_values  # it imports pandas

    bin_edges = trees._bin_mapper.bin_thresholds_
    # By column and bin. The bin after the last edge separates the missing values from all others.
    thresholds = np.full((inputs.shape[1], trees._bin_mapper.n_bins), np.inf)
    for index in range(category_count, inputs.shape[1]):
        column = inputs[:, index]
        sorted_values = np.sort(column[~np.isnan(column)])
        edges = move_between_values(bin_edges[index], sorted_values)
        bin_edges[index] = np.where(edges < sorted_values[-1], edges, np.inf)
        thresholds[index, : len(edges)] = bin_edges[index]
    for tree in chain.from_iterable(trees._predictors):
        nodes = tree.nodes
        is_numeric_split = (nodes["is_leaf"] == 0) & (nodes["is_categorical"] == 0)
        node_thresholds = thresholds[nodes["feature_idx"], nodes["bin_threshold"]]
        nodes["num_threshold"][is_numeric_split] = node_thresholds[is_numeric_split]


def _validation_arguments(lesson: Lesson) -> dict[str, Array]:
    """Returns the validation rows for scikit-learn, which refuses a class that it never learned."""
    if lesson.validation is None:
        return {}
    inputs, targets = lesson.validation
    is_known = np.isin(targets, lesson.targets)
    if not is_known.any():
        return {}
    return {"X_val": inputs[is_known], "y_val": targets[is_known]}


class Boosted(estimator.Estimator):
    """Boosted trees, saved as a few joined arrays.

    skops takes milliseconds a tree, and there are thousands.
    """

    def _logits_of_known_classes(self, inputs: Matrix) -> Array:
        """Returns what `decision_function` does, whose set-up costs far more than a few rows."""
        boosted = self.estimator
        features = self._as_the_trees_take(vectors(inputs, self.scaling))
        margins = np.tile(boosted._baseline_prediction, (len(features), 1))
        columns = list(margins.T)
        for trees_of_round in boosted._predictors:
            for column, tree in zip(columns, trees_of_round, strict=True):
                # One tree is too little work to share between threads.
                column += tree.predict(features, *self._known_categories, n_threads=1)
        if len(columns) == 1:  # of the second of two classes
            return np.column_stack([np.zeros(len(margins)), margins])
        return margins

    @cached_property
    def _known_categories(self) -> tuple[Array, Array]:
        return self.estimator._bin_mapper.make_known_categories_bitsets()

    def _as_the_trees_take(self, inputs: Array) -> Array:
        """Puts the categories first, numbered as in training. An unknown one becomes a gap."""
        if inputs.shape[1] != self.estimator.n_features_in_:  # the trees would read past the row
            raise ValueError(f"The trees take {self.estimator.n_features_in_} columns.")
        features = inputs.astype(np.float64)
        if self.estimator._preprocessor is None:
            return features
        is_category = self.estimator.is_categorical_
        features = np.hstack([features[:, is_category], features[:, ~is_category]])
        encoder = self.estimator._preprocessor.named_transformers_["encoder"]
        for column, known in enumerate(encoder.categories_):
            codes = features[:, column]
            places = np.minimum(known.searchsorted(codes), len(known) - 1)
            features[:, column] = np.where(known[places] == codes, places, np.nan)
        return features

    def save(self, folder: Path) -> None:
        trees = []  # each is its arrays, by name
        for trees_of_round in self.estimator._predictors:
            trees += [vars(tree) for tree in trees_of_round]
        joined: dict[str, Any] = {}
        for name in trees[0]:
            joined[name] = np.concatenate([tree[name] for tree in trees])
        sizes = [list(map(len, tree.values())) for tree in trees]  # (trees, arrays)
        np.savez_compressed(folder / TREES_FILE, sizes=sizes, **joined)

        without_trees = copy.copy(self.estimator)
        del without_trees._predictors
        estimator.Estimator(without_trees, self.scaling, self.classes).save(folder)


def load(folder: Path) -> Boosted:
    from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor

    with np.load(folder / TREES_FILE) as file:
        joined = dict(file)
    sizes = joined.pop("sizes")  # (trees, arrays)
    split_arrays = []
    for array, sizes_in_trees in zip(joined.values(), sizes.T, strict=True):
        split_arrays.append(np.split(array, sizes_in_trees.cumsum()[:-1]))
    trees = [TreePredictor(*arrays) for arrays in zip(*split_arrays, strict=True)]

    stored = estimator.load(folder)
    per_round = stored.estimator.n_trees_per_iteration_
    starts = range(0, len(trees), per_round)
    stored.estimator._predictors = [trees[start : start + per_round] for start in starts]
    return Boosted(stored.estimator, stored.scaling, stored.classes)
