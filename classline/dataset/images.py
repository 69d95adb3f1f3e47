"""Images as a column of a DataFrame."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray, ExtensionDtype

from classline.dataset.schema import IMAGES


class ImageType(ExtensionDtype):
    name = "image"
    type = np.ndarray

    @classmethod
    def construct_array_type(cls) -> Any:
        return Images


class Images(ExtensionArray):
    """Small images of one size. They may have the features that a backbone found in the originals.

    >>> table = image_table(np.zeros((5, 8, 8, 1), np.uint8))
    >>> table[:2]["images"].array.pixels.shape
    (2, 8, 8, 1)
    """

    dtype = ImageType()

    def __init__(
        self,
        pixels: NDArray[np.uint8],
        features: NDArray[Any] | None = None,
        is_missing: NDArray[np.bool_] | None = None,
    ) -> None:
        # (rows, height, width, channels)
        self.pixels = pixels
        # (rows, features)
        self.features = features
        # A row without an image has black pixels, and the features of those.
        self.is_missing = np.zeros(len(pixels), bool) if is_missing is None else is_missing

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, rows: Any) -> Any:
        if pd.api.types.is_integer(rows):
            return self.pixels[rows]
        features = None if self.features is None else self.features[rows]
        return Images(self.pixels[rows], features, self.is_missing[rows])

    # pandas needs the rest to select, copy and join rows.

    @property
    def nbytes(self) -> int:
        return self.pixels.nbytes + (0 if self.features is None else self.features.nbytes)

    def isna(self) -> NDArray[np.bool_]:
        return self.is_missing

    def take(self, indices: Any, *, allow_fill: bool = False, fill_value: Any = None) -> Self:
        return self[np.asarray(indices, int)]

    def copy(self) -> Self:
        """Shares the arrays, which nothing changes in place."""
        return type(self)(self.pixels, self.features, self.is_missing)

    @classmethod
    def _concat_same_type(cls, pieces: Sequence[Self]) -> Self:
        pixels = np.concatenate([piece.pixels for piece in pieces])
        features = [piece.features for piece in pieces if piece.features is not None]
        is_missing = np.concatenate([piece.is_missing for piece in pieces])
        return cls(pixels, np.concatenate(features) if features else None, is_missing)


def image_table(pixels: NDArray[np.uint8]) -> pd.DataFrame:
    return pd.DataFrame({IMAGES: Images(pixels)})
