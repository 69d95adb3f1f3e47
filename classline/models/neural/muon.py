"""Muon for convolution kernels, Adam for the rest. Keras's own Muon leaves kernels to AdamW."""

import math

import keras
from keras import ops

from classline.models.neural.runtime import Tensor

# An odd quintic that pushes every singular value towards 1 (Jordan et al. 2024).
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_STEPS = 3
# Muon's rate is far too high for Adam.
ADAM_SHARE_OF_RATE = 0.15
# A kernel's axes are its height, width, channels and filters.
KERNEL_AXES = 4


class Muon(keras.optimizers.Adam):
    def __init__(
        self, learning_rate: float, momentum: float, compute_dtype: str, **options: object
    ) -> None:
        super().__init__(learning_rate, **options)
        self.momentum = momentum
        self.compute_dtype = compute_dtype

    def update_step(self, gradient: Tensor, variable: Tensor, learning_rate: Tensor) -> None:
        if len(variable.shape) != KERNEL_AXES:
            super().update_step(gradient, variable, learning_rate * ADAM_SHARE_OF_RATE)
            return
        filters = variable.shape[-1]
        velocity = self._momentums[self._get_variable_index(variable)]
        new_velocity = velocity * self.momentum + gradient
        self.assign(velocity, new_velocity)
        nesterov = gradient + new_velocity * self.momentum
        matrix = ops.reshape(nesterov, (-1, filters))  # (height * width * channels, filters)
        step = ops.reshape(self._orthogonal(matrix), variable.shape)
        # BatchNorm undoes a kernel's size, so holding it fixed takes the place of weight decay.
        rescale = math.sqrt(filters) / _norm(variable)
        self.assign(variable, variable * rescale - step * learning_rate)

    def _orthogonal(self, matrix: Tensor) -> Tensor:
        """Returns nearly the same directions, each with a singular value of about 1."""
        linear, cubic, quintic = NEWTON_SCHULZ
        matrix = ops.cast(matrix / _norm(matrix), self.compute_dtype)
        identity = ops.eye(matrix.shape[1], dtype=self.compute_dtype)
        for _ in range(NEWTON_SCHULZ_STEPS):
            gram = ops.matmul(ops.transpose(matrix), matrix)
            polynomial = linear * identity + cubic * gram + quintic * ops.matmul(gram, gram)
            matrix = ops.matmul(matrix, polynomial)
        return ops.cast(matrix, "float32")


def _norm(tensor: Tensor) -> Tensor:
    return ops.sqrt(ops.sum(ops.square(tensor))) + 1e-12  # never 0, since it divides
