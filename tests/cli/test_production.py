"""From the best model to production, and the month after."""

import io
import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests import samples
from tests.project import Project, stages_run


def loans(rows, seed):
    table, targets = samples.loans(rows, seed)
    ids = [f"L{seed}-{n}" for n in range(rows)]
    return table.assign(loan_id=ids, outcome=np.where(targets, "bad", "good"))


def write(project, table, name="new.csv"):
    table.to_csv(project.path.parent / name, index=False)
    return f"../{name}"


@pytest.fixture(scope="module")
def promoted(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("bank") / "project")
    project.classline("add", write(project, loans(600, 0), "bank.csv"))
    project.set({"models": ["logistic", "boosting"]})
    project.dvc("repro")
    project.commit()
    project.promotion = project.classline("promote", "ensemble")
    project.dvc("repro")
    project.commit()
    return project


@pytest.fixture
def bank(promoted, tmp_path):
    return promoted.copy(tmp_path / "project")


def champion_in_mlflow(project):
    return str(project.mlflow.get_model_version_by_alias("bank", "champion").version)


def top_rows(project):
    return [run for run in project.runs() if "mlflow.parentRunId" not in run.data.tags]


def test_promoting_adds_no_row_and_the_registry_says_what_the_champion_is(promoted):
    (result,) = top_rows(promoted)
    client = promoted.mlflow
    page = client.download_artifacts(result.info.run_id, "summary.md")
    assert "champion" in Path(page).read_text()

    version = client.get_model_version_by_alias("bank", "champion")
    assert version.tags == {"model": "ensemble", "result": f"#1 {result.info.run_name}"}
    score = promoted.json("reports/metrics.json")["ensemble"]["test"]["accuracy"]
    assert f"`accuracy`: **{score:.3f}**" in version.description
    assert result.info.run_id in version.description

    models = {one.name: one for one in client.search_logged_models([result.info.experiment_id])}
    assert set(models) == {"logistic", "boosting", "ensemble"}
    assert version.source == models["ensemble"].model_uri
    registered = json.loads(models["ensemble"].tags["mlflow.modelVersions"])
    assert registered == [{"name": "bank", "version": 1}]
    source = client.get_run(models["ensemble"].source_run_id)
    assert source.info.run_name == f"ensemble of #1 {result.info.run_name}"


def test_reverting_the_only_promotion_removes_the_alias(bank):
    bank.git("revert", "--no-edit", "HEAD")
    bank.dvc("repro")
    assert bank.mlflow.get_registered_model("bank").aliases == {}
    assert len(top_rows(bank)) == 1

    bank.mlflow.set_registered_model_alias("bank", "champion", "1")
    assert "bank has no champion" in bank.classline("promote", "champion").stdout
    assert bank.mlflow.get_registered_model("bank").aliases == {}


def test_a_worse_model_is_reported_and_refused_and_going_back_is_a_revert(bank):
    assert champion_in_mlflow(bank) == "1"
    assert bank.git("ls-files", "champions").split() == [
        "champions/.gitignore",
        "champions/bank.dvc",
        "champions/bank.rows.dvc",
    ]
    new = write(bank, loans(50, 1))
    first = bank.classline("predict", new)
    assert "Using ensemble, the champion" in first.stderr

    # Another seed, so that most of the test rows are ones that the champion trained on.
    bank.set(
        {
            "models": ["boosting"],
            "boosting.min_samples_leaf": 1000,
            "split.seed": 1,
            "split.test": 0.5,
        }
    )
    done = bank.dvc("repro")
    before, after = (
        pd.read_csv(io.StringIO(text))["key"]
        for text in (
            bank.git("show", "HEAD:reports/test_keys.csv"),
            (bank / "reports/test_keys.csv").read_text(),
        )
    )
    unseen = after.isin(before).sum()
    sentence = rf"boosting is worse than the champion \(ensemble\): .* on the {unseen} test rows"
    for text in (
        done.stdout,
        (bank / "reports/index.html").read_text(),
        bank.classline("compare", "HEAD").stdout,
    ):
        assert re.search(sentence, " ".join(text.split()))
    assert bank.classline("predict", new).stdout == first.stdout
    assert "--force" in bank.classline("promote", status=2).stderr

    bank.commit()
    bank.classline("promote", "--force")
    bank.commit()
    assert champion_in_mlflow(bank) == "2"
    assert "Using boosting, the champion" in bank.classline("predict", new).stderr
    bank.git("revert", "--no-edit", "HEAD")
    assert bank.classline("predict", new).stdout == first.stdout
    bank.dvc("repro", "-sf", "track")
    assert champion_in_mlflow(bank) == "1"


def test_costs_head_the_verdict_and_judge_the_champion(bank):
    before = bank.json("reports/details.json")["models"]["logistic"]["scorecard"]["test"]
    settings = "evaluate.costs={good:200}", "evaluate.target_accuracy=0.9", "models=[logistic]"
    done = bank.dvc("exp", "run", *(word for setting in settings for word in ("-S", setting)))
    scores = bank.json("reports/metrics.json")
    test = scores["logistic"]["test"]
    assert test["f1_macro"] < before["f1_macro"][1]  # by which it would be refused

    answers = pd.read_csv(bank / "reports/predictions/logistic.csv")
    costs = np.where(answers["actual"] == "good", 200, 1)
    wrong = answers["actual"] != answers["predicted"]
    assert test["cost"] == pytest.approx((costs * wrong).mean(), abs=1e-4)
    constant = (answers["actual"] == "bad").mean()
    assert scores["baseline"]["test"]["cost"] == pytest.approx(constant, abs=1e-4)
    opening = (bank / "reports/summary.md").read_text().split("\n\n")[2]
    assert opening.startswith(f"logistic makes mistakes that cost {test['cost']:.3f} a test row")
    assert f"is sure of {test['sure_share']:.0%} of the test rows" in opening
    assert "evaluate.costs={good:200}" in done.stdout
    page = (bank / "reports/index.html").read_text()
    assert all(title in page for title in ("Cost a row", "Accuracy of the sure answers"))

    assert "| test cost before" in bank.classline("compare", "HEAD", "--fail-on-worse").stdout
    assert re.search("logistic is .*: cost 0.", bank.classline("promote").stdout)
    checked = bank.classline("check", write(bank, loans(200, 1))).stdout
    assert re.search(r"\| cost +\| 0\..*\| sure_accuracy", checked, re.DOTALL)


def test_a_champion_that_cannot_be_compared_is_replaced_only_by_force(bank):
    bank.classline("add", write(bank, loans(600, 0).drop(columns="age"), "bank.csv"), "--replace")
    bank.set({"models": ["logistic"]})
    bank.dvc("repro", "report")
    refusal = bank.classline("promote", status=2).stderr
    assert re.search(r"the data no longer has: age\.\n.* --force", refusal)
    assert "is now the champion" in bank.classline("promote", "--force").stdout


def test_a_formula_replaces_its_columns_and_the_model_still_takes_raw_files(bank, tmp_path):
    file = bank / "datasets/bank.yaml"
    text = re.sub(r"(debt|income): \{type: number", r"\1: {type: ignored", file.read_text())
    formula = "  columns:\n    load: {type: number, formula: debt / income}\n"
    file.write_text(text.replace("  columns:\n", formula))
    bank.set({"models": ["logistic"]})
    bank.dvc("repro", "report")
    comparison = bank.classline("compare", "HEAD").stdout
    assert "debt / income" in comparison
    assert "logistic is worse than the champion" in comparison
    assert bank.git("diff", "--name-only", "reports/test_keys.csv") == ""

    new = write(bank, loans(20, 1).assign(income=[0] + [20_000] * 19))
    done = bank.classline("predict", new, "--model", "logistic", "--explain")
    reasons = pd.read_csv(io.StringIO(done.stdout)).filter(like="reason").fillna("").sum(axis=1)
    assert "load = " not in reasons[0]
    assert reasons[1:].str.contains("load = ").mean() > 0.5
    bank.classline("export", tmp_path / "out", "--model", "logistic")
    assert re.search(r"\| debt +\| number", (tmp_path / "out/README.md").read_text())

    file.write_text(file.read_text().replace("debt / income", "debt / incom"))
    assert re.search("'load'.*'incom'", bank.dvc("repro", "report", status="failure").stderr)


def test_a_mistyped_label_does_not_turn_the_gate_off(bank):
    typo = loans(1, 1).assign(outcome="bda")
    bank.classline("add", write(bank, typo), "--name", "bank", "--append")
    bank.set({"models": ["boosting"], "boosting.min_samples_leaf": 1000})
    bank.dvc("repro", "report")
    assert bank.json("reports/details.json")["classes"] == ["bad", "bda", "good"]
    assert "boosting is worse than the champion" in bank.classline("promote", status=2).stderr


def test_an_edit_to_the_code_that_loads_the_champion_scores_it_again(bank):
    bank.set({"models": ["logistic"]})
    bank.dvc("repro", "champion")
    bank.edit("classline/models/boosting.py")
    assert stages_run(bank.dvc("repro", "champion")) == {"configure", "champion"}


def test_an_export_never_shows_another_models_scores(bank, tmp_path):
    def exported(name, model):
        bank.classline("export", tmp_path / name, "--model", model)
        return (tmp_path / name / "README.md").read_text()

    score = f"{bank.json('reports/metrics.json')['logistic']['test']['log_loss']:.3f}"
    assert score in exported("before", "logistic")
    bank.set({"logistic.C": 0.001})
    bank.dvc("repro", "train@logistic")
    readme = exported("after", "logistic")
    assert score not in readme
    assert "No test scores of this very model" in readme


def test_dvc_pushes_keeps_and_pulls_the_champion(bank, tmp_path):
    new = write(bank, loans(20, 1))
    expected = bank.classline("predict", new).stdout
    bank.dvc("remote", "add", "--default", "team", tmp_path / "remote")
    bank.commit()
    bank.dvc("gc", "--workspace", "--force")
    bank.dvc("checkout")
    assert (bank / "champions/bank/model.json").exists()
    bank.dvc("push")
    bank.git("clone", "--quiet", ".", tmp_path / "teammate")
    teammate = Project(tmp_path / "teammate")
    teammate.dvc("pull")
    done = teammate.classline("predict", new)
    assert (done.stdout, "the champion" in done.stderr) == (expected, True)

    with (bank / ".gitignore").open("a") as file:
        file.write("/champions/*\n!/champions/*.dvc\n")
    assert "DVC cannot see" in bank.dvc("repro", "-sf", "champion", status="failure").stderr


def test_an_experiment_on_another_branch_leaves_dvc_the_branchs_own_copies(bank):
    bank.git("checkout", "--quiet", "-b", "other")
    bank.classline("add", write(bank, loans(100, 1)), "--name", "bank", "--append")
    bank.dvc("repro")
    bank.classline("promote", "logistic", "--force")
    bank.commit()
    bank.git("checkout", "--quiet", "main")
    bank.dvc("exp", "run")
    assert bank.git("diff", "--name-only", "--", "champions", "data") == ""


def test_one_models_setting_retrains_that_model_and_the_blend_alone(bank):
    bank.set({"logistic.C": 0.5})
    own = {"train@logistic", "evaluate@logistic", "ensemble", "evaluate_ensemble"}
    assert stages_run(bank.dvc("repro", "report")) == {"configure", *own, "final", "report"}


def test_a_model_of_another_branch_or_dataset_is_not_used_unasked(bank):
    new = write(bank, loans(5, 1))
    bank.set({"logistic.C": 0.5})
    bank.dvc("repro", "train")
    bank.git("checkout", ".")
    assert (
        "another branch's" in bank.classline("predict", new, "--model", "logistic", status=2).stderr
    )
    bank.classline("predict", new, "--model", "models/logistic")
    bank.set({"dataset": "iris"})
    assert (
        "params.yaml selects 'iris'"
        in bank.classline("predict", new, "--model", "boosting", status=2).stderr
    )


def test_check_ranks_the_drift_and_scores_only_rows_that_are_new(promoted):
    mixed = pd.concat([loans(600, 0), loans(400, 1)])
    report = promoted.classline("check", write(promoted, mixed), "--fail-on-drift").stdout
    assert "No alarm" in report
    assert "new to the model: 520. Left out, as it trained on them: 480." in report
    assert re.search(r"\| accuracy +\| 0\.9\d\d \| 0\.\d{3} to 0\.9\d\d", report)
    assert re.findall(r"^\| (\w+)", report, re.MULTILINE)[1:3] == ["debt", "home"]

    drifted = write(
        promoted,
        loans(200, 2)
        .drop(columns="outcome")
        .eval("income = income * 1000")
        .eval("debt = debt / 2"),
    )
    report = promoted.classline("check", drifted, "--fail-on-drift", status=1).stdout
    assert re.findall(r"^\| (\w+).*ALARM", report, re.MULTILINE) == [
        "debt",
        "income",
        "predictions",
    ]
    done = promoted.classline("predict", drifted, "--explain")
    assert "Warning: 'income' is far from the training data" in done.stderr
    assert pd.read_csv(io.StringIO(done.stdout))["reason_1"].str.match("debt|home").mean() > 0.8


def test_a_models_folder_works_outside_any_project(promoted, tmp_path):
    shutil.copytree(promoted / "models/ensemble", tmp_path / "mine")
    new = promoted.path / write(promoted, loans(20, 1))
    outside = Project(tmp_path).run(
        sys.executable,
        "-m",
        "classline",
        "predict",
        new,
        "--model",
        "mine",
        env=promoted.environment | {"PYTHONPATH": str(promoted.path)},
    )
    assert outside.stdout == promoted.classline("predict", new).stdout


def test_an_export_has_its_scores_and_an_example_that_runs_on_its_own_code(promoted, tmp_path):
    promoted.classline("export", tmp_path / "out")
    readme = (tmp_path / "out/README.md").read_text()
    assert f"{promoted.json('reports/metrics.json')['ensemble']['test']['roc_auc']:.3f}" in readme
    example = re.search("```python\n(.*?)```", readme, re.DOTALL)[1]
    without_installing = re.sub(r"from classline_\w+", "from classline", example)
    where = "import classline; print(classline.__file__)"
    done = Project(tmp_path / "out").run(sys.executable, "-c", without_installing + where)
    assert str(tmp_path / "out") in done.stdout
    assert not re.search(
        "keras|tensorflow|dvc|mlflow", (tmp_path / "out/requirements.txt").read_text()
    )
    assert "is not empty" in promoted.classline("export", tmp_path / "out", status=2).stderr
