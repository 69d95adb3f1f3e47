"""Images as flat vectors, for the scikit-learn models."""

from collections.abc import Callable

import numpy as np

from classline.dataset.schema import Array
from classline.features.interface import Matrix, Scaling

ROWS_AT_ONCE = 2048
BRIGHTEST = 255
# A typical image's mean and deviation, and a unit that makes their differences about 1.
TYPICAL_MEAN = 128
TYPICAL_DEVIATION = 64
BRIGHTNESS_UNIT = 16


def vectors(inputs: Matrix, scaling: Scaling, dtype: str = "float32") -> Matrix:
    """Returns a row of numbers for each image. A table's rows arrive scaled, and stay as they are.

    `standard` scales each image by its own mean and deviation.

    >>> vectors(np.full((1, 2, 2, 1), 255, np.uint8), "unit").tolist()
    [[1.0, 1.0, 1.0, 1.0]]
    """
    if inputs.ndim == 2:
        return inputs.astype(dtype, copy=False)
    pixels = inputs.reshape(len(inputs), -1)  # (images, pixels)
    if scaling == "none":
        return pixels.astype(dtype)
    if scaling == "unit":
        return np.divide(pixels, BRIGHTEST, dtype=dtype)
    return _standardised(pixels, dtype)


def _standardised(pixels: Array, dtype: str) -> Array:
    """Returns each image's mean, its deviation and then its scaled pixels.

    The first two stay because the classes may differ in brightness.
    """
    image_count, pixel_count = pixels.shape
    result = np.empty((image_count, 2 + pixel_count), dtype)
    mean = pixels.mean(1, dtype, keepdims=True)
    centred = np.subtract(pixels, mean, out=result[:, 2:])  # in place, since it may be gigabytes
    variance = np.einsum("ij,ij->i", centred, centred) / pixel_count
    deviation = np.sqrt(variance + 1)[:, None]  # never 0, even for a blank image
    centred /= deviation
    result[:, 0:1] = (mean - TYPICAL_MEAN) / BRIGHTNESS_UNIT
    result[:, 1:2] = (deviation - TYPICAL_DEVIATION) / BRIGHTNESS_UNIT
    return result


def in_chunks(function: Callable[[Matrix], Array], inputs: Matrix) -> Array:
    """Applies `function` to some rows at a time, which bounds the memory that it takes."""
    starts = range(0, inputs.shape[0], ROWS_AT_ONCE)
    return np.concatenate([function(inputs[start : start + ROWS_AT_ONCE]) for start in starts])
