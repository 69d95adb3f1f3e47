"""Any fitted scikit-learn classifier as a predictor."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from classline.dataset.schema import Array
from classline.features.interface import Matrix, Scaling
from classline.models.pixels import in_chunks, vectors
from classline.models.saved.archives import load_estimator, save_estimator

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

FILE = "estimator.skops"
# The logit of a class that the training rows lacked. Its probability comes out as 0.
NEVER_SEEN = -1e4
# So that a class which no tree voted for keeps a finite logit.
PROBABILITY_FLOOR = 1e-3


@dataclass
class Estimator:
    """A fitted classifier, the scaling of the pixels that it learned from, and the class count."""

    estimator: "BaseEstimator"
    scaling: Scaling
    classes: int

    def logits(self, inputs: Matrix) -> Array:
        logits = np.full((inputs.shape[0], self.classes), NEVER_SEEN)
        logits[:, self.estimator.classes_] = in_chunks(self._logits_of_known_classes, inputs)
        return logits

    def _logits_of_known_classes(self, inputs: Matrix) -> Array:
        features = vectors(inputs, self.scaling)
        estimator = self.estimator
        if hasattr(estimator, "decision_function"):
            # In float64, rounding that varies with the number of rows is too small to matter.
            margins = estimator.decision_function(features.astype(np.float64))
            if margins.ndim == 1:  # of the second of two classes
                return np.column_stack([np.zeros_like(margins), margins])
            return margins
        if _is_forest_for(estimator, features):
            return np.log(_mean_vote(estimator, features) + PROBABILITY_FLOOR)
        if hasattr(estimator, "predict_proba"):
            return np.log(estimator.predict_proba(features) + PROBABILITY_FLOOR)
        return np.equal.outer(estimator.predict(features), estimator.classes_).astype(float)

    def save(self, folder: Path) -> None:
        save_estimator(vars(self), folder / FILE)


def _is_forest_for(estimator: Any, features: Matrix) -> bool:
    """Tells a forest of scikit-learn's own, and features that would pass its checks."""
    kind = type(estimator)
    if kind.__module__ != "sklearn.ensemble._forest" or not isinstance(features, np.ndarray):
        return False
    return features.shape[1] == estimator.n_features_in_ and not np.isinf(features).any()


def _mean_vote(forest: Any, features: Array) -> Array:
    """Returns what `predict_proba` does, whose set-up for each tree costs more than a few rows."""
    votes = np.zeros((len(features), forest.n_classes_))
    for tree in forest.estimators_:
        votes += tree.tree_.predict(features)
    return votes / len(forest.estimators_)


def load(folder: Path, trusted: Collection[str] = ()) -> Estimator:
    """Opens a saved estimator. `trusted` names the types from outside scikit-learn in it."""
    return Estimator(**load_estimator(folder / FILE, trusted))
