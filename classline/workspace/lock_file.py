"""What dvc.lock says, and whether it still holds."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from classline.config.validation import read_yaml
from classline.project.files import file_hash, json_text
from classline.workspace import code, layout
from classline.workspace.programs import dvc
from classline.workspace.stages import list_stages

LOCK = "dvc.lock"
# A message that names more causes than this no longer fits a few lines.
MOST_CAUSES_SHOWN = 5


@dataclass(frozen=True)
class LockedStage:
    has_run: bool
    # DVC's hash of each path.
    dependencies: dict[str, str]
    outputs: dict[str, str]


def locked_stages(folder: Path) -> dict[str, LockedStage]:
    """Reads the stages from dvc.lock, without dropped models and without `track`.

    `track` changes no result.
    """
    lock = folder / LOCK
    entries = read_yaml(lock).get("stages", {}) if lock.exists() else {}
    stages = {}
    for stage in list_stages(folder, _models(folder)):
        if stage.name != "track":
            entry = entries.get(stage.name, {})
            stages[stage.name] = LockedStage(
                has_run=bool(entry),
                dependencies=_hashes(entry, "deps"),
                outputs=_hashes(entry, "outs"),
            )
    return stages


def folder_hash(folder: Path) -> str:
    """Hashes a folder as DVC does. Starting DVC to ask would double the time of a prediction."""
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    names = sorted(path.relative_to(folder).as_posix() for path in files)
    listing = [{"md5": _md5((folder / name).read_bytes()), "relpath": name} for name in names]
    return _md5(json.dumps(listing).encode()) + ".dir"


def stale_causes(folder: Path) -> list[str]:
    """Lists what has changed since the reports were made. It needs no data and no cache."""
    stages = locked_stages(folder)
    status = json.loads(dvc("status", "--json", cwd=folder, capture=True))
    causes = _stages_behind(stages) + _changed_files(stages, status)
    if _code_was_edited(stages, status) or _hashes_code_by_our_rules(folder):
        causes += _edited_stages(folder, stages)
    return list(dict.fromkeys(causes))


def first_causes(causes: list[str]) -> str:
    """Joins the first few causes for a message."""
    return "; ".join(causes[:MOST_CAUSES_SHOWN])


def _stages_behind(stages: dict[str, LockedStage]) -> list[str]:
    """Finds the stages that dvc.lock itself shows to be out of date."""
    causes = [f"{name} has not run" for name, stage in stages.items() if not stage.has_run]
    outputs: dict[str, str] = {}
    for stage in stages.values():
        outputs |= stage.outputs
    for name, stage in stages.items():
        if any(outputs.get(path, md5) != md5 for path, md5 in stage.dependencies.items()):
            causes.append(f"{name} has not run since its inputs changed")
    return causes


def _changed_files(stages: dict[str, LockedStage], status: dict[str, Any]) -> list[str]:
    """Picks the changes that matter from `dvc status`. Absent data and models do not."""
    # data/settings/ may be another branch's. It counts only if it is what `configure` recorded.
    settings_are_current = not _changed_paths(status, "configure", "changed outs")
    causes = []
    for name in stages:
        for path in _changed_paths(status, name, "changed deps"):
            if settings_are_current and Path(path).is_relative_to(layout.SETTINGS):
                causes.append(f"{name} has not run since its settings changed")
            elif Path(path) not in layout.PACKAGES and not path.startswith(("data/", "models/")):
                causes.append(f"{path} has changed")
        for path, state in _changed_paths(status, name, "changed outs").items():
            is_in_git = path.startswith("reports/") and not path.endswith(".html")
            if is_in_git and state == "modified":
                causes.append(f"{path} was edited")
        for change in status.get(name, []):
            if isinstance(change, str):  # such as "changed command"
                causes.append(f"{name} has a {change}")
    return causes


def _changed_paths(status: dict[str, Any], stage: str, kind: str) -> dict[str, Any]:
    """Returns the state of each path that `dvc status` lists under this kind of change."""
    paths: dict[str, Any] = {}
    for change in status.get(stage, []):
        if isinstance(change, dict):
            paths |= change.get(kind, {})
    return paths


def _code_was_edited(stages: dict[str, LockedStage], status: dict[str, Any]) -> bool:
    for name in stages:
        changed = _changed_paths(status, name, "changed deps")
        if any(Path(path) in layout.PACKAGES for path in changed):
            return True
    return False


def _hashes_code_by_our_rules(folder: Path) -> bool:
    """Another version may hash its stages' code by other rules, which would look like an edit."""
    rules = folder / "classline/workspace/code.py"
    has_current_rules = rules.exists() and file_hash(rules) == file_hash(Path(code.__file__))
    return has_current_rules or code.uses_released_rules(folder)


def _edited_stages(folder: Path, stages: dict[str, LockedStage]) -> list[str]:
    """Finds the stages whose code has changed.

    `configure` depends on all code, so DVC alone cannot tell whether an edit matters.
    """
    try:
        files = code.code_files(folder, _models(folder))
    except SyntaxError as error:
        return [f"{error.filename} has changed, and has a syntax error"]
    current = {path.as_posix(): _md5(json_text(hashes).encode()) for path, hashes in files.items()}
    causes = []
    for name, stage in stages.items():
        if any(current.get(path, md5) != md5 for path, md5 in stage.dependencies.items()):
            causes.append(f"the code of {name} has changed")
    return causes


def _models(folder: Path) -> list[str]:
    return read_yaml(folder / layout.PARAMS)["models"]


def _hashes(entry: dict[str, Any], field: str) -> dict[str, str]:
    return {file["path"]: file.get("md5") for file in entry.get(field, [])}


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()
