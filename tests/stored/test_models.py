"""The models that released versions saved give the answers that they gave then."""

import numpy as np
import pandas as pd
import pytest

from classline import load_classifier


@pytest.mark.parametrize("model", ["sgd", "random_forest", "mlp"])
def test_a_model_of_a_table(version_1, model):
    expected = pd.read_csv(version_1 / f"expected/{model}-on-shop.csv")
    rows = pd.read_csv(version_1 / "expected/shop.csv").iloc[:, ::-1]
    answers = load_classifier(version_1 / "trained/models" / model).answers(rows)
    assert answers["predicted"].tolist() == expected["predicted"].tolist()
    np.testing.assert_allclose(answers["probability"], expected["probability"], atol=1e-5)


@pytest.mark.parametrize("model", ["sgd", "random_forest", "mlp", "cnn"])
def test_a_model_of_images(version_1, model):
    expected = pd.read_csv(version_1 / f"expected/{model}-on-shapes.csv")
    paths = [version_1 / "trained" / path for path in expected["image"]]
    answers = load_classifier(version_1 / "shapes/models" / model).answers(paths)
    assert answers["predicted"].tolist() == expected["predicted"].tolist()
    np.testing.assert_allclose(answers["confidence"], expected["confidence"], atol=1e-5)


@pytest.mark.parametrize("model", ["boosting", "logistic", "mlp", "ensemble"])
def test_a_model_of_a_table_with_text_gives_its_answers_and_reasons(version_2, model):
    expected = pd.read_csv(version_2 / f"expected/{model}-on-shop.csv")
    rows = pd.read_csv(version_2 / "expected/shop.csv").iloc[:, ::-1]
    classifier = load_classifier(version_2 / "trained/models" / model)
    answers = classifier.answers(rows)
    assert answers["predicted"].tolist() == expected["predicted"].tolist()
    np.testing.assert_allclose(answers["probability"], expected["probability"], atol=1e-5)
    assert classifier.explain(rows)["reason_1"].tolist() == expected["reason_1"].tolist()


def test_the_champion_blends_boosting_text_and_a_network(version_2):
    expected = pd.read_csv(version_2 / "expected/ensemble-on-shop.csv")
    champion = load_classifier(version_2 / "trained/champions/shop")
    assert {vote.model for vote in champion.manifest.votes} == {"boosting", "logistic", "mlp"}
    answers = champion.answers(pd.read_csv(version_2 / "expected/shop.csv"))
    np.testing.assert_allclose(answers["probability"], expected["probability"], atol=1e-5)


def test_a_model_of_photos_on_a_backbone(version_2):
    expected = pd.read_csv(version_2 / "expected/ensemble-on-tints.csv")
    paths = [version_2 / "trained" / path for path in expected["image"]]
    answers = load_classifier(version_2 / "photos").answers(paths)
    assert answers["predicted"].tolist() == ["red", "green", "red", "green"]
    np.testing.assert_allclose(answers["probability"], expected["probability"], atol=1e-4)


def test_members_of_photos_that_stored_only_a_scale_load_and_can_be_saved_again(
    version_2, tmp_path
):
    members = list((version_2 / "photos").glob("*-?"))
    assert {file.name for member in members for file in member.glob("features.*")} == {
        "features.npz"
    }
    expected = pd.read_csv(version_2 / "expected/ensemble-on-tints.csv")
    paths = [version_2 / "trained" / path for path in expected["image"]]
    stored = load_classifier(version_2 / "photos")
    stored.model.save(tmp_path / "again", version_2 / "photos")
    again = load_classifier(tmp_path / "again")
    np.testing.assert_array_equal(again.predict_proba(paths), stored.predict_proba(paths))
    answers = again.answers(paths)
    np.testing.assert_allclose(answers["probability"], expected["probability"], atol=1e-4)
