import numpy as np
import pytest

from classline.config.assessment import TrainSettings
from classline.dataset.schema import InputSchema
from classline.evaluation.metrics import Metrics
from classline.models.saved.trained import Manifest, SingleModel, TrainedModel
from classline.training.blending import Candidate, blend, why_no_blend
from tests import samples


def candidate(name, skill, seed, rows=2000):
    votes = [SingleModel(model=name, loader="estimator", members=1)]
    manifest = Manifest(
        model=name, dataset="", classes=["a", "b"], input_schema=InputSchema(), votes=votes
    )
    scored = samples.scored(np.arange(rows) % 2, skill, seed=seed)
    return Candidate(manifest, {"train": scored, "cv": scored})


def loss(scored):
    return Metrics(scored["cv"], True)()["log_loss"]


def test_models_with_different_mistakes_share_the_weight_and_a_useless_one_gets_none():
    candidates = [candidate("one", 2, 1), candidate("other", 2, 2), candidate("useless", 0, 3)]
    blended = blend(candidates, TrainSettings())
    assert blended.notes.weights == pytest.approx({"one": 0.5, "other": 0.5}, abs=0.1)
    assert loss(blended.scored) < 0.7 * min(loss(own.scored) for own in candidates)


def test_picking_among_many_useless_models_does_not_flatter_the_held_out_score():
    reported, tuned = [], []
    for trial in range(10):
        noise = [candidate(f"m{n}", 0, 100 * trial + n, rows=60) for n in range(40)]
        scored = blend(noise, TrainSettings()).scored
        reported.append(np.mean(scored["cv"].predicted == scored["cv"].targets))
        tuned.append(np.mean(scored["train"].predicted == scored["train"].targets))
    assert np.mean(reported) < 0.55 < 0.63 < np.mean(tuned)


def test_the_saved_ensemble_answers_as_its_weights_say():
    data = samples.customer_data()
    trained = [samples.fitted(name, data, {"cv_folds": 3}) for name in ("extra_trees", "boosting")]
    blended = blend([Candidate(t.model.manifest, t.scored) for t in trained], TrainSettings())
    used = [
        t.model for name in blended.notes.weights for t in trained if t.model.manifest.model == name
    ]
    new = samples.customer_data(seed=1).examples.inputs
    mixed = np.prod(
        [(m.scores(new) + 1e-4) ** blended.notes.weights[m.manifest.model] for m in used], 0
    )
    ensemble = TrainedModel(blended.manifest, [model.members[0] for model in used])
    assert len(used) == 2
    np.testing.assert_allclose(np.exp(ensemble.logits(new)), mixed)


def test_there_is_no_ensemble_of_one_model_or_of_few_rows():
    two = [candidate("one", 1, 1), candidate("other", 1, 2)]
    assert why_no_blend(two) is None
    assert "two models" in why_no_blend(two[:1])
    assert "too few rows" in why_no_blend([candidate("one", 1, 1, rows=4)] * 2)
