"""Reading the result that a Git revision, a DVC experiment or the workspace holds."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from classline.config.resolve import flatten
from classline.config.validation import read_yaml, without_blanks
from classline.dataset.key_secret import get_secret_id, resolve_key_secret
from classline.project.errors import UserError, did_you_mean
from classline.project.files import read_json
from classline.reporting.committed import VERSION, ColumnDefinition, CommittedResult
from classline.workspace import layout
from classline.workspace.dataset_files import dataset_path
from classline.workspace.experiments import experiment_commits
from classline.workspace.lock_file import first_causes, stale_causes
from classline.workspace.programs import git

WORKSPACE = "workspace"
# The parts of a dataset's `source` that decide which row has which number.
NUMBERING = ("format", "train", "test", "label", "sha256", "archive")


def result_at(revision: str) -> CommittedResult:
    """Reads a revision's result, and refuses one whose reports are stale."""
    if revision == WORKSPACE:
        _check_current(revision, Path.cwd(), "Run dvc repro.")
        return read_result(revision, Path.cwd())
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "checkout"
        git("init", "--quiet", folder)
        git("fetch", "--quiet", "--depth=1", Path.cwd(), _commit(revision), cwd=folder)
        git("checkout", "--quiet", "FETCH_HEAD", cwd=folder)
        _check_current(revision, folder, "Run dvc repro there, and commit dvc.lock and reports/.")
        return read_result(revision, folder)


def read_result(name: str, folder: Path) -> CommittedResult:
    """Reads the files that Git tracks of the result in a project's folder."""
    params = flatten(_read_if_present(folder / layout.PARAMS))
    if not (folder / layout.METRICS).exists():
        return CommittedResult(name, params)
    details = read_json(folder / layout.DETAILS)
    if details["version"] > VERSION:
        raise UserError(f"The reports of {name} are from a newer Classline. Upgrade it.")

    dataset = details["dataset"]
    dataset_file = _read_if_present(folder / dataset_path(dataset))
    source = dataset_file.get("source", {})
    return CommittedResult(
        name=name,
        params=params,
        details=details,
        metrics=read_json(folder / layout.METRICS),
        source_files=_source_files(source, folder / layout.INPUT / f"{dataset}.dvc"),
        columns=_columns(source),
        spellings=_as_strings(source.get("spellings")),
        class_names=_as_strings(dataset_file.get("class_names")),
        answers=_answers(folder / layout.PREDICTIONS),
        confidence=_confidence(folder / layout.TEST_CONFIDENCE),
        row_keys=_row_keys(folder / layout.TEST_KEYS),
        row_groups=_row_groups(folder / layout.TEST_GROUPS),
    )


def align_row_keys(
    base: CommittedResult, head: CommittedResult
) -> tuple[CommittedResult, CommittedResult]:
    """Protect the plain keys of an older result as the other's are, if that secret is here."""
    secret_ids = {base.key_secret_id, head.key_secret_id}
    directory = layout.INPUT / head.details["dataset"]
    if len(secret_ids) == 1 or not directory.exists():
        return base, head
    secret = resolve_key_secret(directory)
    if get_secret_id(secret) not in secret_ids:
        return base, head
    return base.apply_key_secret(secret), head.apply_key_secret(secret)


def _check_current(name: str, folder: Path, remedy: str) -> None:
    if not (folder / layout.METRICS).exists():
        return
    causes = stale_causes(folder)
    if causes:
        raise UserError(f"The reports of {name} are stale: {first_causes(causes)}. {remedy}")


def _commit(name: str) -> str:
    try:
        return git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    except UserError:
        experiments = experiment_commits()
    if name in experiments:
        return experiments[name]
    branches = git("for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/tags").split()
    suggestion = did_you_mean(name, [*branches, *experiments])
    raise UserError(f"'{name}' is neither a Git revision nor a DVC experiment{suggestion}.")


def _source_files(source: dict[str, Any], pointer: Path) -> list[object] | None:
    snapshot = source.get("snapshot")
    if not snapshot and pointer.exists():  # 0.1.0 had the hash only there
        snapshot = read_yaml(pointer)["outs"][0]["md5"]
    is_pinned = snapshot or source.get("format") == "sklearn" or source.get("sha256")
    if not is_pinned:
        return None
    return [snapshot, *(source.get(part) or None for part in NUMBERING)]


def _columns(source: dict[str, Any]) -> dict[str, ColumnDefinition]:
    columns = without_blanks(source).get("columns", {})
    return {
        name: ColumnDefinition(column["type"], column.get("formula"))
        for name, column in columns.items()
    }


def _as_strings(mapping: dict[Any, Any] | None) -> dict[str, str]:
    """YAML reads an unquoted label such as 7 as a number."""
    return {str(key): str(value) for key, value in (mapping or {}).items()}


def _answers(folder: Path) -> dict[str, pd.DataFrame]:
    class_columns = {"actual": str, "predicted": str}
    return {
        file.stem: pd.read_csv(file, dtype=class_columns, keep_default_na=False)
        for file in folder.glob("[!.]*.csv")
    }


def _confidence(file: Path) -> pd.DataFrame:
    return pd.read_csv(file) if file.exists() else pd.DataFrame()


def _row_keys(file: Path) -> pd.Series:
    if not file.exists():  # 0.1.0 wrote no keys
        return pd.Series(dtype=np.uint64)
    table = pd.read_csv(file, dtype=np.uint64)
    return table["key"].set_axis(table["row"].astype(int))


def _row_groups(file: Path) -> pd.Series:
    if not file.exists():
        return pd.Series(dtype=int)
    return pd.read_csv(file, index_col="row")["group"]


def _read_if_present(file: Path) -> dict[str, Any]:
    return read_yaml(file) if file.exists() else {}
