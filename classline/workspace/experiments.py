"""The project's DVC experiments, read from Git."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from classline.config.resolve import flatten
from classline.config.validation import read_yaml
from classline.dataset.blocks import held_out
from classline.project.errors import UserError
from classline.workspace import layout
from classline.workspace.programs import git, read_at

# An experiment is refs/exps/AB/CDEF.../NAME, after its parent commit. DVC's own refs are shorter.
PARTS_OF_A_REFERENCE = 5


@dataclass(frozen=True)
class BestScores:
    model: str
    metric: str
    held_out: float | None
    test: float | None


@dataclass(frozen=True)
class Experiment:
    name: str
    # None if it has not run.
    best: BestScores | None
    # The settings that differ from HEAD's, by their dotted names.
    changes: dict[str, Any]


def experiment_commits(parent: str = "") -> dict[str, str]:
    """Returns each experiment's commit, by name. `parent` keeps those that started from it."""
    prefix = f"refs/exps/{parent[:2]}/{parent[2:]}" if parent else "refs/exps"
    listing = git(
        "for-each-ref", "--sort=committerdate", "--format=%(refname) %(objectname)", prefix
    )
    commits = {}
    for line in listing.splitlines():
        reference, commit = line.split()
        parts = reference.split("/")
        if len(parts) == PARTS_OF_A_REFERENCE:
            commits[parts[-1]] = commit  # of two with one name, the later counts
    return commits


def list_experiments() -> list[Experiment]:
    """Describes HEAD, the experiments that started from it, and the workspace."""
    read_yaml(layout.PARAMS)  # for its message about a broken file
    commits = experiment_commits(parent=git("rev-parse", "HEAD"))
    revisions = {"HEAD": "HEAD", **commits, "workspace": None}
    head_settings = _settings("HEAD")
    experiments = []
    for name, revision in revisions.items():
        settings = _settings(revision)
        changes = {key: value for key, value in settings.items() if value != head_settings.get(key)}
        experiments.append(Experiment(name, _best_scores(revision), changes))
    return experiments


def _settings(revision: str | None) -> dict[str, Any]:
    return flatten(YAML(typ="safe").load(_read(revision, layout.PARAMS)))


def _best_scores(revision: str | None) -> BestScores | None:
    try:
        metrics = json.loads(_read(revision, layout.METRICS))
        metric = json.loads(_read(revision, layout.DETAILS))["metric"]
    except (FileNotFoundError, UserError):
        return None
    blocks = metrics[metrics["best"]]
    held_out_scores = held_out(blocks) or {}
    return BestScores(
        model=metrics["best"],
        metric=metric,
        held_out=held_out_scores.get(metric),
        test=blocks.get("test", {}).get(metric),
    )


def _read(revision: str | None, path: Path) -> str:
    """Reads a file at a revision, or in the workspace if there is none."""
    return read_at(revision, path) if revision else path.read_text("utf-8")
