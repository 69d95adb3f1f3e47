import json
import re

from tests.project import ROOT, stages_run, verdicts


def test_a_forced_rerun_gives_the_same_lock_and_no_new_runs(quick):
    count = len(quick.runs())
    quick.dvc("repro", "--force")
    assert quick.git("status", "--short") == ""
    assert len(quick.runs()) == count


def test_changed_requirements_retrain_and_changed_report_code_does_not(quick):
    def outdated():
        quick.dvc("repro", "configure")
        return set(json.loads(quick.dvc("status", "--json").stdout))

    quick.edit("classline/reporting/figures.py")
    quick.edit("classline/cli/predict.py")
    assert outdated() == {"report", "track"}
    quick.edit("requirements.lock")
    assert "train@sgd" in outdated()


def test_queued_experiments_on_two_workers_each_show_up_once_and_can_be_compared(quick):
    for seed in (1, 2):
        quick.dvc("exp", "run", "--queue", "--name", f"seed-{seed}", "-S", f"seed={seed}")
    quick.dvc("exp", "run", "--run-all", "--jobs", "2")
    assert sorted(run.info.run_name for run in quick.runs("pipeline")) == [
        "seed-1",
        "seed-2",
        "sgd wins with models=[sgd]",
    ]
    assert (len(quick.runs("split")), len(quick.runs("train@sgd"))) == (1, 3)
    assert quick.git("status", "--short") == ""
    done = quick.classline("compare", "HEAD", "seed-1", "--fail-on-worse")
    assert verdicts(done.stdout) == {"best: sgd": "within noise", "sgd": "within noise"}


def test_a_recipe_starts_from_the_defaults_and_leaves_the_workspace_alone(quick):
    assert "iris_sigmoid" in quick.classline("recipe").stdout
    quick.set({"encode.positive_class": "setosa", "mlp.dropout": 0.9})
    before = quick.git("diff")
    done = quick.classline("recipe", "iris_sigmoid", "-S", "epochs=40")
    assert quick.git("diff") == before
    assert "changed run, not the classic experiment: epochs=40" in done.stdout
    assert "13 of the 15 rows shown" in done.stdout

    run = quick.runs("pipeline")[0]
    assert run.info.run_name == "iris_sigmoid-changed"
    assert (run.data.params["mlp.epochs"], run.data.params["encode.positive_class"]) == (
        "40",
        "None",
    )
    assert "did you mean 'iris_tanh'" in quick.classline("recipe", "iris_tan", status=2).stderr


def test_on_a_table_the_cnn_is_not_applicable_and_the_run_succeeds(quick):
    quick.set({"models": ["cnn", "sgd"], "encode.positive_class": "versicolor"})
    assert (
        "cnn is not applicable: it needs images" in quick.dvc("repro").stdout.rpartition("track")[0]
    )
    metrics = quick.json("reports/metrics.json")
    assert list(metrics) == ["best", "sgd", "baseline"]
    assert set(metrics["sgd"]) == {"validation", "cv", "test"}
    assert {"precision", "recall", "f1", "average_precision"} < set(metrics["sgd"]["test"])
    assert (
        (quick / "reports/predictions/sgd.csv")
        .read_text()
        .startswith("row,actual,predicted,score\n")
    )


def test_a_bad_setting_stops_the_first_stage_that_can_know(quick):
    quick.set({"sgd.loss": "hing"})
    done = quick.dvc("repro", status="failure")
    assert stages_run(done) == {"configure"}
    assert "did you mean 'hinge'" in done.stderr
    quick.set({"sgd.loss": None, "evaluate.metric": "recall"})
    done = quick.dvc("repro", status="failure")
    assert stages_run(done) == {"configure", "encode"}
    assert "evaluate.metric is set for two classes" in done.stderr


def test_the_manuals_way_back_from_exp_apply_restores_uncommitted_work(quick):
    manual = (ROOT / "docs/experiments.md").read_text()
    commands = re.search(r"```sh\n(git reset --hard.*?)```", manual, re.DOTALL)[1]
    quick.dvc("exp", "run", "--temp", "--name", "other", "-S", "seed=1", "configure")
    quick.set({"seed": 7})
    quick.edit("stages/split.py")
    (quick / "notes.txt").write_text("mine")
    work = quick.git("diff")
    quick.dvc("exp", "apply", "other")
    assert "seed: 7" not in (quick / "params.yaml").read_text()
    quick.run("bash", "-ec", commands)
    assert (quick.git("diff"), (quick / "notes.txt").read_text()) == (work, "mine")
