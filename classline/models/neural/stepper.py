"""A compiled network that takes training steps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain

import numpy as np

from classline.dataset.schema import Array
from classline.models.neural.objective import loss_function, optimizer
from classline.models.neural.runtime import KerasModel, Tensor
from classline.models.neural.settings import NeuralSettings

# Takes a batch, its one-hot targets and the learning rate. Gives each row's loss and logits.
Step = Callable[[Array, Array, float], tuple[Array, Array]]


class Stepper:
    """A network, its loss and its optimizer. `step` trains it on one batch."""

    def __init__(self, model: KerasModel, settings: NeuralSettings, batch_size: int) -> None:
        self.model = model
        self.batch_size = batch_size
        self.loss = loss_function(settings)
        self.optimizer = optimizer(settings)
        self.optimizer.build(model.trainable_variables)
        if settings.backend == "tensorflow":
            self.step = self._step_in_tensorflow()
        else:
            self.step = self._step_in_jax()

    def restart(self, untrained: KerasModel) -> None:
        """Takes over an equal network's weights and random state, and resets the optimizer."""
        for variable, value in zip(self.model.variables, untrained.variables, strict=True):
            variable.assign(value)
        for variable in self.optimizer.variables:
            variable.assign(np.zeros(variable.shape, variable.dtype))

    @contextmanager
    def answering(self) -> Iterator[None]:
        """Gives the network the weights that it answers with: their moving average, if any."""
        if not self.optimizer.use_ema:
            yield
            return
        learning = self.model.get_weights()
        self.optimizer.finalize_variable_values(self.model.trainable_variables)
        # A copy, since JAX's predictions would use up the arrays that the optimizer still holds.
        self.model.set_weights(self.model.get_weights())
        yield
        self.model.set_weights(learning)

    def _step_in_tensorflow(self) -> Step:
        """Traces a step. Keras's `train_on_batch` takes longer to call than a small step to run."""
        import tensorflow as tf

        def update(inputs: Tensor, targets: Tensor, rate: Tensor) -> tuple[Tensor, Tensor]:
            self.optimizer.learning_rate.assign(rate)
            with tf.GradientTape() as tape:
                logits = self.model(inputs, training=True)
                losses = self.loss(targets, logits)
                loss = tf.reduce_mean(losses)
            variables = self.model.trainable_variables
            self.optimizer.apply(tape.gradient(loss, variables), variables)
            return losses, logits

        traced = tf.function(update, autograph=False).get_concrete_function(
            tf.TensorSpec((self.batch_size, *self.model.input_shape[1:])),
            tf.TensorSpec((self.batch_size, self.model.output_shape[-1])),
            tf.TensorSpec(()),
        )

        def step(inputs: Array, targets: Array, rate: float) -> tuple[Array, Array]:
            losses, logits = traced(
                tf.constant(inputs, "float32"),
                tf.constant(targets, "float32"),
                tf.constant(rate, "float32"),
            )
            return losses.numpy(), logits.numpy()

        return step

    def _step_in_jax(self) -> Step:
        """Compiles a step. JAX's functions are pure, so the variables' values go in and out."""
        import jax

        model = self.model
        # The weights; BatchNorm's statistics and the random state; the optimizer's moments.
        state = model.trainable_variables, model.non_trainable_variables, self.optimizer.variables

        def loss(
            weights: list[Tensor], statistics: list[Tensor], inputs: Tensor, targets: Tensor
        ) -> tuple[Tensor, tuple[Tensor, Tensor, list[Tensor]]]:
            logits, statistics = model.stateless_call(weights, statistics, inputs, training=True)
            losses = self.loss(targets, logits)
            return losses.mean(), (losses, logits, statistics)

        def update(
            values: list[list[Tensor]], inputs: Tensor, targets: Tensor
        ) -> tuple[Tensor, Tensor, list[list[Tensor]]]:
            weights, statistics, moments = values
            gradients, outputs = jax.grad(loss, has_aux=True)(weights, statistics, inputs, targets)
            losses, logits, statistics = outputs
            weights, moments = self.optimizer.stateless_apply(moments, gradients, weights)
            return losses, logits, [weights, statistics, moments]

        compiled = jax.jit(update)

        def step(inputs: Array, targets: Array, rate: float) -> tuple[Array, Array]:
            self.optimizer.learning_rate.assign(rate)
            values = []
            for variables in state:
                values.append([variable.value for variable in variables])
            losses, logits, new_values = compiled(values, inputs.astype(np.float32), targets)
            for variable, value in zip(chain(*state), chain(*new_values), strict=True):
                variable.assign(value)
            return jax.device_get((losses, logits))

        return step
