"""Which rows are duplicates, by their values and by their images."""

import numpy as np
import pandas as pd

from classline.dataset.chance import labels_agree
from classline.dataset.images import Images
from classline.dataset.info import DatasetInfo
from classline.dataset.initial_columns import get_initial_inputs
from classline.dataset.schema import Array
from classline.splitting.groups import joined
from classline.splitting.table_copies import table_copies

# An edit of the columns regroups the rows only if it makes this fraction of them new duplicates.
MIN_REVEALED_FRACTION = 0.02


def find_duplicates(inputs: pd.DataFrame, index: pd.DataFrame, info: DatasetInfo) -> Array:
    """Return a cluster number for each row, which its duplicates share.

    The clusters follow the initial column types, so that an edit moves no test row. The exception
    is an edit that reveals many duplicates, such as ignoring a batch number: those would leak.
    """
    schema = info.input_schema
    initial_info = info.model_copy(update={"input_schema": schema.get_initial_schema()})
    clusters = _cluster_by_values(get_initial_inputs(inputs, index, schema), index, initial_info)
    if schema.image_column:
        clusters = joined(clusters, _cluster_by_image(inputs[schema.image_column].array, index))
    if schema.initial_columns is None:
        return clusters
    merged = joined(clusters, _cluster_by_values(schema.without_formulas(inputs), index, info))
    return merged if _reveals_duplicates(clusters, merged, index["label"]) else clusters


def _cluster_by_values(inputs: pd.DataFrame, index: pd.DataFrame, info: DatasetInfo) -> Array:
    if set(inputs) <= {info.input_schema.image_column}:
        return np.arange(len(index))
    # The image is compared with the other columns: two images of one price are no duplicates.
    return table_copies(inputs, index, info)


def _cluster_by_image(images: Images, index: pd.DataFrame) -> Array:
    """Rows without an image get -1."""
    # Imported here, since tables need neither Pillow nor scipy.fft.
    from classline.splitting.copy_names import named_copies
    from classline.splitting.near_duplicates import near_duplicate_groups

    clusters = np.full(len(index), -1)
    has_image = ~images.isna()
    if not has_image.any():
        return clusters
    if not has_image.all():  # selecting copies the pixels
        images = images[has_image]
        index = index[has_image]
    links = [near_duplicate_groups(images.pixels, index["label"].to_numpy())]
    if "name" in index:
        links.append(named_copies(index["name"], index["label"]))
    clusters[has_image] = joined(*links)
    return clusters


def _reveals_duplicates(clusters: Array, merged: Array, labels: pd.Series) -> bool:
    """Test whether `merged` joins many of `clusters`, and those agree in their labels."""
    label_codes, _ = pd.factorize(labels)
    _, representatives = np.unique(clusters, return_index=True)
    representative_labels = pd.Series(label_codes[representatives])
    previous_labels = representative_labels.groupby(merged[representatives]).shift()
    is_mismatch = (representative_labels != previous_labels)[previous_labels.notna()].to_numpy()
    is_frequent = len(is_mismatch) >= MIN_REVEALED_FRACTION * len(clusters)
    return is_frequent and labels_agree(is_mismatch, label_codes)
