"""With few labelled texts, a class's name is one more example of it: `sports` tells of sports."""

import numpy as np
import pandas as pd

from classline.dataset.embeddings import embedding_of, with_embedding
from classline.dataset.examples import Examples
from classline.dataset.schema import Array

# A name counts as this many rows. Beside many real ones, it no longer matters.
COPIES = 2
# Three Latin letters, or one Chinese character.
FEWEST_BYTES_OF_WORD = 3


def as_phrases(classes: list[str]) -> list[str] | None:
    """Returns the names for an encoder to read, or None if they are mere codes, which mislead.

    >>> as_phrases(["card_lost", "new PIN"])
    ['card lost', 'new PIN']
    >>> as_phrases(["LABEL_0", "LABEL_1"]), as_phrases(["A", "B"]), as_phrases(["0", "1"])
    (None, None, None)
    """
    letters = ["".join(filter(str.isalpha, name)) for name in classes]
    are_distinct = len(set(letters)) == len(classes)
    if not are_distinct or min(len(name.encode()) for name in letters) < FEWEST_BYTES_OF_WORD:
        return None
    return [name.replace("_", " ") for name in classes]


def with_class_names(examples: Examples, column: str, name_embeddings: Array) -> Examples:
    """Adds rows that have no words, and whose embeddings differ as the classes' names' do."""
    texts = embedding_of(examples.inputs, column)
    assert texts is not None
    # A bare name is unlike any sentence, so the names are moved to where the texts lie.
    centre = texts.mean(axis=0)
    spread = np.sqrt(np.square(texts - centre).sum(axis=1).mean())
    directions = name_embeddings - name_embeddings.mean(axis=0)
    lengths = np.linalg.norm(directions, axis=1, keepdims=True)
    names = centre + spread * directions / np.where(lengths > 0, lengths, 1)

    targets = np.tile(np.unique(examples.targets), COPIES)
    table = pd.DataFrame({column: pd.array([""] * len(targets), "str")})
    table = with_embedding(table, column, names[targets].astype(np.float32))
    # Each name is one group, or it would be held out from its own copy.
    _, groups = np.unique(examples.groups, return_inverse=True)
    return Examples(
        rows=np.concatenate([examples.rows, np.full(len(targets), -1)]),
        inputs=pd.concat([examples.inputs, table], ignore_index=True),
        targets=np.concatenate([examples.targets, targets]),
        groups=np.concatenate([groups, groups.max() + 1 + targets]),
        keys=np.concatenate([examples.keys, np.zeros(len(targets), examples.keys.dtype)]),
    )
