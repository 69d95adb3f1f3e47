"""What a network minimises, and how."""

import math
from collections.abc import Callable
from typing import Any

from classline.models.interface import settled
from classline.models.neural.runtime import Tensor, start_keras
from classline.models.neural.settings import NeuralSettings

# The share of the training during which the rate rises to its peak.
WARM_UP = {"cosine": 0.15, "linear": 0.03}
# The schedule `averaged` keeps its rate, and answers with a moving average of the weights.
WARM_UP_STEPS = 20
MEMORY_OF_AVERAGE = 0.98
PEAK_RATES = {"adamw": 4e-3, "adam": 1e-3, "sgd": 1e-2}
# Muon's steps all have one length, so its rate is this over the square root of their number.
MUON_RATE_SCALE = 2.8
HIGHEST_MUON_RATE = 0.16


def default_rate(settings: NeuralSettings, rows: int) -> float:
    """Returns the peak learning rate that `auto` stands for."""
    if settings.optimizer != "muon":
        return PEAK_RATES[settings.optimizer]
    steps = settled(settings.epochs) * math.ceil(rows / settled(settings.batch_size))
    return round(min(MUON_RATE_SCALE / math.sqrt(steps), HIGHEST_MUON_RATE), 3)


def loss_function(settings: NeuralSettings) -> Callable[[Tensor, Tensor], Tensor]:
    """Returns a function from one-hot targets and logits to each row's loss.

    Of a network with several heads, that is the mean of the heads' losses.
    """
    keras = start_keras()
    ops = keras.ops

    def loss(targets: Tensor, logits: Tensor) -> Tensor:
        if len(logits.shape) > len(targets.shape):  # (rows, heads, classes)
            for_each_head = ops.broadcast_to(targets[:, None], logits.shape)
            return ops.mean(loss(for_each_head, logits), axis=1)
        if settings.loss == "squared_error":
            return ops.sum(ops.square(targets - ops.softmax(logits)), axis=-1)
        return keras.losses.categorical_crossentropy(
            targets, logits, from_logits=True, label_smoothing=settings.label_smoothing
        )

    return loss


def optimizer(settings: NeuralSettings) -> Any:
    """Returns a new Keras optimizer."""
    keras = start_keras()
    rate = settled(settings.learning_rate)
    averaging = {"use_ema": settings.schedule == "averaged", "ema_momentum": MEMORY_OF_AVERAGE}
    if settings.optimizer == "muon":
        from classline.models.neural.muon import Muon

        return Muon(rate, settings.momentum, settings.precision, **averaging)
    if settings.optimizer == "sgd":
        return keras.optimizers.SGD(rate, settings.momentum, **averaging)
    decay = settings.weight_decay if settings.optimizer == "adamw" else None
    return keras.optimizers.Adam(rate, settings.momentum, weight_decay=decay, **averaging)


def rate_factor(settings: NeuralSettings, step: int, steps: int) -> float:
    """Returns the share of the peak learning rate that applies at this step, counted from 0."""
    if settings.schedule == "constant":
        return 1.0
    if settings.schedule == "averaged":  # whatever the number of steps, so that it can stop early
        return min((step + 1) / WARM_UP_STEPS, 1)
    share_done = (step + 0.5) / steps
    warm_up = WARM_UP[settings.schedule]
    if share_done < warm_up:
        return share_done / warm_up
    share_left = (1 - share_done) / (1 - warm_up)
    if settings.schedule == "linear":
        return share_left
    return (1 - math.cos(math.pi * share_left)) / 2
