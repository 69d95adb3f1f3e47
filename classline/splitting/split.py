"""Train, validation and test rows."""

import pandas as pd

from classline.config.preparation import SplitSettings
from classline.dataset.display import moment_text
from classline.dataset.keys import ranks
from classline.project.errors import UserError
from classline.splitting.by_time import cut_by_time
from classline.splitting.stratify import draw, quotas


def split(index: pd.DataFrame, keyed: pd.DataFrame, settings: SplitSettings) -> pd.DataFrame:
    """Returns the `row`, `part`, `key` and `group` of the rows in use, in file order.

    `index` holds the labelled rows, and `keyed` their `key` and `group`. Each class keeps its
    share and each group stays whole. With a column `time`, the latest rows are held out.

    >>> index = pd.DataFrame({"label": ["cat", "dog"] * 50, "official_test": False})
    >>> keyed = pd.DataFrame({"key": range(100), "group": range(100)})
    >>> rows = split(index, keyed, SplitSettings(test=0.2, validation=0.1))
    >>> rows["part"].value_counts().to_dict()
    {'train': 72, 'test': 20, 'validation': 8}
    """
    # A row whose part becomes None is left out.
    rows = pd.DataFrame({"row": index.index, "part": "train"}, index=index.index).join(keyed)
    in_time = "time" in index
    shares = {"test": settings.test, "validation": settings.validation}

    in_test_file = index["official_test"]
    if in_test_file.any():
        del shares["test"]
        rows.loc[in_test_file, "part"] = "test" if settings.test else None
        if in_time and settings.test:
            rows.loc[_later_than_test_file(index), "part"] = None

    for part, share in shares.items():
        if not share:
            continue
        pool = rows[rows["part"] == "train"]
        group_ranks = ranks(pool["group"].to_numpy(), settings.seed)
        if in_time:
            stays, is_drawn = cut_by_time(index["time"][pool.index], group_ranks, share)
        else:
            labels, _ = pd.factorize(index["label"][pool.index], sort=True)
            is_drawn = draw(labels, group_ranks, quotas(labels, share, leave=1))
            stays = ~is_drawn
        if not is_drawn.any() or not stays.any():
            raise _cannot_draw(part, share, pool, in_time)
        # A model learns from all rows before the test period in the end, so those all stay.
        if part == "test":
            rows.loc[pool.index[~stays], "part"] = None
        rows.loc[pool.index[is_drawn], "part"] = part
    return rows.dropna().reset_index(drop=True)


def _later_than_test_file(index: pd.DataFrame) -> pd.Series:
    """Returns a mask of the training file's rows that come after the first test row."""
    in_training_file = ~index["official_test"]
    test_start = index["time"][index["official_test"]].min()
    too_late = in_training_file & (index["time"] > test_start)

    classes_in_file = index["label"][in_training_file].nunique()
    classes_left = index["label"][in_training_file & ~too_late].nunique()
    if classes_left < 2 <= classes_in_file:
        raise UserError(
            f"The test file begins at {moment_text(test_start)}, and "
            f"{too_late.sum():,} of the {in_training_file.sum():,} other rows are later. A split "
            "by time cannot train on those. Add the data as one file, or without --time."
        )
    return too_late


def _cannot_draw(part: str, share: float, pool: pd.DataFrame, in_time: bool) -> UserError:
    condition = ", so that it comes after the rest in time" if in_time else ""
    return UserError(
        f"params.yaml: split.{part} is {share}, and no such share can be drawn from "
        f"{len(pool):,} rows in {pool['group'].nunique():,} independent groups{condition}. "
        f"Add rows, or change split.{part} (0 does without {part} rows). "
        "Copies of a row or an image are one group unless split.near_duplicates is false."
    )
