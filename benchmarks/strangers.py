"""How many inputs of no class are not `sure`, and how many ordinary test inputs are not.

Usage: python -m benchmarks.strangers photos KNOWN FOREIGN ...
       python -m benchmarks.strangers texts FOLDER

KNOWN and FOREIGN hold train/CLASS/ and test/CLASS/. FOLDER holds train.csv.xz, test.csv.xz and
out_of_scope.csv.xz.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.harness import best_model, measure, repro, say, scratch_project
from classline.dataset.schema import Array
from classline.models.classifier import Classifier

TARGET_ACCURACY = 0.8
FALSE_ALARMS = 0.05


def photos(known: Path, *foreign: Path) -> None:
    _run([known], known / "test", [folder / "test" for folder in foreign])


def texts(folder: Path) -> None:
    test = folder / "test.csv.xz"
    to_add = [folder / "train.csv.xz", "--test", test, "--label", "label"]
    _run(to_add, test, [folder / "out_of_scope.csv.xz"])


def _run(to_add: list[Path | str], test: Path, foreign: list[Path]) -> None:
    with scratch_project() as project:
        measure("classline", "add", *to_add, cwd=project)
        repro(project, {"evaluate.target_accuracy": TARGET_ACCURACY})
        model = best_model(project)
        not_sure, oddness = _judged(model, test)
        say(str(test), not_sure=not_sure)
        limit = np.quantile(oddness, 1 - FALSE_ALARMS)
        for inputs in foreign:
            not_sure, oddness = _judged(model, inputs)
            say(str(inputs), not_sure=not_sure, past_limit_of_test=(oddness > limit).mean())


def _judged(model: Classifier, inputs: Path) -> tuple[float, Array]:
    """Returns the share that is not sure, and what the model holds against its limit."""
    decision = model.manifest.decision
    assert decision.unfamiliar
    tables = [model.with_embeddings(table) for table in model._tables(inputs)]
    scores = np.concatenate([model.scores(table) for table in tables])
    distances = np.concatenate([model.model.distances(table) for table in tables])
    oddness = decision.unfamiliar.oddness(distances, decision.certainty(scores))
    return 1 - decision.answers(scores, distances).sure.mean(), oddness


if __name__ == "__main__":
    kind, *paths = sys.argv[1:]
    {"photos": photos, "texts": texts}[kind](*(Path(path).resolve() for path in paths))
