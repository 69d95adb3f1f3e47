"""What `compare` says about reports, which are written here without a pipeline."""

import re
import shutil
import tarfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from classline.config.aim import Aim
from classline.project.errors import UserError
from classline.project.files import read_json, write_json, write_text
from classline.reporting.committed import VERSION
from classline.reporting.comparison import compare
from classline.splitting.fingerprint import fingerprint
from classline.workspace.revisions import read_result
from tests.project import ROOT, verdicts
from tests.samples import schema_of, scored
from tests.splitting.rows import index_for

CLASSES = np.array(["-ve", "yes"])
TABLE = pd.DataFrame({"id": np.arange(1000.0), "spend": 1.0, "label": np.arange(1000) % 2})


def summary(table):
    inputs = table.drop(columns="label")
    return fingerprint(inputs, index_for(table[["id"]], table["label"]), schema_of(inputs))


@pytest.fixture
def side(tmp_path_factory):
    def write(skills, keys=range(200), table=TABLE, groups=None, source=None, **details):
        """The first model is the best."""
        reports, keys = tmp_path_factory.mktemp("side") / "reports", np.array(keys)
        (reports / "predictions").mkdir(parents=True)
        rows = pd.DataFrame({"row": np.arange(len(keys)) * 5})
        rows.assign(key=~keys.astype(np.uint64)).to_csv(reports / "test_keys.csv", index=False)
        (reports / "test_groups.csv").write_text("row,group\n")
        if groups is not None:
            rows.assign(group=groups).to_csv(reports / "test_groups.csv", index=False)
        if source:
            write_text(reports.parent / "datasets/shop.yaml", f"source: {source}")
        confidence = rows.copy()
        for name, skill in skills.items():
            test, written = scored(np.arange(1000) % 2, skill)[keys], np.array(["'-ve", "yes"])
            answers = {"actual": written[test.targets], "predicted": written[test.predicted]}
            path = reports / f"predictions/{name}.csv"
            rows.assign(**answers, score=test.scores[:, 1]).to_csv(path, index=False)
            confidence[name] = test.confidence
        if details.get("version") == 3:
            confidence.to_csv(reports / "test_confidence.csv", index=False)
        scores = {key: {"test": {"f1_macro": 0.123}} for key in skills}
        write_json(reports / "metrics.json", {"best": next(iter(skills))} | scores)
        usual = {"version": 2, "dataset": "shop", "metric": "f1_macro", "classes": list(CLASSES)}
        usual |= {"data": summary(table), "test_rows_sha256": str(keys.tolist()), "models": skills}
        write_json(reports / "details.json", usual | details)
        return read_result("a", reports.parent)

    return write


def test_the_first_row_compares_the_best_models_whatever_their_names(side):
    found = compare(side({"ensemble": 3, "sgd": 0}), side({"sgd": 0, "mlp": 0}, range(201, 0, -1)))
    assert list(verdicts(found.markdown).items()) == [
        ("best: ensemble to sgd", "worse"),
        ("sgd", "within noise"),
        ("mlp", "new"),
        ("ensemble", "dropped"),
    ]
    assert "Shared test rows: 199, of 200 before and 201 after." in found.markdown
    assert "corrected for 2 comparisons" in found.markdown
    assert "0.1230" not in found.markdown
    assert not found.passes


@pytest.mark.parametrize(
    "aim",
    [
        {"costs": [1, 5]},
        {"flag_share": 0.4},
        {"target_precision": 0.9},
        {"target_recall": 0.9},
        {"target_accuracy": 0.9},
    ],
)
def test_both_sides_are_judged_by_the_newer_aim(side, aim):
    metric = Aim(**aim).metric
    before = side({"sgd": 2.5, "mlp": 0}, range(600), version=3)
    after = side({"sgd": 0, "mlp": 2.5}, range(600), version=3, aim=aim, metric=metric)
    found = compare(before, after)
    assert verdicts(found.markdown) == {"best: sgd": "worse", "sgd": "worse", "mlp": "better"}
    assert f"| test {metric} before" in found.markdown
    assert "The aim has changed" in found.markdown


@pytest.mark.parametrize(("version", "skill"), [(2, 3), (3, 1)])
def test_a_target_accuracy_that_cannot_judge_does_not_pass_a_worse_model(side, version, skill):
    """Reports of version 2 hold no confidence, and a weak model is never right so often."""
    aim = {"aim": {"target_accuracy": 0.999}, "metric": "share_at_accuracy"}
    before = side({"sgd": skill}, range(1000), version=version)
    after = side({"sgd": -1}, range(1000), version=3, **aim)
    if version == 3:
        after.confidence["sgd"] = before.confidence["sgd"] = 0.5
    found = compare(before, after)
    assert "cannot give share_at_accuracy here, so f1_macro stands in" in found.markdown
    assert not found.passes


@pytest.mark.parametrize(
    "merge", [{"spellings": {"maybe": "yes"}}, {"class_names": {"maybe": "yes"}}]
)
def test_a_merged_class_without_test_rows_is_merged_in_the_earlier_predictions(side, merge):
    before = side({"sgd": 9}, classes=["maybe", *CLASSES])
    answers = before.answers["sgd"].drop(columns="score")
    before.answers["sgd"] = answers.replace({"predicted": {"yes": "maybe"}})
    after = side({"sgd": 9})
    assert verdicts(compare(before, after).markdown)["sgd"] == "better"
    assert "| 1.0000 " * 2 in re.sub(" +", " ", compare(before, replace(after, **merge)).markdown)


def test_a_prediction_of_a_class_without_test_rows_is_one_mistake_as_for_the_champion(side):
    after = side({"sgd": 9}, classes=[*CLASSES, "typo"])
    after.answers["sgd"] = after.answers["sgd"].drop(columns="score")
    after.answers["sgd"].loc[0, "predicted"] = "typo"
    assert f"| {(1 + 2 * 99 / 199) / 2:.4f} |" in compare(side({"sgd": 9}), after).markdown


def test_a_better_model_passes(side):
    found = compare(side({"sgd": 1}), side({"sgd": 3}, range(1, 201), metric="log_loss"))
    assert verdicts(found.markdown) == {"best: sgd": "better", "sgd": "better"}
    assert "cannot give log_loss here, so f1_macro stands in" in found.markdown
    assert found.passes


@pytest.mark.parametrize(
    ("details", "reason", "passes"),
    [
        ({}, "they share too few test rows. Shared test rows: 5, of 200", False),
        ({"test_rows_sha256": None}, "no test rows", False),
        ({"version": 1}, "0.1.0 know rows only by their numbers", False),
        ({"dataset": "iris"}, "one is of 'shop' and the other of 'iris'", True),
    ],
)
def test_results_on_one_dataset_do_not_pass_unjudged(side, details, reason, passes):
    found = compare(side({"sgd": 1}), side({"sgd": 1}, range(195, 400), **details))
    assert set(verdicts(found.markdown).values()) == {"not comparable"}
    assert reason in found.markdown
    assert found.passes == passes


def test_related_test_rows_count_once(side):
    good, bad = side({"sgd": 3}), side({"sgd": -3})
    assert not compare(good, bad).passes
    bad = side({"sgd": -3}, groups=np.arange(200) // 70)
    assert compare(good, bad).passes
    assert "only 3 groups, too few to show any difference" in compare(good, bad).markdown


@pytest.mark.parametrize(
    ("table", "text"),
    [
        (TABLE.iloc[::-1, ::-1], "The data did not change."),
        (TABLE[:-2], "1,000 rows became 998 (-2)."),
        (TABLE.replace({"id": {7: 7000}}), "some of the 1,000 rows were replaced."),
        (TABLE.assign(label=TABLE["label"][::-1].to_numpy()), "changed: some labels differ."),
        (TABLE.assign(spend=2.0), "changed: some inputs differ."),
        (TABLE.rename(columns={"spend": "<b>"}), r"new columns: \<b\>; dropped columns: spend."),
    ],
)
def test_it_says_how_the_data_changed(side, table, text):
    assert text in compare(side({"sgd": 1}), side({"sgd": 1}, table=table)).markdown


PLAIN = "spend: {type: number}"
LOAD = PLAIN + ", load: {type: number, formula: owed / earned}"


def source_with(columns, snapshot="abc.dir"):
    return f"{{snapshot: {snapshot}, columns: {{{columns}}}}}"


@pytest.mark.parametrize(
    ("before", "after", "text"),
    [
        (PLAIN, LOAD, "New computed column: load = owed / earned."),
        (LOAD, PLAIN, "Dropped computed column: load = owed / earned."),
        (
            LOAD,
            LOAD.replace("/", "*"),
            r"The formula of load changed from owed / earned to owed \* earned.",
        ),
        (PLAIN, "spend: {type: category}", "The type of spend changed from number to category."),
        (
            PLAIN,
            PLAIN + ", '<b>': {type: boolean, formula: '`a b` < 3'}",
            r"New computed column: \<b\> = \`a b\` \< 3.",
        ),
        (LOAD, LOAD, "The data did not change."),
    ],
)
def test_a_changed_formula_or_type_is_named_as_the_change(side, before, after, text):
    def result(columns):
        table = (
            TABLE.assign(load=float(len(columns) + ("*" in columns)))
            if "load" in columns
            else TABLE
        )
        return side({"sgd": 1}, table=table, source=source_with(columns))

    markdown = compare(result(before), result(after)).markdown
    assert f"No parameter changed.\n\n{text}\n\n| model" in markdown


def test_a_changed_formula_does_not_hide_changed_data(side):
    before = side({"sgd": 1}, source=source_with(LOAD))
    source = source_with(LOAD.replace("/", "-"), snapshot="def.dir")
    markdown = compare(
        before, side({"sgd": 1}, table=TABLE.assign(spend=2.0), source=source)
    ).markdown
    assert "The formula of load changed" in markdown
    assert "The data changed: some inputs differ." in markdown


def test_reports_of_a_later_format_are_refused(side):
    with pytest.raises(UserError, match="newer Classline"):
        compare(side({"sgd": 1}, version=VERSION + 1), side({"sgd": 1}))


def test_reports_of_the_first_release_still_compare(tmp_path):
    with tarfile.open(ROOT / "tests/stored/0.1.0.tar.xz") as archive:
        wanted = ("trained/reports/", "trained/datasets/", "trained/data/input/shop.dvc")
        members = [member for member in archive if member.name.startswith(wanted)]
        archive.extractall(tmp_path, members, filter="data")
    old, new = tmp_path / "trained", shutil.copytree(tmp_path / "trained", tmp_path / "new")

    def verdict():
        return verdicts(compare(read_result("old", old), read_result("new", new)).markdown)["sgd"]

    def rewrite(model, change):
        path = new / f"reports/predictions/{model}.csv"
        change(pd.read_csv(path)).to_csv(path, index=False)

    assert verdict() == "within noise"
    rewrite("sgd", lambda rows: rows.assign(predicted="left"))
    assert verdict() == "worse"

    # As after an upgrade: other test rows, from the same file.
    details = read_json(new / "reports/details.json")
    later = {"version": 2, "test_rows_sha256": "other", "data": summary(TABLE)}
    write_json(new / "reports/details.json", details | later)
    for model in details["models"]:
        rewrite(model, lambda rows: rows[5:])
    assert verdict() == "worse"
    tracked = new / "data/input/shop.dvc"
    tracked.write_text(tracked.read_text().replace("md5: ", "md5: f", 1))
    assert verdict() == "not comparable"


@pytest.mark.parametrize(("verdict", "passes"), [("better", True), ("worse", False), (None, False)])
def test_a_test_period_that_has_moved_on_is_judged_by_the_champion(side, verdict, passes):
    figures = {"metric": "f1_macro", "rows": 200, "champion": 0.6, "challenger": 0.7}
    match = verdict and figures | {"low": 0.05, "high": 0.15, "verdict": verdict}
    champion = {"summary": "The champion.", "of_best": match}
    before = side({"sgd": 3})
    found = compare(before, side({"sgd": 3}, range(300, 500), time={}, champion=champion))
    assert found.passes == passes
    assert ("champion to best: sgd" in found.markdown) == bool(verdict)
    assert not compare(before, side({"sgd": 3}, range(300, 500), champion=champion)).passes
