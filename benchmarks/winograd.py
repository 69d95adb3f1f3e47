"""What Winograd's convolution saves of the default CNN's training step, in processor time.

Usage: python -m benchmarks.winograd
"""

import time
from unittest.mock import patch

import numpy as np

from benchmarks.harness import say
from classline.models import cnn
from classline.models.interface import Lesson
from classline.models.neural.runtime import start_keras
from classline.models.neural.stepper import Stepper

# Each dataset's shape of an image, and the filters that `auto` gives it.
NETWORKS = {
    "cifar10": ((32, 32, 3), [64, 128, 256]),
    "mnist": ((28, 28, 1), [32, 64, 96]),
}
CLASSES = 10
BATCH_SIZE = 256
LEARNING_RATE = 0.05
ROUNDS = 15


def main() -> None:
    keras = start_keras()
    random = np.random.default_rng(0)
    for dataset, (shape, filters) in NETWORKS.items():
        images = random.integers(256, size=(BATCH_SIZE, *shape), dtype=np.uint8)
        targets = random.integers(CLASSES, size=BATCH_SIZE)
        one_hot = np.eye(CLASSES)[targets]
        lesson = Lesson(images, targets, CLASSES, 0, dataset, groups=np.arange(BATCH_SIZE))
        steppers = {"winograd": _stepper(lesson, filters)}
        with patch("classline.models.neural.winograd.Conv2D", keras.layers.Conv2D):
            steppers["plain"] = _stepper(lesson, filters)

        for stepper in steppers.values():  # the first step also optimises the graph
            stepper.step(images, one_hot, LEARNING_RATE)
        seconds = {name: [] for name in steppers}
        for _ in range(ROUNDS):  # by turns, so that a drift in speed reaches both alike
            for name, stepper in steppers.items():
                started = time.process_time()
                stepper.step(images, one_hot, LEARNING_RATE)
                seconds[name].append(time.process_time() - started)

        saved = 1 - np.divide(seconds["winograd"], seconds["plain"])
        say(
            dataset,
            plain_seconds=np.median(seconds["plain"]),
            winograd_seconds=np.median(seconds["winograd"]),
            share_saved=np.median(saved),
            least=saved.min(),
            most=saved.max(),
        )


def _stepper(lesson: Lesson, filters: list[int]) -> Stepper:
    settings = cnn.Settings(
        filters=filters, dropout=0.0, precision="float32", learning_rate=LEARNING_RATE
    )
    model = cnn._fast(settings, lesson, for_training=True)
    return Stepper(model, settings, BATCH_SIZE)


if __name__ == "__main__":
    main()
