"""What the `features` stage stores for each photo and text in use."""

from pathlib import Path

import numpy as np

from classline.config.pretrained import Backbone, Encoder
from classline.dataset.schema import Array, InputSchema
from classline.project.files import content_hash
from classline.project.frozen import Frozen

SETUP = "setup.json"
ENCODER_SETUP = "encoder.json"
CLASS_NAMES = "class_names.npy"
HASH_DIGITS = 12


class BackboneSetup(Frozen):
    backbone: Backbone
    # Otherwise the dataset has only its small images, and the backbone saw those enlarged.
    saw_files: bool


def read_setup(folder: Path) -> BackboneSetup | None:
    return BackboneSetup.read(folder / SETUP) if (folder / SETUP).exists() else None


class EncoderSetup(Frozen):
    encoder: Encoder
    # The columns of text.
    columns: list[str]


def read_encoder_setup(folder: Path) -> EncoderSetup | None:
    file = folder / ENCODER_SETUP
    return EncoderSetup.read(file) if file.exists() else None


def write_name_embeddings(folder: Path, embeddings: Array) -> None:
    np.save(folder / CLASS_NAMES, embeddings)


def read_name_embeddings(folder: Path) -> Array | None:
    return np.load(folder / CLASS_NAMES) if (folder / CLASS_NAMES).exists() else None


def write_features(folder: Path, column: str, rows: Array, features: Array) -> None:
    np.savez(_features_file(folder, column), rows=rows, features=features)


def read_features(folder: Path, column: str, rows: Array) -> Array:
    with np.load(_features_file(folder, column)) as stored:
        return stored["features"][np.searchsorted(stored["rows"], rows)]


def _features_file(folder: Path, column: str) -> Path:
    """A column's name may be no name for a file."""
    return folder / f"features-{content_hash(column)[:HASH_DIGITS]}.npz"


def embedded_columns(
    schema: InputSchema, backbone: BackboneSetup | None, encoder: EncoderSetup | None
) -> list[str]:
    images = schema.names_of("image") if backbone else []
    return images + encoder.columns if encoder else images
