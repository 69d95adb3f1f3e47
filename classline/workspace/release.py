"""The files that a version of Classline puts in a project, and the project's record of them."""

import hashlib
import importlib.metadata
import tempfile
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from classline.config.validation import read_yaml
from classline.project.errors import UserError
from classline.project.files import json_text, read_json, visible_files
from classline.workspace import layout, params_file
from classline.workspace.programs import git_bytes
from classline.workspace.startup import CODE_ROOT, enclosing_project

# The version, and Git's id of each file as it was shipped, so that a user's edits can be found.
RECORD = "classline.lock"
# Stands in for the record in projects of 0.1.0, which wrote none.
FIRST_RECORD = Path(__file__).with_name("release-0.1.0.json")
PYPROJECT = "pyproject.toml"
IN_WHEEL = "classline_project/"
# A project's pyproject.toml ends before this line.
OURS_ALONE = b"\n# From here on: only in Classline's own repository."


@dataclass(frozen=True)
class Release:
    version: str
    # By path in the project. None stands for a file that the project's history no longer has.
    files: Mapping[str, bytes | None]

    def write(self, folder: Path) -> None:
        for name, content in self.files.items():
            if content is not None:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
                if content.startswith(b"#!"):
                    (folder / name).chmod(0o755)


def installed_release() -> Release:
    """Reads the running version from a wheel, a clone, or the project that holds this code."""
    if (CODE_ROOT / RECORD).exists():
        release = recorded_release(CODE_ROOT)
        if None in release.files.values():
            raise UserError(
                f"This classline belongs to the project in {CODE_ROOT}, which no longer has all "
                "of its original files. Install Classline itself: pip install /path/to/classline"
            )
        return release
    files = _shipped_files()
    files[PYPROJECT] = files[PYPROJECT].partition(OURS_ALONE)[0]
    version = _version_at(CODE_ROOT)
    git_ids = {name: _git_id(files[name]) for name in sorted(files)}
    files[RECORD] = json_text({"classline": version, "files": git_ids}).encode()
    return Release(version, files)


def recorded_release(project: Path) -> Release:
    """Reads a project's files as they were shipped. Git's history has those edited since."""
    version = _version_at(project)
    has_record = (project / RECORD).exists()
    record = read_json(project / RECORD if has_record else FIRST_RECORD)
    if record["classline"] != version:
        raise UserError(
            f"There is no {RECORD}, so `classline init` did not make this project. "
            "Update a clone of Classline with: git pull"
        )
    files = {name: _original(project, name, git_id) for name, git_id in record["files"].items()}
    if has_record:
        files[RECORD] = (project / RECORD).read_bytes()
    return Release(version, files)


def describe_versions() -> str:
    """Names the installed version, and the project's if that is another."""
    installed = _version_at(CODE_ROOT)
    project = enclosing_project()
    if project and _version_at(project) != installed:
        return f"classline {installed} (this project has {_version_at(project)})"
    return f"classline {installed}"


def _version_at(root: Path) -> str:
    if (root / RECORD).exists():
        return read_json(root / RECORD)["classline"]
    if not (root / layout.PIPELINE).exists():
        return importlib.metadata.version("classline")
    return tomllib.loads((root / PYPROJECT).read_text("utf-8"))["project"]["version"]


def _shipped_files() -> dict[str, bytes]:
    # Somebody may have worked in a clone, so its own datasets and settings are left out.
    files = {}
    for name, file in _shipped_paths().items():
        if not _is_private(name, file):
            files[name] = file.read_bytes()
    files[layout.PARAMS.name] = _with_default_settings(files[layout.PARAMS.name])
    return files


def _shipped_paths() -> dict[str, Path]:
    """Finds each file of a new project, by the list from which pyproject.toml builds the wheel."""
    in_clone = (CODE_ROOT / layout.PIPELINE).exists()
    pyproject = CODE_ROOT / (PYPROJECT if in_clone else IN_WHEEL + PYPROJECT)
    build = tomllib.loads(pyproject.read_text("utf-8"))["tool"]["hatch"]["build"]
    packed_paths = {"classline": "classline", **build["targets"]["wheel"]["force-include"]}
    paths = {}
    for source, packed in packed_paths.items():
        origin = CODE_ROOT / (source if in_clone else packed)
        name = packed.removeprefix(IN_WHEEL) if packed.startswith(IN_WHEEL) else source
        if origin.is_file():
            paths[name] = origin
        else:
            for file in visible_files(origin):
                paths[f"{name}/{file.as_posix()}"] = origin / file
    return paths


def _is_private(name: str, file: Path) -> bool:
    """Tells a user's dataset, whose data stays with the project that added it."""
    if Path(name).parent != layout.DATASETS or file.suffix != ".yaml":
        return False
    source = read_yaml(file)["source"]
    return source["format"] != "sklearn" and "urls" not in source


def _with_default_settings(params: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / layout.PARAMS
        copy.write_bytes(params)
        changes = params_file.back_to_defaults(copy)
        if changes:
            params_file.update(copy, changes)
        return copy.read_bytes()


def _original(project: Path, name: str, git_id: str) -> bytes | None:
    """Reads a file as it was shipped: from the project if it is unchanged, else from Git."""
    with suppress(OSError):
        content = (project / name).read_bytes()
        if _git_id(content) == git_id:
            return content
    with suppress(UserError):
        return git_bytes("cat-file", "blob", git_id, cwd=project)
    return None


def _git_id(content: bytes) -> str:
    """Hashes a file's content as Git does."""
    header = f"blob {len(content)}\0".encode()
    return hashlib.sha1(header + content, usedforsecurity=False).hexdigest()
