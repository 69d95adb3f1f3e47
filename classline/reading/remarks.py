"""What was odd about the rows that a model answered, counted over all their chunks."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import pandas as pd

from classline.reading.raw_table import RawTable
from classline.reading.reader import TypedTable

# What `pandas.read_csv` takes for a gap unless it is told otherwise.
GAPS_TO_PANDAS = ("None", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "NaN", "nan")


class InputWarning(UserWarning):
    """Some cells were not what the model was trained on. Their rows still got answers."""


@dataclass
class Remarks:
    notes: list[str] = field(default_factory=list)
    # By column.
    unreadable: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)
    unreadable_images: int = 0
    # The columns whose rare training categories the model does not store.
    pooled_columns: Collection[str] = ()

    def count(self, raw: RawTable, typed: TypedTable) -> None:
        self.notes += raw.notes
        self.unreadable_images += len(typed.image_errors)
        self.unreadable.update({name: int(mask.sum()) for name, mask in typed.unreadable.items()})
        self.unseen.update({name: int(mask.sum()) for name, mask in typed.unseen.items()})

    def sentences(self) -> list[str]:
        found = list(self.notes)
        for name, count in self.unreadable.items():
            if count:
                found.append(
                    f"Cells of '{name}' that could not be read and count as empty: {count:,}."
                )
        for name, count in self.unseen.items():
            if count:
                reason = "training never saw"
                if name in self.pooled_columns:
                    reason = "is new, or was too rare or too personal for the model to store"
                found.append(f"Cells of '{name}' with a category that {reason}: {count:,}.")
        if self.unreadable_images:
            found.append(f"Images that could not be read: {self.unreadable_images:,}.")
        return found


def lost_to_pandas(table: pd.DataFrame, categories: Mapping[str, Collection[str]]) -> list[str]:
    """Names the columns whose gaps may be a category that pandas did not read as one."""
    found = []
    for name, known in categories.items():
        for word in GAPS_TO_PANDAS:
            if word in known and table[name].hasnans and not (table[name] == word).any():
                found.append(
                    f"'{name}' has gaps and no '{word}', which is one of its categories. "
                    f"pandas.read_csv reads '{word}' as a gap: give the file's path instead, or "
                    "read it with keep_default_na=False."
                )
    return found
