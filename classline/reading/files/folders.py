"""Walking a user's folders."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from classline.dataset.names import clean

IMAGE_SUFFIXES = {".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".pgm"}
IMAGE_SUFFIXES |= {".png", ".ppm", ".tif", ".tiff", ".webp"}
CLUTTER = {"__macosx", "@eadir", "$recycle.bin", "thumbs.db", "desktop.ini"}


def is_visible(name: str) -> bool:
    return name[0] != "." and name.lower() not in CLUTTER


def visible(folder: Path) -> list[Path]:
    """Lists them in an order that is the same on every system."""
    paths = (p for p in folder.iterdir() if is_visible(p.name))
    return sorted(paths, key=lambda path: clean(path.name))


def files_under(folder: Path, depth: int = 30) -> Iterator[Path]:
    for path in visible(folder):
        if not path.is_dir():
            yield path
        elif depth > 1 and not folder.resolve().is_relative_to(path.resolve()):  # a link back up
            yield from files_under(path, depth - 1)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def is_folder(path: Path) -> bool:
    """A folder of Parquet parts, as Spark writes it, does not count: it is one table."""
    if not path.is_dir():
        return False
    files = (file for file in files_under(path) if not file.name.startswith("_"))
    first = next(files, None)
    return first is None or any(file.suffix != ".parquet" for file in chain([first], files))
