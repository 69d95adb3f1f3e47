"""MNIST's IDX files."""

import gzip
import math
import re
import struct
import zlib
from pathlib import Path

import numpy as np

from classline.dataset.schema import Array
from classline.project.errors import UserError
from classline.reading.limits import check_decoded_size

IDX_IMAGES = re.compile(r"images[-.]idx\d-ubyte(\.gz)?$")
UNSIGNED_BYTES = b"\x00\x00\x08"


def read_idx_images(path: Path) -> Array:
    images = _read_array(path)
    if images.ndim not in (3, 4):
        raise UserError(f"{path} holds no images: it is an IDX array of shape {images.shape}.")
    return images if images.ndim == 4 else images[..., None]


def read_idx_labels(path: Path, images: Path, count: int) -> Array:
    labels = _read_array(path)
    if labels.shape != (count,):
        raise UserError(
            f"{images.name} holds {count:,} images and {path.name} holds {labels.size:,} labels. "
            "Use files that belong together."
        )
    return labels


def labels_beside(images: Path) -> Path | None:
    prefix = IDX_IMAGES.sub("", images.name) + "labels"
    return min(
        (path for path in images.parent.iterdir() if path.name.startswith(prefix)), default=None
    )


def _read_array(path: Path) -> Array:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            magic, dimensions = struct.unpack(">3sB", file.read(4))
            if magic != UNSIGNED_BYTES:
                raise UserError(f"{path} is not an IDX file of unsigned bytes.")
            shape = struct.unpack(f">{dimensions}I", file.read(4 * dimensions))
            check_decoded_size(math.prod(shape), path)
            return np.frombuffer(file.read(math.prod(shape)), np.uint8).reshape(shape)
    except (ValueError, EOFError, struct.error, gzip.BadGzipFile, zlib.error):
        raise UserError(f"{path} is cut short or damaged. Copy it again.") from None
