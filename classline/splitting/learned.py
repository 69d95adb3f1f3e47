"""What a model learned from, and so which rows may score it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from classline.dataset.chance import is_beyond_chance, labels_agree
from classline.dataset.info import DatasetInfo
from classline.dataset.keys import hashes
from classline.dataset.schema import Array, InputSchema
from classline.project.errors import UserError
from classline.splitting.marks import Marks

# Why a row may not score a model. Each completes "Left out, as ...".
SAME_ROW = "it trained on them"
SAME_ID = "it trained on other values under their ids"
SAME_GROUP = "it trained on other rows of their groups"
TOO_EARLY = "they are earlier than the last row that it trained on"
# A model that kept no groups gets them from a dataset that still has this share of its rows.
ENOUGH_AT_HAND = 0.9


@dataclass(frozen=True)
class Rows:
    """Rows as far as they are known. Each array has an entry for each row."""

    keys: Array
    # A number that a row shares with its copies and its group.
    related: Array
    # The hash of the group's name, or 0.
    groups: Array | None = None
    times: Array | None = None
    # The numbers of the model's classes.
    targets: Array | None = None
    inputs: pd.DataFrame | None = None

    @classmethod
    def of(cls, index: pd.DataFrame, keyed: pd.DataFrame) -> Self:
        """Takes a dataset's index, and the `key` and `group` of the same rows."""
        groups = None
        times = None
        if "group" in index:
            groups = np.where(index["group"].isna(), np.uint64(0), hashes(index["group"]))
        if "time" in index:
            given = index["time"].to_numpy()
            numbers = (given.astype("M8[us]") if given.dtype.kind == "M" else given).astype(float)
            times = np.where(pd.isna(given), np.nan, numbers)
        return cls(keyed["key"].to_numpy(), keyed["group"].to_numpy(), groups, times)


@dataclass(frozen=True)
class Learned:
    """Hashes of a model's training and validation rows. No row can be read from them."""

    keys: Array
    group_column: str | None = None
    # None if the model did not keep them.
    groups: Array | None = None
    time_column: str | None = None
    latest_time: float | None = None
    # These two have an entry for each key.
    targets: Array | None = None
    marks: Marks | None = None
    # For each way to match: the share of the rows that match an unrelated row.
    chances: tuple[float, ...] = (0.0,)

    @classmethod
    def of(cls, rows: Rows, info: DatasetInfo) -> Self:
        assert rows.inputs is not None
        marks = Marks.of(rows.inputs, info.input_schema)
        related = pd.Series(rows.related)
        chances = [
            (related.groupby(way).transform("nunique") > 1).mean() for way in marks.matches()
        ]
        return cls(
            keys=rows.keys,
            group_column=info.group,
            groups=None if rows.groups is None else np.unique(rows.groups),
            time_column=info.time,
            latest_time=None if rows.times is None else rows.times.max(),
            targets=rows.targets,
            marks=marks,
            chances=tuple(chances),
        )

    def reasons_to_leave_out(self, rows: Rows, schema: InputSchema, exact_keys: bool) -> Array:
        """Tells for each row why it may not score the model, or "" if it may.

        Keys are exact if they come from ids or from the model's own dataset. Otherwise they come
        from the values, and a new row may have one by chance.
        """
        has_key = np.isin(rows.keys, self.keys)
        if not exact_keys and not is_beyond_chance(has_key, self._chance_of_equal_rows(rows)):
            has_key[:] = False
        is_equal, is_copy = self._equal_rows_and_copies(rows, schema)
        in_group = self._in_known_groups(rows) | self._find_reused_images(rows, schema)
        in_group |= np.isin(rows.related, rows.related[has_key | is_copy | in_group])
        is_early = np.zeros(len(rows.keys), bool)
        if rows.times is not None and self.latest_time is not None:
            is_early = rows.times < self.latest_time
        return np.select(
            [is_copy | (has_key & is_equal), has_key, in_group, is_early],
            [SAME_ROW, SAME_ID, SAME_GROUP, TOO_EARLY],
            "",
        )

    def within(self, dataset: Rows, info: DatasetInfo) -> Self:
        """Adds the relatives, groups and times that the learned rows have in today's dataset."""
        is_learned = np.isin(dataset.keys, self.keys)
        is_related = np.isin(dataset.related, dataset.related[is_learned])
        groups = self.groups if self.group_column == info.group else None
        if dataset.groups is not None and groups is None:
            if is_learned.sum() < ENOUGH_AT_HAND * self._row_count:
                raise UserError(
                    f"it kept no record of the '{info.group}' that it trained on, and the dataset "
                    "no longer has those rows"
                )
            groups = np.unique(dataset.groups[is_learned])
        latest_time = self.latest_time if self.time_column == info.time else None
        if dataset.times is not None and latest_time is None and is_learned.any():
            latest_time = dataset.times[is_learned].max()
        return replace(
            self,
            keys=np.union1d(self.keys, dataset.keys[is_related]),
            group_column=info.group,
            groups=groups,
            time_column=info.time,
            latest_time=latest_time,
        )

    @property
    def _row_count(self) -> int:
        return len(self.keys)

    def _chance_of_equal_rows(self, rows: Rows) -> float:
        return self.chances[0]

    def _in_known_groups(self, rows: Rows) -> Array:
        if self.group_column is None:
            return np.zeros(len(rows.keys), bool)
        if self.groups is None:
            raise UserError(
                f"Classline 0.2.0 saved the model with no record of the '{self.group_column}' that "
                "it trained on, so their rows cannot be left out. Train it again: dvc repro"
            )
        if rows.groups is None:
            raise UserError(
                f"the file has no '{self.group_column}', so the rows of those that the model "
                "trained on cannot be left out. Add the column; it may be empty for new ones."
            )
        return np.isin(rows.groups, self.groups) & (rows.groups != 0)

    def _get_image_matcher_index(self, schema: InputSchema) -> int | None:
        """Return the index of the way to match by the image alone, if there are other inputs."""
        if self.marks is None or [schema.image_column] not in self.marks.columns[1:]:
            return None
        return self.marks.columns.index([schema.image_column or ""])

    def _find_reused_images(self, rows: Rows, schema: InputSchema) -> Array:
        """Mark the rows whose image was trained on, unless it is a placeholder.

        An image that training saw with several labels, on several rows each, leaks none of them.
        """
        matcher_index = self._get_image_matcher_index(schema)
        if matcher_index is None or self.marks is None or rows.inputs is None:
            return np.zeros(len(rows.keys), bool)
        counts = pd.DataFrame(
            {"image": self.marks.values[matcher_index], "target": self.targets}
        ).value_counts()
        label_counts = (counts > 1).groupby("image").sum()
        images = Marks.of(rows.inputs, schema, like=self.marks).values[matcher_index]
        return np.isin(images, label_counts.index[label_counts < 2])

    def _equal_rows_and_copies(self, rows: Rows, schema: InputSchema) -> tuple[Array, Array]:
        """A row that matches a learned one is its copy, unless chance explains the matches."""
        is_copy = np.zeros(len(rows.keys), bool)
        if (
            self.marks is None
            or self.targets is None
            or rows.inputs is None
            or rows.targets is None
        ):
            return ~is_copy, is_copy
        ways = self.marks.matches(Marks.of(rows.inputs, schema, like=self.marks))
        matches = []
        for index, (way, chance) in enumerate(zip(ways, self.chances, strict=True)):
            if index == self._get_image_matcher_index(schema):
                continue
            old, new = np.split(way, [len(self.targets)])
            matches.append(np.isin(new, old))
            with_labels = pd.MultiIndex.from_arrays([old, self.targets])
            has_same_label = pd.MultiIndex.from_arrays([new, rows.targets]).isin(with_labels)
            differing = ~has_same_label[matches[-1]]
            if is_beyond_chance(matches[-1], chance) and labels_agree(differing, self.targets):
                is_copy |= matches[-1]
        return matches[0], is_copy
