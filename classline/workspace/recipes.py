"""Recipes: classic experiments, each a file of parameter overrides in recipes/."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from classline.config.resolve import flatten
from classline.config.validation import read_yaml
from classline.project.errors import UserError, use_one_of
from classline.workspace import layout, params_file
from classline.workspace.experiments import experiment_commits
from classline.workspace.programs import dvc, git, read_at

REFERENCES = Path(__file__).with_name("recipe_references.yaml")
# Enough epochs to show a curve's shape in a terminal.
CURVE_POINTS = 6


@dataclass(frozen=True)
class RecipeRun:
    experiment: str
    # Each row has a label, the figure of the recipe's authors, and this run's.
    references: list[list[str]]
    # For each network, a header and a few epochs.
    curves: list[list[list[str]]]


def recipe_titles() -> dict[str, str]:
    """Returns the comment on each recipe's first line, by the recipe's name."""
    titles = {}
    for name, file in _recipe_files().items():
        first_line = file.read_text("utf-8").partition("\n")[0]
        titles[name] = first_line.lstrip("# ")
    return titles


def run_recipe(name: str, overrides: list[str]) -> RecipeRun:
    """Runs a recipe as a temporary DVC experiment. Each override is KEY=VALUE."""
    files = _recipe_files()
    if name not in files:
        raise UserError(f"There is no recipe '{name}'. {use_one_of(name, files)}")
    for override in overrides:
        if "=" not in override:
            raise UserError(f"-S is '{override}'. Write it as KEY=VALUE.")

    values = params_file.back_to_defaults(layout.PARAMS) | flatten(read_yaml(files[name]))
    settings = [params_file.override(key, value) for key, value in values.items()]
    options = [f"-S{setting}" for setting in settings + overrides]
    experiment = _unused_name(f"{name}-changed" if overrides else name)
    dvc("exp", "run", "--temp", "--name", experiment, *options)

    commit = experiment_commits()[experiment]
    return RecipeRun(experiment, _references(name, commit), _curves(commit))


def _recipe_files() -> dict[str, Path]:
    return {file.stem: file for file in sorted(layout.RECIPES.glob("*.yaml"))}


def _unused_name(stem: str) -> str:
    taken = experiment_commits()
    name = stem
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name


def _references(recipe: str, commit: str) -> list[list[str]]:
    references = read_yaml(REFERENCES).get(recipe)
    if not references:
        return []
    details = json.loads(read_at(commit, layout.DETAILS))
    metrics = json.loads(read_at(commit, layout.METRICS))
    results = details | metrics
    return [[label, published, _figure(results, path)] for label, published, path in references]


def _figure(results: dict[str, Any], dotted_path: str) -> str:
    value: Any = results
    for key in dotted_path.split("."):
        if key not in value:
            return "-"
        value = value[key]
    numbers = value if isinstance(value, list) else [value]
    return ", ".join(f"{number:g}" for number in numbers)


def _curves(commit: str) -> list[list[list[str]]]:
    curves = []
    for file in git("ls-tree", "--name-only", commit, f"{layout.CURVES.as_posix()}/").split():
        header, *epochs = [line.split(",") for line in read_at(commit, Path(file)).splitlines()]
        if epochs:
            last = len(epochs) - 1
            evenly_spaced = {point * last // (CURVE_POINTS - 1) for point in range(CURVE_POINTS)}
            curves.append([header, *(epochs[position] for position in sorted(evenly_spaced))])
    return curves
