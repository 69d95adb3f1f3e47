"""Copying a user's files to data/input/."""

import itertools
import os
import shutil
from pathlib import Path

from classline.config.source import Source
from classline.dataset.key_secret import KEY_SECRET, resolve_key_secret
from classline.detection.addition import image_files, with_file_names
from classline.project.files import draft_of, write_text
from classline.reading.files.folders import files_under
from classline.reading.files.table_file import OpenFiles


def copy_files(source: Source, opened: OpenFiles, folder: Path, set_aside: Path | None) -> Source:
    """Returns the source with its files in `folder`. The old ones go once the new are whole."""
    names = {}
    secret = resolve_key_secret(folder) if folder.exists() else ""
    with draft_of(folder) as draft:
        write_text(draft / KEY_SECRET, secret)  # first, so that no user's file takes the name
        for name in (*source.train, *source.test):
            root, files = _root_and_files(source, name, opened)
            target = _free_name(draft, root.name.lstrip(".") or "data")
            names[name] = (target / Path(name).relative_to(root)).relative_to(draft).as_posix()
            for file in filter(Path.is_file, files):
                copy = target / file.relative_to(root)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
        write_text(draft / KEY_SECRET, resolve_key_secret(draft))
        if folder.exists():  # beside the draft, it is deleted in the end
            folder.rename(set_aside or draft.with_suffix(".old"))
    return with_file_names(source, names)


def _root_and_files(source: Source, name: str, opened: OpenFiles) -> tuple[Path, list[Path]]:
    path = Path(name)
    if source.format == "image_list":
        root = Path(os.path.normpath(path.parent / source.reading(name).images))
        return root, [path, *image_files(source, name, opened)]
    return path, list(files_under(path)) if path.is_dir() else [path]


def _free_name(folder: Path, name: str) -> Path:
    taken = {path.name.casefold() for path in folder.iterdir()}
    name = name.encode(errors="replace").decode().replace("?", "_")
    free = name
    for number in itertools.count(2):
        if free.casefold() not in taken:
            break
        free = f"{number}-{name}"
    return folder / free
