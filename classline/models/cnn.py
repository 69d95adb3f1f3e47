"""A convolutional network. The default follows Keller Jordan's airbench and David Page's ResNet."""

import math
from functools import partial
from typing import Annotated, ClassVar, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from classline.config.section import Auto, Count, Share
from classline.config.space import Range, Space
from classline.dataset.schema import Array
from classline.features.interface import Encoding
from classline.models.interface import DataSize, Fit, Lesson, settled
from classline.models.neural import network
from classline.models.neural.runtime import KerasModel, Tensor, start_keras
from classline.models.neural.settings import PIXELS_PER_SHIFT, WIDTH_STEP, NeuralSettings, Schedule
from classline.models.neural.training import fit_network

# The blocks halve an image until its side is about this long.
LAST_SIDE = 3
SMALLEST_SIDE_POOLED = 2 * LAST_SIDE
LARGEST_SHIFT = 4
# The last layer's inputs are scaled to about this length, however many they are.
HEAD_GAIN = 3.0
# With fewer rows, none is seen often enough to be spared.
ROWS_TO_SKIP_FROM = 20_000
# Of the epochs. Spent on hard rows, they teach as much as all would on every row.
SHARE_WHEN_SKIPPING = 2 / 3
# The factor and the offset that each scaling applies to pixels.
RESCALING = {"standard": (1 / 64, -2), "unit": (1 / 255, 0), "none": (1, 0)}
WHITENING_SIDE = 2
# Enough to estimate the covariance of a patch's few values.
PIXELS_FOR_WHITENING = 5_000_000
# So that a direction in which patches hardly vary is not blown up.
VARIANCE_FLOOR = 5e-4


class Settings(NeuralSettings):
    search_space: ClassVar[Space] = {
        "learning_rate": Range(low=0.02, high=0.3, log=True),
        "momentum": Range(low=0.3, high=0.9),
        "label_smoothing": Range(low=0, high=0.3),
        "batch_size": [64, 128, 256],
        "shift": [0, 1, 2, 4],
    }

    architecture: Literal["auto", "fast", "vgg", "pretrained"] = "auto"
    filters: Annotated[list[Count], Field(min_length=1)] | Auto = "auto"
    optimizer: Literal["muon", "adamw", "adam", "sgd"] = "muon"
    momentum: Share = 0.6
    schedule: Schedule | Auto = "linear"
    label_smoothing: Share | Auto = 0.2

    @property
    def encoding(self) -> Encoding:
        return Encoding(numbers=self.scaling, width_step=WIDTH_STEP)

    def uses_backbone(self, dataset_has_one: bool) -> bool:
        if self.architecture == "auto":
            return dataset_has_one
        return self.architecture == "pretrained"

    def why_not_applicable(self, data: DataSize) -> str | None:
        if not data.schema.image_column:
            return "it needs images"
        if not data.is_all_images:
            return "it takes images alone, and there are other inputs"
        return None


def fit(settings: Settings, lesson: Lesson) -> Fit:
    if lesson.has_images:
        settings = _settings_for_images(settings, lesson)
        build = _fast if settings.architecture == "fast" else _vgg
    else:
        settings = _settings_for_features(settings, rows=len(lesson.inputs))
        build = _last_layer
    return fit_network("cnn", partial(build, settings, lesson), settings, lesson)


def _settings_for_features(settings: Settings, rows: int) -> Settings:
    settings = settings.sized(rows, batch_sizes=(64, 64), effort=600, most_epochs=30)
    return settings.fill_auto(architecture="pretrained", filters=[], dropout=0.3)


def _settings_for_images(settings: Settings, lesson: Lesson) -> Settings:
    rows, height, width, channels = lesson.inputs.shape
    side = min(height, width)
    in_colour = channels > 1
    settings = settings.fill_auto(
        architecture="fast",
        filters=_filters_for(side, in_colour),
        shift=min(side // PIXELS_PER_SHIFT, LARGEST_SHIFT),
        dropout=0.0,
        skip_easy_rows=settings.architecture != "vgg" and rows >= ROWS_TO_SKIP_FROM,
    )
    if in_colour:
        sized = settings.sized(rows, batch_sizes=(64, 256), effort=2600, most_epochs=40)
    else:
        sized = settings.sized(rows, batch_sizes=(64, 256), effort=650, most_epochs=12)
    epochs = settled(sized.epochs)
    if settings.skip_easy_rows:
        epochs = math.ceil(epochs * SHARE_WHEN_SKIPPING)
    return settings.fill_auto(batch_size=sized.batch_size, epochs=epochs)


def _filters_for(side: int, in_colour: bool) -> list[int]:
    """Returns each block's number of filters. Photographs need more than drawings."""
    filters = [64, 128, 256] if in_colour else [32, 64, 96]
    halvings = math.floor(math.log2(side / LAST_SIDE))
    blocks = max(halvings, 2)
    if blocks <= len(filters):
        return filters[:blocks]
    return [32] * (blocks - len(filters)) + filters  # narrow while the image is still large


def _fast(settings: Settings, lesson: Lesson, for_training: bool) -> KerasModel:
    """Builds the default network: fixed whitening filters, then blocks of two convolutions."""
    keras = start_keras()
    layers = keras.layers
    _, height, width, channels = lesson.inputs.shape
    inputs = keras.Input((height, width, channels))
    kernel, bias = _whitening(lesson.inputs)
    whiten = layers.Conv2D(len(bias), kernel.shape[:2], activation="relu", trainable=False)
    x = layers.Rescaling(*RESCALING["standard"])(inputs)
    x = whiten(x)
    whiten.set_weights([kernel, bias])

    side = min(height, width) - (WHITENING_SIDE - 1)
    for filters in settled(settings.filters):
        x = _convolved(x, filters, for_training, pool=side >= SMALLEST_SIDE_POOLED)
        x = _convolved(x, filters, for_training, pool=False)
        side //= 2
    x = layers.GlobalMaxPooling2D()(x)
    x = layers.Dropout(settings.dropout)(x)
    x = layers.Rescaling(HEAD_GAIN / math.sqrt(x.shape[-1]))(x)
    logits = layers.Dense(lesson.classes, kernel_initializer="zeros", dtype="float32")(x)
    return keras.Model(inputs, logits)


def _convolved(x: Tensor, filters: int, for_training: bool, pool: bool) -> Tensor:
    """Applies a 3x3 convolution, pooling if asked, BatchNorm and SiLU."""
    keras = start_keras()
    layers = keras.layers
    convolution = layers.Conv2D
    normalization = layers.BatchNormalization
    if for_training and keras.backend.backend() == "tensorflow":
        from classline.models.neural import fused, winograd

        convolution = winograd.Conv2D
        normalization = fused.BatchNormalization

    padding = "same"
    sides = x.shape[1:3]
    if pool and any(side % 2 for side in sides):
        # Pooling drops an odd side's last line. Without padding there, it is not computed.
        margins = [(1, 0) if side % 2 else (1, 1) for side in sides]
        x = layers.ZeroPadding2D(margins)(x)
        padding = "valid"
    x = convolution(filters, 3, padding=padding, use_bias=False)(x)
    if pool:
        x = layers.MaxPooling2D()(x)
    x = normalization(scale=False, momentum=0.8, epsilon=1e-5)(x)
    return layers.Activation("silu")(x)


def _whitening(images: Array) -> tuple[Array, Array]:
    """Returns the kernel and the bias of filters that decorrelate small patches.

    Each filter comes in both signs, so that a ReLU loses nothing.
    """
    _, height, width, channels = images.shape
    factor, offset = RESCALING["standard"]
    stride = math.ceil(images.size / PIXELS_FOR_WHITENING)
    sample = images[::stride] * factor + offset
    window = min(height, WHITENING_SIDE), min(width, WHITENING_SIDE)
    patches = sliding_window_view(sample, window, axis=(1, 2))  # (images, y, x, channels, *window)
    patches = np.moveaxis(patches, 3, -1)  # a kernel has its channels after its window
    patches = patches.reshape(-1, math.prod(window) * channels)
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(patches.T)))
    filters = directions / np.sqrt(variances + VARIANCE_FLOOR)  # (values of a patch, filters)
    filters = np.hstack([filters, -filters])
    bias = -patches.mean(0) @ filters
    return filters.reshape(*window, channels, -1), bias


def _last_layer(settings: Settings, lesson: Lesson, for_training: bool) -> KerasModel:
    """Builds a single layer, for the features of the frozen backbone."""
    keras = start_keras()
    inputs = keras.Input(lesson.inputs.shape[1:])
    x = keras.layers.Rescaling(HEAD_GAIN / math.sqrt(inputs.shape[-1]))(inputs)
    x = keras.layers.Dropout(settings.dropout)(x)
    logits = keras.layers.Dense(lesson.classes, kernel_initializer="zeros")(x)
    return keras.Model(inputs, logits)


def _vgg(settings: Settings, lesson: Lesson, for_training: bool) -> KerasModel:
    """Builds the plain network of the textbooks."""
    keras = start_keras()
    layers = keras.layers
    with_relu = {"activation": "relu", "kernel_initializer": "he_uniform"}
    inputs = keras.Input(lesson.inputs.shape[1:])
    x = layers.Rescaling(*RESCALING[settings.scaling])(inputs)
    for filters in settled(settings.filters):
        x = layers.Conv2D(filters, 3, padding="same", **with_relu)(x)
        x = layers.Conv2D(filters, 3, padding="same", **with_relu)(x)
        x = layers.MaxPooling2D(padding="same")(x)
    x = layers.Flatten()(x)
    x = layers.Dense(128, **with_relu)(x)
    x = layers.Dropout(settings.dropout)(x)
    logits = layers.Dense(lesson.classes, dtype="float32")(x)
    return keras.Model(inputs, logits)


load = network.load
