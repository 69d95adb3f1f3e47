"""A few hundred photos with default settings, and the memory that 20,000 take.

Usage: python -m benchmarks.photos FOLDER ... | cifar | many

A FOLDER holds train/CLASS/ and test/CLASS/.
"""

import re
import sys
from pathlib import Path

from PIL import Image

from benchmarks.alternatives import built_in, pixels
from benchmarks.harness import measure, repro, say, scratch_project
from classline.project.files import read_json
from classline.workspace import layout


def main(cases: list[str]) -> None:
    for case in cases:
        with scratch_project() as project:
            folder = Path(case).resolve()
            if case == "cifar":  # its first 800 training images and first 2,000 test images
                folder = _cifar(project.parent, 200, train=range(800), test=range(50_000, 52_000))
            elif case == "many":
                folder = _cifar(project.parent, 64, train=range(20_000))
            added = measure("classline", "add", folder, "--name", "photos", cwd=project)
            if case == "many":  # the backbone's side sets the time, and not the memory
                file = project / "datasets/photos.yaml"
                file.write_text(re.sub(r"side: \d+", "side: 28", file.read_text()))
            before = measure("dvc", "repro", "encode", cwd=project)
            features = measure("dvc", "repro", "-s", "features", cwd=project)
            rest = repro(project, {})
            steps, best = (
                (added, before, features, rest),
                read_json(project / layout.METRICS)["best"],
            )
        say(
            Path(case).name,
            best=best,
            seconds=sum(step.seconds for step in steps[1:]),
            features=features.seconds,
            gigabytes=max(step.gigabytes for step in steps),
            **rest.accuracies,
        )


def _cifar(parent: Path, side: int, **parts: range) -> Path:
    cifar = built_in("cifar10")
    images = pixels(cifar)
    for part, rows in parts.items():
        for row in rows:
            folder = parent / "cifar" / part / cifar.index["label"][row]
            folder.mkdir(parents=True, exist_ok=True)
            photo = Image.fromarray(images[row]).resize((side, side), Image.Resampling.BICUBIC)
            photo.save(folder / f"{row}.jpg", quality=95)
    return parent / "cifar"


if __name__ == "__main__":
    main(sys.argv[1:])
