"""The time of each command and Python call, on a small and a large input.

Usage: python -m benchmarks.commands [digits] [table]
"""

import json
import sys
from pathlib import Path

from PIL import Image

from benchmarks.alternatives import built_in, pixels
from benchmarks.harness import measure, say, scratch_project
from benchmarks.own_data import made_up_table

UNIT = sys.executable, "-c", "import keras, mlflow, sklearn.ensemble"
ROWS = 100_000
TRAINING = ("dvc repro", "dvc repro", "git add --all", "git commit -m Trained")
IN_USE = (
    "classline predict ../one{suffix}",
    "classline predict ../many{suffix}",
    "classline check ../many{suffix}",
    "classline export ../exported",
    "classline compare HEAD",
    "classline experiments",
    "classline promote",
    "classline upgrade",
)
IN_PYTHON = """
import json, pathlib, sys, time
marks = [time.perf_counter()]
from classline import load_classifier
classifier = load_classifier("models/ensemble")
marks.append(time.perf_counter())
import pandas
many = pathlib.Path(sys.argv[1])
inputs = sorted(many.rglob("*.png")) if many.is_dir() else pandas.read_csv(many)
seconds = {"load": marks[1] - marks[0]}
for name, part in (("first", inputs[:1]), ("one", inputs[1:2]), ("many", inputs)):
    started = time.perf_counter()
    classifier.predict(part)
    seconds[name] = time.perf_counter() - started
print(json.dumps(seconds))
"""


def digits(folder: Path) -> list[str]:
    dataset = built_in("digits")
    for row, (image, label) in enumerate(zip(pixels(dataset), dataset.index["label"], strict=True)):
        for name in ("many", "one") if row == 0 else ("many",):
            (folder / name / label).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image[..., 0]).save(folder / name / label / f"{row}.png")
    return [
        *TRAINING,
        "dvc repro -f",
        "dvc exp run -S epochs=20",
        *(command.format(suffix="") for command in IN_USE),
        "classline init ../another",
    ]


def table(folder: Path) -> list[str]:
    rows = made_up_table(2 * ROWS)
    for name, start, count in (("old", 0, ROWS), ("many", ROWS, ROWS), ("some", ROWS, 1000)):
        rows[start : start + count].to_csv(folder / f"{name}.csv", index=False)
    rows[-1:].to_csv(folder / "one.csv", index=False)
    return [
        "classline add ../old.csv",
        *TRAINING,
        "dvc exp run -S epochs=8",
        *(command.format(suffix=".csv") for command in IN_USE),
        "classline predict ../some.csv --explain",
        "classline add ../some.csv --name old --append",
    ]


def main() -> None:
    for name in sys.argv[1:] or ("digits", "table"):
        with scratch_project() as project:
            commands = globals()[name](project.parent)
            unit = min(measure(*UNIT).seconds for _ in range(3))
            say(name, unit_seconds=unit)
            for command in commands:
                run = measure(*command.split(), cwd=project, may_answer_no=True)
                say(
                    f"  {command}",
                    seconds=run.seconds,
                    units=run.seconds / unit,
                    gigabytes=run.gigabytes,
                )
            many = next(project.parent.glob("many*"))
            say(
                "  Python",
                **json.loads(measure(sys.executable, "-c", IN_PYTHON, many, cwd=project).output),
            )
            say("  afterwards", unit_seconds=measure(*UNIT).seconds)


if __name__ == "__main__":
    main()
