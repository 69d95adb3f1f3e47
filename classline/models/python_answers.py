"""Answers in the forms that Python's tools expect."""

import re
from typing import Any

import numpy as np
import pandas as pd

from classline.dataset.schema import Array

# Without leading zeros, which make a code, and short enough for an int64.
WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0+)?")


def as_values(classes: list[str]) -> Array:
    """Gives the class names the type that pandas gives a column of them.

    >>> as_values(["0", "1"]), as_values(["TRUE", "FALSE"]), as_values(["007", "8"])
    (array([0, 1]), array([ True, False]), array(['007', '8'], dtype=object))
    """
    if sorted(name.lower() for name in classes) == ["false", "true"]:
        return np.array([name.lower() == "true" for name in classes])
    numbers = [int(found[1]) for found in map(WHOLE_NUMBER.fullmatch, classes) if found]
    if len(set(numbers)) == len(classes):
        return np.array(numbers)
    return np.array(classes, object)


class Probabilities(pd.DataFrame):
    """A DataFrame that also takes `[:, 1]`, which is how scikit-learn picks a class."""

    def __getitem__(self, key: Any) -> Any:
        return self.to_numpy()[key] if isinstance(key, tuple) else super().__getitem__(key)
