"""The training loop."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from classline.dataset.schema import Array
from classline.models.interface import Epoch, Lesson, settled
from classline.models.neural.batches import Batches
from classline.models.neural.network import in_batches
from classline.models.neural.objective import rate_factor
from classline.models.neural.settings import NeuralSettings
from classline.models.neural.stepper import Stepper
from classline.models.saved.decision import averaged
from classline.project.errors import UserError
from classline.project.progress import progress_bar

VALIDATION_BATCH = 128


@dataclass(frozen=True)
class Checkpoint:
    epoch: int
    weights: list[Array]


def run_epochs(
    name: str, stepper: Stepper, settings: NeuralSettings, lesson: Lesson
) -> tuple[list[Epoch], Checkpoint]:
    """Trains the network, and returns its learning curve and the epoch to keep."""
    epochs = settled(settings.epochs)
    batches = Batches(
        lesson.inputs, stepper.batch_size, settled(settings.shift), settings.mirror, lesson.seed
    )
    numbered_batches = enumerate(batches.deal(epochs, settled(settings.skip_easy_rows)))
    steps = epochs * batches.steps_per_epoch
    peak_rate = settled(settings.learning_rate)
    one_hot = np.eye(lesson.classes, dtype=np.float32)
    equal_logits = np.zeros((1, lesson.classes), np.float32)
    loss_of_guess = float(np.mean(stepper.loss(one_hot[:1], equal_logits)))
    # The curve is of all training rows. One that an epoch skips counts as it was last seen.
    losses = np.zeros(len(lesson.inputs))
    is_right = np.zeros(len(lesson.inputs), bool)
    curve: list[Epoch] = []
    best: Checkpoint | None = None
    best_loss = math.inf

    with progress_bar(lesson.title, steps, "steps") as bar:
        for epoch in range(1, epochs + 1):
            for step, (rows, inputs) in itertools.islice(numbered_batches, batches.steps_per_epoch):
                rate = peak_rate * rate_factor(settings, step, steps)
                targets = lesson.targets[rows]
                losses[rows], logits = stepper.step(inputs, one_hot[targets], rate)
                _stop_if_diverged(name, losses[rows].mean(), epoch, settings)
                is_right[rows] = _of_all_heads(logits).argmax(1) == targets
                batches.note(rows, losses[rows] / loss_of_guess)
                bar.update()

            point: Epoch = {"epoch": epoch}
            point["loss"] = float(losses.mean())
            point["accuracy"] = float(is_right.mean())
            if lesson.validation:
                point |= _validate(stepper, *lesson.validation, one_hot)
                _stop_if_diverged(name, point["val_loss"], epoch, settings)
            curve.append(point)
            bar.set_postfix({key: point[key] for key in point if "loss" not in key}, refresh=False)
            if lesson.on_epoch:
                lesson.on_epoch(point)

            if settings.early_stopping:
                if best is None or point["val_loss"] < best_loss:
                    best = _checkpoint(epoch, stepper)
                    best_loss = point["val_loss"]
                elif epoch - best.epoch >= settled(settings.patience):
                    break
    return curve, best or _checkpoint(epochs, stepper)


def _checkpoint(epoch: int, stepper: Stepper) -> Checkpoint:
    with stepper.answering():
        return Checkpoint(epoch, stepper.model.get_weights())


def _of_all_heads(logits: Array) -> Array:
    """Returns (rows, classes), also of logits that are (rows, heads, classes)."""
    if logits.ndim == 2:
        return logits
    return averaged(list(logits.astype(float).swapaxes(0, 1)), probabilities=True)


def _validate(stepper: Stepper, inputs: Array, targets: Array, one_hot: Array) -> dict[str, float]:
    with stepper.answering():
        logits = _of_all_heads(in_batches(stepper.model.predict_on_batch, inputs, VALIDATION_BATCH))
    losses = stepper.loss(one_hot[targets], logits.astype(np.float32))
    is_right = logits.argmax(1) == targets
    return {"val_loss": float(np.mean(losses)), "val_accuracy": float(is_right.mean())}


def _stop_if_diverged(name: str, loss: float, epoch: int, settings: NeuralSettings) -> None:
    if not math.isfinite(loss):
        raise UserError(
            f"{name} diverged in epoch {epoch}: its loss is {loss}. Lower {name}.learning_rate, "
            f"which is {settings.learning_rate}."
        )
