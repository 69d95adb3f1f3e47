"""Effective settings: params.yaml over the dataset's own settings over the defaults."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import create_model

from classline.config.aim import SET_THE_WEIGHTS
from classline.config.assessment import EvaluateSettings
from classline.config.dataset_file import DatasetFile
from classline.config.preparation import EncodeSettings, SplitSettings, SubsampleSettings
from classline.config.section import Auto, Backend, Count, Section, Seed
from classline.config.validation import validate, without_blanks
from classline.project.errors import UserError, use_one_of

PARAMS = Path("params.yaml")
# Top-level settings that reach every model which has them.
SHARED_BY_MODELS = ("epochs", "backend")
# Its keys are the user's class names, and no settings.
COSTS = "evaluate.costs"


class Params(Section):
    """params.yaml. Each model adds a section under its own name."""

    dataset: str = "digits"
    epochs: Count | Auto = "auto"
    seed: Seed = 0
    models: list[str] = [
        "sgd",
        "random_forest",
        "mlp",
        "cnn",
        "boosting",
        "extra_trees",
        "logistic",
        "kernel",
    ]
    split: SplitSettings = SplitSettings()
    subsample: SubsampleSettings = SubsampleSettings()
    encode: EncodeSettings = EncodeSettings()
    evaluate: EvaluateSettings = EvaluateSettings()
    ensemble: bool = True
    backend: Backend = "tensorflow"
    share_rows: bool = False


@dataclass(frozen=True)
class Resolved:
    params: Params
    dataset: DatasetFile
    # The settings in which params.yaml differs from the dataset's defaults, by dotted name.
    overrides: dict[str, Any]

    def effective(self) -> dict[str, Any]:
        """Returns every setting that bears on this run, by its dotted name."""
        keys = {*Params.model_fields, *self.params.models}
        return flatten(self.params.model_dump(include=keys))


def resolve(
    written: dict[str, Any],
    models: Mapping[str, type[Section]],
    read_dataset: Callable[[str], DatasetFile],
) -> Resolved:
    """Checks what is `written` in params.yaml, and fills in the settings that it leaves blank.

    `models` has each model's class of settings, and `read_dataset` reads a dataset's file.

    >>> iris = {"version": "3", "source": {"format": "sklearn", "train": ["iris"]}}
    >>> dataset = DatasetFile(**iris, settings={"seed": "7"})
    >>> written = {"models": ["sgd"], "seed": "", "split": {"test": "0.3"}}
    >>> params = resolve(written, {"sgd": Section}, lambda name: dataset).params
    >>> params.seed, params.split.test, params.split.validation
    (7, 0.3, 0.1)
    """
    sections: dict[str, Any] = {name: (settings, settings()) for name, settings in models.items()}
    params_class = create_model("Params", __base__=Params, **sections)

    explicit = without_blanks(written)
    name = validate(params_class, explicit, PARAMS).dataset
    dataset = read_dataset(name)
    validate(params_class, dataset.settings, Path(f"datasets/{name}.yaml"))

    inherited = _hand_down(dataset.settings, models)
    params = params_class.model_validate(_overlay(inherited, _hand_down(explicit, models)))
    _check_models(params.models, list(models))
    rivals = params.evaluate.those_set(SET_THE_WEIGHTS)
    if len(rivals) > 1:
        raise UserError(
            f"{PARAMS}: {' and '.join(rivals)} each decide which class is answered. Keep one."
        )

    defaults = flatten(params_class.model_validate(inherited).model_dump())
    values = flatten(params.model_dump())
    overrides = {key: values[key] for key in flatten(explicit) if values[key] != defaults[key]}
    return Resolved(params, dataset, overrides)


def flatten(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Returns the values of nested dictionaries by dotted names.

    >>> flatten({"seed": 0, "split": {"test": 0.2}})
    {'seed': 0, 'split.test': 0.2}
    """
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        name = prefix + key
        if isinstance(value, dict) and name != COSTS:
            flat |= flatten(value, f"{name}.")
        else:
            flat[name] = value
    return flat


def _hand_down(values: dict[str, Any], models: Mapping[str, type[Section]]) -> dict[str, Any]:
    """Copies the shared settings to each model that has them, unless its section sets them."""
    sections = {}
    for name, settings in models.items():
        keys = [key for key in SHARED_BY_MODELS if key in values and key in settings.model_fields]
        sections[name] = {key: values[key] for key in keys}
    return _overlay(sections, values)


def _overlay(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    """Merges two sets of settings, section by section. Those `above` win."""
    merged = dict(below)
    for key, value in above.items():
        if isinstance(value, dict):
            merged[key] = below.get(key, {}) | value
        else:
            merged[key] = value
    return merged


def _check_models(chosen: list[str], known: list[str]) -> None:
    if not chosen:
        raise UserError(f"{PARAMS}: models is empty. List some of {', '.join(known)}.")
    for name in chosen:
        if name not in known:
            raise UserError(f"{PARAMS}: models holds '{name}'. {use_one_of(name, known)}")
