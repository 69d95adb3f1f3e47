"""What every model must do."""

import numpy as np
import pandas as pd
import pytest

from classline import load_classifier
from classline.dataset.schema import take
from classline.models.catalogue import settings_classes
from classline.project.errors import UserError
from classline.project.files import tree_hash
from tests import samples
from tests.samples import fitted

MODELS = settings_classes()
DATA = {
    "images": samples.training_data(*samples.digits()),
    "table": samples.customer_data(),
    "text": samples.training_data(*samples.messages()),
}


def applies(name, kind):
    return not MODELS[name]().why_not_applicable(DATA[kind].size)


def case_of(name, value):
    is_network = "epochs" in MODELS[name].model_fields
    return pytest.param(value, id="-".join(np.ravel(value)), marks=[pytest.mark.slow] * is_network)


CASES = [case_of(name, (name, kind)) for name in MODELS for kind in DATA if applies(name, kind)]
ON_IMAGES = [case_of(name, name) for name in MODELS if applies(name, "images")]


@pytest.fixture(scope="module", params=CASES)
def case(request, tmp_path_factory):
    name, kind = request.param
    result, folder = fitted(name, DATA[kind]), tmp_path_factory.mktemp("models") / name
    result.model.save(folder)
    return name, kind, result, folder


def test_which_models_apply_to_which_data():
    shipped = "boosting", "cnn", "extra_trees", "kernel", "logistic", "mlp", "random_forest", "sgd"
    assert {kind: [name for name in shipped if not applies(name, kind)] for kind in DATA} == {
        "images": ["boosting", "extra_trees", "kernel", "logistic"],
        "table": ["cnn"],
        "text": ["boosting", "cnn", "extra_trees", "kernel"],
    }


def test_it_learns_and_leaves_nothing_auto(case):
    _, _, result, _ = case
    held = result.scored["validation"]
    assert np.mean(held.predicted == held.targets) > 0.85
    np.testing.assert_allclose(held.scores.sum(1), 1)
    assert "auto" not in result.notes.settings.values()


def test_the_saved_model_gives_the_same_answers_to_a_row_alone_or_among_others(case):
    _, kind, result, folder = case
    data, loaded = DATA[kind], load_classifier(str(folder))
    inputs = data.examples[data.is_validation].inputs
    scores = result.model.scores(inputs)
    np.testing.assert_allclose(loaded.predict_proba(inputs), scores, atol=1e-9)
    assert loaded.predict(inputs).tolist() == [
        data.classes[n] for n in result.notes.decision.classes(scores)
    ]
    np.testing.assert_allclose(loaded.scores(take(inputs, slice(5, 6))), scores[5:6], atol=1e-9)
    assert {path.suffix for path in folder.rglob("*.*")} <= {
        ".json",
        ".npz",
        ".skops",
        ".keras",
        ".onnx",
    }


def test_the_same_seed_gives_the_same_bytes(case, tmp_path):
    name, kind, _, folder = case
    fitted(name, DATA[kind]).model.save(tmp_path / "again")
    assert tree_hash(tmp_path / "again") == tree_hash(folder)


def test_a_corrupt_file_is_named(case, tmp_path):
    case[2].model.save(folder := tmp_path / case[0])
    largest = max(folder.glob("*/*"), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:-20])
    with pytest.raises(UserError, match=f"{largest.name} is missing or damaged"):
        load_classifier(folder)


@pytest.mark.parametrize("name", MODELS)
def test_its_search_space_holds_valid_settings(name):
    for key, options in MODELS[name].search_space.items():
        for value in options if isinstance(options, list) else [options.low, options.high]:
            assert getattr(MODELS[name](**{key: value}), key) == value


@pytest.mark.parametrize("name", ON_IMAGES)
def test_brightness_alone_can_be_the_class(name):
    random = np.random.default_rng(0)
    targets = np.arange(400) % 2
    images = random.integers(0, 100, (400, 8, 8, 1)) + 100 * targets[:, None, None, None]
    held = fitted(name, samples.training_data(images.astype(np.uint8), targets)).scored[
        "validation"
    ]
    assert np.mean(held.predicted == held.targets) > 0.95


@pytest.mark.parametrize("name", ON_IMAGES)
def test_a_few_images_a_class_are_enough_to_learn_from(name):
    images, labels = samples.digits(250)
    data = samples.training_data(images[labels < 2], labels[labels < 2], validation_every=2)
    held = fitted(name, data).scored["validation"]
    assert np.mean(held.predicted == held.targets) > 0.9


ON_TABLES = [case_of(name, name) for name in MODELS if applies(name, "table")]


@pytest.mark.parametrize("name", ON_TABLES)
@pytest.mark.parametrize("unit", [1e-10, 1e12])
def test_the_unit_of_a_number_makes_no_difference(name, unit):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)), columns=["x", "noise"])
    data = samples.training_data(table.assign(x=table["x"] * unit), (table["x"] > 0).astype(int))
    held = fitted(name, data).scored["validation"]
    assert np.mean(held.predicted == held.targets) > 0.93


@pytest.mark.parametrize("name", ["random_forest", "extra_trees"])
def test_one_huge_value_does_not_blind_a_forest(name):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)), columns=["x", "noise"])
    table.loc[:9, "x"] = 1e12
    held = fitted(name, samples.training_data(table, (table["x"] > 0).astype(int)))
    held = held.scored["validation"]
    assert np.mean(held.predicted == held.targets) > 0.93


@pytest.mark.parametrize("name", ON_TABLES)
def test_the_largest_seed_serves_every_fold(name):
    held = fitted(name, DATA["table"], {"cv_folds": 2}, seed=2**32 - 1).scored["cv"]
    assert np.mean(held.predicted == held.targets) > 0.8
