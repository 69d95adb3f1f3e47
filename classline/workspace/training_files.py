"""The rows that `train`, `final` and `classline tune` learn from."""

import pandas as pd

from classline.dataset.frozen_features import (
    embedded_columns,
    read_encoder_setup,
    read_name_embeddings,
    read_setup,
)
from classline.dataset.info import read_info
from classline.dataset.storage import read_index
from classline.training.fitting import TrainingData
from classline.workspace import layout
from classline.workspace.encoded_files import examples_for, read_classes, read_targets
from classline.workspace.training_settings import uses_backbone


def read_training_data(name: str) -> TrainingData:
    """Reads the training and validation rows, as the model of this name takes them."""
    return data_for(name, read_targets().query("part != 'test'"))


def data_for(name: str, targets: pd.DataFrame) -> TrainingData:
    index = read_index(layout.RAW)
    backbone = read_setup(layout.FEATURES) if uses_backbone(name) else None
    encoder = read_encoder_setup(layout.FEATURES)
    info = read_info(layout.RAW)
    return TrainingData(
        examples=examples_for(targets, embedded_columns(info.input_schema, backbone, encoder)),
        is_validation=(targets["part"] == "validation").to_numpy(),
        classes=read_classes(),
        info=info,
        times=index["time"][targets["row"]].to_numpy() if "time" in index else None,
        backbone=backbone,
        encoder=encoder,
        name_embeddings=read_name_embeddings(layout.FEATURES),
        weights=targets["weight"].to_numpy() if "weight" in targets else None,
    )
