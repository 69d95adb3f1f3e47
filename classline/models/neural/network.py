"""A trained network as a predictor. It runs on ONNX Runtime, and needs no Keras."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from classline.dataset.schema import Array
from classline.features.onnx_session import Session
from classline.models.neural.batches import shifted
from classline.project.files import read_json, write_json

# Few enough that a batch's activations stay in the processor's cache.
VALUES_AT_ONCE = 2**15
SMALLEST_BATCH = 16
# A single row takes another path through the matrix product, which rounds differently.
ROW_STEP = 4


@dataclass
class Network:
    """A network in float32, whatever it was trained in, so that it runs on any processor."""

    onnx: bytes
    # An image's logits are averaged over views like those that the network was trained on.
    mirror: bool = False
    shift: bool = False
    # The same network for those who want to look into it or train it further.
    keras_file: bytes = b""

    @cached_property
    def _session(self) -> Session:
        return Session(self.onnx)

    def logits(self, inputs: Array) -> Array:
        batch_size = max(VALUES_AT_ONCE // inputs[0].size, SMALLEST_BATCH)
        batch_size = min(batch_size, len(inputs))
        batch_size = math.ceil(batch_size / ROW_STEP) * ROW_STEP

        def run(batch: Array) -> Array:
            return self._session.run(None, {"inputs": batch})[0]

        logits_of_views = [in_batches(run, view, batch_size) for view in self._views(inputs)]
        return np.mean(logits_of_views, axis=0)

    def _views(self, inputs: Array) -> Iterator[Array]:
        yield inputs
        second_view = inputs
        if self.mirror:
            second_view = inputs[:, :, ::-1]
            yield second_view
        if self.shift:
            one_pixel = np.ones(len(inputs), int)
            yield shifted(inputs, one_pixel, one_pixel)
            yield shifted(second_view, -one_pixel, -one_pixel)

    def save(self, folder: Path) -> None:
        write_json(folder / "network.json", {"mirror": self.mirror, "shift": self.shift})
        (folder / "network.onnx").write_bytes(self.onnx)
        (folder / "network.keras").write_bytes(self.keras_file)


def load(folder: Path) -> Network:
    onnx = (folder / "network.onnx").read_bytes()
    views = read_json(folder / "network.json")
    return Network(onnx, mirror=views["mirror"], shift=views["shift"])


def in_batches(run: Callable[[Array], Array], inputs: Array, size: int) -> Array:
    """Applies `run` to batches of one size. The last is filled up with zeros."""
    pieces = []
    for start in range(0, len(inputs), size):
        rows = inputs[start : start + size]
        batch = np.zeros((size, *inputs.shape[1:]), np.float32)
        batch[: len(rows)] = rows
        pieces.append(run(batch)[: len(rows)])
    return np.concatenate(pieces).astype(np.float64)
