"""Images that no backbone has seen: their pixels, whole or coarse."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from classline.dataset.schema import Array
from classline.features.interface import Matrix

# An image beside other columns is averaged down to this many cells a side.
COARSE_SIDE = 8


@dataclass(frozen=True)
class Pixels:
    """Hands the images to the model as they are."""

    column: str

    def transform(self, inputs: pd.DataFrame) -> Matrix:
        return inputs[self.column].array.pixels

    def save(self, folder: Path) -> None:
        """There is nothing fitted to save."""


def coarse_pixels(pixels: Array) -> Array:
    coarse = pixels
    for axis in (1, 2):
        bands = np.array_split(coarse, min(COARSE_SIDE, coarse.shape[axis]), axis)
        coarse = np.stack([band.mean(axis) for band in bands], axis)
    return coarse.reshape(len(coarse), -1)
