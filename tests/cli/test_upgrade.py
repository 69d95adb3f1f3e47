"""Projects of released versions, and of this one, brought up to a newer one."""

import io
import re
import shutil
import sys

import pandas as pd
import pytest

from classline.config.resolve import flatten
from classline.config.validation import read_yaml
from classline.workspace import params_file
from classline.workspace.release import installed_release, recorded_release
from tests.project import IDENTITY, ROOT, Project
from tests.stored.archives import unpack

# As the manual of 0.1.0 has it.
OWN_MODEL = """
from classline.config.section import Count
from classline.models import estimator
from classline.models.interface import Fit, Lesson, ModelSettings
from classline.models.pixels import vectors


class Settings(ModelSettings):
    n_estimators: Count = 100


def fit(settings: Settings, lesson: Lesson) -> Fit:
    from sklearn.ensemble import ExtraTreesClassifier

    trees = ExtraTreesClassifier(settings.n_estimators, random_state=lesson.seed)
    trees.fit(vectors(lesson.inputs, settings.scaling), lesson.targets)
    return Fit(estimator.Estimator(trees, settings.scaling, lesson.classes), settings)


load = estimator.load
"""
LOAD_LOGGED_MODEL = """
import sys, mlflow, pandas
mlflow.set_tracking_uri("sqlite:///mlflow.db")
rows = pandas.read_csv(sys.argv[2])
print(*mlflow.pyfunc.load_model(sys.argv[1]).predict(rows)["predicted"])
"""
NEW = installed_release()


@pytest.fixture
def stored(tmp_path):
    return unpack("0.1.0", tmp_path / "stored")


@pytest.fixture
def old(stored):
    """As `classline init` of 0.1.0 left it, before the first commit."""
    project = Project(stored / "new")
    project.git("init", "--quiet")
    return project


def upgrade(project, status=0, by=ROOT):
    """By another copy of Classline, and for a user with no Git identity."""
    environment = {k: v for k, v in project.environment.items() if k not in IDENTITY}
    environment |= {"PYTHONPATH": str(by), "GIT_CONFIG_GLOBAL": "/dev/null"}
    done = project.classline("upgrade", env=environment, status=status)
    return done.stdout + done.stderr


def conflicts(output):
    return dict(re.findall(r"(?m)^  (\S+): (.*)", output))


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def differences(project, release=NEW):
    """The tracked files that are not as a new project has them."""
    own = {name: (project / name).read_bytes() for name in project.git("ls-files").splitlines()}
    return {name for name in own | release.files if own.get(name) != release.files.get(name)}


def test_a_trained_project_keeps_its_work_and_runs_again(old, stored):
    old.commit()
    shutil.copytree(stored / "trained", old.path, dirs_exist_ok=True)
    (old / "classline/models/my_trees.py").write_text(OWN_MODEL)
    old.set({"models": ["sgd", "my_trees"], "my_trees.n_estimators": 7})
    replace(old / "Makefile", "BASE ?= main", "BASE ?= trunk")
    replace(old / "pyproject.toml", 'version = "0.1.0"', 'version = "0.1.0"  # mine')
    old.commit()
    settings = {
        key: value for key, value in flatten(read_yaml(old / "params.yaml")).items() if value
    }
    runs = {run.info.run_id: run.data.metrics for run in old.runs()}
    (logged,) = (r for r in old.runs("train@sgd") if r.info.artifact_uri.count("/shop/"))
    assert "(this project has 0.1.0)" in old.classline("--version").stdout

    assert list(conflicts(upgrade(old, status=1))) == ["pyproject.toml"]
    assert "<<<<<<<" in (old / "pyproject.toml").read_text()
    old.git("checkout", "--theirs", "pyproject.toml")
    assert old.git("ls-files", "--others", "--exclude-standard") == ""
    old.commit()
    assert "BASE ?= trunk" in (old / "Makefile").read_text()
    upgraded = flatten(read_yaml(old / "params.yaml"))
    assert settings.items() <= upgraded.items()
    assert upgraded.keys() >= flatten(read_yaml(ROOT / "params.yaml")).keys()
    assert not [name for name in differences(old) if "classline/" in name and "my_" not in name]
    assert "already has" in upgrade(old)
    for name in ("shop", "shapes"):
        (copy,) = read_yaml(old / f"data/input/{name}.dvc")["outs"]
        assert read_yaml(old / f"datasets/{name}.yaml")["source"]["snapshot"] == copy["md5"]

    assert "Warning" not in old.dvc("repro").stderr
    assert {"sgd", "my_trees"} < set(old.json("reports/metrics.json"))
    assert runs.items() < {run.info.run_id: run.data.metrics for run in old.runs()}.items()
    address = f"models:/{logged.outputs.model_outputs[0].model_id}"
    done = old.run(sys.executable, "-Pc", LOAD_LOGGED_MODEL, address, stored / "expected/shop.csv")
    header, *rows = (stored / "expected/sgd-on-shop.csv").read_text().splitlines()
    column = header.split(",").index("predicted")
    assert done.stdout.split() == [row.split(",")[column] for row in rows]


@pytest.fixture
def promoted(tmp_path):
    """A project of 0.2.0 that has trained, promoted and committed."""
    stored = unpack("0.2.0", tmp_path / "stored")
    project = Project(stored / "new")
    project.git("init", "--quiet")
    project.commit()
    shutil.copytree(stored / "trained", project.path, dirs_exist_ok=True)
    project.dvc("remote", "add", "--default", "team", tmp_path / "remote")
    project.commit()
    return project


@pytest.mark.parametrize("loss", [["gc", "--workspace", "--force"], ["checkout", "--force"]])
def test_a_champion_that_dvc_could_not_see_is_saved_and_reaches_a_teammate(promoted, loss):
    promoted.dvc(*loss)
    if loss[0] == "checkout":  # it deletes the folder only if DVC's index remembers it
        shutil.rmtree(promoted / "champions/shop", ignore_errors=True)
    assert "push again: dvc push --all-commits" in upgrade(promoted)
    promoted.commit()
    promoted.dvc("push", "--all-commits")
    promoted.git("clone", "--quiet", ".", "../teammate")
    teammate = Project(promoted.path.with_name("teammate"))
    teammate.dvc("pull", "--allow-missing")  # the new stage `final` has not run yet
    done = teammate.classline("predict", "../expected/shop.csv")
    assert "Using ensemble, the champion" in done.stderr
    expected = pd.read_csv(promoted / "../expected/ensemble-on-shop.csv")["probability"]
    assert list(pd.read_csv(io.StringIO(done.stdout))["probability"]) == pytest.approx(
        list(expected), abs=1e-5
    )


def test_a_champion_and_the_runs_of_version_2_serve_on_after_an_upgrade(promoted, tmp_path):
    runs = {run.info.run_id: run.data.metrics for run in promoted.runs()}
    score = promoted.json("reports/metrics.json")["ensemble"]["test"]["roc_auc"]
    upgrade(promoted)
    promoted.set({"models": ["logistic"]})
    assert "Warning" not in promoted.dvc("repro").stderr
    assert promoted.json("reports/details.json")["champion"]["matches"]["logistic"]["rows"] == 32
    assert runs.items() < {run.info.run_id: run.data.metrics for run in promoted.runs()}.items()
    new = promoted / "../expected/shop.csv"
    done = promoted.run(sys.executable, "-Pc", LOAD_LOGGED_MODEL, "models:/shop@champion", new)
    expected = pd.read_csv(promoted / "../expected/ensemble-on-shop.csv")["predicted"]
    assert done.stdout.split() == list(expected)
    version = promoted.mlflow.get_model_version_by_alias("shop", "champion")
    assert f"{score:.3f}" in version.description

    promoted.classline("export", tmp_path / "out")
    assert f"{score:.3f}" in (tmp_path / "out/README.md").read_text()
    assert "no record of the 'customer" in promoted.classline("check", new).stdout


def test_a_project_of_version_3_keeps_its_champions_runs_and_custom_model(tmp_path):
    stored = unpack("0.3.0", tmp_path / "stored")
    project = Project(stored / "new")
    project.git("init", "--quiet")
    project.commit()
    shutil.copytree(stored / "trained", project.path, dirs_exist_ok=True)
    project.commit()
    runs = {run.info.run_id: run.data.metrics for run in project.runs()}
    test_row_count = len(pd.read_csv(project / "reports/test_keys.csv"))

    upgrade(project)
    project.commit()
    assert read_yaml(project / "datasets/shop.yaml")["source"]["initial_columns"]
    project.set({"models": ["neighbours"]})
    assert "Warning" not in project.dvc("repro").stderr
    match = project.json("reports/details.json")["champion"]["matches"]["neighbours"]
    assert match["rows"] == test_row_count
    assert runs.items() < {run.info.run_id: run.data.metrics for run in project.runs()}.items()
    assert f"Shared test rows: {test_row_count}," in project.classline("compare", "HEAD~").stdout
    check = project.classline("check", "data/input/shop/shop.csv").stdout
    assert f"new to the model: {test_row_count}." in check

    rows = stored / "expected/shop.csv"
    done = project.run(sys.executable, "-Pc", LOAD_LOGGED_MODEL, "models:/shop@champion", rows)
    expected = pd.read_csv(stored / "expected/ensemble-on-shop.csv")["predicted"]
    assert done.stdout.split() == list(expected)
    source = project.mlflow.get_model_version_by_alias("shop", "champion").source
    (artifacts,) = (project / "mlartifacts").rglob(source.removeprefix("models:/"))
    assert list(artifacts.rglob("model.json"))
    assert not list(artifacts.rglob("learned.npz"))


def test_an_untouched_project_becomes_a_new_one_and_the_upgrade_can_be_undone(old):
    old.commit()
    assert None not in recorded_release(old.path).files.values()
    (old / "tests/__pycache__").mkdir()
    (old / "tests/__pycache__/project.pyc").touch()
    assert "\n  make " in upgrade(old)
    assert differences(old) == set()
    assert not (old / "tests").exists()
    old.git("merge", "--abort")
    assert old.git("status", "--short") == ""


def test_a_clone_whose_history_starts_elsewhere_is_merged_from_the_same_files(old):
    old.git("commit", "--quiet", "--allow-empty", "--message", "Before there was any code")
    old.commit()
    replace(old / "Makefile", "BASE ?= main", "BASE ?= trunk")
    (old / "README.md").write_text("# Churn\n")
    (old / "classline/models/random_forest.py").unlink()
    (old / "score.py").write_text("from classline.data.dataset import read_about\n")
    old.commit()
    output = upgrade(old, status=1)
    assert "classline.data.dataset" in conflicts(output)["score.py"]
    assert "Kept your README.md" in output
    assert (old / "README.md").read_text() == "# Churn\n"
    assert "BASE ?= trunk" in (old / "Makefile").read_text()


def test_edits_are_named_and_not_lost_when_the_history_lacks_the_originals(old):
    old.edit("Makefile")
    old.edit("classline/data/cells.py")
    old.set({"seed": 4})
    old.commit()
    assert set(conflicts(upgrade(old, status=1))) == {"Makefile", "classline/data/cells.py"}
    for name in ("Makefile", "classline/data/cells.py"):
        assert "# edited" in (old / name).read_text()
    assert read_yaml(old / "params.yaml")["seed"] == "4"


def test_later_versions_follow_moved_files_and_keep_an_own_model_of_the_same_name(
    project, tmp_path
):
    heavy = shutil.ignore_patterns(".venv", ".git", "*cache", "__pycache__", "mlartifacts")
    maker = shutil.copytree(ROOT, tmp_path / "maker", ignore=heavy)
    replace(project / "classline/cli/verify.py", "Rebuilding", "Remaking")
    (project / "classline/models/rival.py").write_text(OWN_MODEL)
    project.commit()

    replace(maker / "pyproject.toml", f'version = "{NEW.version}"', 'version = "8.0"')
    (maker / "classline/cli/verify.py").rename(maker / "classline/cli/moved.py")
    (maker / "classline/models/rival.py").write_text("# ours\n")
    assert "Kept your classline/models/rival.py" in upgrade(project, by=maker)
    project.commit()
    replace(maker / "pyproject.toml", 'version = "8.0"', 'version = "10.0"')
    replace(maker / "classline/cli/moved.py", "values are", "figures are")
    project.git("clone", "--quiet", "--no-local", ".", tmp_path / "teammate")
    teammate = Project(tmp_path / "teammate")
    upgrade(teammate, by=maker)
    assert re.findall(
        "Remaking|figures are", (teammate / "classline/cli/moved.py").read_text()
    ) == ["Remaking", "figures are"]
    assert (teammate / "classline/models/rival.py").read_text() == OWN_MODEL
    assert "Install a newer one" in upgrade(project, status=2)


def test_it_does_not_start_on_uncommitted_work_or_from_the_projects_own_copy(old, project):
    old.commit()
    (old / "notes.txt").write_text("mine")
    assert "notes.txt" in upgrade(old, status=2)
    assert old.git("status", "--short") == "?? notes.txt"
    assert "the project's own copy" in upgrade(project, status=2, by=project.path)


def test_params_get_new_keys_and_defaults_and_keep_the_users_values_and_comments(tmp_path):
    old = "models:  # which\n- a\nseed:  # old words\ngone:\nencode:\n  positive:\nsgd:\n  alpha:\n"
    new = old.replace("- a", "- a\n- b").replace("old words", "new words").replace("gone", "added")
    own = old.replace("seed:", "# lucky\nseed: 07").replace(
        "positive:", "positive: True  # churned"
    )
    (path := tmp_path / "params.yaml").write_text(own.replace("  alpha:\n", "mine:\n  depth:\n"))
    assert re.sub(" +#", " #", params_file.upgraded(path, old.encode(), new.encode())) == (
        "models: # which\n- a\n- b\n# lucky\nseed: 07 # new words\nadded:\n"
        "encode:\n # churned\n  positive: 'True'\nsgd:\n  alpha:\nmine:\n  depth:\n"
    )
