"""Both gates, on simulated models whose decision rules are chosen as training chooses them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from classline.config.assessment import EvaluateSettings, TrainSettings
from classline.evaluation.champion import match
from classline.models.saved.decision import Decision
from classline.reporting.committed import CommittedResult
from classline.reporting.comparison import compare
from classline.training.aiming import with_costs, without_needless_metric
from classline.training.answering import score
from classline.training.deciding import decide
from tests.samples import examples

CLASSES = ["ok", "fraud"]
FINGERPRINT = {"rows": 5000, "columns": [], "keys": "k", "labels": "l", "inputs": "i"}
METRICS = ["accuracy", "f1_macro", "log_loss", "roc_auc", "precision", "recall", "f1"]
OBJECTIVES = [
    *({"metric": metric} for metric in [*METRICS, "average_precision"]),
    {"target_accuracy": 0.9},
    {"target_precision": 0.8},
    {"target_recall": 0.8},
    {"flag_share": 0.05},
    {"costs": {"fraud": 5}},
    {"threshold": 0.3, "metric": "roc_auc"},
    {"threshold": 0.3, "metric": "recall"},
]


class SimulatedModel:
    """Models of one `signal` and different `seed` are equally good. 5% of the rows are positive."""

    def __init__(self, objective, signal=3.0, seed=0):
        self.signal = signal
        self.seed = seed
        settings = EvaluateSettings(**objective)
        validation = self.predict(Decision(), row_count=2000)
        aim = with_costs(settings.aim_without_costs, settings.costs, CLASSES, {})
        self.aim = without_needless_metric(aim, validation.targets)
        self.metric = aim.metric or settings.metric
        logits = np.log(validation.scores)
        self.decision = decide(validation, logits, True, TrainSettings(aim=self.aim))

    def predict(self, decision, row_count=600):
        targets = (np.arange(row_count) % 20 == 0).astype(int)
        shared_noise = np.random.default_rng(row_count).normal(size=row_count)
        model_noise = np.random.default_rng([row_count, self.seed]).normal(size=row_count)
        inputs = self.signal * targets + 0.96 * shared_noise + 0.28 * model_noise
        log_odds = self.signal * (inputs - self.signal / 2) + np.log(1 / 19)
        logits = np.column_stack([np.zeros(row_count), log_odds])
        return score(examples(pd.DataFrame(logits), targets), logits, decision)

    def with_decision(self, **update):
        self.decision = self.decision.model_copy(update=update)
        return self

    def build_committed_result(self):
        test = self.predict(self.decision)
        names = {
            "actual": np.take(CLASSES, test.targets),
            "predicted": np.take(CLASSES, test.predicted),
        }
        details = {"version": 4, "dataset": "d", "classes": CLASSES, "test_rows_sha256": "same"}
        details |= {"metric": self.metric, "serves": self.aim.serves, "data": FINGERPRINT}
        details["aim"] = self.aim.model_dump(exclude={"serves"})
        details["models"] = {"m": {"sure_from": self.decision.sure_from}}
        scores = {"log_loss": 0.1, "sure_share": test.sure.mean()}
        return CommittedResult(
            name="revision",
            params={},
            details=details,
            metrics={"best": "m", "m": {"test": scores}},
            answers={"m": pd.DataFrame({"row": test.rows, **names, "score": test.scores[:, 1]})},
            confidence=pd.DataFrame({"m": test.confidence}),
        )


def run_promote_gate(old, new):
    predictions = [model.predict(model.decision) for model in (old, new)]
    return match(*predictions, new.metric, True, new.aim, old.aim)


def run_gates(old, new):
    """Return the champion comparison, after asserting that `compare` agrees with it."""
    result = run_promote_gate(old, new)
    comparison = compare(old.build_committed_result(), new.build_committed_result())
    assert comparison.passes == (result.verdict != "worse")
    assert result.metric in comparison.markdown
    return result


@pytest.mark.parametrize("objective", OBJECTIVES, ids=str)
def test_an_equal_model_passes_and_a_ruined_one_fails(objective):
    champion = SimulatedModel(objective)
    assert run_promote_gate(champion, SimulatedModel(objective, seed=1)).verdict != "worse"
    assert run_gates(champion, SimulatedModel(objective, signal=0.01)).verdict == "worse"


@pytest.mark.parametrize("threshold", [1e-6, 1 - 1e-6])
@pytest.mark.parametrize("objective", OBJECTIVES, ids=str)
def test_a_misplaced_threshold_fails_with_unchanged_probabilities(objective, threshold):
    challenger = SimulatedModel(objective).with_decision(threshold=threshold)
    assert run_promote_gate(SimulatedModel(objective), challenger).verdict == "worse"


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss", "precision", "recall"])
@pytest.mark.parametrize("threshold", [0.001, 0.9999])
def test_an_extreme_new_threshold_setting_fails(metric, threshold):
    challenger = SimulatedModel({"metric": metric, "threshold": threshold})
    assert run_gates(SimulatedModel({"metric": metric}), challenger).verdict == "worse"


@pytest.mark.parametrize(
    "objective",
    [
        {"target_recall": 0.95},
        {"target_precision": 0.8},
        {"flag_share": 0.02},
        {"flag_share": 0.3},
        {"costs": {"fraud": 200}},
        {"target_accuracy": 0.99},
        {"metric": "recall", "threshold": 0.1},
        {"metric": "accuracy"},
        {"metric": "log_loss"},
    ],
    ids=str,
)
def test_a_sound_change_of_objective_passes(objective):
    champion = SimulatedModel({}, signal=2.0)
    assert run_gates(champion, SimulatedModel(objective, signal=2.0)).verdict != "worse"


def test_flag_share_fails_off_target_and_passes_its_repair():
    objective = {"flag_share": 0.02}
    on_target = SimulatedModel(objective)
    off_target = SimulatedModel(objective).with_decision(threshold=0.3)  # with a higher F1 score
    assert run_gates(on_target, off_target).metric == "positive_rate"
    assert run_gates(off_target, on_target).verdict != "worse"
    assert run_promote_gate(off_target, off_target).verdict != "worse"


@pytest.mark.parametrize(("sure_from", "metric"), [(None, "sure_share"), (0, "sure_error_rate")])
def test_a_misplaced_abstention_threshold_fails(sure_from, metric):
    objective = {"target_accuracy": 0.99}
    challenger = SimulatedModel(objective, signal=2.0).with_decision(sure_from=sure_from)
    result = run_gates(SimulatedModel(objective, signal=2.0), challenger)
    assert (result.verdict, result.metric) == ("worse", metric)


def test_losing_a_class_fails_although_accuracy_stays():
    """The champion's precision is 0.5, so never predicting the class is as accurate."""
    model = SimulatedModel({"metric": "accuracy"})
    test = model.predict(model.decision)
    champion = replace(test, predicted=(test.rows % 20 < 2).astype(int))
    challenger = replace(test, predicted=np.zeros_like(test.targets))
    result = match(champion, challenger, "accuracy", True, model.aim, model.aim)
    assert (result.verdict, result.metric) == ("worse", "f1_macro")
