"""Refusing an --output that would overwrite data or the project, or that cannot be written."""

import filecmp
import os
from collections.abc import Collection
from pathlib import Path

from classline.dataset.names import matches
from classline.project.errors import UserError
from classline.reading.files.folders import is_image
from classline.reading.files.lines import UNPACKERS, is_table
from classline.reading.files.table_file import TableFile
from classline.workspace import layout

# Formats that can be read and not written.
NOT_WRITTEN = {".xls", ".xlsm", ".xlsb", ".ods", ".json", ".jsonl", ".ndjson", ".zip", *UNPACKERS}


def check_output(output: Path, inputs: list[Path], model_columns: Collection[str]) -> None:
    """Raises a `UserError` unless predictions can be written to `output` without a loss."""
    if output.is_dir() or not output.resolve().parent.is_dir():
        raise UserError(f"--output is {output}. Name a file in a folder that exists.")
    if any(output.exists() and output.samefile(path) for path in inputs):
        raise UserError(f"--output would overwrite the input {output}. Name another file.")
    names = _column_names(output, model_columns)
    holds_predictions = "predicted" in names
    if _belongs_to_project(output.resolve(), holds_predictions):
        raise UserError(f"--output is {output}, which belongs to the project. Name another file.")
    has_inputs = bool(model_columns) and len(matches(model_columns, names)) == len(model_columns)
    if (has_inputs and not holds_predictions) or _was_added(output):
        raise UserError(f"--output would overwrite {output}, which holds data. Name another file.")
    if output.suffix.lower() in NOT_WRITTEN or is_image(output):
        raise UserError(f"--output is {output}. End it in .csv, .tsv, .xlsx or .parquet.")
    if output.exists() and not os.access(output, os.W_OK):
        raise UserError(f"--output is {output}, which is read-only. Name another file.")


def _column_names(path: Path, expected: Collection[str]) -> list[str]:
    if not path.is_file():
        return []
    try:
        return TableFile(path, expected, limited=False).names
    except UserError:
        return []


def _belongs_to_project(path: Path, holds_predictions: bool) -> bool:
    root = layout.project_root()
    if not (root / layout.PIPELINE).exists() or not path.is_relative_to(root):
        return False
    relative = path.relative_to(root)
    if any(relative.is_relative_to(place) for place in _reserved_places()):
        return True
    may_be_users = is_table(relative.name) and not relative.is_relative_to(layout.REPORTS)
    return path.exists() and not holds_predictions and not may_be_users


def _reserved_places() -> set[Path]:
    """Returns every path that `layout` names, but for reports/, where a user may add files."""
    places = {place for place in vars(layout).values() if isinstance(place, Path)}
    places.update(layout.PACKAGES, [Path(".git"), Path(".dvc")])
    places.remove(layout.REPORTS)
    return places


def _was_added(path: Path) -> bool:
    """Tells whether a dataset has a copy of the file."""
    if not path.is_file():
        return False
    copies = (layout.project_root() / layout.INPUT).glob("*/*")
    return any(filecmp.cmp(path, copy, shallow=False) for copy in copies)
