"""The file of a model's training row hashes.

Rows can be recovered from their hashes, so this file is as private as the dataset. It is stored
beside the model, in DVC, and is never part of a model, an export or an MLflow artifact.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from classline.dataset.chance import is_beyond_chance
from classline.dataset.identity import identities
from classline.dataset.schema import Array, InputSchema
from classline.splitting.learned import Learned, Rows
from classline.splitting.marks import Marks
from classline.splitting.text_copies import Signatures

# A row finds its equal this many times as often in the training data as in a later, smaller file.
LARGER = 4


def write_learned(learned: Learned, path: Path) -> None:
    assert learned.marks
    facts = {
        "group_column": learned.group_column,
        "time_column": learned.time_column,
        "latest_time": learned.latest_time,
        "chances": learned.chances,
        "columns": learned.marks.columns,
    }
    arrays: dict[str, Any] = {
        "facts": np.frombuffer(json.dumps(facts).encode(), np.uint8),
        "keys": learned.keys,
        "targets": learned.targets,
        "values": learned.marks.values,
    }
    if learned.groups is not None:
        arrays["groups"] = learned.groups
    if learned.marks.texts:
        arrays |= vars(learned.marks.texts)
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, **arrays)


def read_learned(path: Path, schema: InputSchema) -> Learned:
    if path.suffix == ".npy":  # format version 2: keys and value hashes in one array
        # Only by this note does a model of version 2 show that its data had groups.
        grouping = (n for n, column in schema.columns.items() if column.why == "names the groups")
        return LearnedInVersion2(np.load(path), group_column=next(grouping, None))
    with np.load(path) as file:
        facts = json.loads(file["facts"].tobytes())
        texts = None
        if "hashes" in file:
            texts = Signatures(file["hashes"], file["lengths"], file["common_terms"])
        return Learned(
            keys=file["keys"],
            groups=file.get("groups"),
            targets=file["targets"],
            marks=Marks(facts.pop("columns"), file["values"], texts),
            **facts,
        )


@dataclass(frozen=True)
class LearnedInVersion2(Learned):
    """It has no labels and no chances, so the new rows' own repeats must show the chance."""

    @property
    def _row_count(self) -> int:
        return len(self.keys) // 2

    def _chance_of_equal_rows(self, rows: Rows) -> float:
        return min(LARGER * pd.Series(_values(rows)).duplicated(keep=False).mean(), 1)

    def _equal_rows_and_copies(self, rows: Rows, schema: InputSchema) -> tuple[Array, Array]:
        is_equal = np.isin(_values(rows), self.keys)
        return is_equal, is_equal & is_beyond_chance(is_equal, self._chance_of_equal_rows(rows))


def _values(rows: Rows) -> Array:
    assert rows.inputs is not None
    return identities(rows.inputs)
