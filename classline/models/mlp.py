"""A network of dense layers: TabM for a table, and otherwise a multi-layer perceptron."""

import math
from dataclasses import replace
from functools import partial
from typing import ClassVar, Literal, Self

from classline.config.section import Auto, Count
from classline.config.space import Range, Space
from classline.features.interface import Encoding, Scaling
from classline.models import pixels
from classline.models.interface import DataSize, Fit, Lesson, settled
from classline.models.neural import network, tabm
from classline.models.neural.runtime import KerasModel, Tensor, start_keras
from classline.models.neural.settings import (
    PIXELS_PER_SHIFT,
    WIDTH_STEP,
    NeuralSettings,
    nearest_batch_size,
)
from classline.models.neural.training import fit_network

# A network with no layer this wide probably underfits for lack of units.
FEW_UNITS = 32
# Up to this many rows of a table get a weight decay of 1. More rows get less, in proportion.
ROWS_FOR_FULL_DECAY = 10_000
# TabM is mostly at its best after about this many epochs. It takes them if it cannot stop early.
TABM_USUAL_EPOCHS = 10
TABM_STEPS_WITHOUT_GAIN = 50
TABM_WIDTH_STEP = 16


class Settings(NeuralSettings):
    search_space: ClassVar[Space] = {
        "learning_rate": Range(low=3e-4, high=3e-2, log=True),
        "weight_decay": Range(low=1e-3, high=1, log=True),
        "dropout": Range(low=0, high=0.5),
        "units": [[64], [96, 96], [128, 64], [256, 256], [512, 256]],
    }

    architecture: Literal["tabm", "plain"] | Auto = "auto"
    optimizer: Literal["adamw", "adam", "sgd"] = "adamw"
    units: list[Count] | Auto = "auto"
    activation: Literal["relu", "tanh", "sigmoid"] = "relu"
    batch_norm: bool | Auto = "auto"
    skip_easy_rows: bool | Auto = False
    early_stopping: bool | Auto = "auto"
    patience: Count | Auto = "auto"

    def for_data(self, data: DataSize) -> Self:
        """Chooses TabM unless the inputs are mainly the hundreds of numbers of an embedding."""
        suits_tabm = not (data.schema.image_column or data.is_all_text)
        is_tabm = suits_tabm and self.units == "auto"
        return self.fill_auto(architecture="tabm" if is_tabm else "plain")

    def why_not_applicable(self, data: DataSize) -> str | None:
        if self.architecture == "tabm" and data.is_all_images and not data.has_backbone:
            return "its architecture is tabm, and the inputs are images"
        return None

    @property
    def encoding(self) -> Encoding:
        is_standard = self.scaling == "standard"
        if self.architecture == "tabm":
            return Encoding(
                numbers="ranks" if is_standard else self.scaling, width_step=TABM_WIDTH_STEP
            )
        numbers = "curves" if is_standard else self.scaling
        return Encoding(numbers=numbers, embeddings="features", width_step=WIDTH_STEP)


def fit(settings: Settings, lesson: Lesson) -> Fit:
    settings = settings.fill_auto(architecture="plain")
    if lesson.has_images:
        settings = _settings_for_images(settings, lesson)
    elif settings.architecture == "tabm":
        settings = _settings_for_tabm(settings, lesson)
    else:
        settings = _settings_for_table(settings, rows=len(lesson.inputs))
    result = fit_network("mlp", partial(_build, settings, lesson), settings, lesson)
    if max(settled(settings.units), default=0) >= FEW_UNITS:
        return result
    advice = result.advice.model_copy(update={"underfitting": "units=auto"})
    return replace(result, advice=advice)


def _settings_for_images(settings: Settings, lesson: Lesson) -> Settings:
    rows, height, width, _ = lesson.inputs.shape
    settings = settings.sized(rows, batch_sizes=(128, 256), effort=3000, most_epochs=30)
    shift = min(height, width) // PIXELS_PER_SHIFT
    return settings.fill_auto(units=[512, 256], batch_norm=True, dropout=0.0, shift=shift)


def _settings_for_table(settings: Settings, rows: int) -> Settings:
    settings = settings.sized(rows, batch_sizes=(128, 512), effort=1600, most_epochs=20)
    if settings.optimizer == "adamw":
        settings = settings.fill_auto(learning_rate=0.01)
    # Without augmentation it soon learns its rows by heart, unless its weights decay fast.
    weight_decay = min(1, ROWS_FOR_FULL_DECAY / rows)
    return settings.fill_auto(
        units=[128, 64],
        batch_norm=False,
        dropout=0.3,
        label_smoothing=0.0,
        weight_decay=float(f"{weight_decay:.2g}"),
    )


def _settings_for_tabm(settings: Settings, lesson: Lesson) -> Settings:
    rows = len(lesson.inputs)
    settings = settings.fill_auto(
        batch_size=nearest_batch_size(2.5 * math.sqrt(rows), bounds=(64, 512)),
        early_stopping=settings.epochs == "auto" and bool(lesson.validation),
    )
    most_epochs = 3 * TABM_USUAL_EPOCHS if settings.early_stopping else TABM_USUAL_EPOCHS
    settings = settings.with_epochs(rows, effort=2000, most=most_epochs)
    if settings.optimizer == "adamw":
        settings = settings.fill_auto(learning_rate=0.01)
    return settings.fill_auto(
        patience=settings.epochs_for(TABM_STEPS_WITHOUT_GAIN, rows),
        schedule="averaged",
        units=[96, 96],
        batch_norm=False,
        dropout=0.1,
        label_smoothing=0.0,
        weight_decay=0.03,
    )


def _build(settings: Settings, lesson: Lesson, for_training: bool) -> KerasModel:
    if settings.architecture == "tabm":
        return tabm.build(
            lesson, settled(settings.units), partial(_activated, settings), for_training
        )
    keras = start_keras()
    layers = keras.layers
    inputs = keras.Input(lesson.inputs.shape[1:])
    x = inputs
    if lesson.has_images:
        x = layers.Flatten(dtype="float32")(x)
        x = _scaled(x, settings.scaling)
    for units in settled(settings.units):
        x = layers.Dense(units, use_bias=not settings.batch_norm)(x)
        x = _activated(settings, x)
    logits = layers.Dense(lesson.classes, dtype="float32")(x)
    return keras.Model(inputs, logits)


def _activated(settings: Settings, x: Tensor) -> Tensor:
    """Adds what follows each hidden layer."""
    layers = start_keras().layers
    if settings.batch_norm:
        x = layers.BatchNormalization(momentum=0.8)(x)
    x = layers.Activation(settings.activation)(x)
    if settings.dropout:
        # One draw serves all of TabM's heads, since drawing takes much of a step.
        draws = (None, 1, x.shape[-1]) if settings.architecture == "tabm" else None
        x = layers.Dropout(settings.dropout, noise_shape=draws)(x)
    return x


def _scaled(flat_images: Tensor, scaling: Scaling) -> Tensor:
    """Computes the same features as `pixels.vectors`, inside the network."""
    keras = start_keras()
    if scaling != "standard":
        factor = 1 / pixels.BRIGHTEST if scaling == "unit" else 1
        return keras.layers.Rescaling(factor)(flat_images)
    ops = keras.ops
    mean = ops.mean(flat_images, axis=1, keepdims=True)
    centred = flat_images - mean
    variance = ops.mean(ops.square(centred), axis=1, keepdims=True)
    deviation = ops.sqrt(variance + 1)
    brightness = (mean - pixels.TYPICAL_MEAN) / pixels.BRIGHTNESS_UNIT
    contrast = (deviation - pixels.TYPICAL_DEVIATION) / pixels.BRIGHTNESS_UNIT
    return keras.layers.Concatenate()([brightness, contrast, centred / deviation])


load = network.load
