"""The classifier in scikit-learn, MLflow, polars and pickle."""

import io
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars
import pytest
from sklearn import metrics
from sklearn.inspection import permutation_importance

from tests import samples

TABLE, TARGETS = samples.loans(600)
TABLE = TABLE.drop(columns="branch")


def trained(folder, classes, name="logistic"):
    return samples.saved(
        name, replace(samples.training_data(TABLE, TARGETS), classes=classes), folder
    )


def as_pandas_reads(classes):
    text = pd.DataFrame({"label": np.take(classes, TARGETS)}).to_csv(index=False)
    return pd.read_csv(io.StringIO(text))["label"]


@pytest.mark.parametrize(
    "classes",
    [["0", "1"], ["10", "-2"], ["1.0", "0.0"], ["TRUE", "FALSE"], ["good", "bad"], ["no", "yes"]],
)
def test_answers_equal_the_labels_as_pandas_reads_them(classes, tmp_path):
    classifier = trained(tmp_path, classes)
    labels = as_pandas_reads(classes)
    assert (classifier.predict(TABLE) == labels).mean() == classifier.score(TABLE, labels) > 0.85
    assert classifier.classes == classes
    assert classifier.classes_.tolist() == sorted(labels.unique())
    probabilities = classifier.predict_proba(TABLE)
    assert list(probabilities) == classifier.classes_.tolist()
    assert metrics.log_loss(labels, probabilities) < 0.3
    assert metrics.get_scorer("roc_auc")(classifier, TABLE, labels) > 0.95


def test_codes_stay_text(tmp_path):
    assert set(trained(tmp_path, ["01", "02"]).predict(TABLE)) == {"01", "02"}


@pytest.mark.parametrize("scoring", [None, "roc_auc", "neg_log_loss", "f1_macro"])
def test_permutation_importance_finds_the_true_causes(scoring, tmp_path):
    classifier = trained(tmp_path, ["good", "bad"])
    labels = as_pandas_reads(["good", "bad"])
    found = permutation_importance(classifier, TABLE, labels, scoring=scoring, random_state=0)
    assert TABLE.columns[np.argsort(-found.importances_mean)][:2].tolist() == ["debt", "home"]


@pytest.mark.parametrize("name", ["boosting", pytest.param("mlp", marks=pytest.mark.slow)])
def test_it_pickles_after_use_and_has_a_short_repr(name, tmp_path):
    classifier = trained(tmp_path, ["good", "bad"], name)
    expected = classifier.predict_proba(TABLE)
    assert pickle.loads(pickle.dumps(classifier)).predict_proba(TABLE).equals(expected)
    assert repr(classifier) == f"<Classifier: {name} on sample, 2 classes>"


def test_it_takes_a_polars_frame(tmp_path):
    classifier = trained(tmp_path, ["good", "bad"])
    assert classifier.answers(polars.from_pandas(TABLE)).equals(classifier.answers(TABLE))


@pytest.mark.slow
def test_mlflow_evaluates_it(tmp_path, monkeypatch):
    import mlflow

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'mlflow.db'}")
    classifier = trained(tmp_path / "model", ["0", "1"])
    data = TABLE.assign(label=TARGETS)
    # With any model, MLflow's step for SHAP fails on a column of pandas' `str` type.
    without_shap = {"log_model_explainability": False}
    result = mlflow.models.evaluate(
        classifier, data, targets="label", model_type="classifier", evaluator_config=without_shap
    )
    assert result.metrics["accuracy_score"] == classifier.score(TABLE, TARGETS) > 0.85
