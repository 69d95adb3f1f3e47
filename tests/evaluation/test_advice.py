"""Each setting that a finding suggests helps on the case that raises it, judged on fresh rows."""

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

from classline.config.assessment import EvaluateSettings
from classline.evaluation.decision_findings import decision_findings
from classline.evaluation.findings import model_findings
from classline.evaluation.leaderboard import Leaderboard
from classline.evaluation.metrics import Metrics
from classline.evaluation.result import assess, baseline
from classline.training.answering import score
from tests import samples


def data(kind, rows, seed=0, **options):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 80 if kind == "wide" else 6))
    signal = {
        "line": x[:, 0] * 2 + x[:, 1:].sum(1) * 0.7,
        "curve": np.abs(x).sum(1) - 4.7,
        "wide": x[:, 0] + x[:, 1] + random.normal(0, 1, rows),
        "noisy": x[:, 0] + random.normal(0, 1, rows),
        "rare": x[:, 0] + random.normal(0, 1, rows) - 2.2,
    }[kind]
    x *= [0.01, 30, 30, 30, 30, 30] if kind == "line" else 1
    return samples.training_data(pd.DataFrame(x).add_prefix("x"), (signal > 0) * 1, **options)


def run(name, kind, rows, settings, metric="f1_macro", validation_every=3, **evaluate):
    """The findings' settings by title, the figures on fresh rows, and the leaderboard."""
    own = data(kind, rows, validation_every=validation_every)
    aim = EvaluateSettings(metric=metric, **evaluate).aim_without_costs
    trained = samples.fitted(name, own, aim=aim, **settings)
    commonest = baseline(trained.scored, np.bincount(own.examples.targets), aim)
    board = Leaderboard(metric, [assess(name, trained.notes, trained.scored)], commonest)
    fresh = data(kind, 3000, seed=1).examples
    figures = Metrics(
        score(fresh, trained.model.logits(fresh.inputs), trained.notes.decision), True
    )()
    found = model_findings(board)
    if board.held_out:
        found += decision_findings(board.best, trained.scored[board.held_out], own.classes)
    return {finding.title: finding.setting for finding in found}, figures, board


def network(*case):
    return pytest.param(*case, marks=pytest.mark.slow)


PLAIN = {
    "schedule": "constant",
    "label_smoothing": 0,
    "dropout": 0,
    "weight_decay": 0,
    "scaling": "standard",
}


@pytest.mark.parametrize(
    ("name", "kind", "rows", "settings", "advice"),
    [
        ("sgd", "line", 600, {"alpha": 3, "scaling": "unit"}, "alpha=0.003"),
        ("sgd", "wide", 240, {}, "alpha=0.1"),
        ("random_forest", "curve", 900, {"max_depth": 1}, "max_depth=null"),
        ("extra_trees", "curve", 900, {"min_samples_leaf": 150}, "min_samples_leaf=1"),
        ("boosting", "curve", 900, {"max_iter": 2, "max_leaf_nodes": 3}, "max_iter=1000"),
        ("logistic", "curve", 900, {"C": 1e-5}, "C=auto"),
        ("logistic", "wide", 300, {"C": 1e4}, "C=auto"),
        network("mlp", "curve", 900, {"units": [1], "scaling": "none"}, "units=auto"),
        network("mlp", "curve", 900, {"epochs": 1}, "epochs=3"),
        network("mlp", "noisy", 600, PLAIN | {"epochs": 150}, "early_stopping=true"),
        network("mlp", "wide", 450, {"epochs": 20, "dropout": 0}, "dropout=0.3"),
    ],
)
def test_a_models_own_advice_lowers_its_loss(name, kind, rows, settings, advice):
    found, before, _ = run(name, kind, rows, settings)
    assert f"{name}.{advice}" in found.values()
    key, _, value = advice.partition("=")
    _, after, _ = run(name, kind, rows, settings | {key: YAML().load(value)})
    assert after["log_loss"] < before["log_loss"]
    assert after["f1_macro"] > before["f1_macro"]


def test_a_line_that_cannot_fit_a_curve_is_not_told_to_try_for_longer():
    found, _, _ = run("sgd", "curve", 900, {})
    assert found == {"sgd is no better than the baseline": None}


def test_judging_by_f1_finds_more_of_a_rare_class():
    found, before, _ = run("sgd", "rare", 3000, {}, metric="accuracy")
    assert "evaluate.metric=f1_macro" in found.values()
    assert run("sgd", "rare", 3000, {})[1]["recall"] > 1.3 * before["recall"]


def test_the_suggested_precision_can_be_reached():
    found, _, _ = run("sgd", "rare", 1500, {}, target_precision=0.99)
    reachable = float(found["sgd cannot reach a precision of 0.99"].partition("=")[2])
    assert not any(
        "cannot reach" in title
        for title in run("sgd", "rare", 1500, {}, target_precision=reachable)[0]
    )


def test_holding_rows_out_as_suggested_shows_that_a_model_beats_the_baseline():
    assert "split.validation=0.1" in run("sgd", "line", 300, {}, validation_every=None)[0].values()
    assert run("sgd", "line", 300, {}, validation_every=10)[0] == {}
