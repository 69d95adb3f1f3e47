from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from classline.config.aim import Aim
from classline.config.assessment import TrainSettings
from classline.models.saved.decision import Decision
from classline.models.saved.trained import TrainedModel
from classline.training.answering import score
from classline.training.blending import Candidate, blend
from classline.training.final import fit_final, transfer_decision
from classline.training.refitting import finalize_decision, transfer_thresholds
from classline.training.scored import AFTER_REFIT, BEFORE_REFIT
from tests import samples


def draw_rows(row_count, seed, signal=0.0):
    """Without signal, probabilities lie so close together that any refit shifts most of them."""
    random = np.random.default_rng(seed)
    inputs = pd.DataFrame(random.normal(size=(row_count, 4))).add_prefix("x")
    return inputs, (random.logistic(size=row_count) < signal * inputs["x0"] - 2).to_numpy(int)


def build_time_split(inputs, targets):
    days = np.arange(len(targets))
    data = samples.training_data(inputs, targets)
    return replace(data, times=days, is_validation=days >= 0.7 * len(days))


def get_positive_rate(model, inputs):
    return model.manifest.decision.classes(model.scores(inputs)).mean()


def predict(log_odds, decision):
    logits = np.column_stack([np.zeros(len(log_odds)), log_odds])
    rows = samples.examples(pd.DataFrame(logits), np.zeros(len(logits), int))
    return score(rows, logits, decision)


@pytest.mark.parametrize("names", [["logistic"], ["kernel"], ["logistic", "sgd"]])
def test_the_evaluated_and_the_refit_model_flag_the_requested_share(names):
    inputs, targets = draw_rows(2400, seed=0)
    targets[1600:][::12] = 1  # the test period raises every probability of the refit model
    data = build_time_split(inputs[:1600], targets[:1600])
    aim = Aim(flag_share=0.1)
    trained = {name: samples.fitted(name, data, aim=aim) for name in names}
    model = trained[names[0]].model
    blocks = trained[names[0]].scored
    if len(names) > 1:
        candidates = [Candidate(one.model.manifest, one.scored) for one in trained.values()]
        blended = blend(candidates, TrainSettings(aim=aim))
        members = [trained[vote.model].model.members[0] for vote in blended.manifest.votes]
        model = TrainedModel(blended.manifest, members)
        blocks = blended.scored

    all_rows = build_time_split(inputs, targets)
    notes = {name: one.notes for name, one in trained.items()}
    final = fit_final(model.manifest, notes, 0, lambda _: all_rows)
    new_inputs, _ = draw_rows(5000, seed=1)
    assert get_positive_rate(final, new_inputs) > 0.14  # with the evaluated model's threshold
    final = transfer_decision(final, blocks, all_rows.examples)
    assert get_positive_rate(model, new_inputs) == pytest.approx(0.1, abs=0.03)
    assert get_positive_rate(final, new_inputs) == pytest.approx(0.1, abs=0.03)


def test_a_forest_that_memorises_its_training_rows_keeps_the_share():
    data = build_time_split(*draw_rows(2400, seed=0, signal=1))
    model = samples.fitted("extra_trees", data, aim={"flag_share": 0.1}).model
    new_inputs, _ = draw_rows(5000, seed=1, signal=1)
    assert get_positive_rate(model, new_inputs) == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize("probabilities", [True, False])
@pytest.mark.parametrize("target", ["flag_share", "target_precision", "target_recall"])
def test_a_monotone_change_of_scores_changes_no_prediction(target, probabilities):
    decision = Decision(probabilities=probabilities, aim=Aim(**{target: 0.5}), threshold=0.7)
    old, new = np.random.default_rng(0).normal(size=(2, 3000))
    blocks = {BEFORE_REFIT: predict(old, decision), AFTER_REFIT: predict(np.exp(old), decision)}
    transferred = transfer_thresholds(decision, blocks)
    agreement = predict(np.exp(new), transferred).predicted == predict(new, decision).predicted
    assert agreement.mean() > 0.995


def test_a_more_confident_refit_is_sure_of_the_same_rows():
    decision = Decision(aim=Aim(target_accuracy=0.9), sure_from=0.8)
    old, new = np.random.default_rng(0).normal(size=(2, 3000))
    blocks = {BEFORE_REFIT: predict(old, decision), AFTER_REFIT: predict(3 * old, decision)}
    transferred = transfer_thresholds(decision, blocks)
    assert (predict(3 * new, transferred).sure == predict(new, decision).sure).mean() > 0.995


def test_the_threshold_setting_is_not_transferred():
    decision = Decision(aim=Aim(threshold=0.3, target_accuracy=0.9), threshold=0.3)
    old = np.random.default_rng(0).normal(size=500)
    blocks = {BEFORE_REFIT: predict(old, decision), AFTER_REFIT: predict(old + 1, decision)}
    assert transfer_thresholds(decision, blocks).threshold == 0.3


@pytest.mark.parametrize(("drift", "expected_log_odds"), [(0, 1.645), (1, 2)])
def test_training_rows_refine_the_flag_threshold_only_if_they_score_like_validation_rows(
    drift, expected_log_odds
):
    decision = Decision(aim=Aim(flag_share=0.05), threshold=1 / (1 + np.exp(-2)))
    log_odds = np.random.default_rng(0).normal(size=8300)
    anchors = predict(log_odds[300:], decision)
    logits = np.column_stack([np.zeros(300), log_odds[:300] + drift])
    blocks = {BEFORE_REFIT: anchors, AFTER_REFIT: anchors}
    decision, threshold = finalize_decision(decision, logits, np.arange(300) % 2, blocks)
    assert threshold.value == decision.threshold
    assert np.log(threshold.value / (1 - threshold.value)) == pytest.approx(
        expected_log_odds, abs=0.06
    )


def test_the_target_recall_holds_for_the_average_of_the_folds():
    """A threshold from single folds' probabilities gives the average a recall of 0.98."""
    data = samples.training_data(*draw_rows(2500, seed=0, signal=0.4))
    aim = {"target_recall": 0.8}
    model = samples.fitted("extra_trees", data, {"cv_folds": 5}, aim=aim, n_estimators=20).model
    inputs, targets = draw_rows(10_000, seed=1, signal=0.4)
    assert get_positive_rate(model, inputs[targets == 1]) == pytest.approx(0.8, abs=0.06)
