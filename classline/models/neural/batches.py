"""Which rows each step learns from, and how images are augmented. They stay uint8 throughout."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from classline.dataset.schema import Array

# Until this share of the training is done, a row's loss says little about how hard it is.
SHARE_ON_ALL_ROWS = 0.2
# Added to a row's rank from 0 to 1, so that a row that once looked easy can come back.
RANK_NOISE = 0.5


class Batches:
    """The batches of one training run.

    An epoch is as many steps as show each row once, whichever rows they do show.
    """

    def __init__(self, inputs: Array, size: int, shift: int, mirror: bool, seed: int) -> None:
        self.inputs = inputs
        self.size = size
        self.shift = shift
        self.mirror = mirror
        self.steps_per_epoch = math.ceil(len(inputs) / size)
        self.random = np.random.default_rng(seed)
        self.is_mirrored = self.random.integers(2, size=len(inputs)).astype(bool)
        self.running_loss = np.full(len(inputs), np.nan)

    def note(self, rows: Array, losses: Array) -> None:
        """Averages the rows' new losses into their running ones. A blind guess's loss is 1."""
        self.running_loss[rows] = np.nanmean([self.running_loss[rows], losses], axis=0)

    def deal(self, epochs: int, skip_easy_rows: bool) -> Iterator[tuple[Array, Array]]:
        """Yields each step's row numbers and their inputs, for at least this many epochs."""
        whole_passes = math.ceil(SHARE_ON_ALL_ROWS * epochs) if skip_easy_rows else epochs
        for _ in range(whole_passes):
            yield from self._one_pass(np.arange(len(self.inputs)))
        if skip_easy_rows:
            while True:  # the training loop counts the steps
                yield from self._one_pass(self._harder_half())

    def _harder_half(self) -> Array:
        count = len(self.inputs)
        easiest_first = self.running_loss.argsort(kind="stable")
        ranks = easiest_first.argsort() / count
        # A row that does worse than a guess may have a wrong label, so it gets the middle rank.
        ranks[self.running_loss > 1] = 0.5
        noisy_ranks = ranks + self.random.uniform(0, RANK_NOISE, count)
        return noisy_ranks.argsort()[count // 2 :]

    def _one_pass(self, rows: Array) -> Iterator[tuple[Array, Array]]:
        # By turns, so that two passes show an image both ways.
        self.is_mirrored[rows] = ~self.is_mirrored[rows]
        # The last batch is filled from the first: one shape means one compiled graph.
        steps = math.ceil(len(rows) / self.size)
        for batch_rows in np.resize(self.random.permutation(rows), (steps, self.size)):
            batch = self.inputs[batch_rows]
            if self.mirror:
                is_mirrored = self.is_mirrored[batch_rows]
                batch[is_mirrored] = batch[is_mirrored, :, ::-1]
            if self.shift:
                down, right = self.random.integers(-self.shift, self.shift + 1, (2, self.size))
                batch = shifted(batch, down, right)
            yield batch_rows, batch


def shifted(images: Array, down: Array, right: Array) -> Array:
    """Moves each image by its own offsets, and repeats its edge pixels to fill the gap."""
    count, height, width, channels = images.shape
    margin = int(max(np.abs(down).max(), np.abs(right).max()))
    padded = np.pad(images, ((0, 0), (margin, margin), (margin, margin), (0, 0)), mode="edge")
    # With a line's pixels and channels on one axis, a line is copied in one piece.
    lines = padded.reshape(count, height + 2 * margin, -1)
    # (images, top, left, height, width * channels)
    windows = sliding_window_view(lines, (height, width * channels), axis=(1, 2))
    tops = margin - down
    lefts = (margin - right) * channels
    return windows[np.arange(count), tops, lefts].reshape(images.shape)
