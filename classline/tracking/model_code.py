"""The copy of Classline's code that a logged model carries."""

from pathlib import Path

from classline.project.files import tree_hash, visible_files
from classline.serving.renaming import copy_renamed

LOADER = "serving.pyfunc"
# 0.1.0 and 0.2.0 import a model's file by its full name, so their code cannot be renamed.
EARLIER_LOADER = "classline.prediction.pyfunc"
# Enough that two versions of the code never get the same name.
HASH_LENGTH = 12


def is_of_earlier_version(code: Path) -> bool:
    """Tells code that 0.1.0 or 0.2.0 left waiting in the spool."""
    return not (code / "serving/pyfunc.py").exists()


def loader_and_package(code: Path, staging: Path) -> tuple[str, Path]:
    """Returns the module that loads a model, and the folder of code that must come with it."""
    if is_of_earlier_version(code):
        return EARLIER_LOADER, code
    renamed = _renamed_package(code, staging)
    return f"{renamed.name}.{LOADER}", renamed


def _renamed_package(code: Path, parent: Path) -> Path:
    """Copies the code into a package that is named after its hash, and returns its folder.

    Python imports a name once, so models with other code would run the first one's.
    """
    package = parent / f"classline_{tree_hash(code)[:HASH_LENGTH]}"
    sources = [name for name in visible_files(code) if name.suffix == ".py"]
    copy_renamed({f"classline/{name.as_posix()}": code / name for name in sources}, package)
    return package
