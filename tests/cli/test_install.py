import json
import re
import sys

import pytest

from tests.project import IDENTITY, ROOT, Project


def test_help_imports_no_machine_learning_library(project):
    done = project.run(sys.executable, "-X", "importtime", "-m", "classline", "--help")
    assert "predict" in done.stdout
    assert not any(
        name in done.stderr for name in ("numpy", "pandas", "sklearn", "keras", "mlflow")
    )


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_classline_makes_a_project_that_owns_its_code(project, tmp_path, origin):
    pip = sys.executable, "-m", "pip", "--quiet"
    if origin == "wheel":
        project.run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    else:
        (clone := tmp_path / "clone").mkdir()
        project.git("init", "--quiet", clone)
        Project(clone).git("--work-tree", ROOT, "add", "--all")
        Project(clone).git("commit", "--quiet", "--message", "As it is now")
        package = f"git+{clone.as_uri()}"
    project.run(*pip, "install", "--no-deps", "--target", tmp_path / "site", package)

    outside, new = Project(tmp_path), Project(tmp_path / "new one")
    for place in (outside, new):
        place.environment |= {
            "PYTHONPATH": str(tmp_path / "site"),
            "GIT_CONFIG_GLOBAL": "/dev/null",
        }
        place.environment = {k: v for k, v in place.environment.items() if k not in IDENTITY}
    installed = tmp_path / "site/bin/classline"
    assert "not a Classline project" in outside.run(installed, "verify", status=2).stderr
    outside.run(installed, "init", "new one")
    assert "is not empty" in outside.run(installed, "init", "new one", status=2).stderr
    assert new.git("rev-parse", "HEAD^{tree}") == project.git("rev-parse", "HEAD^{tree}")
    assert new.git("branch", "--show-current") == "main"
    version = new.json("classline.lock")["classline"]
    assert outside.run(installed, "--version").stdout == f"classline {version}\n"

    with (new / "classline/cli/recipe.py").open("a") as file:
        file.write("print('my own copy')\n")
    assert "my own copy" in new.run(installed, "recipe", cwd=new / "datasets").stdout
    if origin == "wheel":
        new.dvc("repro", "subsample")
        new.edit("classline/splitting/subsample.py")
        assert new.dvc("repro", "subsample").stdout.count("Running stage") == 2


def test_tune_without_ray_says_how_to_install_it(project):
    script = "import sys; sys.modules['ray'] = None; from classline.cli.main import main; main()"
    done = project.run(sys.executable, "-c", script, "tune", "sgd", status=2)
    assert 'pip install -e ".[ray]"' in done.stderr


def test_a_new_project_has_the_pipeline_and_none_of_classlines_own_checks(project):
    files = set(project.git("ls-files").splitlines())
    assert files == {*project.json("classline.lock")["files"], "classline.lock"}
    assert {"dvc.yaml", "stages/train.py", ".github/workflows/review.yml"} < files
    assert not [name for name in files if re.match(r"tests|benchmarks|\.ci/run|.*checks", name)]
    assert len((project / "README.md").read_text().splitlines()) < 30
    assert "pytest" not in (project / "pyproject.toml").read_text()


def test_a_project_installs_and_its_classline_starts_a_project_without_its_edits(project, tmp_path):
    pip = sys.executable, "-m", "pip", "--quiet"
    project.run(*pip, "install", "--no-deps", "--target", tmp_path / "site", "--editable", ".")
    assert (tmp_path / "site/classline.pth").exists()
    project.set({"seed": 3})
    project.edit("README.md")
    project.run(sys.executable, "-m", "classline", "init", tmp_path / "second")
    trees = {p.git("rev-parse", "HEAD^{tree}") for p in (project, Project(tmp_path / "second"))}
    assert len(trees) == 1


def test_python_starts_with_telemetry_off_and_nothing_else_changed(project):
    script = "import json, os, sys; print(json.dumps([dict(os.environ), list(sys.modules)]))"
    done = project.run(sys.executable, "-c", script, env={})
    environment, modules = json.loads(done.stdout)
    assert environment["MLFLOW_DISABLE_TELEMETRY"] == "true"
    assert environment["ORT_DISABLE_TELEMETRY"] == "1"
    assert "MLFLOW_WORKERS" not in environment
    assert "configobj" not in modules


def test_plain_make_installs_no_development_tool():
    def planned(target):
        return Project(ROOT).run("make", "--dry-run", "--always-make", target).stdout

    assert "requirements-dev.lock" in planned("unit")
    assert "requirements-dev.lock" not in planned("run")
    assert "dvc repro" not in planned("unit")
    assert not re.search("(?m)^(pytest|mypy|ruff)=", (ROOT / "requirements.lock").read_text())


def test_make_stops_at_once_on_an_intel_mac(project, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import platform\nplatform.system, platform.machine = lambda: 'Darwin', lambda: 'x86_64'"
    )
    project.environment["PYTHONPATH"] = str(tmp_path)
    assert "does not run on an Intel Mac" in project.run("make", status=2).stderr
    assert not (project / ".venv").exists()
