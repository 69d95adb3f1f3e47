"""Rows with their class numbers: what models learn from and are scored on."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from classline.dataset.schema import Array, take

Part = Literal["train", "validation", "test"]
PARTS: tuple[Part, ...] = ("train", "validation", "test")


@dataclass(frozen=True)
class Examples:
    # Each row's position in the dataset.
    rows: Array
    inputs: pd.DataFrame
    targets: Array
    # Rows of one group are not independent, so they are never held out from each other.
    groups: Array
    keys: Array

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, positions: Array | slice) -> "Examples":
        return Examples(
            rows=self.rows[positions],
            inputs=take(self.inputs, positions),
            targets=self.targets[positions],
            groups=self.groups[positions],
            keys=self.keys[positions],
        )
