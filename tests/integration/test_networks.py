"""Training on JAX."""

import sys

import numpy as np
import onnxruntime

from classline.models.classifier import load_classifier
from tests import samples
from tests.project import ROOT, Project

ON_JAX = """
import sys, pathlib, numpy
from tests import samples

for name in ("mlp", "cnn"):
    data = samples.training_data(*samples.digits())
    trained = samples.fitted(name, data, backend="jax", epochs=12)
    trained.model.save(pathlib.Path(sys.argv[1], name))
    member = f"{sys.argv[1]}/{name}/{name}-1"
    network = sys.modules["keras"].saving.load_model(f"{member}/network.keras", compile=False)
    inputs = numpy.random.default_rng(0).random((5, *network.input_shape[1:]), "float32")
    numpy.savez(f"{sys.argv[1]}/{name}.npz", inputs=inputs, logits=network(inputs))
assert sys.modules["keras"].backend.backend() == "jax"
"""


def test_networks_trained_on_jax_predict_the_same_once_saved(tmp_path):
    Project(tmp_path).run(sys.executable, "-c", ON_JAX, tmp_path, cwd=ROOT)
    data = samples.training_data(*samples.digits())
    held = data.examples[data.is_validation]
    for name in ("mlp", "cnn"):
        on_jax = np.load(tmp_path / f"{name}.npz")
        saved = onnxruntime.InferenceSession(tmp_path / name / f"{name}-1/network.onnx")
        logits = saved.run(None, {"inputs": on_jax["inputs"]})[0]
        np.testing.assert_allclose(logits, on_jax["logits"], atol=1e-3)
        scores = load_classifier(tmp_path / name).scores(held.inputs)
        assert np.mean(scores.argmax(1) == held.targets) > 0.9


TABM_ON_JAX = """
from tests import samples

data = samples.training_data(*samples.loans(900))
trained = samples.fitted("mlp", data, {"calibrate": False}, backend="jax")
held = trained.scored["validation"]
print(*held.scores[range(len(held.rows)), held.targets])
print(min(epoch["val_loss"] for epoch in trained.notes.curve))
"""


def test_tabm_on_jax_is_saved_with_the_averaged_weights_of_its_best_epoch(tmp_path):
    output = Project(tmp_path).run(sys.executable, "-c", TABM_ON_JAX, cwd=ROOT).stdout
    *of_true_classes, lowest_loss = map(float, output.split())
    assert lowest_loss < 0.25
    np.testing.assert_allclose(-np.log(of_true_classes).mean(), lowest_loss, rtol=1e-3)
