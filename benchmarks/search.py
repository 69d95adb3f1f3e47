"""What tuning `boosting` gains on test rows, for that model and for the ensemble.

Usage: python -m benchmarks.search FOLDER TABLE ...

FOLDER is that of benchmarks.tables.
"""

import sys
from pathlib import Path

from benchmarks.harness import measure, say, scratch_project
from benchmarks.tables import add_table
from classline.project.files import read_json
from classline.workspace import layout

TRIALS = 16


def main(folder: str, *names: str) -> None:
    for name in names:
        with scratch_project() as project:
            add_table(project, Path(folder).resolve() / name)
            before = _test_losses(project)
            command = "classline", "tune", "boosting", "--trials", str(TRIALS), "--apply"
            search = measure(*command, cwd=project)
            after = _test_losses(project)
        print(search.output.split("\n\n", 1)[1])
        say(f"{name}, by default", **before)
        say(f"{name}, tuned in {search.seconds:.0f} s", **after)


def _test_losses(project: Path) -> dict[str, float]:
    measure("dvc", "repro", cwd=project)
    metrics = read_json(project / layout.METRICS)
    return {model: metrics[model]["test"]["log_loss"] for model in ("boosting", "ensemble")}


if __name__ == "__main__":
    main(*sys.argv[1:])
