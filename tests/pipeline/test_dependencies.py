"""An edit reruns the stages that can run the edited code, and no others."""

from pathlib import Path

import grimp
import pytest
from ruamel.yaml import YAML

from classline.models.catalogue import settings_classes
from classline.project.errors import UserError
from classline.project.files import write_text
from classline.workspace.code import check_code_is_tracked, code_files
from tests.project import ROOT

STAGES = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]
CODE = {path.as_posix(): set(files) for path, files in code_files(ROOT, settings_classes()).items()}
GRAPH = grimp.build_graph("classline", "stages", cache_dir=None)


def files_imported(*modules):
    reached = set(modules).union(*map(GRAPH.find_upstream_modules, modules))
    paths = (module.replace(".", "/") + ".py" for module in reached)
    return {path for path in paths if (ROOT / path).exists()}


def rerun_by(file):
    return {path[len("data/code/") : -len(".json")] for path in CODE if file in CODE[path]}


def test_every_stage_depends_on_its_code_hashes():
    declared = {
        path.replace("${item}", model)
        for stage in STAGES.values()
        for path in stage.get("do", stage)["deps"]
        for model in settings_classes()
        if path.startswith("data/code/")
    }
    assert declared == set(CODE)


@pytest.mark.parametrize("name", ["split", "subsample", "encode", "features", "track"])
def test_the_hashes_follow_the_imports_as_another_reader_finds_them(name):
    modules = {file for file in CODE[f"data/code/{name}.json"] if file.endswith(".py")}
    imported = files_imported("stages", f"stages.{name}")
    packages = {parent.as_posix() for file in imported for parent in Path(file).parents[:-1]}
    assert modules == imported | {f"{package}/__init__.py" for package in packages}


@pytest.mark.parametrize(
    ("file", "stages"),
    [
        ("classline/ingest/formats/cifar.py", {"download"}),
        ("classline/reporting/templates/page.html", {"report"}),
        ("classline/tracking/publish.py", {"track"}),
        ("classline/cli/predict.py", set()),
    ],
)
def test_an_edit_reaches_only_the_stages_that_run_it(file, stages):
    assert rerun_by(file) == stages


def test_a_models_code_retrains_that_model_alone():
    def retrained(file):
        return {name for name in rerun_by(file) if name.startswith("train/")}

    assert retrained("classline/models/neural/muon.py") == {"train/mlp", "train/cnn"}
    assert retrained("classline/models/sgd.py") == {"train/sgd"}


def test_the_pins_reach_every_stage():
    assert len(rerun_by("requirements.lock")) == len(CODE)


def write_project(root, statement, tracked_paths):
    configure = f"{{cmd: make, deps: [{tracked_paths}]}}"
    count = "{cmd: python -m stages.count, deps: [data/code/count.json]}"
    write_text(root / "dvc.yaml", f"stages: {{configure: {configure}, count: {count}}}")
    write_text(root / "stages/count.py", statement)
    write_text(root / "custom/__init__.py", "from .constants import SCALE")
    write_text(root / "custom/constants.py", "SCALE = 1")
    write_text(root / "custom/nested/__init__.py", "")
    write_text(root / "custom/nested/module.py", "")


@pytest.mark.parametrize(
    "statement",
    [
        "import custom",
        "from custom import SCALE",
        "import custom.nested.module",
        "from custom.nested import module",
    ],
)
@pytest.mark.parametrize("edited_file", ["custom/__init__.py", "custom/constants.py"])
def test_an_edit_to_a_users_package_changes_the_hashes(tmp_path, statement, edited_file):
    write_project(tmp_path, statement, "stages, custom")
    before = code_files(tmp_path, [])
    check_code_is_tracked(tmp_path, [], before)
    write_text(tmp_path / edited_file, "SCALE = 2")
    assert code_files(tmp_path, []) != before


def test_an_import_that_dvc_does_not_track_is_refused(tmp_path):
    write_project(tmp_path, "import custom", "stages")
    with pytest.raises(UserError, match=r"count imports custom/__init__\.py.*Add custom to"):
        check_code_is_tracked(tmp_path, [], code_files(tmp_path, []))


@pytest.mark.parametrize("lock", ["requirements.lock", "requirements-extras.lock"])
def test_every_python_gets_the_versions_that_are_tested(lock):
    names = [line.partition("==")[0] for line in (ROOT / lock).read_text().splitlines()]
    assert sorted(names) == sorted(set(names))
