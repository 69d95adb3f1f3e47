"""Opening a model's folder of any format version, without running code from it."""

from collections.abc import Mapping
from pathlib import Path

from classline.models.saved.names import MANIFEST
from classline.models.saved.row_hashes import EMBEDDED_ROW_HASHES
from classline.models.saved.trained import Manifest, TrainedModel, load_members
from classline.project.errors import UserError
from classline.project.files import file_hash, read_json


def open_model(folder: Path, elsewhere: Mapping[str, Path]) -> TrainedModel:
    """`elsewhere` has the files that are kept outside the folder, by their names."""
    if not (folder / MANIFEST).is_file():
        raise UserError(
            f"{folder} holds no model: it has no {MANIFEST}. Name a folder such as models/sgd, "
            "which `dvc repro` makes."
        )
    try:
        stored = read_json(folder / MANIFEST)
        version = int(stored["version"])
        hashes = dict(stored["sha256"])
    except (ValueError, KeyError, TypeError):
        raise _damaged(folder / MANIFEST) from None
    if version > Manifest.model_fields["version"].default:
        raise UserError(f"{folder} was saved by a newer Classline. Install that to use it.")
    for name, expected in hashes.items():
        file = elsewhere.get(name, folder / name)
        if name in EMBEDDED_ROW_HASHES and not file.exists():
            continue  # an export or a logged model omits them
        if not file.is_file() or file_hash(file) != expected:
            raise _damaged(file)
    if version == 1:
        from classline.models.saved.version_1 import load_version_1

        return load_version_1(folder, stored)
    return load_members(folder, Manifest(**stored))


def _damaged(path: Path) -> UserError:
    return UserError(f"{path} is missing or damaged. In its project, `dvc repro` restores it.")
