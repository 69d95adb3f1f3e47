"""The models that 0.3.0 saved give the predictions and attributions that they gave then."""

import os
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

from classline import load_classifier
from tests.project import ROOT, Project

TABLE_MODELS = ["sgd", "random_forest", "extra_trees", "boosting", "logistic", "kernel", "mlp"]
PREDICT = """
import sys
from classline import load_classifier
print(*load_classifier(sys.argv[1]).answers(sys.argv[2])["probability"])
"""


@pytest.mark.parametrize(
    ("directory", "model"),
    [
        *((f"models/{model}", model) for model in (*TABLE_MODELS, "ensemble")),
        ("champions/shop", "ensemble"),
    ],
)
def test_a_model_of_a_table(version_3, directory, model):
    expected = pd.read_csv(version_3 / f"expected/{model}-on-shop.csv")
    rows = pd.read_csv(version_3 / "expected/shop.csv").iloc[:, ::-1]
    classifier = load_classifier(version_3 / "trained" / directory)
    predictions = classifier.answers(rows)
    assert predictions["predicted"].tolist() == expected["predicted"].tolist()
    np.testing.assert_allclose(predictions["probability"], expected["probability"], atol=1e-5)
    attributions = classifier.explain(rows)["reason_1"]
    assert attributions.fillna("").tolist() == expected["reason_1"].fillna("").tolist()


def test_a_refit_champion_with_a_text_encoder(version_3):
    expected = pd.read_csv(version_3 / "expected/champion-on-tickets.csv")
    champion = load_classifier(version_3 / "trained/champions/tickets")
    assert champion.manifest.is_final
    assert champion.manifest.encoder
    predictions = champion.answers(version_3 / "expected/tickets.csv")
    assert predictions["predicted"].tolist() == expected["predicted"].tolist()
    assert predictions["sure"].tolist() == expected["sure"].tolist()
    np.testing.assert_allclose(predictions["confidence"], expected["confidence"], atol=1e-3)


def test_a_model_of_images(version_3):
    expected = pd.read_csv(version_3 / "expected/cnn-on-shapes.csv")
    paths = [version_3 / "trained" / path for path in expected["image"]]
    predictions = load_classifier(version_3 / "shapes/cnn").answers(paths)
    assert predictions["predicted"].tolist() == expected["predicted"].tolist()
    np.testing.assert_allclose(predictions["probability"], expected["probability"], atol=1e-5)


def test_a_custom_model_with_its_file_in_the_current_library(version_3, tmp_path):
    shutil.copytree(ROOT / "classline", tmp_path / "classline")
    model_file = version_3 / "trained/classline/models/neighbours.py"
    shutil.copy(model_file, tmp_path / "classline/models")
    arguments = (version_3 / "trained/models/neighbours", version_3 / "expected/shop.csv")
    done = Project(tmp_path).run(sys.executable, "-c", PREDICT, *arguments, env=os.environ)
    expected = pd.read_csv(version_3 / "expected/neighbours-on-shop.csv")["probability"]
    np.testing.assert_allclose(np.array(done.stdout.split(), float), expected, atol=1e-5)
