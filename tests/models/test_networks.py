import itertools
import sys

import numpy as np
import onnx
import pandas as pd
import pytest
from scipy.special import softmax

from classline.models.neural.batches import Batches, shifted
from classline.models.neural.network import Network
from classline.models.neural.runtime import start_keras
from classline.models.neural.settings import NeuralSettings
from classline.models.neural.stepper import Stepper
from classline.project.files import tree_hash
from tests import samples
from tests.project import ROOT, Project
from tests.samples import fitted

TRAIN_BOTH = """
import pathlib, sys
from tests import samples
for name in ("mlp", "cnn"):
    trained = samples.fitted(name, samples.training_data(*samples.digits(100)), epochs=1, shift=1)
    trained.model.save(pathlib.Path(sys.argv[1], name))
"""
PREDICT = """
import sys, numpy
from classline import load_classifier
load_classifier(sys.argv[1]).predict(numpy.zeros((1, 8, 8, 1), "uint8"))
print(*{"keras", "tensorflow", "sklearn", "mlflow", "dvc", "onnxruntime"} & set(sys.modules))
"""


@pytest.mark.slow
def test_onnx_is_the_same_in_every_process_agrees_with_keras_and_needs_no_keras(tmp_path):
    outside = Project(tmp_path)
    for seed in "12":
        outside.environment["PYTHONHASHSEED"] = seed
        outside.run(sys.executable, "-c", TRAIN_BOTH, tmp_path / seed, cwd=ROOT)
    assert tree_hash(tmp_path / "1") == tree_hash(tmp_path / "2")
    assert (
        outside.run(sys.executable, "-c", PREDICT, tmp_path / "1/cnn", cwd=ROOT).stdout
        == "onnxruntime\n"
    )

    images = samples.digits(9)[0]
    for member in (tmp_path / "1/mlp/mlp-1", tmp_path / "1/cnn/cnn-1"):
        nodes = onnx.load(member / "network.onnx").graph.node
        # Whether the converter writes this field varies by process.
        assert not any(node.HasField("domain") for node in nodes)
        theirs = start_keras().saving.load_model(member / "network.keras")(images.astype("float32"))
        np.testing.assert_allclose(
            Network((member / "network.onnx").read_bytes()).logits(images), theirs, atol=1e-4
        )


def test_a_step_learns_what_keras_own_step_does():
    keras, random = start_keras(), np.random.default_rng(0)
    inputs, targets = random.normal(size=(8, 5)), np.eye(3)[np.arange(8) % 3]
    ours, theirs = (keras.Sequential([keras.Input((5,)), keras.layers.Dense(3)]) for _ in "12")
    theirs.set_weights(ours.get_weights())
    theirs.compile(
        keras.optimizers.Adam(0.1, weight_decay=0.2),
        keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=0.1),
    )
    settings = NeuralSettings(learning_rate=1, weight_decay=0.2, label_smoothing=0.1)
    stepper = Stepper(ours, settings, batch_size=8)
    for _ in range(3):
        theirs.reset_metrics()
        losses, _ = stepper.step(inputs, targets, 0.1)
        assert losses.mean() == pytest.approx(theirs.train_on_batch(inputs, targets), abs=1e-5)
    np.testing.assert_allclose(ours.get_weights()[0], theirs.get_weights()[0], atol=1e-5)


@pytest.mark.parametrize(
    ("height", "width", "padding"),
    [(1, 10, "same"), (3, 16, "same"), (15, 7, "same"), (16, 8, "valid"), (3, 11, "valid")],
)
def test_the_quick_convolution_and_its_gradients_equal_the_plain_one(height, width, padding):
    keras = start_keras()
    import tensorflow as tf

    from classline.models.neural import winograd

    random = np.random.default_rng(0)
    images = tf.constant(
        random.normal(size=(2, height, width, winograd.FEWEST_CHANNELS)), "float32"
    )
    kernel = tf.constant(random.normal(size=(3, 3, winograd.FEWEST_CHANNELS, 5)), "float32")
    results = []
    for kind in (winograd.Conv2D, keras.layers.Conv2D):
        with tf.GradientTape() as tape:
            tape.watch([images, kernel])
            outputs = kind(5, 3, padding=padding).convolution_op(images, kernel)
            loss = tf.reduce_sum(outputs**2)
        results.append([outputs, *tape.gradient(loss, [images, kernel])])
    for quick, plain in zip(*results, strict=True):
        np.testing.assert_allclose(quick, plain, atol=1e-3 * np.abs(plain).max())
    assert not np.array_equal(results[0][1], results[1][1])  # it did take the other way


def test_skipping_easy_rows_keeps_the_curve_of_all_rows_and_learns_past_wrong_labels():
    images, labels = samples.digits(1000)
    is_wrong = np.arange(1000) % 10 == 3
    given = np.where(is_wrong, (labels + 1 + np.arange(1000) % 9) % 10, labels)
    data = samples.training_data(images, given)
    result = fitted("cnn", data, epochs=6, skip_easy_rows=True)
    assert len(result.notes.curve) == 6
    # Of the harder half alone, a fifth would be wrong.
    assert result.notes.curve[-1]["accuracy"] > 0.85
    held = data.is_validation
    answers = result.model.logits(samples.as_table(images[held])).argmax(1)
    assert np.mean(answers == labels[held]) > 1 - is_wrong.mean()  # better than its teacher


def test_early_stopping_keeps_the_best_epoch_and_a_refit_leaves_the_scores_honest():
    random = np.random.default_rng(0)
    noise = samples.training_data(
        pd.DataFrame(random.normal(size=(200, 20))).add_prefix("x"), np.arange(200) % 2
    )
    options = {
        "epochs": 60,
        "early_stopping": True,
        "patience": 3,
        "schedule": "constant",
        "label_smoothing": 0.1,
    }
    stopped = fitted("mlp", noise, **options)
    losses = [epoch["val_loss"] for epoch in stopped.notes.curve]
    assert stopped.notes.settings["epochs"] == np.argmin(losses) + 1 == len(losses) - 3

    held = noise.examples[noise.is_validation]
    smoothed = np.eye(2)[held.targets] * 0.9 + 0.05
    kept_loss = -(smoothed * np.log(softmax(stopped.model.logits(held.inputs), 1))).sum(1).mean()
    assert kept_loss == pytest.approx(min(losses), rel=1e-4)

    refitted = fitted("mlp", noise, refit=True, **options)
    np.testing.assert_array_equal(
        refitted.scored["validation"].scores, stopped.scored["validation"].scores
    )
    assert not np.allclose(refitted.model.logits(held.inputs), stopped.model.logits(held.inputs))


@pytest.mark.slow
def test_a_colour_network_takes_oblong_images_and_is_saved_in_float32(tmp_path):
    random = np.random.default_rng(0)
    targets = np.arange(200) % 3
    images = (
        random.integers(0, 150, (200, 32, 40, 3))
        + 100 * np.eye(3, dtype=int)[targets][:, None, None]
    )
    result = fitted(
        "cnn",
        samples.training_data(images.astype(np.uint8), targets),
        epochs=8,
        filters=[8, 8, 16],
        mirror=True,
    )
    assert result.notes.curve[-1]["val_accuracy"] == 1
    result.model.save(tmp_path / "cnn")
    assert (
        start_keras().saving.load_model(tmp_path / "cnn/cnn-1/network.keras").dtype_policy.name
        == "float32"
    )


@pytest.mark.slow
def test_the_textbook_network_has_its_published_size():
    data = samples.training_data(np.zeros((20, 32, 32, 3), np.uint8), np.arange(20) % 10)
    result = fitted(
        "cnn", data, architecture="vgg", filters=[32, 64, 128], optimizer="sgd", epochs=1
    )
    assert sum(layer["parameters"] for layer in result.notes.layers) == 550_570


def test_an_epoch_shows_every_image_and_mirrors_it_by_turns():
    images, _ = samples.digits(50)
    steps = list(Batches(images, 16, shift=0, mirror=True, seed=0).deal(2, skip_easy_rows=False))
    first, second = (
        {row: image for batch in epoch for row, image in zip(*batch, strict=True)}
        for epoch in (steps[:4], steps[4:])
    )
    assert sorted(first) == list(range(50))
    assert all(np.array_equal(first[row], second[row][:, ::-1]) for row in first)


def test_later_passes_take_the_hard_rows_always_and_the_easiest_never():
    batches, shown = Batches(np.zeros((1000, 1)), 50, shift=0, mirror=False, seed=0), []
    for rows, _ in itertools.islice(batches.deal(10, skip_easy_rows=True), 200):
        batches.note(rows, losses=rows / 950)
        shown.append(rows)
    assert set(np.bincount(np.ravel(shown[:40]))) == {2}
    later = np.bincount(np.ravel(shown[40:]))
    assert (set(later[:150]), set(later[850:950])) == ({0}, {16})
    assert 0 < later[450:550].min() <= later[450:550].max() < 16
    assert 6 < later[951:].mean() < 12  # worse than a guess, so shown as often as without skipping


def test_a_shift_moves_each_image_by_its_own_offset():
    images = np.zeros((2, 5, 6, 3), np.uint8)
    images[:, 2, 2, 1] = 9
    moved = shifted(images, np.array([1, -2]), np.array([0, 2]))
    assert np.argwhere(moved).tolist() == [[0, 3, 2, 1], [1, 0, 4, 1]]
