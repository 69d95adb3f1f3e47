"""Hashes by which a copy of a row is recognised later, without keeping the row."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from classline.dataset.schema import Array, InputSchema
from classline.splitting.table_copies import column_hashes, compared_columns, total
from classline.splitting.text_copies import Signatures, signatures_of, text_families


@dataclass(frozen=True)
class Marks:
    # The sets of a table's columns in which copies are equal.
    columns: list[list[str]]
    # (sets of columns, rows)
    values: Array
    texts: Signatures | None = None

    @classmethod
    def of(cls, inputs: pd.DataFrame, schema: InputSchema, like: "Marks | None" = None) -> Self:
        """Marks can be compared only with those that they were made `like`."""
        inputs = schema.without_formulas(inputs)
        columns = like.columns if like else compared_columns(inputs, schema)
        hashes = column_hashes(inputs, schema)
        values = np.array([total(hashes[name] for name in names) for names in columns])
        if not (texts := schema.names_of("text")):
            return cls(columns, values)
        common_terms = like.texts.common_terms if like and like.texts else None
        return cls(columns, values, signatures_of(inputs[texts], common_terms))

    def matches(self, *others: "Marks") -> list[Array]:
        """Numbers the rows for each way to match, its own first. Matching rows share a number."""
        every = (self, *others)
        values = np.hstack([marks.values for marks in every])
        found = [pd.factorize(hashes)[0] for hashes in values]
        if texts := [marks.texts for marks in every if marks.texts]:
            hashes = np.vstack([signatures.hashes for signatures in texts])
            families = text_families(hashes, np.hstack([one.lengths for one in texts]))
            found.append(np.where(families < 0, -1 - np.arange(len(families)), families))
        return found
