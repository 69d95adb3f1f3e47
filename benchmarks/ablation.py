"""What each trick buys: a small CNN on CIFAR-10, scored on validation rows.

Usage: python -m benchmarks.ablation
"""

import time
from collections import defaultdict
from contextlib import chdir, nullcontext
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from benchmarks.harness import measure, say, scratch_project
from classline.config.assessment import HoldOutSettings, TrainSettings
from classline.models import cnn
from classline.models.neural import tracing
from classline.models.neural.runtime import start_keras
from classline.training.fitting import TrainingData, train
from classline.workspace import layout, params_file
from classline.workspace.training_files import read_training_data

SMALL = {"filters": [32, 64, 128], "epochs": 2, "mirror": True}
SEEDS = 3
BASELINE = "all tricks"


def main() -> None:
    with scratch_project() as project, chdir(project):
        params_file.update(layout.PARAMS, {"dataset": "cifar10"})
        measure("dvc", "repro", "features")
        data = read_training_data("cnn")
    plain_norm = start_keras().layers.BatchNormalization
    random_kernel = np.random.default_rng(0).normal(0, 0.3, (2, 2, 3, 24))
    no_whitening = patch.object(cnn, "_whitening", return_value=(random_kernel, np.zeros(24)))
    unfused = patch("classline.models.neural.fused.BatchNormalization", plain_norm)
    # Each variant's changes to the settings, and to the code.
    variants = {
        BASELINE: ({}, nullcontext()),
        "AdamW for Muon": ({"optimizer": "adamw", "momentum": 0.9}, nullcontext()),
        "no whitening": ({}, no_whitening),
        "Keras's BatchNorm": ({}, unfused),
        "float32": ({"precision": "float32"}, nullcontext()),
    }
    runs = defaultdict(list)
    for seed in range(SEEDS):  # outermost, so that a drift in speed reaches all variants alike
        for title, (changes, patched) in variants.items():
            with patched:
                runs[title].append(_run(cnn.Settings(**SMALL | changes), seed, data))

    baseline_seconds, _, _ = np.transpose(runs[BASELINE])
    for title, figures in runs.items():
        seconds, accuracy, on_one_view = np.transpose(figures)
        say(
            title,
            to_all_tricks=np.median(seconds / baseline_seconds),
            accuracy=accuracy.mean(),
            spread=np.ptp(accuracy),
            on_one_view=on_one_view.mean(),
        )


def _run(settings: cnn.Settings, seed: int, data: TrainingData) -> tuple[float, float, float]:
    """Returns a fit's seconds, its validation accuracy, and that accuracy on a single view."""
    train_settings = TrainSettings(seed=seed, hold_out=HoldOutSettings(cv_folds=0))
    with patch.dict(tracing._cache, clear=True):  # so that every run's time includes its tracing
        started = time.perf_counter()
        trained = train("cnn", settings, train_settings, data)
        seconds = time.perf_counter() - started

    member = trained.model.members[0][0]
    network = member.predictor
    one_view = replace(network, mirror=False, shift=False)
    held = data.examples[data.is_validation]
    images = member.features.transform(held.inputs)
    accuracy = np.mean(network.logits(images).argmax(1) == held.targets)
    on_one_view = np.mean(one_view.logits(images).argmax(1) == held.targets)
    return seconds, accuracy, on_one_view


if __name__ == "__main__":
    main()
