import re
import shutil
import tarfile

import pandas as pd
import pytest

from classline.workspace.lock_file import stale_causes
from tests.project import ROOT, Project, verdicts
from tests.samples import customers
from tests.stored.archives import unpack


@pytest.fixture(scope="module")
def branches(_quick, tmp_path_factory):
    """A clone, with no DVC cache or remote, in which `crippled` adds a model and ruins another."""
    origin = _quick.copy(tmp_path_factory.mktemp("branches") / "origin")
    origin.git("branch", "good")
    origin.git("checkout", "--quiet", "-b", "crippled")
    origin.set(
        {
            "models": ["sgd", "random_forest"],
            "sgd.alpha": 1e6,
            "sgd.scaling": "none",
            "random_forest.n_estimators": 5,
        }
    )
    origin.dvc("repro", "report")
    origin.commit()
    origin.git("clone", "--quiet", ".", "../clone")
    return Project(origin.path.with_name("clone"))


def test_a_real_regression_fails_and_needs_only_git(branches):
    done = branches.classline("compare", "origin/good", "--fail-on-worse", status=1)
    assert verdicts(done.stdout).items() >= {"sgd": "worse", "random_forest": "new"}.items()
    assert "sgd.alpha" in done.stdout
    assert "not training seeds" in done.stdout
    done = branches.classline("compare", "HEAD", "origin/good", "--fail-on-worse")
    assert verdicts(done.stdout).items() >= {"sgd": "better", "random_forest": "dropped"}.items()


def test_a_base_without_metrics_and_an_unknown_one(branches):
    assert "has no metrics" in branches.classline("compare", "origin/good~1").stdout
    assert "did you mean 'crippled'" in branches.classline("compare", "cripled", status=2).stderr


def test_one_new_row_does_not_hide_a_ruined_model(project, tmp_path):
    table, file = customers(401), tmp_path / "shop.csv"
    table[:400].to_csv(file, index=False)
    project.classline("add", file)
    project.set({"models": ["sgd"], "evaluate.cv_folds": 0})
    project.dvc("repro", "report")
    project.commit()

    table.sort_values("spend").to_csv(file, index=False)
    project.classline("add", file, "--replace")
    # Such a model still ranks the rows, so a threshold of its own choice would save it.
    project.set({"sgd.alpha": 1e6, "evaluate.threshold": 0.5})
    project.dvc("repro", "report")
    printed = project.classline("compare", "HEAD", "--fail-on-worse", status=1).stdout
    assert next(iter(verdicts(printed).values())) == verdicts(printed)["sgd"] == "worse"
    assert "The data changed: 400 rows became 401 (+1)." in printed
    assert re.search("Shared test rows: (79|80), of 80 before and 80 after", printed)
    assert "C00" not in (project / "reports/test_keys.csv").read_text()
    committed_keys = pd.read_csv(project / "reports/test_keys.csv", dtype="uint64")["key"]
    plain_keys = pd.read_parquet(project / "data/split/keys.parquet")["key"]
    assert not committed_keys.isin(plain_keys).any()
    project.commit()
    secret = (project / "data/input/shop/key_secret").read_text()
    assert secret not in project.git("log", "--patch", "--all")


def test_stale_reports_are_refused(quick):
    quick.set({"seed": 5})
    for name in ("stages/split.py", "classline/models/sgd.py", "reports/predictions/sgd.csv"):
        quick.edit(name)
    quick.commit()
    refusal = quick.classline("compare", "HEAD", "HEAD~1", status=2).stderr
    assert "reports of HEAD are stale" in refusal
    for cause in (
        "params.yaml has",
        "code of split has",
        "train@sgd has",
        "predictions was edited",
    ):
        assert cause in refusal


def test_only_what_a_stage_uses_makes_reports_stale(quick):
    quick.edit("classline/cli/predict.py")
    quick.edit("classline/models/cnn.py")
    assert stale_causes(quick.path) == []
    quick.edit("classline/splitting/subsample.py")
    quick.set({"sgd.alpha": 0.5})
    quick.dvc("repro", "configure")  # as if the run had been stopped here
    assert stale_causes(quick.path) == [
        "train@sgd has not run since its settings changed",
        "report has not run since its settings changed",
        "the code of subsample has changed",
    ]
    (quick / "stages/split.py").write_text("def")
    assert stale_causes(quick.path)[-1] == "stages/split.py has changed, and has a syntax error"


def test_reports_of_the_first_release_are_known_to_be_stale(tmp_path):
    with tarfile.open(ROOT / "tests/stored/0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    old = Project(shutil.copytree(tmp_path / "trained", tmp_path / "new", dirs_exist_ok=True))
    old.git("init", "--quiet")
    old.edit("classline/cli/predict.py")
    assert stale_causes(old.path) == []
    old.edit("classline/data/split.py")
    assert stale_causes(old.path) == ["classline/data/split.py has changed"]


@pytest.mark.parametrize("version", ["0.2.0", "0.3.0"])
def test_a_revision_of_a_later_release_is_checked_by_its_own_stages_and_layout(tmp_path, version):
    stored = unpack(version, tmp_path)
    old = Project(shutil.copytree(stored / "trained", stored / "new", dirs_exist_ok=True))
    old.git("init", "--quiet")
    assert stale_causes(old.path) == []
    old.edit("classline/cli/predict.py")
    assert stale_causes(old.path) == []
    old.edit("stages/split.py")
    assert stale_causes(old.path) == ["the code of split has changed"]


def test_the_review_reproduces_both_branches(branches):
    done = branches.run(
        "make", "--silent", "--old-file=setup", "review", "BASE=origin/good", status=2
    )
    assert "reproduced on the same machine" in done.stdout
    found = verdicts(done.stdout.partition("<details>")[0])
    assert (found["sgd"], found["random_forest"]) == ("worse", "new")
    assert "sgd.alpha" in done.stdout.partition("dvc params diff")[2]
    assert "sgd.test.accuracy" in done.stdout.partition("dvc metrics diff")[2]
    assert branches.git("status", "--short") == ""


def test_verify_finds_the_same_bytes_and_touches_nothing(quick):
    store = (quick / "mlflow.db").read_bytes()
    assert "outputs match dvc.lock" in quick.classline("verify").stdout
    assert quick.git("status", "--short") == ""
    assert (quick / "mlflow.db").read_bytes() == store


def test_verify_names_the_first_stage_that_differs(quick):
    model = quick / "classline/models/sgd.py"
    unsteady = "random_state=int(__import__('os').environ.get('OMP_NUM_THREADS', 0))"
    model.write_text(model.read_text().replace("random_state=lesson.seed", unsteady))
    quick.environment.pop("OMP_NUM_THREADS", None)
    quick.dvc("repro", "report")
    quick.environment["OMP_NUM_THREADS"] = "1"
    ending = quick.classline("verify", status=1).stdout.partition("outputs differ")[2]
    assert "first in train@sgd" in ending
    assert "log_loss" in ending
    assert "OMP_NUM_THREADS" in ending
