"""Which appended files get a finding for their labels."""

import numpy as np
import pandas as pd
import pytest

from classline.evaluation.appended_files import find_mislabelled_files
from tests.samples import digits, examples, loans, messages, schema_of


def find_files(inputs, targets, files, parts="train"):
    """Return the findings. `files` has each file's row count by name; the first file's is None."""
    rows = examples(inputs, targets)
    table = pd.DataFrame({"row": rows.rows, "target": rows.targets, "group": rows.groups})
    table["part"] = parts
    table["appended_file"] = np.repeat(list(files), list(files.values()))
    classes = [f"class {target}" for target in range(max(targets) + 1)]
    findings = find_mislabelled_files(
        table, lambda sample: rows[sample["row"].to_numpy()], schema_of(inputs), classes, False
    )
    return list(findings)


def list_named_files(*arguments):
    return [finding.title.split()[3] for finding in find_files(*arguments)]


@pytest.mark.parametrize("row_count", [30, 200, 600])
def test_swapped_labels_are_detected_even_if_they_outnumber_the_earlier_rows(row_count):
    table, targets = loans(200 + row_count)
    targets = np.r_[targets[:200], 1 - targets[200:]]
    (finding,) = find_files(table, targets, {None: 200, "april.csv": row_count})
    assert "april.csv" in finding.title
    assert finding.blocks_promotion


def test_only_the_bad_file_among_several_is_named():
    table, targets = loans(800)
    targets = np.r_[targets[:300], 1 - targets[300:700], targets[700:]]
    files = {None: 200, "april.csv": 100, "may.csv": 400, "june.csv": 100}
    assert list_named_files(table, targets, files) == ["may.csv"]


@pytest.mark.parametrize("load", [messages, digits])
def test_shifted_labels_of_texts_and_images(load):
    inputs, targets = load(320)
    targets = np.r_[targets[:260], (targets[260:] + 1) % (targets.max() + 1)]
    assert list_named_files(inputs, targets, {None: 200, "good": 60, "bad": 60}) == ["bad"]


@pytest.mark.parametrize("selection", ["random", "one class", "hard rows", "new class"])
def test_a_correct_file_of_other_rows_has_no_finding(selection):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(4000, 3)), columns=list("abc"))
    log_odds = 3 * table["a"].to_numpy() - 3
    targets = (random.logistic(size=4000) < log_odds).astype(int)
    sort_keys = {"one class": -targets, "hard rows": abs(log_odds)}.get(selection, np.zeros(4000))
    rows = np.r_[:400, 400 + np.argsort(sort_keys[400:], kind="stable")[:200]]
    targets = targets[rows]
    if selection == "new class":
        targets[400:] = 2
    assert find_files(table.iloc[rows], targets, {None: 400, "april.csv": 200}) == []


@pytest.mark.parametrize(("training_count", "expected"), [(120, []), (0, ["april.csv"])])
def test_test_labels_count_only_in_a_file_that_is_mostly_test_rows(training_count, expected):
    table, targets = loans(400)
    is_test = np.arange(400) >= 200 + training_count
    parts = np.where(is_test, "test", "train")
    files = {None: 200, "april.csv": 200}
    assert list_named_files(table, targets ^ is_test, files, parts) == expected


@pytest.mark.parametrize("earlier_count", [0, 3])
def test_too_few_earlier_rows_judge_nothing(earlier_count):
    table, targets = loans(50)
    assert find_files(table, targets, {None: earlier_count, "all.csv": 50 - earlier_count}) == []
