"""What the classes' weights gain on the twelve tables, and whether the sure answers hold.

Usage: python -m benchmarks.decisions FOLDER [TABLE ...], with the folder of benchmarks.tables.
"""

import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import repro, say, scratch_project
from benchmarks.tables import LABELS, add_table
from classline.evaluation.pairing import LEVEL
from classline.evaluation.significance import paired_test, verdict
from classline.project.files import read_json
from classline.training.scored import read_scored
from classline.workspace import layout

SETTINGS = {"models": ["boosting", "logistic"], "evaluate.target_accuracy": 0.9}


def main(folder: str, *names: str) -> None:
    for name in names or LABELS:
        with scratch_project() as project:
            add_table(project, Path(folder).resolve() / name)
            repro(project, SETTINGS)
            best = read_json(project / layout.METRICS)["best"]
            test = read_scored(project / layout.EVALUATION / best)["test"]
        likeliest = replace(test, predicted=test.scores.argmax(axis=1))
        change = paired_test(likeliest, test, "f1_macro", LEVEL)
        sure = test[test.sure]
        say(
            name,
            likeliest=change.before,
            weighted=change.after,
            verdict=verdict("f1_macro", change),
            sure_share=test.sure.mean(),
            sure_accuracy=(sure.predicted == sure.targets).mean() if test.sure.any() else None,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
