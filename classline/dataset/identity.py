"""What makes a row the same row, wherever it stands and however its file was saved."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from classline.dataset.images import Images
from classline.dataset.schema import Array

# Spreadsheets drop the last digits of a fraction when they save it.
SIGNIFICANT_DIGITS = 7


def identities(table: pd.DataFrame) -> Array:
    """Returns a uint64 for each row, from its values. The order of the columns does not count."""
    total = np.zeros(len(table), np.uint64)
    for name, column in table.items():
        if isinstance(column.array, Images):  # the data may give this column no name
            total += pixel_identities(column.array.pixels)
        else:
            total += combined([(str(name), value_hashes(column.to_numpy()))])
    return total


def pixel_identities(images: Array) -> Array:
    return np.array([content_identity(image.tobytes()) for image in images], np.uint64)


def content_identity(content: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest())


def value_hashes(values: Array) -> Array:
    """Hashes numbers, dates or text. A gap gets 0."""
    gaps = pd.isna(values)
    if values.dtype.kind == "M":
        values = values.astype("datetime64[s]").astype(float)
    if values.dtype.kind == "f":
        whole_digits = np.floor(np.log10(np.abs(values).clip(1e-100))) + 1
        scale = 10.0 ** (SIGNIFICANT_DIGITS - whole_digits).clip(0)
        values = np.round(values * scale) / scale + 0.0  # adding 0 turns -0 into 0
    return np.where(gaps, np.uint64(0), pd.util.hash_array(values, categorize=False) | np.uint64(1))


def combined(columns: Iterable[tuple[str, Array]]) -> Array:
    """Makes one hash a row from named columns of hashes, whatever their order."""
    total = np.zeros(1, np.uint64)
    for name, hashes in columns:
        total = total + pd.util.hash_array(hashes ^ np.uint64(content_identity(name.encode())))
    return total
