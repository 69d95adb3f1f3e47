"""The files that an upgrade leaves for the user to settle, each with the reason."""

import re
from pathlib import Path

from classline.workspace.programs import git
from classline.workspace.release import Release

GONE = "you changed it, and the new version has no such file. Move your change, and delete it"
DELETED = "you deleted it, and the new version changed it. Keep it, or delete it again"
BOTH = "both you and the new version changed it. Settle the parts between <<<<<<< and >>>>>>>"
# Git's numbers for the versions of a file in a merge.
OLD = "1"
USERS = "2"
NEW = "3"
IMPORTED_MODULE = re.compile(r"^\s*(?:from|import) ([\w.]+)", re.MULTILINE)


def unmerged() -> dict[str, str]:
    """Finds the files that Git could not merge."""
    versions: dict[str, set[str]] = {}
    for entry in _listed_files("--unmerged"):
        description, _, name = entry.partition("\t")
        _mode, _blob, version = description.split()
        versions.setdefault(name, set()).add(version)
    reasons = {}
    for name, present in versions.items():
        if present == {OLD, USERS}:
            reasons[name] = GONE
        elif present == {OLD, NEW}:
            reasons[name] = DELETED
        else:
            reasons[name] = BOTH
    return reasons


def left_behind(old: Release, new: Release) -> dict[str, str]:
    """Finds edited files that Git took for the user's own, as the history lacks the originals."""
    return {
        name: GONE
        for name, content in old.files.items()
        if content is None and name not in new.files and Path(name).exists()
    }


def lost_imports(old: Release, new: Release) -> dict[str, str]:
    """Finds the files that import a module which the new version no longer has."""
    gone = set()
    for name in old.files.keys() - new.files.keys():
        module = name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        if name.endswith(".py") and not _is_importable(module):
            gone.add(module)
    reasons = {}
    for name in _listed_files("*.py"):
        if Path(name).exists():
            text = Path(name).read_text("utf-8", errors="replace")
            lost = sorted(gone.intersection(IMPORTED_MODULE.findall(text)))
            if lost:
                reasons[name] = f"it imports what has moved or gone: {', '.join(lost)}"
    return reasons


def _listed_files(selection: str) -> list[str]:
    return [entry for entry in git("ls-files", "-z", selection).split("\0") if entry]


def _is_importable(module: str) -> bool:
    path = module.replace(".", "/")
    return Path(f"{path}.py").exists() or Path(path, "__init__.py").exists()
