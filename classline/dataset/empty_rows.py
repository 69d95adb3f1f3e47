"""Rows that hold nothing to go by."""

import numpy as np
import pandas as pd

from classline.dataset.embeddings import without_text_embeddings
from classline.dataset.images import Images
from classline.dataset.schema import Array


def empty_rows(table: pd.DataFrame) -> Array:
    """Marks the rows in which each input is a gap, blank text or an image of one colour.

    >>> empty_rows(pd.DataFrame({"spend": [None, None, 5], "note": [" ", "Late", None]})).tolist()
    [True, False, False]
    """
    is_empty = np.ones(len(table), bool)
    for name in without_text_embeddings(table):
        if not is_empty.any():  # as in most tables, after a column or two
            break
        is_empty &= _empty_cells(table[name])
    return is_empty


def _empty_cells(column: pd.Series) -> Array:
    if isinstance(column.array, Images):
        pixels = column.array.pixels
        return (pixels == pixels[:, :1, :1]).all(axis=(1, 2, 3))
    if pd.api.types.is_string_dtype(column.dtype):
        return (column.fillna("").str.strip() == "").to_numpy()
    return column.isna().to_numpy()
