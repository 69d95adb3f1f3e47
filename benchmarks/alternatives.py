"""What a user would otherwise run, as plain scripts. Each prints its seconds and accuracy.

Usage: python -m benchmarks.alternatives NAME
"""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from classline.dataset.schema import Array
from classline.dataset.storage import Dataset
from classline.ingest.formats.load import read_source
from classline.workspace.dataset_files import read_dataset_file
from classline.workspace.snapshots import locate

Figures = dict[str, float]


def built_in(name: str) -> Dataset:
    source = read_dataset_file(name).source
    return read_source(source, locate(name, source))


def pixels(dataset: Dataset) -> Array:
    """Returns a dataset's images as one array: (rows, height, width, channels)."""
    return dataset.inputs[dataset.info.input_schema.image_column].array.pixels


def _arrays(name: str) -> tuple[Any, Any, Any, Any]:
    dataset = built_in(name)
    test, labels = dataset.index["official_test"].to_numpy(), dataset.index["label"].to_numpy(int)
    images = pixels(dataset)
    return images[~test], labels[~test], images[test], labels[test]


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def classic_epoch() -> Figures:
    """One steady float32 epoch of the VGG-style CIFAR-10 network, from a tenth of one."""
    import keras
    from keras import layers

    plain = {"activation": "relu", "kernel_initializer": "he_uniform"}
    model = keras.Sequential([keras.Input((32, 32, 3))])
    for filters in (32, 64, 128):
        model.add(layers.Conv2D(filters, 3, padding="same", **plain))
        model.add(layers.Conv2D(filters, 3, padding="same", **plain))
        model.add(layers.MaxPooling2D())
    for layer in (layers.Flatten(), layers.Dense(128, **plain), layers.Dense(10, "softmax")):
        model.add(layer)
    model.compile(keras.optimizers.SGD(0.001, 0.9), "sparse_categorical_crossentropy")
    images, labels, _, _ = _arrays("cifar10")
    images, labels = images[:5000] / np.float32(255), labels[:5000]
    model.fit(images[:648], labels[:648], 64, verbose=0)  # compiles both batch sizes
    return {"seconds": 10 * _seconds(lambda: model.fit(images, labels, 64, verbose=0))}


def keras_convnet() -> Figures:
    """The network of the MNIST example in Keras's documentation."""
    import keras
    from keras import layers

    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((28, 28, 1))])
    for filters in (32, 64):
        model.add(layers.Conv2D(filters, 3, activation="relu"))
        model.add(layers.MaxPooling2D())
    for layer in (layers.Flatten(), layers.Dropout(0.5), layers.Dense(10, "softmax")):
        model.add(layer)
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    images, labels, test_images, test_labels = _arrays("mnist")
    images = images / np.float32(255)
    seconds = _seconds(lambda: model.fit(images, labels, 128, 15, verbose=0, validation_split=0.1))
    return {
        "seconds": seconds,
        "accuracy": model.evaluate(test_images / 255, test_labels, verbose=0)[1],
    }


def _on_mnist(estimator: Any, brightest: int = 1) -> Figures:
    images, labels, test_images, test_labels = _arrays("mnist")
    rows, test_rows = (x.reshape(len(x), -1) / brightest for x in (images, test_images))
    seconds = _seconds(lambda: estimator.fit(rows, labels))
    return {"seconds": seconds, "accuracy": estimator.score(test_rows, test_labels)}


def sklearn_sgd(brightest: int = 1) -> Figures:
    from sklearn.linear_model import SGDClassifier

    return _on_mnist(SGDClassifier(random_state=0), brightest)


def sklearn_sgd_scaled() -> Figures:
    return sklearn_sgd(255)


def sklearn_forest() -> Figures:
    from sklearn.ensemble import RandomForestClassifier

    return _on_mnist(RandomForestClassifier(random_state=0))


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]()))
