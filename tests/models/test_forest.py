import numpy as np
from sklearn.ensemble import RandomForestClassifier

from classline.models import random_forest
from classline.models.interface import Lesson


def test_a_fold_the_size_of_the_mnist_sevens_recipes_grows_scikit_learns_own_trees():
    rows = np.arange(40_000)
    inputs = np.random.default_rng(0).integers(4, size=(len(rows), 4)).astype(np.float32)
    targets = rows % 2
    lesson = Lesson(inputs, targets, 2, 42, "forest", rows, members=3)
    fit = random_forest.fit(random_forest.Settings(n_estimators=100), lesson)
    assert fit.predictor.estimator.max_leaf_nodes is None
    own = RandomForestClassifier(random_state=42).fit(inputs, targets)
    assert (
        fit.predictor.estimator.predict_proba(inputs[:99]) == own.predict_proba(inputs[:99])
    ).all()
