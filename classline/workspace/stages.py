"""The pipeline's stages, as dvc.yaml lists them. No other file has such a list."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from classline.project.errors import UserError
from classline.workspace import layout

EACH_MODEL = "${models}"
MODULE_IN_COMMAND = re.compile(r"\bstages[./](\w+)")


@dataclass(frozen=True)
class Stage:
    # As DVC names it, such as `split` or `train@sgd`.
    name: str
    # The file in stages/ that its command runs, without `.py`.
    module: str
    # Of a stage that runs once for each model.
    model: str | None
    dependencies: list[Path]
    outputs: list[Path]

    @property
    def code_files(self) -> list[Path]:
        """The files of code hashes that it depends on. `configure` writes them."""
        return [path for path in self.dependencies if path.is_relative_to(layout.CODE)]

    @property
    def logs_record(self) -> bool:
        return record_path(self.name) in self.outputs


def record_path(stage: str) -> Path:
    """Returns the file of a stage's record.

    >>> record_path("train@sgd").as_posix()
    'data/records/train/sgd.json'
    """
    return layout.RECORDS / f"{stage.replace('@', '/')}.json"


def list_stages(root: Path, models: Collection[str]) -> list[Stage]:
    """Returns the stages of the project at `root`, with one for each item of a `foreach`."""
    stages = []
    for name, definition in _definitions(root).items():
        for full_name in _expanded_names(name, definition, models):
            stages.append(_stage(full_name, definition))
    return stages


def find_stage(name: str) -> Stage:
    """Returns one stage of the project in the current folder."""
    listed_name = name.partition("@")[0]
    return _stage(name, _definitions(Path())[listed_name])


def _expanded_names(name: str, definition: dict[str, Any], models: Collection[str]) -> list[str]:
    """Returns DVC's names for one entry. Loops that only DVC can expand are left to DVC."""
    if "foreach" not in definition and "matrix" not in definition:
        return [name]
    items = definition.get("foreach")
    if items == EACH_MODEL:
        return [f"{name}@{model}" for model in models]
    if isinstance(items, list) and all(type(item) in (str, int) for item in items):
        return [f"{name}@{item}" for item in items]
    return []


def _stage(name: str, definition: dict[str, Any]) -> Stage:
    listed_name, _, item = name.partition("@")
    body = definition.get("do", definition)
    module = MODULE_IN_COMMAND.search(str(body.get("cmd")))
    return Stage(
        name=name,
        module=module[1] if module else listed_name,
        model=item if definition.get("foreach") == EACH_MODEL else None,
        dependencies=_paths(body, ["deps"], item),
        outputs=_paths(body, ["outs", "metrics", "plots"], item),
    )


def _paths(body: dict[str, Any], fields: list[str], item: str) -> list[Path]:
    paths = []
    for field in fields:
        for entry in body.get(field) or []:
            # An entry is a path, or a path with options: `reports/summary.md: {cache: false}`.
            path = entry if isinstance(entry, str) else next(iter(entry))
            paths.append(Path(path.replace("${item}", item)))
    return paths


def _definitions(root: Path) -> dict[str, Any]:
    return _parse((root / layout.PIPELINE).read_bytes())


@cache
def _parse(pipeline: bytes) -> dict[str, Any]:
    try:
        return YAML(typ="safe").load(pipeline)["stages"]
    except YAMLError as error:
        raise UserError(f"{layout.PIPELINE} is not valid YAML: {error}") from None
