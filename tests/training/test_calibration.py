"""Calibration where a fold's fit has not seen every class."""

import numpy as np
import pandas as pd
import pytest

from classline.config.assessment import TrainSettings
from classline.evaluation.metrics import Metrics
from classline.models.estimator import NEVER_SEEN
from classline.models.saved.trained import TrainedModel
from classline.training.blending import Candidate, blend
from classline.training.calibration import fit_temperature
from tests import samples

CLASS_COUNT = 20


def draw_inputs(targets, seed):
    centres = np.random.default_rng(0).normal(size=(CLASS_COUNT, 8))
    noise = np.random.default_rng(seed).normal(scale=0.6, size=(len(targets), 8))
    return pd.DataFrame(centres[targets] + noise).add_prefix("x")


def test_single_row_classes_do_not_flatten_a_model_or_the_ensemble():
    targets = np.repeat(np.arange(CLASS_COUNT), [8] * 8 + [1] * 12)
    data = samples.training_data(draw_inputs(targets, seed=1), targets)
    trained = {
        name: samples.fitted(name, data, {"cv_folds": 5}, **settings)
        for name, settings in {"logistic": {"C": 1}, "extra_trees": {"n_estimators": 20}}.items()
    }
    candidates = [Candidate(one.model.manifest, one.scored) for one in trained.values()]
    blended = blend(candidates, TrainSettings())
    members = [trained[vote.model].model.members[0] for vote in blended.manifest.votes]
    results = [(one.model, one.scored) for one in trained.values()]
    results.append((TrainedModel(blended.manifest, members), blended.scored))

    new_targets = np.tile(targets, 10)
    for model, blocks in results:
        probabilities = model.scores(draw_inputs(new_targets, seed=2))
        accuracy = (probabilities.argmax(axis=1) == new_targets).mean()
        assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.12)
        out_of_fold = blocks["cv"]
        assert Metrics(out_of_fold, True)()["log_loss"] < np.log(CLASS_COUNT) / 1.5
        np.testing.assert_allclose(out_of_fold.scores.sum(axis=1), 1)
        assert not (out_of_fold.predicted == targets)[targets >= 8].any()


@pytest.mark.parametrize("unseen_rows", [20, 1000])
def test_rows_of_unseen_classes_leave_the_temperature_alone(unseen_rows):
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (4000, 4))
    targets = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    targets[:unseen_rows] = 4
    logits = np.column_stack([3 * logits, np.full(4000, NEVER_SEEN)])
    assert fit_temperature(logits, targets) == pytest.approx(3, rel=0.07)


def test_without_rows_of_seen_classes_the_temperature_is_one():
    logits = np.tile([1.0, 0.0, NEVER_SEEN], (12, 1))
    assert fit_temperature(logits, np.full(12, 2)) == 1
