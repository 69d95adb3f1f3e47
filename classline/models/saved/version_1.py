"""Opening a model that Classline 0.1.0 saved, as one member plus its decision."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from classline.dataset.schema import IMAGES
from classline.features.images import Pixels
from classline.features.interface import Features, Matrix
from classline.models import estimator
from classline.models.interface import Predictor, model_file
from classline.models.neural.network import Network
from classline.models.saved.archives import load_estimator, save_estimator
from classline.models.saved.trained import Manifest, Member, SingleModel, TrainedModel
from classline.project.files import read_json

ENCODER = "table.skops"


@dataclass(frozen=True)
class FittedEncoder:
    """A scikit-learn transformer that knows its columns by their positions."""

    encoder: Any
    names: list[str]

    def transform(self, inputs: pd.DataFrame) -> Matrix:
        columns: dict[str, pd.Series] = {}
        for position, (_, column) in enumerate(inputs[self.names].items()):
            if pd.api.types.is_datetime64_any_dtype(column):
                days = (column - pd.Timestamp(0).as_unit("s")).dt.total_seconds() / 86_400
                parts = [days, column.dt.month, column.dt.day_of_week, column.dt.hour]
                columns |= {f"number {position}.{n}": p.astype(float) for n, p in enumerate(parts)}
            elif pd.api.types.is_numeric_dtype(column):
                columns[f"number {position}"] = column.astype(float)
            else:
                columns[f"category {position}"] = column.fillna("").astype(object)
        return self.encoder.transform(pd.DataFrame(columns)).clip(-1e30, 1e30).astype(np.float32)

    def save(self, folder: Path) -> None:
        save_estimator(self.encoder, folder / ENCODER)


def load_version_1(folder: Path, stored: dict[str, Any]) -> TrainedModel:
    kept = {key: stored[key] for key in ("model", "dataset", "classes", "decision")}
    single = SingleModel(model=stored["model"], loader=stored["model"], members=1)
    manifest = Manifest(**kept, input_schema=stored["form"], votes=[single])

    features: Features = Pixels(IMAGES)
    if ENCODER in stored["sha256"]:
        encoder = load_estimator(folder / ENCODER)
        features = FittedEncoder(encoder, list(manifest.input_schema.input_columns))
        known = getattr(encoder.named_transformers_["categories"], "categories_", [])
        names = manifest.input_schema.names_of("category")
        categories = dict(zip(names, map(list, known), strict=True))
        manifest = manifest.model_copy(update={"categories": categories})
    return TrainedModel(manifest, [[Member(features, _predictor(folder, stored))]])


def _predictor(folder: Path, stored: dict[str, Any]) -> Predictor:
    if estimator.FILE in stored["sha256"]:
        return estimator.load(folder)
    if "network.keras" not in stored["sha256"]:
        return model_file(stored["model"]).load(folder)
    from classline.models.neural.export import onnx_of_file

    return Network(onnx_of_file(folder / "network.keras"), **read_json(folder / "network.json"))
