import shutil

import pytest

from classline.config.resolve import Params, flatten
from classline.config.validation import read_yaml
from classline.models.catalogue import settings_classes
from classline.project.errors import UserError
from classline.workspace import layout, params_file
from classline.workspace.settings import project_settings
from tests.project import ROOT


@pytest.fixture(autouse=True)
def _in_copy(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "datasets", tmp_path / "datasets")
    monkeypatch.chdir(tmp_path)


def resolved(text):
    layout.PARAMS.write_text(text)
    return project_settings()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "mlp: {activation: rleu}",
            "mlp.activation is 'rleu'. Use one of relu, tanh, sigmoid (did you mean 'relu'?).",
        ),
        ("epochs: 0", "epochs is '0'. Use a whole number that is at least 1, or auto."),
        ("epochs: 2.5", "epochs is '2.5'. Use a whole number"),
        ("epochs: true", "epochs is 'true'. Use a whole number"),
        ("split: {test: 20}", "split.test is '20'. Use a number that is at least 0 and below 1."),
        ("sgd: {alpha: nan}", "sgd.alpha is 'nan'. Use a number that is above 0."),
        ("evaluate: {cv_folds: 1}", "evaluate.cv_folds is '1'. Use 0, or a whole number that is"),
        ("mlp: {units: [8, x]}", "mlp.units is [8, x]. Use a list, each item a whole number"),
        ("cnn: {filters: []}", "cnn.filters is []. Use a list that is not empty"),
        ("split: 3", "split is '3'. Use a group of settings."),
        ("split: {tset: 0.1}", "(did you mean 'test'?)"),
        ("dataset: minst", "(did you mean 'mnist'?)"),
        ("models: [sgd, random_forrest]", "(did you mean 'random_forest'?)"),
        ("models: []", "models is empty"),
        ("evaluate: {costs: 5}", "evaluate.costs is '5'. Use {NAME: VALUE}, each value a number"),
        (
            "evaluate: {costs: {late: -1}}",
            "evaluate.costs.late is '-1'. Use a number",
        ),
        (
            "evaluate: {flag_share: 5}",
            "flag_share is '5'. Use a number that is above 0",
        ),
        (
            "evaluate: {costs: {late: 5}, flag_share: 0.1}",
            "evaluate.costs and evaluate.flag_share each decide which class is answered. Keep one.",
        ),
        ("epochs: [", "is not valid YAML"),
    ],
)
def test_a_bad_setting_is_named_with_what_is_allowed(text, message):
    with pytest.raises(UserError, match=r"^params\.yaml") as error:
        resolved(text)
    assert message in str(error.value)


def test_params_beat_the_dataset_which_beats_the_defaults():
    assert not resolved("dataset: mnist").params.cnn.mirror
    assert resolved("dataset: cifar10\ncnn:\n  mirror:").params.cnn.mirror
    assert not resolved("dataset: cifar10\ncnn: {mirror: false}").params.cnn.mirror


def test_epochs_reach_both_networks_unless_one_has_its_own():
    params = resolved("epochs: 20\ncnn: {epochs: 3}").params
    assert (params.mlp.epochs, params.cnn.epochs) == (20, 3)


def test_only_real_changes_count_as_overrides():
    overrides = resolved("dataset: digits\nseed: 0\nepochs: 20\nsgd: {alpha: 2e-05}").overrides
    assert overrides == {"epochs": 20, "sgd.alpha": 0.00002}


@pytest.mark.parametrize("name", ["01", "no", "TRUE", "None", ">50K"])
def test_a_class_name_stays_text(name):
    assert resolved(f"encode: {{positive_class: {name!r}}}").params.encode.positive_class == name


def test_a_mistake_in_a_dataset_file_names_that_file():
    with (layout.DATASETS / "iris.yaml").open("a") as file:
        file.write("settings: {epochs: many}\n")
    with pytest.raises(UserError, match=r"datasets/iris\.yaml: epochs is 'many'"):
        resolved("dataset: iris")


def test_params_yaml_lists_every_setting_since_dvc_rejects_others():
    models = {
        name: kind().model_dump(exclude={"backend"}) for name, kind in settings_classes().items()
    }
    assert set(flatten(read_yaml(ROOT / "params.yaml"))) == set(
        flatten(Params().model_dump() | models)
    )


@pytest.mark.parametrize("recipe", sorted(ROOT.glob("recipes/*.yaml")), ids=lambda path: path.stem)
def test_a_recipe_is_only_valid_overrides(recipe):
    shutil.copy(ROOT / "params.yaml", layout.PARAMS)
    overrides = flatten(read_yaml(recipe))
    assert set(overrides) <= set(flatten(read_yaml(layout.PARAMS)))
    params_file.update(layout.PARAMS, overrides)
    assert not project_settings().params.split.near_duplicates
