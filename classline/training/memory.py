"""Thinning the rows of a table that training could not hold in memory."""

import numpy as np
import pandas as pd

from classline.dataset.schema import Array
from classline.splitting.stratify import draw, quotas
from classline.splitting.subsample import drawing_order

MOST_SHARE_FOR_VALIDATION = 0.25


def within_memory(rows: pd.DataFrame, labels: pd.Series, most: int, seed: int) -> pd.DataFrame:
    """Keeps every test row, and about `most` of the others. If that is not all, adds a `weight`.

    That is how many rows each one stands for. The validation rows keep the classes' true shares.
    """
    is_train = (rows["part"] == "train").to_numpy()
    is_validation = (rows["part"] == "validation").to_numpy()
    if is_train.sum() + is_validation.sum() <= most:
        return rows
    classes, _ = pd.factorize(labels[rows["row"]], sort=True)
    order = drawing_order(rows, seed)

    validation_share = min(MOST_SHARE_FOR_VALIDATION * most / max(is_validation.sum(), 1), 1)
    for_validation = quotas(classes[is_validation], validation_share)
    for_training = _with_rare_classes_whole(classes[is_train], most - for_validation.sum())
    is_kept = np.ones(len(rows), bool)
    weights = np.ones(len(rows))
    for in_part, quota in ((is_train, for_training), (is_validation, for_validation)):
        sizes = np.bincount(classes[in_part])
        wanted = np.maximum(quota, 1)
        is_kept[in_part] = draw(classes[in_part], order[in_part], np.minimum(wanted, sizes))
        weights[in_part] = (sizes / wanted)[classes[in_part]]
    return rows.assign(weight=weights)[is_kept].reset_index(drop=True)


def _with_rare_classes_whole(classes: Array, most: int) -> Array:
    """Returns each class's quota. A class is rare if it needs under half of an equal share."""
    sizes = np.bincount(classes)
    is_rare = sizes <= most / len(sizes) / 2
    share = min((most - sizes[is_rare].sum()) / max(sizes[~is_rare].sum(), 1), 1)
    return np.where(is_rare, sizes, (sizes * share).astype(int))
