"""Which models exist."""

import pkgutil
from importlib import import_module
from pathlib import Path

from classline.models.interface import ModelSettings

FOLDER = Path(__file__).parent
NOT_MODELS = {"catalogue", "classifier", "estimator", "interface", "pixels", "python_answers"}


def settings_classes() -> dict[str, type[ModelSettings]]:
    """Finds every file of this folder that defines `Settings`, and returns that class by its name.

    >>> settings_classes()["boosting"]().learning_rate
    0.06
    """
    classes = {}
    for module in pkgutil.iter_modules([str(FOLDER)]):
        if module.ispkg or module.name in NOT_MODELS:
            continue
        import_path = f"classline.models.{module.name}"
        settings = getattr(import_module(import_path), "Settings", None)
        # A file that merely imports a model's settings is no model.
        if settings is not None and settings.__module__ == import_path:
            classes[module.name] = settings
    return classes
