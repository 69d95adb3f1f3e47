"""Fitting a network: settling its settings, training it, and turning it into a predictor."""

from typing import Any

from classline.models.interface import Advice, Epoch, Fit, Lesson, settled
from classline.models.neural.export import as_keras_file, with_weights
from classline.models.neural.loop import run_epochs
from classline.models.neural.network import Network
from classline.models.neural.objective import default_rate
from classline.models.neural.runtime import KerasModel, processor_has_bfloat16, start_keras
from classline.models.neural.settings import NeuralSettings
from classline.models.neural.tracing import Builder, traced_network
from classline.project.errors import UserError

# A loss still falls if it ends below this share of its lowest in the first half of the training.
STILL_FALLING = 0.97
FEWEST_EPOCHS_FOR_TREND = 3
DROPOUT_STEP = 0.3


def fit_network(name: str, build: Builder, settings: NeuralSettings, lesson: Lesson) -> Fit:
    """Trains the network that `build` makes. `name` is the model's section in params.yaml."""
    settings = _without_auto(settings, lesson)
    if settings.early_stopping and not lesson.validation:
        raise UserError(
            f"params.yaml: {name}.early_stopping needs validation rows. Set split.validation."
        )
    start_keras(settings.backend)
    batch_size = min(settled(settings.batch_size), len(lesson.inputs))
    traced = traced_network(build, settings, batch_size, lesson.seed)
    curve, kept = run_epochs(name, traced.stepper, settings, lesson)

    model = traced.model_to_save
    model.set_weights(kept.weights)
    network = Network(
        onnx=with_weights(traced.graph, model),
        mirror=settings.mirror,
        shift=bool(settings.shift),
        keras_file=as_keras_file(model),
    )
    repeatable = settings.model_copy(update={"epochs": kept.epoch, "early_stopping": False})
    return Fit(network, repeatable, curve, _layers(model), _advice(settings, curve))


def _without_auto(settings: NeuralSettings, lesson: Lesson) -> NeuralSettings:
    """Settles what the model's own file has left `auto`."""
    if not lesson.has_images:
        settings = settings.model_copy(update={"shift": 0, "mirror": False})
    precision = "float32"
    if lesson.has_images and settings.backend == "tensorflow" and processor_has_bfloat16():
        precision = "bfloat16"
    return settings.fill_auto(
        schedule="cosine",
        early_stopping=False,
        patience=5,
        weight_decay=0.1,
        skip_easy_rows=False,
        label_smoothing=0.1,
        precision=precision,
        learning_rate=default_rate(settings, len(lesson.inputs)),
    )


def _layers(model: KerasModel) -> list[dict[str, Any]]:
    return [
        {
            "name": layer.name,
            "type": type(layer).__name__,
            "shape": list(layer.output.shape[1:]),
            "parameters": layer.count_params(),
        }
        for layer in model.layers
    ]


def _advice(settings: NeuralSettings, curve: list[Epoch]) -> Advice:
    dropout = settled(settings.dropout)
    return Advice(
        underfitting=f"epochs={3 * len(curve)}" if _loss_still_falls(curve) else None,
        overfitting=f"dropout={dropout + DROPOUT_STEP:.2g}" if dropout < DROPOUT_STEP else None,
    )


def _loss_still_falls(curve: list[Epoch]) -> bool:
    if len(curve) < FEWEST_EPOCHS_FOR_TREND:
        return True
    losses = [epoch.get("val_loss", epoch["loss"]) for epoch in curve]
    first_half = losses[: len(losses) // 2 + 1]
    return losses[-1] < STILL_FALLING * min(first_half)
