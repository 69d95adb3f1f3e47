"""The embeddings of photos and texts, as columns of a matrix."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from classline.dataset.embeddings import embedding_of
from classline.dataset.images import Images
from classline.dataset.schema import Array
from classline.features.images import coarse_pixels
from classline.features.interface import Encoding
from classline.features.numbers import Scaler

# Beside other columns, an embedding's hundreds of numbers together weigh as much as this many.
# With less, useless columns drown a photo, and with more, a photo drowns useful columns.
WEIGHT_IN_COLUMNS = 64


@dataclass(frozen=True)
class EmbeddingScalers:
    """The networks are frozen, so only the scale of their features is fitted."""

    by_column: dict[str, Scaler] = field(default_factory=dict)

    @classmethod
    def fit(
        cls, table: pd.DataFrame, groups: Array, columns: list[str], encoding: Encoding
    ) -> Self:
        kind = encoding.numbers if encoding.numbers in ("unit", "none") else "standard"
        scalers = {name: Scaler.fit([_numbers(table, name)], groups, kind) for name in columns}
        return cls({name: _keep_missing_distinct(scalers[name], table, name) for name in columns})

    @property
    def width(self) -> int:
        return sum(len(scaler.centres) for scaler in self.by_column.values())

    def transform(self, table: pd.DataFrame, is_alone: bool) -> Array:
        blocks = []
        for name, scaler in self.by_column.items():
            numbers = _numbers(table, name)
            if (is_missing := _find_missing_images(table[name])).any():
                numbers = np.where(is_missing[:, None], np.nan, numbers)
            scaled = scaler.transform(numbers).astype(np.float32)
            if not is_alone:
                scaled *= np.float32(np.sqrt(WEIGHT_IN_COLUMNS / scaled.shape[1]))
            blocks.append(scaled)
        return np.hstack(blocks)


def _keep_missing_distinct(scaler: Scaler, table: pd.DataFrame, name: str) -> Scaler:
    """A missing image is imputed with the medians, unless training can learn what it means."""
    is_missing = _find_missing_images(table[name])
    if not is_missing.any():
        return scaler
    return replace(scaler, medians=_numbers(table, name)[is_missing.argmax()])


def _find_missing_images(column: pd.Series) -> Array:
    return column.array.is_missing if isinstance(column.array, Images) else np.zeros(1, bool)


def _numbers(table: pd.DataFrame, name: str) -> Array:
    """Coarse pixels stand in for the embedding of an image that has none."""
    embeddings = embedding_of(table, name)
    return coarse_pixels(table[name].array.pixels) if embeddings is None else embeddings
