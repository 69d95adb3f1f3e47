"""What a stage did, written without MLflow: as a DVC output, and to a spool for publishing."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from classline.models.saved.names import FROZEN, MANIFEST, SCORED_FIT
from classline.project.files import content_hash, draft_of, read_json, tree_hash, write_json
from classline.project.frozen import Frozen
from classline.workspace import layout
from classline.workspace.stages import find_stage
from classline.workspace.stages import record_path as record_path

RECORD = "record.json"
# 128 bits of a hash, in hexadecimal: too many for two keys to collide.
KEY_LENGTH = 32
# These also hold files of other datasets or dropped models, or code that the stage never runs.
SHARED_FOLDERS = (
    layout.INPUT,
    layout.DATASETS,
    layout.TRAINING,
    layout.EVALUATION,
    *layout.PACKAGES,
    layout.RECORDS / "train",
)


class Record(Frozen):
    """What a stage did. With no time, host or absolute path, a rerun writes the same bytes."""

    version: Literal[1, 2] = 2
    stage: str
    dataset: str
    key: str
    outputs: dict[str, str]
    parameters: dict[str, Any] = {}
    metrics: dict[str, float] = {}
    curve: list[dict[str, float]] = []
    model: str | None = None
    # Of a champion: in which stores it takes the alias. Without a model, the alias is removed.
    alias: Literal["locally", "everywhere"] | None = None
    # Of a promotion: the Git commit at HEAD, and the key of the champion that it replaces.
    commit: str | None = None
    replaces: str | None = None
    # Artifact names, with the files to log under them.
    files: dict[str, str] = {}
    # These hold a user's rows, and replace their namesakes in a local store only.
    private_files: dict[str, str] = {}
    # Of a search's trial: its name, and the search's key.
    title: str | None = None
    parent: str | None = None
    # Of a pipeline run: the DVC experiment's name, and each stage's key.
    name: str | None = None
    stages: dict[str, str] = {}
    # Of a pipeline run with a final model: which fit that model's scores are of.
    caption: str | None = None

    @property
    def fingerprint(self) -> str:
        return content_hash([self.key, self.outputs])[:KEY_LENGTH]


def state_folder() -> Path:
    """Returns the folder of the project's working files, which neither Git nor DVC tracks."""
    return layout.project_root() / ".classline"


def feature_cache() -> Path:
    return state_folder() / "features.db"


def input_key(stage: str, other_inputs: object = None) -> str:
    """Hashes the stage's dependencies in dvc.yaml.

    What the stage reads in the shared folders is left to `other_inputs`.
    """
    paths = [path for path in find_stage(stage).dependencies if path not in SHARED_FOLDERS]
    hashes = [tree_hash(path) for path in paths]
    return content_hash([stage, hashes, other_inputs])[:KEY_LENGTH]


def log_stage(stage: str, dataset: str, key: str | None = None, **content: Any) -> None:
    """Writes and spools the stage's record. Call it last, when its other outputs are written.

    `content` holds further fields of the `Record`, such as `parameters` and `metrics`.
    """
    record_file = record_path(stage)
    outputs = {
        path.as_posix(): tree_hash(path)
        for path in find_stage(stage).outputs
        if path.exists() and path != record_file
    }
    key = key or input_key(stage)
    record = Record(stage=stage, dataset=dataset, key=key, outputs=outputs, **content)
    write_json(record_file, record)
    spool(record)


def spool(record: Record) -> None:
    """Keeps the record with copies of its files, which outlive a temporary experiment."""
    # One key may have several records, such as those of a stage that does not repeat its bytes.
    entry = state_folder() / "spool" / f"{record.key}-{content_hash(record)[:16]}"
    with suppress(FileNotFoundError):
        os.utime(entry)  # if it waits already: of several champions, the latest must win
        return
    try:
        with draft_of(entry) as draft:
            _write_entry(record, draft)
    except OSError:
        if not entry.exists():  # else another worker has just spooled the same record
            raise


def spooled_networks(model: Path) -> dict[Path, str]:
    """Returns the spool's copy of each of a model's frozen networks, with its hash."""
    hashes = read_json(model / MANIFEST)["sha256"]
    folder = state_folder() / "backbones"
    return {folder / hashes[name] / name: hashes[name] for name in FROZEN if name in hashes}


def _write_entry(record: Record, entry: Path) -> None:
    write_json(entry / RECORD, record)
    for file in (*record.files.values(), *record.private_files.values()):
        (entry / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, entry / file)
    if record.model:
        _copy_model(Path(record.model), entry / record.model)
        caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree("classline", entry / "classline", ignore=caches)


def _copy_model(folder: Path, target: Path) -> None:
    """Copies a model without its scored fit, or its frozen networks, which the spool has once."""
    left_out = shutil.ignore_patterns(*FROZEN, SCORED_FIT)
    shutil.copytree(folder, target, ignore=left_out, copy_function=shutil.copyfile)
    for network in spooled_networks(folder):
        if not network.exists():
            with draft_of(network) as draft:
                shutil.copyfile(folder / network.name, draft)
