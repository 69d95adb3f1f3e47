"""A fit's result does not depend on the networks that the process has traced before."""

import numpy as np
import pytest

from classline.models.interface import Lesson, model_file
from classline.models.neural import tracing
from tests import samples

pytestmark = pytest.mark.slow

SMALL = {"mlp": {"units": [8], "epochs": 2}, "cnn": {"filters": [4], "epochs": 2}}


@pytest.fixture(autouse=True)
def _empty_cache(monkeypatch):
    monkeypatch.setattr(tracing, "_cache", {})


def trained_files(name, seed=0, rows=60, **changes):
    images, targets = samples.digits(rows)
    lesson = Lesson(images, targets, 10, seed, name, groups=np.arange(rows))
    model = model_file(name)
    settings = model.Settings(**SMALL[name], batch_size=16, dropout=0.2, **changes)
    network = model.fit(settings, lesson).predictor
    return network.onnx, network.keras_file


@pytest.mark.parametrize("name", SMALL)
def test_another_fold_reuses_the_traced_network_and_gets_the_bytes_of_a_new_one(name):
    trained_files(name, seed=1, rows=50)
    reused = trained_files(name)
    assert len(tracing._cache) == 1
    tracing._cache.clear()
    assert trained_files(name) == reused


@pytest.mark.parametrize(
    "change",
    [
        {"optimizer": "sgd"},
        {"momentum": 0.5},
        {"weight_decay": 0.9},
        {"loss": "squared_error"},
        {"label_smoothing": 0.3},
    ],
    ids=str,
)
def test_a_setting_that_the_layers_do_not_show_gets_its_own_trace(change):
    assert trained_files("mlp") != trained_files("mlp", **change)


def test_only_a_few_networks_are_kept(monkeypatch):
    monkeypatch.setattr(tracing, "MOST_NETWORKS_KEPT", 1)
    trained_files("mlp")
    trained_files("mlp", activation="tanh")
    assert len(tracing._cache) == 1
