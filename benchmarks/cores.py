"""What a second core gains, and this version's time beside that of 0.2.0. Run it in a clone.

Usage: python -m benchmarks.cores folds | large_photos | table TRAIN TEST
"""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.harness import checkout_of_version_2, measure, say, scratch_project
from classline.project.files import tree_hash
from classline.workspace import layout, params_file

CLASSLINE = sys.executable, "-m", "classline"
# Each makes a fold last over five seconds.
SLOW_FOLDS = {
    "boosting": {"boosting.learning_rate": 0.02},
    "kernel": {"kernel.centres": 1500},
    "mlp": {"mlp.epochs": 12},
    "random_forest": {"random_forest.n_estimators": 25},
}
PHOTOS = 200
PHOTO_SIZE = (4000, 3000)


def folds() -> None:
    """Times the whole `train` stage on one core and on two, and compares the models' bytes."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(50_000, 40)).round(3)).add_prefix("x")
    risk = table["x0"] * table["x1"] + np.sin(3 * table).sum(axis=1) / 3
    table["label"] = np.where(risk + random.normal(size=len(table)) > 0, "yes", "no")
    cores = sorted(os.sched_getaffinity(0))
    with scratch_project() as project:
        table.to_csv(project.parent / "table.csv", index=False)
        measure(*CLASSLINE, "add", "../table.csv", cwd=project)
        for settings in SLOW_FOLDS.values():
            params_file.update(project / layout.PARAMS, settings)
        measure("dvc", "repro", "features", cwd=project)
        for model in SLOW_FOLDS:
            seconds = []
            hashes = set()
            for count in (1, 2):
                os.sched_setaffinity(0, cores[:count])
                seconds.append(
                    measure(sys.executable, "-m", "stages.train", model, cwd=project).seconds
                )
                hashes.add(tree_hash(project / layout.MODELS / model))
                shutil.rmtree(project / layout.MODELS / model)
            one, two = seconds
            say(model, on_one=one, on_two=two, times_as_fast=one / two, same_bytes=len(hashes) == 1)


def large_photos() -> None:
    """Times `features` on JPEGs of 12 megapixels, with a phone's file size."""
    random = np.random.default_rng(0)
    grain = Image.fromarray(random.integers(256, size=(*PHOTO_SIZE[::-1], 3), dtype=np.uint8))
    with scratch_project() as project:
        for number in range(PHOTOS):
            folder = project.parent / "photos" / f"class {number % 2}"
            folder.mkdir(parents=True, exist_ok=True)
            colours = Image.fromarray(random.integers(256, size=(30, 40, 3), dtype=np.uint8))
            photo = Image.blend(colours.resize(PHOTO_SIZE, Image.Resampling.BILINEAR), grain, 0.08)
            photo.save(folder / f"{number}.jpg", quality=90)
        seconds = []
        for one in (checkout_of_version_2(project.parent / "old"), project):
            measure(*CLASSLINE, "add", "../photos", cwd=one)
            measure("dvc", "repro", "encode", cwd=one)
            seconds.append(measure("dvc", "repro", "-s", "features", cwd=one).seconds)
        _say_ratio("features", *seconds)


def table(train: str, test: str) -> None:
    """Times a whole first `dvc repro`, each version with its own default models."""
    with scratch_project() as project:
        seconds = []
        for one in (checkout_of_version_2(project.parent / "old"), project):
            files = Path(train).resolve(), "--test", Path(test).resolve()
            measure(*CLASSLINE, "add", *files, cwd=one)
            seconds.append(measure("dvc", "repro", cwd=one).seconds)
        _say_ratio("dvc repro", *seconds)


def _say_ratio(title: str, of_version_2: float, seconds: float) -> None:
    say(title, seconds_of_version_2=of_version_2, seconds=seconds, ratio=seconds / of_version_2)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
