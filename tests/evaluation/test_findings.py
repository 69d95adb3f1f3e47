"""Each finding where it must fire, and where it must not."""

from dataclasses import replace

import numpy as np
import pytest

from classline.config.aim import Aim
from classline.evaluation.findings import few_photos, model_findings
from classline.evaluation.leaderboard import Leaderboard
from classline.evaluation.result import assess, baseline
from classline.models.interface import Advice
from classline.models.saved.decision import Decision, softmax
from classline.training.scored import TrainingNotes
from tests.samples import scored

BALANCED = np.arange(1000) % 2
RARE = (np.arange(1000) % 20 == 0).astype(int)
ADVICE = Advice(underfitting="epochs=18", overfitting="dropout=0.33")
FALLING = [1.0, 0.7, 0.5, 0.4, 0.35, 0.3]


def model(name="mlp", train=3, validation=3, test=3, val_loss=FALLING, epochs=6, seed=0, **notes):
    def build(targets):
        skills = {"train": train, "validation": validation, "test": test}
        blocks = {block: scored(targets, skill, seed=seed) for block, skill in skills.items()}
        curve = [
            {"loss": a, "val_loss": b, "val_accuracy": 1 - b / 2}
            for a, b in zip(FALLING, val_loss, strict=True)
        ]
        training = TrainingNotes(settings={"epochs": epochs}, curve=curve, advice=ADVICE, **notes)
        return assess(name, training, blocks), blocks

    return build


def board(*models, targets=BALANCED, metric="f1_macro"):
    results, blocks = zip(*(build(targets) for build in models), strict=True)
    commonest = baseline(blocks[0], np.bincount(targets), Aim())
    return Leaderboard(metric, list(results), commonest)


def findings(*models, **options):
    return {finding.title: finding.setting for finding in model_findings(board(*models, **options))}


def test_a_healthy_model_has_no_findings():
    assert findings(model()) == {}


def test_the_best_model_is_chosen_without_the_test_rows():
    models = model("a", validation=2, test=9), model("b", validation=3, test=0)
    assert board(*models).best.name == board(*models, metric="log_loss").best.name == "b"


def test_underfitting():
    assert findings(model(train=0.8, validation=0.8, test=0.8)) == {
        "mlp underfits": "mlp.epochs=18"
    }


def test_a_model_that_does_not_matter_to_the_result_gets_no_advice():
    assert findings(model(), model("cnn", 0.8, 0.8, 0.8), model("sgd", 9, 0, 0)) == {}


def test_among_models_within_noise_the_lowest_log_loss_is_best():
    def ranked(slips):
        timid = scored(BALANCED, 3)
        sure = replace(
            timid,
            scores=softmax(3 * np.log(timid.scores)),
            predicted=timid.predicted ^ (np.arange(1000) < slips),
        )
        results = [
            assess(name, TrainingNotes(), {"train": rows, "cv": rows})
            for name, rows in (("timid", timid), ("sure", sure))
        ]
        return [result.name for result in Leaderboard("f1_macro", results, results[0]).ranked]

    assert ranked(slips=1) == ["sure", "timid"]
    assert ranked(slips=30) == ["timid", "sure"]


def test_rows_of_one_class_give_no_score_and_a_finding_says_why():
    ranking = board(model(), targets=np.r_[np.zeros(999, int), 1])
    assert ranking.best.values()["test"]
    blocks = {
        "train": scored(BALANCED, 3),
        "validation": scored(BALANCED, 3),
        "test": scored(BALANCED[::2], 3),
    }
    results = [assess("mlp", TrainingNotes(), blocks), baseline(blocks, np.ones(2), Aim())]
    assert [list(result.values()) for result in results] == [["validation"]] * 2
    found = model_findings(Leaderboard("f1_macro", results[:1], results[1]))
    assert [finding.title for finding in found] == ["The test rows are all of one class"]


def test_a_few_rows_choose_no_model():
    ranking = board(
        model("first", validation=0), model("second", validation=9), targets=BALANCED[:4]
    )
    assert (ranking.held_out, ranking.best.name) == (None, "first")
    assert [f.title for f in model_findings(ranking)] == [
        "Too few rows are held out to compare the models on"
    ]


def test_overfitting_names_the_epoch_unless_early_stopping_kept_a_better_one():
    rising = [1.0, 0.7, 0.6, 0.7, 0.8, 0.9]
    assert findings(model(val_loss=rising)) == {
        "mlp overfits from epoch 4": "mlp.early_stopping=true"
    }
    assert findings(model(val_loss=rising, epochs=3)) == {}
    assert findings(model(val_loss=[1.0, 0.7, 0.6, 0.62, 0.59, 0.61])) == {}


def test_overfitting_shows_in_a_gap():
    assert findings(model(train=9, validation=1.2, test=1.2)) == {
        "mlp overfits": "mlp.dropout=0.33"
    }


def test_no_better_than_the_baseline():
    assert list(findings(model(train=9, validation=0, test=0))) == [
        "mlp is no better than the baseline"
    ]


def test_imbalance():
    found = findings(model(train=5, validation=5, test=5), targets=RARE, metric="accuracy")
    assert found == {"The classes are imbalanced, so accuracy misleads": "evaluate.metric=f1_macro"}


def test_validation_far_from_test():
    assert list(findings(model(test=1))) == ["Validation scores are far from test scores"]
    assert findings(model(test=2.9)) == {}


def test_two_models_within_noise_are_no_finding():
    assert findings(model(), model("cnn", seed=1)) == {}


@pytest.mark.parametrize(("channels", "rows", "count"), [(3, 800, 1), (1, 800, 0), (3, 45_000, 0)])
def test_few_colour_photos_suggest_a_pretrained_network(channels, rows, count):
    found = few_photos(board(model(validation=1)), channels, rows)
    assert [finding.setting for finding in found] == ["cnn.architecture=pretrained"] * count


@pytest.mark.parametrize(("skill", "expected"), [(3, False), (0, True)])
def test_single_row_classes_do_not_hide_that_a_model_beats_the_baseline(skill, expected):
    targets = np.r_[np.arange(40) % 10, 10:20]
    logits = np.log(scored(targets, skill, classes=20).scores)
    logits[np.arange(40, 50), targets[40:]] = -100  # the fold that held the row never saw its class
    blocks = dict.fromkeys(
        ("train", "cv"), scored(targets, 0, 20).decided(softmax(logits), Decision())
    )
    result = assess("mlp", TrainingNotes(), blocks)
    ranking = Leaderboard("f1_macro", [result], baseline(blocks, np.bincount(targets), Aim()))
    assert result.estimates["cv"]["roc_auc"].low < 0.5
    titles = [finding.title for finding in model_findings(ranking, class_count=20)]
    assert ("mlp is no better than the baseline" in titles) == expected
