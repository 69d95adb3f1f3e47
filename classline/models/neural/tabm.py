"""TabM (Gorishniy, Kotelnikov and Babenko 2025): several networks that share most weights.

Each *head* scales the inputs in its own way, and has its own biases and last layer. The heads
learn side by side, and their probabilities are averaged.
"""

from collections.abc import Callable

import numpy as np

from classline.dataset.schema import Array
from classline.models.interface import Lesson
from classline.models.neural.runtime import KerasModel, Tensor, start_keras

HEADS = 4
# Each number becomes this many further values, each a function of it that is learned.
VALUES_OF_NUMBER = 3
# Those functions bend at these values. Numbers arrive as ranks, so they are spread evenly.
BENDS = np.linspace(-2, 2, 17, dtype=np.float32)
# Keeps the logarithm of a probability finite.
SMALLEST_PROBABILITY = 1e-30


def build(
    lesson: Lesson, layer_sizes: list[int], activate: Callable[[Tensor], Tensor], for_training: bool
) -> KerasModel:
    """Returns a network that gives logits: for training each head's, (rows, heads, classes)."""
    keras = start_keras()
    layers = keras.layers
    ops = keras.ops
    inputs = keras.Input(lesson.inputs.shape[1:])
    x = _with_functions_of_numbers(inputs, lesson.inputs)
    scales = _for_each_head(
        "scales", inputs, x.shape[-1], keras.initializers.RandomNormal(stddev=1)
    )
    x = ops.expand_dims(x, 1) * scales  # (rows, heads, inputs)
    for number, units in enumerate(layer_sizes, 1):
        width = x.shape[-1]
        shared = layers.Dense(
            units, use_bias=False, kernel_initializer=_uniform(width), name=f"shared_{number}"
        )
        # As one matrix, since TensorFlow would otherwise take each row's gradient on its own.
        x = ops.reshape(shared(ops.reshape(x, (-1, width))), (-1, HEADS, units))
        biases = _for_each_head(f"biases_{number}", inputs, units, _uniform(width))
        x = activate(x + biases)
    last = layers.EinsumDense(
        "rhu,huk->rhk",
        (HEADS, lesson.classes),
        bias_axes="hk",
        kernel_initializer=_uniform(x.shape[-1]),
        dtype="float32",
        name="last_layer_of_each_head",
    )
    logits = last(x)
    counts = np.bincount(lesson.targets, minlength=lesson.classes) + 1
    last.bias.assign(np.tile(np.log(counts / counts.sum()), (HEADS, 1)))
    if for_training:
        return keras.Model(inputs, logits)
    probabilities = ops.mean(ops.softmax(logits), axis=1)
    return keras.Model(inputs, ops.log(probabilities + SMALLEST_PROBABILITY))


def _for_each_head(name: str, inputs: Tensor, count: int, initializer: object) -> Tensor:
    """Returns new weights, (heads, count). They are a layer's, so that plain Keras opens them."""
    keras = start_keras()
    # A layer only belongs to a network if its input derives from the network's.
    identity = keras.ops.zeros_like(inputs[:1, :1]) + np.eye(HEADS, dtype=np.float32)
    layer = keras.layers.Dense(
        count, use_bias=False, kernel_initializer=initializer, name=f"{name}_of_each_head"
    )
    return layer(identity)


def _with_functions_of_numbers(inputs: Tensor, rows: Array) -> Tensor:
    """Appends piecewise-linear functions of each number (Gorishniy et al. 2022)."""
    from classline.features.numbers import curved_columns  # it imports pandas

    keras = start_keras()
    layers = keras.layers
    columns = curved_columns([rows])
    if not columns.size:
        return inputs
    # The places differ between folds. As weights, they let the folds share one traced network.
    selection = layers.Dense(len(columns), use_bias=False, trainable=False, name="pick_numbers")
    numbers = selection(inputs)  # (rows, numbers)
    selection.kernel.assign(np.arange(rows.shape[1])[:, None] == columns)

    # A ramp rises from 0 to 1 between two bends. It is centred, for evenly spread numbers.
    steps = (keras.ops.expand_dims(numbers, -1) - BENDS[:-1]) / np.diff(BENDS)
    ramps = keras.ops.clip(steps, 0, 1) - np.linspace(1, 0, len(BENDS) - 1, dtype=np.float32)
    shape = len(columns), VALUES_OF_NUMBER
    bent = layers.EinsumDense("rnb,nbv->rnv", shape, kernel_initializer="zeros", name="bent_lines")
    straight = layers.EinsumDense(
        "rn,nv->rnv", shape, kernel_initializer=_uniform(1), name="straight_lines"
    )
    functions = bent(ramps) + straight(numbers)
    return layers.Concatenate()([inputs, layers.Flatten()(functions)])


def _uniform(inputs: int) -> object:
    """Returns first weights for a unit of this many inputs. Keras would count the heads too."""
    limit = inputs**-0.5
    return start_keras().initializers.RandomUniform(-limit, limit)
