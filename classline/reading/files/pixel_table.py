"""Tables with one column for each pixel."""

import math
import re
from collections.abc import Iterator
from operator import itemgetter

import numpy as np
import pandas as pd

from classline.dataset.names import clean
from classline.dataset.schema import Array
from classline.project.errors import UserError
from classline.reading.files.table_file import TableFile

PIXEL_NAME = re.compile(r"(pixel|pix|px)[\s_]*\d+([_x]\d+)?|\d+x\d+", re.IGNORECASE)
SMALLEST_SIDE = 8


def pixel_columns(file: TableFile, label: str | None) -> list[str]:
    """Lists the columns named as pixels or, in a file that names none so, all but the label."""
    named = [name for name in file.names if PIXEL_NAME.fullmatch(name)]
    return named or [name for name in file.names if name != label]


def image_shape(pixels: int) -> tuple[int, int, int] | None:
    """An image is square and grey, or square with red, green and blue for each pixel in turn."""
    for channels in (1, 3):
        side = math.isqrt(pixels // channels)
        if side >= SMALLEST_SIDE and side * side * channels == pixels:
            return side, side, channels
    return None


def read_pixel_rows(file: TableFile, label: str | None) -> Iterator[tuple[Array, pd.Series]]:
    """Yields batches of images, each with its labels. Without a label column those are gaps."""
    columns = pixel_columns(file, label)
    shape = image_shape(len(columns))
    if shape is None:
        raise UserError(f"{file.path.name}: {len(columns):,} pixel columns make no square image.")
    positions = {name: position for position, name in enumerate(file.names)}
    pixel_cells = itemgetter(*(positions[name] for name in columns))
    for batch in file.batches():
        rows = [(line, pixel_cells(cells)) for line, cells in batch if any(cells)]
        content = b"".join(_brightness(values, file, line) for line, values in rows)
        images = np.frombuffer(content, np.uint8).reshape(-1, *shape)
        if len(rows) < len(batch):  # with `preserve_rows`, a blank row is a missing image
            filled_images = iter(images)
            sources = (next(filled_images) if any(cells) else None for _, cells in batch)
            images = np.fromiter(sources, object)
        labels = [clean(cells[positions[label]]) if label else "" for _, cells in batch]
        yield images, pd.Series(labels, dtype="str").replace("", None)


def _brightness(cells: tuple[str, ...], file: TableFile, line: int) -> bytes:
    try:
        return bytes(map(int, cells))
    except ValueError:
        whole = [re.sub(r"[.,]0*$", "", cell.strip()) for cell in cells]
    for cell in whole:
        if not (cell.isascii() and cell.isdigit() and int(cell) < 256):
            raise UserError(
                f"{file.path.name}, line {line}: a pixel is '{cell[:60]}'. Pixels must be whole "
                "numbers from 0 to 255."
            )
    return bytes(map(int, whole))
