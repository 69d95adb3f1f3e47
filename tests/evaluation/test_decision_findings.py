import numpy as np
import pytest

from classline.config.aim import Aim
from classline.config.assessment import TrainSettings
from classline.evaluation.decision_findings import decision_findings
from classline.evaluation.result import Result, assess
from classline.training.deciding import chosen_threshold, decide
from classline.training.scored import TrainingNotes
from tests.samples import scored

BALANCED = np.arange(1000) % 2


def titles(held, **aim):
    logits = np.log(held.scores)
    decision = decide(held, logits, True, TrainSettings(aim=Aim(**aim)))
    threshold = chosen_threshold(decision, logits, held.targets)
    result = Result(name="mlp", training=TrainingNotes(decision=decision, threshold=threshold))
    held = held.decided(decision.scores(logits), decision)
    return [finding.title for finding in decision_findings(result, held, ["a", "b", "c"])]


@pytest.mark.parametrize(("skill", "count"), [(0, 1), (3, 0)])
def test_an_unreachable_precision(skill, count):
    found = titles(scored(BALANCED, skill), target_precision=0.99)
    assert found == ["mlp cannot reach a precision of 0.99"] * count


@pytest.mark.parametrize(("rows", "count"), [(40, 1), (1000, 0)])
def test_too_few_labels_for_sure_answers(rows, count):
    found = titles(scored(BALANCED[:rows], 4), target_accuracy=0.95)
    assert found == ["No answer is sure: more labelled rows are needed"] * count


def test_equal_scores_keep_a_share_out_of_reach():
    held = scored(BALANCED, 3)
    assert titles(held, flag_share=0.3) == []
    held.scores[:] = np.where(BALANCED[:, None], [0.2, 0.8], [0.8, 0.2])
    assert titles(held, flag_share=0.3) == ["mlp flags 50.0% of the rows, not 30.0%"]


@pytest.mark.parametrize(("rows", "count"), [(30, 1), (3, 0)])
def test_a_class_that_is_almost_never_found(rows, count):
    held = scored(np.r_[BALANCED, [2] * rows], 3, classes=3)
    assert titles(held, serves=None) == []
    held.scores[:, 2] = 1e-6
    assert titles(held, serves=None) == ["mlp almost never finds 'c'"] * count


@pytest.mark.parametrize(("skill", "count"), [(0.5, 1), (3, 0)])
def test_sure_answers_that_do_not_hold_on_the_test_rows(skill, count):
    held, test = scored(BALANCED, 3), scored(BALANCED, skill, seed=1)
    decision = decide(held, np.log(held.scores), True, TrainSettings(aim=Aim(target_accuracy=0.95)))
    test = test.decided(decision.scores(np.log(test.scores)), decision)
    result = assess("mlp", TrainingNotes(decision=decision), {"train": held, "test": test})
    found = [finding.title for finding in decision_findings(result, held, ["a", "b"])]
    assert found == ["On the test rows, the sure answers miss their target"] * count
