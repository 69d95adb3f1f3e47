"""Whether skipping easy rows does harm with wrong labels or a rare class: a small CNN on CIFAR-10.

Usage: python -m benchmarks.easy_rows
"""

import math

import numpy as np

from benchmarks.alternatives import built_in, pixels
from benchmarks.harness import say
from classline.models import cnn
from classline.models.interface import Lesson

ROWS, CLASSES, EPOCHS = 20_000, 10, 9
RARE_CLASS = 8


def main() -> None:
    cifar, random = built_in("cifar10"), np.random.default_rng(0)
    images, labels = pixels(cifar), cifar.index["label"].to_numpy(int)
    rows, held = np.arange(ROWS), np.arange(40_000, 50_000)  # all from the training files
    others = (labels + random.integers(1, CLASSES, len(labels))) % CLASSES
    cases = {
        "10% wrong labels": (rows, np.where(random.random(len(labels)) < 0.1, others, labels)),
        "a rare class": (rows[(labels[rows] != RARE_CLASS) | (random.random(ROWS) < 0.2)], labels),
    }
    for title, (kept, given) in cases.items():
        for skips, epochs in ((False, EPOCHS), (True, math.ceil(EPOCHS * cnn.SHARE_WHEN_SKIPPING))):
            settings = cnn.Settings(
                filters=[16, 32, 64], mirror=True, epochs=epochs, skip_easy_rows=skips
            )
            lesson = Lesson(images[kept], given[kept], CLASSES, seed=0, title=title, groups=kept)
            answers = cnn.fit(settings, lesson).predictor.logits(images[held]).argmax(1)
            is_right = answers == labels[held]
            recall = is_right[labels[held] == RARE_CLASS].mean()
            say(title, skips=skips, epochs=epochs, accuracy=is_right.mean(), recall=recall)


if __name__ == "__main__":
    main()
