"""Enough about a dataset to say later how it has changed, without any of its rows."""

import numpy as np
import pandas as pd

from classline.dataset.identity import identities
from classline.dataset.keys import hashes, ranks
from classline.dataset.schema import Array, InputSchema
from classline.project.frozen import Frozen


class Fingerprint(Frozen):
    """Describes the labelled rows. The hashes do not depend on the order of rows or columns."""

    rows: int
    columns: list[str]
    keys: str
    labels: str
    inputs: str


def fingerprint(inputs: pd.DataFrame, index: pd.DataFrame, schema: InputSchema) -> Fingerprint:
    inputs = schema.without_formulas(inputs)
    identity = index["identity"].to_numpy()

    def summed(values: Array) -> str:
        return f"{ranks(ranks(identity, 0) ^ values, 0).sum():016x}"

    return Fingerprint(
        rows=len(index),
        columns=sorted(set(inputs) - {schema.image_column}),
        keys=summed(np.zeros_like(identity)),
        labels=summed(hashes(index["label"])),
        inputs=summed(identities(inputs)),
    )
