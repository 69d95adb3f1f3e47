"""What `train` can read without pandas, which is enough to tell whether its model applies."""

from typing import Any

from classline.config.aim import Aim
from classline.config.assessment import TrainSettings
from classline.dataset.frozen_features import read_setup
from classline.dataset.info import read_info
from classline.models.interface import DataSize
from classline.project.files import read_json
from classline.workspace import layout


def read_train_settings(name: str) -> tuple[dict[str, Any], TrainSettings]:
    """Reads the model's own settings, and the shared ones."""
    given = read_json(layout.SETTINGS / "train" / f"{name}.json")
    return given["model"], TrainSettings(**given["shared"], aim=Aim.read(layout.AIM))


def uses_backbone(name: str) -> bool:
    wanted = read_json(layout.SETTINGS / "train" / f"{name}.json")["backbone"]
    return wanted and bool(read_setup(layout.FEATURES))


def read_data_size(name: str) -> DataSize:
    schema = read_info(layout.RAW).input_schema
    size = read_json(layout.SIZE)
    return DataSize(schema, size["rows"], size["classes"], uses_backbone(name))
