"""What a report opens with, and the trade-off that it draws."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from classline.config.aim import Aim
from classline.config.assessment import TrainSettings
from classline.dataset.info import DatasetInfo
from classline.dataset.schema import InputSchema
from classline.evaluation.leaderboard import Leaderboard
from classline.evaluation.result import assess, baseline
from classline.models.interface import Advice
from classline.reporting.run import Run
from classline.reporting.trade_offs import trade_offs
from classline.reporting.verdict import verdict
from classline.reporting.wording import describe_checks
from classline.splitting.overlap import Overlap
from classline.training.deciding import decide
from classline.training.scored import TrainingNotes
from tests.samples import scored


def run_of(counts, **aim):
    """One model, on three blocks that each have these numbers of rows of each class."""
    aim = Aim(**aim)
    targets = np.repeat(np.arange(len(counts)), counts)
    blocks = {}
    for seed, block in enumerate(("train", "validation", "test")):
        rows = scored(targets, 2, len(counts), seed)
        logits = 2 * np.log(rows.scores) + np.log(counts)
        if block == "train":
            decision = decide(rows, logits, True, TrainSettings(aim=aim))
        blocks[block] = rows.decided(decision.scores(logits), decision)
    result = assess("sgd", TrainingNotes(decision=decision), blocks)
    board = Leaderboard(aim.metric or "f1_macro", [result], baseline(blocks, np.array(counts), aim))
    return Run(
        settings=None,
        info=DatasetInfo(input_schema=InputSchema()),
        classes=["paid", "late", "lost"][: len(counts)],
        targets=pd.DataFrame({"part": "train", "row": -1, "target": targets, "group": 0}),
        overlap=None,
        board=board,
        scored={"sgd": blocks},
        champion=None,
        champion_scored=None,
        dataset_folder=Path(),
        features_folder=Path(),
    )


@pytest.mark.parametrize(
    ("loss", "shown"), [(0.2, "0.200, against 0.228"), (0.2281, "0.2281, against 0.2284")]
)
def test_a_winner_by_log_loss_is_shown_to_be_lower_than_the_leader(loss, shown):
    run = run_of([500, 500])

    def result(name, **values):
        copy = run.board.best.model_copy(update={"name": name}, deep=True)
        held = copy.estimates["validation"]
        for metric, value in values.items():
            held[metric] = held[metric].model_copy(update={"value": value})
        return copy

    leader = result("mlp", f1_macro=0.901, log_loss=0.2284)
    winner = result("sgd", f1_macro=0.9, log_loss=loss)
    text = verdict(replace(run, board=replace(run.board, results=[leader, winner])))
    assert text.startswith(
        f"sgd is the best model, by validation log loss ({shown} for mlp). That decides because "
        "its f1_macro (0.900) is within noise of the leader's (0.901)."
    )


def test_with_a_rare_class_it_opens_with_what_is_flagged_and_found():
    run = run_of([950, 50])
    test = run.scored["sgd"]["test"]
    hits = (test.predicted & test.targets).sum()
    flagged = test.predicted.sum()
    assert verdict(run).startswith(
        f"sgd flags {flagged / 1000:.1%} of the test rows; {hits / flagged:.0%} "
        f"of those are 'late'; it finds {hits / 50:.0%} of all. sgd is the best model"
    )


@pytest.mark.parametrize(
    ("counts", "aim", "opening", "charts"),
    [
        ([500, 500], {}, "sgd is the best model", ["Precision and recall"]),
        ([300, 300, 300], {}, "sgd is the best model", []),
        (
            [900, 50, 50],
            {},
            r"sgd flags .* rare class \('late', 'lost'\)",
            ["The classes' weights"],
        ),
        (
            [500, 500],
            {"flag_share": 0.2},
            "sgd flags (1[7-9]|2[0-3])% .* validation precision_at_share",
            ["Precision and recall"],
        ),
        (
            [700, 300],
            {"costs": [1, 5]},
            "sgd makes mistakes that cost .* constant answer, 'late', costs 0.700",
            ["Cost a row", "Precision and recall"],
        ),
        (
            [300, 300, 300],
            {"target_accuracy": 0.95},
            r"sgd is sure of \d+% of the test rows, and 9[5-9]",
            ["Accuracy of the sure answers"],
        ),
        (
            [10, 10, 10],
            {"target_accuracy": 0.95},
            "sgd is sure of no row: more labelled rows are needed",
            ["Accuracy of the sure answers"],
        ),
    ],
)
def test_what_was_asked_for_heads_the_verdict_and_is_drawn(counts, aim, opening, charts):
    run = run_of(counts, **aim)
    assert re.match(opening, verdict(run))
    assert [chart.title for chart in trade_offs(run)] == charts


def test_the_mark_on_the_trade_off_is_the_decision_in_use():
    run = run_of([700, 300], costs=[1, 5])
    cost, _ = trade_offs(run)
    (mark,) = [series for series in cost.series if series.style == "chosen"]
    assert mark.x == pytest.approx([run.scored["sgd"]["validation"].predicted.mean()])
    assert mark.y == pytest.approx([run.board.held(run.board.best).value])


def add_test_overlap(run, overlap_count):
    """Give `run` 1,000 test rows, of which the first `overlap_count` share a training group."""
    rows = np.arange(1000)
    test = pd.DataFrame({"part": "test", "row": rows, "target": rows // 500, "group": rows + 1})
    test.loc[rows < overlap_count, "group"] = 0
    return replace(run, targets=pd.concat([run.targets, test], ignore_index=True))


def test_it_opens_with_the_score_on_the_test_rows_that_do_not_overlap_training():
    run = add_test_overlap(run_of([500, 500]), 300)
    test = run.scored["sgd"]["test"]
    accuracy = (test.predicted == test.targets)[300:].mean()
    assert re.match(
        f"On the 700 test rows that share no group .* sgd gets {accuracy:.1%} right .* other 300",
        verdict(run),
    )
    assert run.disjoint_test_estimates["sgd"]["accuracy"].value == accuracy


@pytest.mark.parametrize("overlap_count", [500, 1000])
def test_it_says_so_if_the_remaining_test_rows_give_no_score(overlap_count):
    text = verdict(add_test_overlap(run_of([500, 500]), overlap_count))
    assert text.startswith(f"{overlap_count:,} of the 1,000 test rows share a group")
    assert "no test score for new rows" in text


@pytest.mark.parametrize(
    ("advice", "expected"),
    [
        (Advice(underfitting="alpha=0"), "sgd for underfitting and overfitting. The fit of the o"),
        (Advice(underfitting="alpha=0", memorises=True), "sgd for underfitting. The fit of the o"),
        (Advice(memorises=True), "sgd against the baseline.$"),
    ],
)
def test_a_report_without_findings_lists_only_the_checks_that_ran(advice, expected):
    run = run_of([500, 500])
    best = run.board.best.model_copy(update={"training": TrainingNotes(advice=advice)})
    board = replace(run.board, results=[best, best.model_copy(update={"name": "mlp"})])
    text = describe_checks(
        replace(run, board=board, overlap=Overlap.model_construct(checked=False))
    )
    assert re.search(expected, text)
    assert "duplicates" not in text
