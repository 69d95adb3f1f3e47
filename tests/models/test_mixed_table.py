"""Models of a table that has an image, a number and a text."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from classline import load_classifier
from classline.dataset.images import Images
from classline.dataset.schema import take
from classline.models.catalogue import settings_classes
from classline.project.files import tree_hash
from tests import samples

MODELS = settings_classes()
FEATURES = 48
KINDS = ("pixels", "features")


@cache
def products(kind):
    """The class depends on the digit in the photo and on the price. The text says nothing.

    With features, the pixels are blank, so that only the features show the digit.
    """
    random = np.random.default_rng(0)
    pixels, digits = samples.digits(1797)
    pixels = pixels[digits < 2]
    shows_one = digits[digits < 2] == 1
    rows = len(pixels)
    photos = Images(pixels)
    if kind == "features":
        features = random.normal(size=(rows, FEATURES))
        features += np.outer(shows_one, random.normal(0, 2, FEATURES))
        photos = Images(np.zeros_like(pixels), features.astype(np.float32))
    is_cheap = random.random(rows) < 0.5
    table = pd.DataFrame(
        {
            "photo": photos,
            "price": np.where(is_cheap, 20, 80) + random.uniform(0, 15, rows),
            "description": samples.sentences(rows, words=4),
        }
    )
    return table, (shows_one & is_cheap).astype(int)


def data_of(kind, columns=("photo", "price", "description")):
    table, targets = products(kind)
    return samples.training_data(table[list(columns)], targets, validation_every=3)


def accuracy(trained):
    held = trained.scored["validation"]
    return np.mean(held.predicted == held.targets)


def cases():
    found = []
    for name, settings in MODELS.items():
        if settings().why_not_applicable(data_of("pixels").size):
            continue
        marks = [pytest.mark.slow] if "epochs" in settings.model_fields else []
        found += [pytest.param((name, kind), id=f"{name}-{kind}", marks=marks) for kind in KINDS]
    return found


@pytest.fixture(scope="module", params=cases())
def case(request, tmp_path_factory):
    name, kind = request.param
    trained = samples.fitted(name, data_of(kind))
    folder = tmp_path_factory.mktemp("mixed") / name
    trained.model.save(folder)
    return name, kind, trained, folder


@pytest.mark.parametrize("has_backbone", [False, True])
def test_every_model_applies_but_the_cnn_which_says_why(has_backbone):
    size = replace(data_of("pixels").size, has_backbone=has_backbone)
    reasons = {name: settings().why_not_applicable(size) for name, settings in MODELS.items()}
    assert {name: why for name, why in reasons.items() if why} == {
        "cnn": "it takes images alone, and there are other inputs"
    }


def test_the_photo_and_the_price_together_beat_each_alone(case):
    name, kind, trained, _ = case
    without_price = samples.fitted(name, data_of(kind, ["photo", "description"]))
    without_photo = samples.fitted(name, data_of(kind, ["price", "description"]))
    assert accuracy(trained) > 0.9
    assert accuracy(trained) > max(accuracy(without_price), accuracy(without_photo)) + 0.1


def test_the_saved_model_gives_the_same_scores_to_a_row_alone_or_among_others(case):
    _, kind, trained, folder = case
    table, _ = products(kind)
    loaded = load_classifier(folder)
    scores = trained.model.scores(table)
    np.testing.assert_allclose(loaded.scores(table), scores, atol=1e-9)
    for rows in ([5], [300, 7, 41]):
        np.testing.assert_allclose(loaded.scores(take(table, rows)), scores[rows], atol=1e-9)


def test_the_same_seed_gives_the_same_bytes(case, tmp_path):
    name, kind, _, folder = case
    samples.fitted(name, data_of(kind)).model.save(tmp_path / "again")
    assert tree_hash(tmp_path / "again") == tree_hash(folder)
