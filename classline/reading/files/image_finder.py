"""Finding the images that a table lists."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from classline.dataset.names import clean, words
from classline.project.errors import UserError
from classline.reading.cells.text_columns import TextColumn, TextTable
from classline.reading.cells.values import filled
from classline.reading.files.folders import IMAGE_SUFFIXES, is_image, is_visible

DEEPEST = 3
LONGEST_NAME = 200
# Enough of a list to tell which of its columns names the images.
ROWS_TRIED = 50
COLUMNS_TRIED = 20
IMAGE_NAME = rf"(?i).*\.({'|'.join(suffix[1:] for suffix in sorted(IMAGE_SUFFIXES))})"


class ImageFinder:
    """Finds a listed image by its path, its file's name, or that name without the ending."""

    def __init__(self, table: Path, images: str) -> None:
        self.table = table
        self.root = Path(os.path.normpath(table.parent / images))

    def listing_column(self, table: TextTable, by_any_name: bool) -> str | None:
        """Finds a column whose cells mostly name images, by their endings or `by_any_name`."""
        starts = {
            name: (filled(cells) if by_any_name else cells)[:ROWS_TRIED]
            for name, cells in table.items()
        }
        has_endings = {name: cells.matches(IMAGE_NAME).any() for name, cells in starts.items()}
        for name in sorted(starts, key=lambda name: not has_endings[name])[:COLUMNS_TRIED]:
            is_varied = len(starts[name].distinct()) > len(starts[name]) / 2
            may_list = has_endings[name] or (by_any_name and is_varied)
            if may_list and self._finds_most(starts[name]):
                return name
        return None

    def _finds_most(self, cells: TextColumn) -> bool:
        return sum(bool(self.candidates(cell)) for cell in cells.series()) > len(cells) / 2

    def find(self, cell: str, label: str) -> Path | None:
        found = self.candidates(cell) if cell else []
        # Of several files with one name, prefer a folder named after the table or the label.
        for clue in (words(self.table.stem)[:1], words(label)) if len(found) > 1 else ():
            folders = {path: words(str(path.parent.relative_to(self.root))) for path in found}
            found = [path for path in found if set(clue) <= set(folders[path])] or found
        if len(found) > 1:
            raise UserError(
                f"{self.table.name} lists '{cell}', which may be {found[0]} or {found[1]}. "
                "Write each image's path in the table."
            )
        return found[0] if found else None

    def candidates(self, cell: str) -> list[Path]:
        is_foreign = re.match(r"[/\\]|\w+:", cell) is not None  # an absolute path or a URL
        is_relative = not is_foreign and len(cell) <= LONGEST_NAME
        for start in (self.table.parent, self.root) if is_relative else ():
            path = Path(os.path.normpath(start / cell.replace("\\", "/")))
            if path.is_relative_to(self.root) and is_image(path) and path.is_file():
                return [path]
        parts = re.split(r"[/\\]+", _folded(unquote(cell) if is_foreign else cell))
        for first in range(len(parts)):
            found = self._by_ending.get("/".join(parts[first:]), [])
            if first and not is_foreign:  # cats/1.jpg must not find dogs/1.jpg
                found = [path for path in found if len(path.parts) == len(parts) - first]
            if found:
                return [self.root / path for path in found]
        return []

    @cached_property
    def _by_ending(self) -> dict[str, list[Path]]:
        paths = defaultdict(list)
        for relative in filter(is_image, self._files()):
            for parts in (relative.parts, relative.with_suffix("").parts):
                for first in range(len(parts)):
                    paths[_folded("/".join(parts[first:]))].append(relative)
        return paths

    def _files(self) -> Iterator[Path]:
        """A table may lie anywhere, so folders that are deep, hidden or locked are passed over."""
        for folder, inner, files in os.walk(self.root, followlinks=True):
            here = Path(folder).relative_to(self.root)
            inner[:] = sorted(filter(is_visible, inner)) if len(here.parts) < DEEPEST else []
            yield from (here / name for name in sorted(filter(is_visible, files)))


def _folded(name: str) -> str:
    return clean(name).casefold()
