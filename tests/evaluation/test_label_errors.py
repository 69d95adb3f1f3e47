import numpy as np
import pandas as pd

from classline.evaluation.label_errors import likely_label_errors
from classline.evaluation.telling_words import telling_words
from tests import samples


def test_labels_that_were_swapped_on_purpose_head_the_list():
    images, labels = samples.digits(900)
    swapped = np.random.default_rng(0).choice(900, 45, replace=False)
    labels[swapped] = (labels[swapped] + 3) % 10
    held = samples.fitted(
        "random_forest", samples.training_data(images, labels), {"cv_folds": 5}
    ).scored["cv"]
    found = likely_label_errors(held).rows
    assert np.isin(swapped, found).mean() > 0.9
    assert np.isin(found[:30], swapped).mean() > 0.9


def rare_event(skill, swaps):
    """A class of 2%, as a calibrated model scores it. Some labels of either class are swapped."""
    random = np.random.default_rng(0)
    targets = (np.arange(4000) % 50 == 0).astype(int)
    signal = random.normal(size=4000) + skill * targets
    table = pd.DataFrame({"signal": signal, "noise": random.normal(size=4000)})
    swapped = np.r_[np.arange(swaps) * 50, np.arange(swaps) * 50 + 1].astype(int)
    targets[swapped] ^= 1
    data = samples.training_data(table, targets)
    return samples.fitted("logistic", data, {"cv_folds": 5}).scored["cv"], swapped


def test_the_rows_of_a_rare_class_are_not_all_suspects():
    held, _ = rare_event(skill=1.5, swaps=0)
    assert np.mean(held.scores[held.targets == 1, 1] < 0.2) > 0.7
    assert len(likely_label_errors(held).rows) <= 10


def test_swapped_labels_are_found_in_a_rare_class_too():
    held, swapped = rare_event(skill=6, swaps=8)
    found = likely_label_errors(held).rows
    assert np.isin(swapped, found).mean() >= 0.75
    assert np.isin(found, swapped).mean() > 0.9


def test_the_words_of_each_topic_are_found_and_no_filler():
    table, targets = samples.messages()
    assert list(map(sorted, telling_words(table["message"], targets, 3))) == [
        ["charged", "invoice", "refund"],
        ["locked", "login", "password"],
        ["courier", "delivery", "parcel"],
    ]
    assert telling_words(table["message"], np.arange(300) % 2, 2) == [[], []]
