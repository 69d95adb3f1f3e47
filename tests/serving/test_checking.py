"""`check` and `predict` on the files that come after training."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from classline import load_classifier
from classline.cli.check import run
from classline.config.source import Reading
from classline.evaluation.scorecard import SCORECARD, Scorecard
from classline.models.saved.names import MANIFEST
from classline.project.errors import UserError
from classline.project.files import file_hash, write_json
from classline.serving.answers import Answerer, Wanted, answer_files
from classline.serving.check_report import check_report
from classline.serving.checking import check_file
from tests import samples


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    samples.customers(300).to_csv(folder / "shop.csv", index=False)
    return samples.trained_on_file(folder / "shop.csv", folder / "model")[0]


def new_customers(rows):
    return samples.customers(rows, seed=1).assign(customer_id=[f"N{n}" for n in range(rows)])


def test_a_bad_cell_counts_as_a_gap_and_costs_no_scores(classifier, tmp_path):
    table = new_customers(100).astype(str)
    table.loc[3, ["spend", "joined"]] = ["lots", "soon"]
    table.to_csv(tmp_path / "new.csv", index=False)
    check = check_file(classifier, tmp_path / "new.csv", Reading())
    assert check.scores.rows == 100
    assert check.scores.estimates["accuracy"].value > 0.8
    report = check_report(check, "new.csv", classifier.schema)
    assert "Cells of 'spend' that could not be read and count as empty: 1." in report


def test_any_column_of_the_file_gives_scores_and_a_worse_band_is_named(classifier, tmp_path):
    # The first rows are known to the model, and so are left out of the scores.
    table = pd.concat([samples.customers(300)[:50], new_customers(400)], ignore_index=True)
    table["Age"] = np.arange(len(table)) % 50 + 20
    table["region"] = ["north", "North", "south"] * 150
    table.loc[table["Age"] >= 65, "churn"] = "left"
    table.to_csv(tmp_path / "new.csv", index=False)
    check = check_file(classifier, tmp_path / "new.csv", Reading(), ["age", "region", "MEMBER"])

    age, region, member = check.scores.breakdowns
    assert (age.segments[-1].name, age.segments[-1].rows) == ("65 and over", 40)
    assert [segment.rows for segment in region.segments] == [266, 134]
    assert [segment.name for segment in member.segments] == ["no", "yes"]
    report = check_report(check, "new.csv", classifier.schema)
    assert report.count("- Worse where") == 1
    assert "- Worse where 'Age' is 65 and over: the recall of 'left' is 0." in report


def test_by_says_when_its_column_or_the_labels_are_missing(classifier, tmp_path):
    new_customers(50).drop(columns="churn").to_csv(tmp_path / "new.csv", index=False)
    with pytest.raises(UserError, match=r"no column 'plann' \(did you mean 'plan'"):
        check_file(classifier, tmp_path / "new.csv", Reading(), ["plann"])
    check = check_file(classifier, tmp_path / "new.csv", Reading(), ["plan"])
    assert check.remarks == ["--by needs labels, and new.csv has none."]


def test_a_line_of_totals_gets_no_answer_however_long_the_file_is(classifier, tmp_path):
    table = new_customers(45_000).drop(columns="churn")
    text = table.to_csv(index=False) + f"Total,{table['spend'].sum():.2f}\n"
    (tmp_path / "new.csv").write_text(text)
    answerer = Answerer(classifier)
    chunks = list(answer_files(answerer, [tmp_path / "new.csv"], Reading(), Wanted()))
    assert len(chunks) > 1
    assert pd.concat(chunks)["customer_id"].tolist() == table["customer_id"].tolist()
    assert answerer.remarks.sentences() == ["Line 45002 of new.csv adds up the rows above it."]


def test_a_blank_is_a_gap_where_na_is_a_category(tmp_path):
    table = samples.customers(300)
    table["plan"] = table["plan"].map({"basic": "NA", "plus": "EU"}).fillna("APAC")
    table.to_csv(tmp_path / "shop.csv", index=False)
    classifier, _ = samples.trained_on_file(tmp_path / "shop.csv", tmp_path / "model")
    table.assign(plan="").to_csv(tmp_path / "blank.csv", index=False)
    reasons = classifier.explain(tmp_path / "blank.csv").stack()
    assert not reasons.str.contains("plan = NA").any()
    drifts = check_file(classifier, tmp_path / "blank.csv", Reading()).drifts
    assert [one.gaps.now for one in drifts if one.distribution.column == "plan"] == [1]


def run_gate(classifier, table, tmp_path, capsys):
    """Return whether `check --fail-on-drift` passes on `table`, and its report."""
    table.to_csv(tmp_path / "new.csv", index=False)
    try:
        run(tmp_path / "new.csv", str(classifier.folder), by=[], fail_on_drift=True)
    except SystemExit as stop:
        return stop.code == 0, capsys.readouterr().out
    return True, capsys.readouterr().out


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({}, "No alarm"),
        ({"left": None, "stayed": None}, "No alarm"),
        ({"left": "stayed", "stayed": "left"}, "ALARM: accuracy is 0.1"),
        ({"left": "stayed"}, "ALARM: accuracy is 0."),
        ({"left": "gone"}, "Rows of unknown classes count as errors"),
        ({"left": "1", "stayed": "0"}, "cannot be judged"),
    ],
)
def test_the_gate_judges_the_labels_of_usual_inputs(classifier, tmp_path, capsys, labels, expected):
    table = new_customers(200).replace({"churn": labels})
    passes, report = run_gate(classifier, table, tmp_path, capsys)
    assert expected in report
    assert passes == ("No alarm" in report) == (expected == "No alarm")


def test_the_gate_fails_if_every_labelled_row_is_left_out(classifier, tmp_path, capsys):
    passes, report = run_gate(classifier, samples.customers(300), tmp_path, capsys)
    assert not passes
    assert "no labelled row could be scored" in report


def test_a_bare_model_is_judged_by_the_test_scores_beside_it(classifier, tmp_path, capsys):
    bare = load_classifier(shutil.copytree(classifier.folder, tmp_path / "export/model"))
    test = {"accuracy": (1.0, 0.999, 1.0)}
    scorecard = Scorecard(model_sha256=file_hash(bare.folder / MANIFEST), test=test)
    write_json(bare.folder / SCORECARD, scorecard)
    passes, report = run_gate(bare, new_customers(200), tmp_path, capsys)
    assert not passes
    assert "worse than 1.000 (0.999 to 1.000) on the model's test rows" in report


def test_labels_do_not_pass_without_a_reference(classifier, tmp_path):
    new_customers(200).to_csv(tmp_path / "new.csv", index=False)
    check = check_file(classifier, tmp_path / "new.csv", Reading())
    unjudged = replace(check, reference=None)
    assert (check.passes, unjudged.passes) == (True, False)
    assert "no test scores" in check_report(unjudged, "new.csv", classifier.schema)
