"""The default models on digits, through a user's first hour. Trained once, and copied to change."""

import io
import json
import re

import numpy as np
import pandas as pd
import psutil
import pytest

from classline.config.source import Source
from classline.ingest.formats import sklearn
from tests.project import Project, stages_run, wait_for
from tests.samples import write_image_folders
from tests.servers import answers, free_port

TARGETS = {"sgd": 0.93, "random_forest": 0.95, "mlp": 0.96, "cnn": 0.97, "ensemble": 0.97}
NETWORKS = {f"{stage}@{model}" for stage in ("train", "evaluate") for model in ("mlp", "cnn")}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("default") / "project")
    project.first = project.dvc("repro")
    project.commit()
    return project


@pytest.fixture(scope="module")
def longer(trained, tmp_path_factory):
    """After an experiment with more epochs."""
    project = trained.copy(tmp_path_factory.mktemp("longer") / "project")
    project.experiment = project.dvc("exp", "run", "--name", "longer", "-S", "epochs=20")
    return project


def test_the_models_reach_their_targets_and_the_run_ends_with_the_leaderboard(trained):
    metrics = trained.json("reports/metrics.json")
    assert list(metrics) == ["best", *TARGETS, "baseline"]
    for model, target in TARGETS.items():
        assert set(metrics[model]) == {"validation", "cv", "test"}
        for scores in metrics[model].values():
            assert set(scores) == {"accuracy", "f1_macro", "log_loss", "roc_auc"}
        assert metrics[model]["test"]["accuracy"] >= target
        rows = pd.read_csv(trained / f"reports/predictions/{model}.csv")
        assert list(rows) == ["row", "actual", "predicted"]
        accuracy = (rows["actual"] == rows["predicted"]).mean()
        assert round(accuracy, 4) == metrics[model]["test"]["accuracy"]
    ending = " ".join(trained.first.stdout.rpartition("stages.track")[2].split())
    assert f"{metrics['best']} is the best model, by cross-validation " in ending
    assert "override a default: none." in ending
    assert "warn" not in (trained.first.stdout + trained.first.stderr).lower()


def test_a_second_run_does_nothing(trained):
    assert stages_run(trained.dvc("repro")) == set()
    assert trained.dvc("status", "--json").stdout.strip() == "{}"
    assert trained.git("status", "--short") == ""


def test_every_stage_is_in_mlflow_once_with_curves_and_models(trained):
    runs = trained.runs()
    assert sorted(run.data.tags["stage"] for run in runs) == sorted(
        {*stages_run(trained.first), "pipeline"} - {"champion", "track"}
    )
    assert all(run.info.status == "FINISHED" and run.data.params for run in runs)

    (cnn,), (pipeline,) = trained.runs("train@cnn"), trained.runs("pipeline")
    curve = pd.read_csv(trained / "reports/curves/cnn.csv")
    history = trained.mlflow.get_metric_history(cnn.info.run_id, "val_loss")
    assert list(curve) == ["epoch", "loss", "accuracy", "val_loss", "val_accuracy"]
    assert [point.step for point in history] == curve["epoch"].tolist()
    assert len(cnn.outputs.model_outputs) == 1
    assert pipeline.data.tags["run.train.cnn"] == cnn.info.run_id
    assert pipeline.data.params["cnn.epochs"] == str(len(curve))
    scores = pipeline.data.metrics
    assert "best.validation.f1_macro" in scores
    assert scores["best.held_out.f1_macro"] == scores["best.cv.f1_macro"]
    assert "index.html" in {
        file.path for file in trained.mlflow.list_artifacts(pipeline.info.run_id)
    }


def test_logged_models_have_their_names_and_test_scores_and_the_best_ones_address_is_printed(
    trained,
):
    (pipeline,), metrics = trained.runs("pipeline"), trained.json("reports/metrics.json")
    models = {m.name: m for m in trained.mlflow.search_logged_models([pipeline.info.experiment_id])}
    assert set(models) == set(TARGETS)
    for name, model in models.items():
        scores = {metric.key: metric.value for metric in model.metrics}
        assert scores["test.accuracy"] == metrics[name]["test"]["accuracy"]
    assert f"is in MLflow as {models[metrics['best']].model_uri}" in trained.first.stdout
    parents = [run.data.tags.get("mlflow.parentRunId") for run in trained.runs()]
    assert parents.count(pipeline.info.run_id) == len(parents) - 1


def test_logged_models_pin_every_library_that_they_need(trained):
    files = (trained / "mlartifacts").rglob("requirements.txt")
    pins = {line for file in files for line in file.read_text().split()}
    assert {"onnxruntime", "scikit-learn", "skops"} <= {pin.partition("==")[0] for pin in pins}
    assert all("==" in pin for pin in pins)


def test_predict_gives_what_evaluate_scored(trained, tmp_path):
    scored = pd.read_csv(trained / "reports/predictions/cnn.csv")
    digits = sklearn.read(Source(format="sklearn", train=["digits"]), None).inputs
    images = digits["images"].array.pixels[scored["row"]]
    write_image_folders(tmp_path, images, ["new"] * len(images))
    (tmp_path / "new/0000 broken.png").write_text("no picture")
    done = trained.classline("predict", tmp_path, "--model", "cnn")
    rows = pd.read_csv(io.StringIO(done.stdout))
    assert list(rows) == ["image", "predicted", "confidence", "error"]
    assert rows["error"][0] == "not an image in a known format"
    assert np.array_equal(rows["predicted"][1:], scored["predicted"])
    assert "Using cnn" in done.stderr


def test_more_epochs_retrain_the_networks_alone(longer):
    done = longer.experiment
    assert stages_run(done) == {
        "configure",
        *NETWORKS,
        "ensemble",
        "evaluate_ensemble",
        "final",
        "report",
        "track",
    }
    for model in ("mlp", "cnn"):
        assert len(pd.read_csv(longer / f"reports/curves/{model}.csv")) == 20
    assert "epochs=20" in done.stdout.rpartition("override a default")[2]
    newer, older = (run.info.run_name for run in longer.runs("pipeline"))
    assert newer == "longer"
    assert re.fullmatch(r"\w+ wins with default settings", older)
    assert len(longer.runs("train@sgd")) == 1
    ensembles = [run.info.run_name for run in longer.runs("ensemble")]
    assert ensembles == ["ensemble of #2 longer", f"ensemble of #1 {older}"]


def test_dvc_shows_the_differences(longer):
    assert "cnn.test.log_loss" in longer.dvc("metrics", "diff").stdout
    plots = longer.dvc("plots", "diff", "--json")
    drawn = json.loads(plots.stdout)["data"]
    assert {"reports/curves/cnn.csv", "reports/predictions/cnn.csv"} < set(drawn)
    curves = drawn["reports/curves/cnn.csv"][0]["content"]
    points = pd.DataFrame(curves["data"]["values"])
    assert [plot["encoding"]["y"]["title"] for plot in curves["hconcat"]] == ["loss", "accuracy"]
    for plot in curves["hconcat"]:
        axis = plot["encoding"]["y"]
        shown = plot["transform"][0]["filter"]
        lines = points[points[shown["field"]].isin(shown["oneOf"])].groupby(["rev", "field"])
        assert lines.ngroups == 4
        for (_, field), line in lines:
            assert field.endswith(axis["title"])
            assert line[axis["field"]].tolist() == line[field].tolist()
    assert plots.stderr == ""


def test_the_printed_link_shows_a_row_for_each_result_and_three_clicks_compare_two(longer, browser):
    port, runs = free_port(), longer.runs("pipeline")
    link = re.search(r"open (http\S+)", longer.experiment.stdout)[1].replace(":5000", f":{port}")
    with longer.start("classline", "ui", "--port", port) as server:
        wait_for(lambda: answers(link))
        assert f"Open {link}" in server.log.read_text()
        assert len(psutil.Process(server.pid).children(recursive=True)) == 1
        page = browser.new_page(viewport={"width": 2200, "height": 1000})
        page.set_default_timeout(90_000)
        page.goto(link)
        scores = page.locator(".ag-cell[col-id*='best.test.accuracy']")
        scores.first.wait_for()
        assert list(map(float, scores.all_inner_texts())) == pytest.approx(
            [run.data.metrics["best.test.accuracy"] for run in runs], abs=1e-3
        )
        assert page.get_by_text(f"digits ({runs[0].data.params['data_digest']})").count() == 2

        for row in (0, 1):
            page.locator(f".ag-row[row-index='{row}'] .ag-selection-checkbox").first.click()
        page.get_by_role("button", name="Compare", exact=True).click()
        epochs = page.locator("tr", has_text="mlp.epochs").first.inner_text().split()
        assert sorted(epochs) == sorted(["mlp.epochs", "20", runs[1].data.params["mlp.epochs"]])
        page.close()


def test_the_experiments_fit_a_terminal(longer):
    done = longer.classline("experiments", env=longer.environment | {"COLUMNS": "80"})
    metrics, lines = longer.json("reports/metrics.json"), done.stdout.splitlines()
    best = metrics[metrics["best"]]
    scores = [f"{best[block]['f1_macro']:.4f}" for block in ("cv", "test")]
    assert ["longer", metrics["best"], "f1_macro", *scores, "epochs=20"] in map(str.split, lines)
    assert max(map(len, lines)) <= 80


def test_going_back_restores_from_the_cache(longer, tmp_path):
    project = longer.copy(tmp_path / "project")
    project.git("checkout", "params.yaml")
    assert stages_run(project.dvc("repro")) == {"report", "track"}
    assert project.git("status", "--short") == ""
    assert len(project.runs("pipeline")) == 2


def test_an_edit_to_the_training_loop_reruns_the_networks_to_the_same_bytes(trained, tmp_path):
    project = trained.copy(tmp_path / "project")
    before = {path: path.read_bytes() for path in project.path.glob("models/**/*.*")}
    project.edit("classline/models/neural/batches.py")
    project.edit("classline/tracking/publish.py")
    assert stages_run(project.dvc("repro", "train")) == {"configure", "train@mlp", "train@cnn"}
    assert {path: path.read_bytes() for path in before} == before
