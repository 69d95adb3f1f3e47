"""A random forest. The extra trees are grown in the same way."""

import math
import warnings
from typing import TYPE_CHECKING, ClassVar, Literal

from joblib import cpu_count

from classline.config.section import Auto, Count, Fraction
from classline.config.space import Space
from classline.features.interface import Encoding, Scaling
from classline.models import estimator
from classline.models.interface import Advice, DataSize, Fit, Lesson, ModelSettings, settled
from classline.models.pixels import vectors
from classline.project.progress import progress_bar

if TYPE_CHECKING:
    from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

TREES = 100
# The folds' forests are averaged, so each needs fewer trees.
TREES_IN_A_FOLD = 50
# All of a model's forests together. Past this size the trees stop growing.
FOREST_BYTES = 2**29
# scikit-learn's node has a fixed part, and a count for every class.
BYTES_PER_NODE = 64
BYTES_PER_CLASS = 8
# A tree sees about 63% of the rows, and few trees need a leaf for each.
ROWS_PER_LEAF = 4
# Of more rows, each tree draws this many. It could not afford the leaves to tell more apart.
MOST_ROWS_OF_TREE = 100_000
# A forest of more cells than this takes long enough to show its progress, in this many rounds.
CELLS_FOR_PROGRESS = 1_000_000
ROUNDS = 5


class ForestSettings(ModelSettings):
    """The settings that both kinds of forest have."""

    scaling: Scaling = "none"
    criterion: Literal["gini", "entropy"] = "gini"
    max_depth: Count | None = None
    min_samples_leaf: Count = 1
    max_features: Literal["sqrt", "log2"] | Fraction = "sqrt"
    class_weight: Literal["balanced_subsample"] | None = None

    @property
    def encoding(self) -> Encoding:
        # scikit-learn's trees take numbers within 1e-7 as equal, so the unit must be removed.
        return Encoding(numbers="robust" if self.scaling == "none" else self.scaling)

    @property
    def waits_for_first_fit(self) -> bool:
        return False

    def takes_all_cores(self, data: DataSize) -> bool:
        """Each tree has its own seed, so the threads change no byte."""
        return True


class Settings(ForestSettings):
    search_space: ClassVar[Space] = {
        "max_features": ["log2", "sqrt", 0.1, 0.3, 0.6],
        "min_samples_leaf": [1, 2, 4, 8, 16],
        "criterion": ["gini", "entropy"],
        "class_weight": [None, "balanced_subsample"],
    }

    n_estimators: Count | Auto = "auto"


def fit(settings: Settings, lesson: Lesson) -> Fit:
    from sklearn.ensemble import RandomForestClassifier

    settings = settings.fill_auto(n_estimators=TREES if lesson.members == 1 else TREES_IN_A_FOLD)
    return grow(RandomForestClassifier, settled(settings.n_estimators), settings, lesson)


def grow(
    forest_class: "type[RandomForestClassifier | ExtraTreesClassifier]",
    trees: int,
    settings: ForestSettings,
    lesson: Lesson,
) -> Fit:
    """Fits a forest of this many trees on all cores."""
    features = vectors(lesson.inputs, settings.scaling)
    forest = forest_class(
        criterion=settings.criterion,
        max_depth=settings.max_depth,
        min_samples_leaf=settings.min_samples_leaf,
        max_features=settings.max_features,
        class_weight=settings.class_weight,
        max_leaf_nodes=_leaf_limit(trees, lesson),
        random_state=lesson.seed,
        n_jobs=-1,
        warm_start=True,
    )
    if forest.bootstrap and len(features) > MOST_ROWS_OF_TREE:
        forest.set_params(max_samples=MOST_ROWS_OF_TREE)
    # Growing it in rounds gives the same trees as growing it at once.
    rounds = ROUNDS if features.size > CELLS_FOR_PROGRESS else 1
    cores = cpu_count()
    trees_per_round = math.ceil(trees / rounds / cores) * cores
    with progress_bar(lesson.title, trees, "trees") as bar, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "class_weight presets")  # every round has the same rows
        for grown in range(0, trees, trees_per_round):
            forest.set_params(n_estimators=min(grown + trees_per_round, trees))
            forest.fit(features, lesson.targets)
            bar.update(forest.n_estimators - grown)
    forest.set_params(n_jobs=1)  # threads would sum the votes in varying order

    predictor = estimator.Estimator(forest, settings.scaling, lesson.classes)
    return Fit(predictor, settings, advice=_advice(settings))


def _leaf_limit(trees: int, lesson: Lesson) -> int | None:
    """Returns the most leaves that a tree can afford, or None if it would not grow that many."""
    bytes_per_leaf = 2 * (BYTES_PER_NODE + BYTES_PER_CLASS * lesson.classes)  # with its parent
    affordable = max(FOREST_BYTES // (trees * lesson.members * bytes_per_leaf), 2)
    expected = len(lesson.targets) / ROWS_PER_LEAF
    return affordable if expected > affordable else None


def _advice(settings: ForestSettings) -> Advice:
    if settings.max_depth:
        return Advice(underfitting="max_depth=null", memorises=True)
    if settings.min_samples_leaf > 1:
        return Advice(underfitting="min_samples_leaf=1", memorises=True)
    return Advice(memorises=True)


load = estimator.load
