"""The champion's classes after the data's classes were merged or renamed."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from classline.dataset.info import DatasetInfo
from classline.dataset.schema import InputSchema
from classline.evaluation.champion import match
from classline.evaluation.champion_answers import TodaysData, align_classes, in_classes_of_data
from classline.monitoring.profile import Labelling
from classline.splitting.learned import Learned
from tests.samples import scored

OLD_CLASSES = ["arrival", "estimate", "fee"]
OLD_TARGETS = np.arange(60) % 3
KEYS = np.arange(60, dtype=np.uint64)


def align_with_labels(new_labels, spellings, has_training_targets=True):
    """`new_labels` has the label that each old class's rows have now."""
    labels = pd.Series(np.take(new_labels, np.arange(60) % len(new_labels)))
    targets, classes = pd.factorize(labels, sort=True)
    in_use = pd.DataFrame({"row": np.arange(60), "key": KEYS, "target": targets})
    info = DatasetInfo(name="tickets", input_schema=InputSchema(), spellings=spellings)
    data = TodaysData(info, labels.to_frame("label"), in_use, in_use, list(classes))
    learned = Learned(keys=KEYS, targets=OLD_TARGETS if has_training_targets else None)
    labelling = Labelling(classes={name: name for name in OLD_CLASSES})
    return align_classes(OLD_CLASSES, labelling, learned, data)


@pytest.mark.parametrize(
    ("spellings", "has_training_targets"), [({"estimate": "arrival"}, False), ({}, True)]
)
def test_a_merge_by_spellings_or_by_relabelling_merges_the_predictions(
    spellings, has_training_targets
):
    _, counterpart = align_with_labels(
        ["arrival", "arrival", "fee"], spellings, has_training_targets
    )
    predictions = scored(OLD_TARGETS, skill=9, classes=3)
    merged = in_classes_of_data(predictions, counterpart, 2)
    assert merged.predicted.tolist() == [0, 0, 1] * 20
    challenger = scored(merged.predicted, skill=9)
    result = match(replace(merged, targets=challenger.targets), challenger, "f1_macro", True)
    assert (result.champion, result.verdict) == (1, "within noise")
    np.testing.assert_allclose(merged.scores[:, 0], predictions.scores[:, :2].sum(axis=1))


def test_the_rows_of_classes_merged_under_a_new_name_are_still_scored():
    spellings = {"arrival": "delivery", "estimate": "delivery"}
    champion_targets, counterpart = align_with_labels(["delivery", "delivery", "fee"], spellings)
    assert counterpart.tolist() == [0, 0, 1]
    assert counterpart[champion_targets].tolist() == [0, 0, 1] * 20


def test_a_class_whose_rows_went_to_several_classes_has_no_counterpart():
    _, counterpart = align_with_labels(["arrival", "arrival", "fee", "arrival", "fee", "fee"], {})
    assert counterpart.tolist() == [0, -1, 1]
