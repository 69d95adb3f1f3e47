"""A 3x3 convolution in a fifth of the multiplications, for training (Lavin and Gray 2016).

A line of pixels and a line of the kernel are two polynomials, and their convolution follows from
their product's values at a few points. Each step is a matrix product, so its gradient is one too.
`python -m benchmarks.winograd` measures what it saves.
"""

import math

import keras
import numpy as np
import tensorflow as tf

from classline.dataset.schema import Array
from classline.models.neural.runtime import Tensor

KERNEL_SIDE = 3
# With infinity, enough for a tile of seven pixels. More points would round too coarsely.
POINTS = np.array([0, 1, -1, 0.5, -0.5, 2, -2, 0.25])
LARGEST_TILE = len(POINTS) - 1
# Beyond these, moving to the points and back costs more than the product saves.
LARGEST_SIDE = 16
FEWEST_CHANNELS = 64
FEWEST_VALUES = 600


class Conv2D(keras.layers.Conv2D):
    """Keras's layer, computed by Winograd's method where that is faster."""

    def convolution_op(self, inputs: Tensor, kernel: Tensor) -> Tensor:
        _, height, width, channels = inputs.shape
        if self.compute_dtype != "float32" or not _is_faster(height, width, channels):
            return super().convolution_op(inputs, kernel)
        margin = 1 if self.padding == "same" else 0
        pixels_down, kernel_down, back_down = _transforms(height, margin)
        pixels_across, kernel_across, back_across = _transforms(width, margin)

        by_pixel = tf.transpose(inputs, (1, 2, 0, 3))  # (height, width, images, channels)
        pixels_at_points = _along_sides(pixels_down, pixels_across, by_pixel)
        kernel_at_points = _along_sides(kernel_down, kernel_across, kernel)
        products = pixels_at_points @ kernel_at_points  # (points, points, images, filters)
        outputs = _along_sides(back_down, back_across, products)
        return tf.transpose(outputs, (2, 0, 1, 3))  # (images, height, width, filters)


def _is_faster(height: int, width: int, channels: int) -> bool:
    return (
        max(height, width) <= LARGEST_SIDE
        and channels >= FEWEST_CHANNELS
        and height * width * channels >= FEWEST_VALUES
    )


def _transforms(side: int, margin: int) -> tuple[Array, Array, Array]:
    """Returns three matrices: pixels to points, the kernel to points, and products to pixels."""
    overlap = KERNEL_SIDE - 1
    outputs = side + 2 * margin - overlap
    tiles = math.ceil(outputs / LARGEST_TILE)
    tile = math.ceil(outputs / tiles)
    points = tile + overlap

    def at_points(coefficients: int) -> Array:
        """Returns the matrix that evaluates a polynomial, (points, coefficients)."""
        finite = np.vander(POINTS[: points - 1], coefficients, increasing=True)
        at_infinity = np.eye(coefficients)[-1]
        return np.vstack([finite, at_infinity])

    # These pick each tile's pixels from the line, with zeros beyond its ends.
    padded_line = np.eye(tiles * tile + overlap, side, -margin)
    windows = [padded_line[start : start + points] for start in range(0, tiles * tile, tile)]
    pixels_to_points = np.linalg.inv(at_points(points)).T @ windows  # (tiles, points, side)
    kernel_to_points = np.tile(at_points(KERNEL_SIDE), (tiles, 1))
    points_to_pixels = np.kron(np.eye(tiles), at_points(tile).T)[:outputs]
    return pixels_to_points.reshape(-1, side), kernel_to_points, points_to_pixels


def _along_sides(down: Array, across: Array, tensor: Tensor) -> Tensor:
    """Multiplies the tensor's first axis by `down`, and its second by `across`."""
    height, width, _, channels = tensor.shape
    result = tf.matmul(down.astype(np.float32), tf.reshape(tensor, (height, -1)))
    result = tf.matmul(across.astype(np.float32), tf.reshape(result, (len(down), width, -1)))
    return tf.reshape(result, (len(down), len(across), -1, channels))
