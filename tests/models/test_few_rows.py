"""The short ways to a few rows' logits give the bits that the long ways give."""

import numpy as np
import pytest

from classline.features.interface import Layout
from classline.features.shared_table import SharedTable
from classline.models import boosting, extra_trees, random_forest
from classline.models.estimator import PROBABILITY_FLOOR
from classline.models.interface import Lesson
from tests import samples


def lesson_and_new_rows(classes, category_columns):
    """Training's codes have holes. The new rows have other codes too, and gaps."""
    random = np.random.default_rng(0)
    inputs = random.choice([1, 3, 4, 8], (300, 4)).astype(np.float32)
    targets = inputs.sum(axis=1).astype(int) % classes
    rows = np.arange(len(inputs))
    layout = Layout(categories=(1,) * category_columns)
    lesson = Lesson(inputs, targets, classes, 0, "trees", rows, layout=layout)
    return lesson, random.choice([*range(10), np.nan], (200, 4)).astype(np.float32)


@pytest.mark.parametrize(("classes", "category_columns"), [(2, 0), (2, 2), (3, 4)])
def test_boosting_gives_scikit_learns_margins(classes, category_columns):
    lesson, new = lesson_and_new_rows(classes, category_columns)
    predictor = boosting.fit(boosting.Settings(max_iter=10), lesson).predictor
    margins = predictor.estimator.decision_function(new).reshape(len(new), -1)
    np.testing.assert_array_equal(predictor.logits(new)[:, -margins.shape[1] :], margins)


@pytest.mark.parametrize("model", [random_forest, extra_trees])
def test_a_forest_gives_scikit_learns_votes(model):
    lesson, new = lesson_and_new_rows(3, 0)
    predictor = model.fit(model.Settings(n_estimators=7, max_depth=4), lesson).predictor
    votes = predictor.estimator.predict_proba(new)
    np.testing.assert_array_equal(predictor.logits(new), np.log(votes + PROBABILITY_FLOOR))


def test_members_that_share_a_table_keep_their_own_words_and_categories():
    table, targets = samples.loans(120)
    table["note"] = samples.messages(120)[0]["message"]
    data = samples.training_data(table, targets)
    (members,) = samples.fitted("logistic", data, {"cv_folds": 3}, C=1).model.members
    assert len(members) > 1
    shared = SharedTable(table)
    for member in members:
        np.testing.assert_array_equal(member.shared_logits(shared), member.logits(table))
