"""Five real sets of short texts, from 10 labels a class and from all.

Usage: python -m benchmarks.text few|whole|cost FOLDER
       python -m benchmarks.text setfit FOLDER SETFIT_PYTHON

FOLDER holds NAME/train.csv.xz and NAME/test.csv.xz. SetFit needs an environment of its own:
    python -m venv ENV && ENV/bin/pip install setfit
"""

import itertools
import json
import re
import sys
import tempfile
from pathlib import Path
from statistics import mean

import pandas as pd

from benchmarks.harness import best_scores, measure, on_each_core, repro, say, scratch_project

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Each with the model that SetFit starts from.
SETS = {
    "assistant": ENGLISH,
    "topics_de": MULTILINGUAL,
    "topics_ja": MULTILINGUAL,
    "opinions_id": MULTILINGUAL,
    "topics_en": ENGLISH,
}
LABELS_OF_CLASS = 10
DRAWS = 3
Figures = dict[str, float]


def few(folder: Path) -> None:
    def run(name_and_draw: tuple[str, int]) -> Figures:
        name, draw = name_and_draw
        with scratch_project() as project:
            train = _drawn(folder / name, draw, project.parent)
            figures = _classline(project, train, folder / name)
        say(f"{name}, draw {draw}", **figures)
        return figures

    results = on_each_core(run, itertools.product(SETS, range(DRAWS)))
    say("mean", accuracy=mean(figures["accuracy"] for figures in results))


def setfit(folder: Path, python: str) -> None:
    """Takes the first draw alone, since SetFit is slow."""

    def run(name: str) -> Figures:
        script = Path(__file__).with_name("setfit_peer.py")
        with tempfile.TemporaryDirectory() as scratch:
            files = _drawn(folder / name, 0, Path(scratch)), folder / name / "test.csv.xz"
            output = measure(python, script, *files, SETS[name]).output
        figures = json.loads(output.splitlines()[-1])
        say(f"{name}, draw 0", **figures)
        return figures

    say("mean", accuracy=mean(figures["accuracy"] for figures in on_each_core(run, SETS)))


def whole(folder: Path) -> None:
    def run(name: str) -> None:
        with scratch_project() as project:
            say(name, **_classline(project, folder / name / "train.csv.xz", folder / name))

    on_each_core(run, SETS)


def cost(folder: Path) -> None:
    """Times `assistant` on all cores, with the encoder and without."""
    texts = folder / "assistant"
    for has_encoder in (True, False):
        with scratch_project() as project:
            _add(project, texts / "train.csv.xz", texts)
            if not has_encoder:
                file = project / "datasets/assistant.yaml"
                file.write_text(re.sub(r" *encoder: .*\n", "", file.read_text()))
            run = repro(project, {})
            messages = pd.read_csv(texts / "test.csv.xz")
            say(
                "with the encoder" if has_encoder else "without",
                repro_seconds=run.seconds,
                predict_one=_seconds_to_predict(project, messages[:1]),
                explain_all=_seconds_to_predict(project, messages, "--explain"),
            )


def _seconds_to_predict(project: Path, messages: pd.DataFrame, *options: str) -> float:
    messages.to_csv(project / "new.csv", index=False)
    command = "classline", "predict", "new.csv", *options
    return min(measure(*command, cwd=project).seconds for _ in range(1 if options else 3))


def _drawn(texts: Path, draw: int, folder: Path) -> Path:
    by_class = pd.read_csv(texts / "train.csv.xz").groupby("label")
    by_class.sample(LABELS_OF_CLASS, random_state=draw).to_csv(folder / "few.csv", index=False)
    return folder / "few.csv"


def _add(project: Path, train: Path, texts: Path) -> None:
    options = "--test", texts / "test.csv.xz", "--label", "label", "--name", texts.name
    measure("classline", "add", train, *options, cwd=project)


def _classline(project: Path, train: Path, texts: Path) -> Figures:
    _add(project, train, texts)
    run = repro(project, {})
    scores = best_scores(project)
    return {"accuracy": scores["accuracy"], "log_loss": scores["log_loss"], "seconds": run.seconds}


if __name__ == "__main__":
    part, folder_of_sets, *others = sys.argv[1:]
    parts = {"cost": cost, "few": few, "setfit": setfit, "whole": whole}
    parts[part](Path(folder_of_sets).resolve(), *others)
