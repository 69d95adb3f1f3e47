"""Reading and writing small files, with the same bytes on every system."""

import hashlib
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

# Of the folder that holds a draft. Only a process that was killed leaves one behind.
DRAFT_PREFIX = ".draft-"


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")


def json_text(content: object) -> str:
    plain = to_jsonable_python(content)
    return json.dumps(plain, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def write_json(path: Path, content: object) -> None:
    write_text(path, json_text(content))


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_hash(content: object) -> str:
    text = json.dumps(to_jsonable_python(content), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def tree_hash(path: Path) -> str:
    """Hashes a file, or the names and contents of the visible files in a folder."""
    if path.is_file():
        return file_hash(path)
    return content_hash({name.as_posix(): file_hash(path / name) for name in visible_files(path)})


def visible_files(folder: Path) -> list[Path]:
    """Lists the files below a folder, relative to it, without hidden ones and Python's caches."""
    names = []
    for file in folder.rglob("*"):
        name = file.relative_to(folder)
        is_hidden = any(part.startswith((".", "__pycache__")) for part in name.parts)
        if file.is_file() and not is_hidden:
            names.append(name)
    return names


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Gives a path at which to write a file or folder, which then replaces `path` in one step.

    So nobody sees it half written, and a failure leaves `path` as it was.

    >>> with tempfile.TemporaryDirectory() as folder:
    ...     note = Path(folder) / "note.txt"
    ...     with draft_of(note) as draft:
    ...         write_text(draft, "whole")
    ...         print(note.exists())
    ...     print(note.read_text())
    False
    whole
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=path.parent) as scratch:
        draft = Path(scratch) / path.name
        yield draft
        draft.replace(path)
