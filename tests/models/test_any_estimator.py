"""The manual's way to add a model works for every classifier of scikit-learn."""

import collections
import inspect
import os
import warnings

import numpy as np
import pytest
from sklearn.datasets import fetch_openml
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import all_estimators

from classline.models import estimator
from classline.project.errors import UserError

ARGUMENTS = {"estimator": LogisticRegression(), "estimators": [("one", LogisticRegression())]}
FOR_SEVERAL_LABELS = {"ClassifierChain", "MultiOutputClassifier"}
CLASSIFIERS = {
    name: kind for name, kind in all_estimators("classifier") if name not in FOR_SEVERAL_LABELS
}
TARGETS = np.arange(60) % 2
INPUTS = (np.random.default_rng(0).uniform(0, 0.4, (60, 3)) + np.eye(3)[TARGETS] / 2).astype(
    "float32"
)


def saved(model, folder):
    predictor = estimator.Estimator(model, "none", 2)
    predictor.save(folder)
    return predictor


@pytest.mark.filterwarnings("ignore:Class .* is deprecated")
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_it_is_saved_and_loaded(name, tmp_path):
    parameters = inspect.signature(CLASSIFIERS[name]).parameters
    needed = [
        key for key, p in parameters.items() if p.default is p.empty or name.startswith("SelfTr")
    ]
    model = CLASSIFIERS[name](**{key: ARGUMENTS[key] for key in needed if key in ARGUMENTS})
    few = {key: 3 for key in ("n_estimators", "max_iter") if key in model.get_params()}
    with warnings.catch_warnings(action="ignore"):
        predictor = saved(model.set_params(**few).fit(INPUTS, TARGETS), tmp_path)
    logits = estimator.load(tmp_path).logits(INPUTS)
    np.testing.assert_array_equal(logits, predictor.logits(INPUTS))
    assert np.array_equal(logits.argmax(1), model.predict(INPUTS))


@pytest.mark.parametrize(
    "held",
    [FunctionTransformer(os.getcwd), FunctionTransformer(fetch_openml), collections.UserDict()],
)
def test_other_types_are_refused_by_name(held, tmp_path):
    saved(held, tmp_path)
    with pytest.raises(
        UserError, match=r"holds \S*(getcwd|fetch_openml|UserDict), which could run code"
    ):
        estimator.load(tmp_path)


def test_a_model_may_declare_a_type_that_it_trusts(tmp_path):
    saved(collections.UserDict(a=1), tmp_path)
    assert estimator.load(tmp_path, trusted=["collections.UserDict"]).estimator == {"a": 1}
