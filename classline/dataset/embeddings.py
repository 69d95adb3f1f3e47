"""An embedding is what a frozen network makes of a photo or a text: a row of numbers.

A column of images holds its own. Those of a column of text lie in a further column of the table,
which is none of the schema's.
"""

from collections.abc import Callable

import pandas as pd
import pyarrow as pa

from classline.dataset.images import Images
from classline.dataset.schema import Array

# Starts the name of such a column. Nobody can type the last character into a header.
PREFIX = "embedding of\x1f"

# From texts to (texts, numbers).
Embed = Callable[[list[str]], Array]


def embedding_column(name: str) -> str:
    return PREFIX + name


def with_embedding(table: pd.DataFrame, name: str, vectors: Array) -> pd.DataFrame:
    """Returns the table with these embeddings of its column.

    >>> import numpy as np
    >>> table = with_embedding(pd.DataFrame({"note": ["a", "b"]}), "note", np.eye(2, dtype="f"))
    >>> embedding_of(table[1:], "note").tolist()
    [[0.0, 1.0]]
    """
    table = table.copy(deep=False)
    if isinstance(table[name].array, Images):
        table[name] = Images(table[name].array.pixels, vectors, table[name].array.is_missing)
    else:
        lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
        table[embedding_column(name)] = pd.arrays.ArrowExtensionArray(lists)
    return table


def embedding_of(table: pd.DataFrame, name: str) -> Array | None:
    if isinstance(table[name].array, Images):
        return table[name].array.features
    if embedding_column(name) not in table:
        return None
    lists = pa.chunked_array(table[embedding_column(name)].array.__arrow_array__())
    values = lists.combine_chunks().flatten().to_numpy()
    return values.reshape(len(table), lists.type.list_size)


def without_text_embeddings(table: pd.DataFrame) -> pd.DataFrame:
    names = [name for name in table if str(name).startswith(PREFIX)]
    return table.drop(columns=names) if names else table


def embed_texts(texts: pd.Series, embed: Embed) -> Array:
    """Reads each distinct text once. A gap is the empty text."""
    positions, distinct = pd.factorize(texts.fillna("").str.strip())
    return embed(distinct.tolist())[positions]
