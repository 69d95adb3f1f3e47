"""Indexes to split, and the split as its stage makes it."""

import numpy as np
import pandas as pd

from classline.config.preparation import SplitSettings
from classline.dataset.identity import identities
from classline.dataset.info import DatasetInfo
from classline.splitting.duplicates import find_duplicates
from classline.splitting.groups import keys_and_groups
from classline.splitting.overlap import measure_overlap
from classline.splitting.split import split
from classline.training.fitting import TrainingData
from tests.samples import as_table, examples, schema_of


def index_for(inputs, labels, **columns):
    plain = {"official_test": False, "identity": identities(as_table(inputs))}
    return pd.DataFrame({"label": np.asarray(labels).astype(str)} | plain | columns)


def index_of(counts, **columns):
    labels = np.random.default_rng(0).permutation(np.repeat(np.arange(len(counts)), counts))
    return index_for(pd.DataFrame({"id": np.arange(len(labels))}), labels, **columns)


def split_rows(index, **settings):
    return split(index, keys_and_groups(index, None), SplitSettings(**settings))


def info_for(inputs, **roles):
    return DatasetInfo(input_schema=schema_of(inputs), **roles)


def copies_in(inputs, index, **roles):
    return find_duplicates(as_table(inputs), index, info_for(inputs, **roles))


def overlap_of(rows, inputs, index):
    copies = copies_in(inputs, index)
    return measure_overlap(rows, as_table(inputs), index, copies, schema_of(inputs))


def split_inputs(inputs, index, **settings):
    keyed = keys_and_groups(index, copies_in(inputs, index))
    return split(index, keyed, SplitSettings(**settings))


def as_first_fitted(rows, times):
    """Leaves out the training rows that only the refit learns from."""
    before_test = rows[rows["part"] != "test"]
    data = TrainingData(
        examples=examples(before_test, before_test["row"], before_test["group"].to_numpy()),
        is_validation=(before_test["part"] == "validation").to_numpy(),
        classes=[],
        info=None,
        times=np.asarray(times)[before_test["row"]],
    )
    fold = data.validation_fold
    return rows.drop(before_test.index[~(fold.learned | fold.held)])
