"""Fewer rows for a quick run, in the same class proportions and in file order."""

import numpy as np
import pandas as pd

from classline.config.preparation import SubsampleSettings
from classline.dataset.keys import ranks
from classline.dataset.schema import Array
from classline.splitting.stratify import draw, quotas


def subsample(
    rows: pd.DataFrame, labels: pd.Series, settings: SubsampleSettings, seed: int
) -> pd.DataFrame:
    """Returns the rows that the settings keep.

    `fraction` thins the training and validation rows. Only `test_per_class` thins the test rows.
    """
    # By part: the share to keep, and the most rows of one class.
    rules = {
        "train": (settings.fraction, settings.train_per_class),
        "validation": (settings.fraction, None),
        "test": (1.0, settings.test_per_class),
    }
    order = drawing_order(rows, seed)
    is_kept = np.zeros(len(rows), bool)
    for part, (fraction, most_per_class) in rules.items():
        in_part = (rows["part"] == part).to_numpy()
        part_labels = labels[rows["row"][in_part]]
        classes, _ = pd.factorize(part_labels, sort=True)
        wanted = np.clip(quotas(classes, fraction), 1, most_per_class)
        is_kept[in_part] = draw(classes, order[in_part], wanted)
    return rows[is_kept].reset_index(drop=True)


def drawing_order(rows: pd.DataFrame, seed: int) -> Array:
    """Not the split's own order, whose first rows change parts most easily when data is added."""
    split_order = ranks(rows["key"].to_numpy(), seed)
    return ranks(split_order, seed)
