"""Accuracy and cost of the default settings, through `dvc repro`.

Usage: python -m benchmarks.accuracy [DATASET ...] [--seeds N] [--precision float32]
"""

import argparse
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.harness import Measured, accuracies, alternative, repro, say, scratch_project

SMALL, LARGE = ["digits", "iris"], ["mnist", "sign_mnist", "cifar10"]
NETWORKS = ["mlp", "cnn"]
# Each plain script, and the model that it is compared with.
RIVALS_ON_MNIST = {
    "sklearn_sgd": "sgd",
    "sklearn_sgd_scaled": "sgd",
    "sklearn_forest": "random_forest",
    "keras_convnet": "cnn",
}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("datasets", nargs="*", default=SMALL + LARGE)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--precision", help="of the networks, which alone are then trained")
    options = parser.parse_args()

    for dataset in options.datasets:
        with scratch_project() as project:
            if dataset in SMALL:
                _first_run(project, {"dataset": dataset})
            else:
                _large(project, dataset, options.seeds, options.precision)


def _first_run(project: Path, settings: dict[str, Any]) -> Measured:
    run = repro(project, settings)
    to_fits = run.seconds / sum(run.fits.values())
    say(settings["dataset"], seconds=run.seconds, to_fits=to_fits, gigabytes=run.gigabytes)
    say("  fits", **run.fits)
    say("  validation", **accuracies(project, "validation"))
    say("  test", **run.accuracies)
    return run


def _large(project: Path, dataset: str, seeds: int, precision: str | None) -> None:
    settings: dict[str, Any] = {"dataset": dataset}
    if precision:
        settings |= {"models": NETWORKS} | {f"{name}.precision": precision for name in NETWORKS}
    rivals = RIVALS_ON_MNIST if dataset == "mnist" and not precision else {}
    yardsticks = {"classic_epoch": "cnn"} | rivals

    # A machine's speed drifts, so each yardstick is timed just before and after.
    before = {name: alternative(name)["seconds"] for name in yardsticks}
    runs = [_first_run(project, settings)]
    for seed in range(1, seeds):
        runs.append(repro(project, {"seed": seed, "models": NETWORKS}))
        say(f"  seed {seed}", **runs[-1].accuracies)
    units = {name: mean([before[name], alternative(name)["seconds"]]) for name in yardsticks}

    for model in runs[0].fits:
        own = [run for run in runs if model in run.fits]
        seconds = mean(run.fits[model] for run in own)
        shares = {f"to_{key}": seconds / units[key] for key in units if yardsticks[key] == model}
        accuracy = mean(run.accuracies[model] for run in own)
        say(f"  {model}", seeds=len(own), accuracy=accuracy, seconds=seconds, **shares)


if __name__ == "__main__":
    main()
