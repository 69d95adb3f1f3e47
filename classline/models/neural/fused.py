"""BatchNorm as one TensorFlow kernel, for training. Saved networks hold Keras's own layer."""

import keras
import tensorflow as tf

from classline.models.neural.runtime import Tensor


class BatchNormalization(keras.layers.BatchNormalization):
    """Makes two passes over an activation, where Keras's layer makes a dozen in float32."""

    def call(self, inputs: Tensor, training: bool | None = None, mask: Tensor = None) -> Tensor:
        if not training:
            return super().call(inputs, training=training)
        outputs, mean, variance = tf.compat.v1.nn.fused_batch_norm(
            inputs, tf.ones(inputs.shape[-1]), self.beta.value, epsilon=self.epsilon
        )
        for moving, value in ((self.moving_mean, mean), (self.moving_variance, variance)):
            moving.assign(moving * self.momentum + value * (1 - self.momentum))
        return outputs
