"""Checks of the files and folders that a user names."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from classline.project.errors import UserError


def check_exist(*paths: Path | None) -> None:
    for path in paths:
        if path and not path.exists():
            raise UserError(f"{path} does not exist.")


@contextmanager
def filling(folder: Path) -> Iterator[None]:
    """Wraps the code that makes a new folder or fills an empty one."""
    try:
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise UserError(f"{folder} is not empty. Name a new or empty folder.")
        yield
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        message = f"Could not make {folder}: {error.strerror}. Name another folder."
        raise UserError(message) from None
