"""Rebuilding the result from nothing, in a temporary copy of the project."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from classline.config.resolve import flatten
from classline.project.errors import UserError
from classline.project.files import read_json
from classline.workspace import layout, snapshots
from classline.workspace.lock_file import LOCK, first_causes, locked_stages, stale_causes
from classline.workspace.programs import dvc, git
from classline.workspace.settings import project_settings


@dataclass(frozen=True)
class Output:
    stage: str
    path: str
    # Whether the rebuilt bytes are those that dvc.lock records.
    is_same: bool


@dataclass(frozen=True)
class Rebuilt:
    outputs: list[Output]
    # These three are keyed by dotted names.
    metrics: dict[str, Any]
    recorded_metrics: dict[str, Any]
    recorded_environment: dict[str, Any]


def check_lock_is_current() -> None:
    causes = stale_causes(Path.cwd())
    if causes:
        raise UserError(f"dvc.lock is not current: {first_causes(causes)}. Run dvc repro first.")


def rebuild() -> Rebuilt:
    """Runs every stage with an empty cache, and compares its outputs with dvc.lock."""
    recorded = locked_stages(Path.cwd())  # without `track`, whose links would die with the copy
    with tempfile.TemporaryDirectory(prefix="classline-verify-") as scratch:
        copy = Path(scratch)
        _copy_project(copy)
        dvc("repro", "--no-run-cache", "--no-commit", *recorded, cwd=copy, environment=_isolated())
        rebuilt = locked_stages(copy)
        metrics = _flat_json(copy / layout.METRICS)

    outputs = []
    for name, stage in recorded.items():
        for path, md5 in stage.outputs.items():
            outputs.append(Output(name, path, is_same=rebuilt[name].outputs.get(path) == md5))
    return Rebuilt(
        outputs=outputs,
        metrics=metrics,
        recorded_metrics=_flat_json(layout.METRICS),
        recorded_environment=_flat_json(layout.ENVIRONMENT),
    )


def _copy_project(copy: Path) -> None:
    """Copies the code, the settings and the data, and no result."""
    listing = git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for path in map(Path, listing.split("\0")):
        if path.is_file() and path.name != LOCK and not path.is_relative_to(layout.REPORTS):
            (copy / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy / path)
    for folder in _restore_snapshots():
        shutil.copytree(folder, copy / folder, dirs_exist_ok=True)
    git("init", "--quiet", cwd=copy)


def _restore_snapshots() -> list[Path]:
    """Restores the selected data and its champion as this branch has them, and lists them."""
    resolved = project_settings()
    name = resolved.params.dataset
    data_folder = layout.INPUT / name
    source = snapshots.with_snapshot(name, resolved.dataset.source)
    if source.snapshot:
        snapshots.restore(data_folder, source.snapshot)
    champion = resolved.dataset.champion
    champion_snapshots = snapshots.list_champion_snapshots(name, champion) if champion else {}
    for directory, snapshot in champion_snapshots.items():
        snapshots.restore(directory, snapshot)
    return [folder for folder in (data_folder, *champion_snapshots) if folder.exists()]


def _isolated() -> dict[str, str]:
    """Returns an environment in which the copy tracks into a store of its own."""
    environment = dict(os.environ)
    environment.pop("DVC_ROOT", None)
    environment.pop("MLFLOW_TRACKING_URI", None)
    mirror = environment.get("CLASSLINE_MIRROR")
    if mirror and Path(mirror).is_dir():  # a relative path would start at the copy
        environment["CLASSLINE_MIRROR"] = str(Path(mirror).resolve())
    return environment


def _flat_json(path: Path) -> dict[str, Any]:
    return flatten(read_json(path)) if path.exists() else {}
