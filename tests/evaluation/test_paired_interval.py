from dataclasses import replace

import numpy as np
import pytest

from benchmarks.coverage import coverage
from classline.evaluation.champion import match
from classline.evaluation.significance import paired_test
from tests.samples import scored


@pytest.mark.parametrize("metric", ["accuracy", "f1_macro", "recall"])
@pytest.mark.parametrize(("rows", "positive", "damage"), [(30, 0.5, 0.05), (500, 0.02, 0.1)])
def test_it_covers_the_true_difference_with_few_rows_or_a_rare_class(
    metric, rows, positive, damage
):
    assert coverage(metric, rows, positive, damage, draws=150) >= 0.95


def test_equal_answers_leave_room_that_shrinks_with_the_rows():
    def high(rows):
        answers = scored(np.arange(rows) % 2, 1)
        change = paired_test(answers, answers, "accuracy", 0.05)
        assert change.low == -change.high
        return change.high

    assert [high(30), high(3000)] == pytest.approx([3.84 / 33.84, 3.84 / 3003.84], rel=1e-3)


@pytest.mark.parametrize("metric", ["accuracy", "f1_macro", "f1", "roc_auc"])
def test_it_stays_between_minus_one_and_one_and_agrees_with_the_verdict(metric):
    targets = np.arange(20) % 2
    for skill in (-99, -1, 0, 1, 2):
        change = paired_test(scored(targets, 99), scored(targets, skill), metric, 0.05)
        assert -1 <= change.low <= change.difference <= change.high <= 1
        assert change.is_significant == (change.high < 0)


def test_an_answer_of_a_class_that_only_one_side_has_is_one_mistake():
    champion = scored(np.arange(200) % 2, 99, classes=3)
    challenger = replace(champion, predicted=np.where(np.arange(200) == 0, 2, champion.predicted))
    found = match(champion, challenger, "f1_macro", probabilities=True)
    assert (found.champion, found.verdict) == (1, "within noise")
    assert found.challenger == pytest.approx((1 + 2 * 99 / 199) / 2)
