"""Writing data/features/: the pretrained networks, and what they find in each photo and text."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from classline.config.pretrained import Backbone
from classline.config.source import Source
from classline.dataset.embeddings import embed_texts
from classline.dataset.frozen_features import (
    ENCODER_SETUP,
    SETUP,
    BackboneSetup,
    EncoderSetup,
    write_features,
    write_name_embeddings,
)
from classline.dataset.info import DatasetInfo
from classline.dataset.schema import Array
from classline.dataset.storage import read_columns, read_index, read_inputs
from classline.dataset.thumbnails import write_pictures
from classline.features import bert, dinov2
from classline.features.cache import CachedExtractor
from classline.features.extraction import extract_photos, extract_texts
from classline.features.frozen import PhotoExtractor, TextExtractor
from classline.ingest.image_files import get_image_paths
from classline.ingest.pretrained_files import NETWORKS, TOKENIZER, WEIGHTS, pretrained_files
from classline.models.saved.names import BACKBONE, ENCODER
from classline.project.files import write_json
from classline.training.class_names import as_phrases
from classline.workspace import layout
from classline.workspace.encoded_files import read_all_targets, read_classes
from classline.workspace.snapshots import locate


def write_text_features(setup: EncoderSetup, info: DatasetInfo, cache: Path) -> None:
    files = pretrained_files(setup.encoder)
    network = bert.as_onnx(files / WEIGHTS, files / TOKENIZER, NETWORKS[setup.encoder].prefix)
    write_json(layout.FEATURES / ENCODER_SETUP, setup)
    (layout.FEATURES / ENCODER).write_bytes(network)
    extract = CachedExtractor(TextExtractor(layout.FEATURES / ENCODER), cache)

    rows = read_all_targets()["row"].to_numpy()
    table = read_columns(layout.RAW, setup.columns, rows)
    for name in setup.columns:
        features = embed_texts(table[name], partial(extract_texts, extract))
        write_features(layout.FEATURES, name, rows, features)
    print(f"Computed the features of {extract.computed:,} texts, of {table.size:,}.")
    names = as_phrases(read_classes())
    if names and len(info.input_schema.input_columns) == 1:
        write_name_embeddings(layout.FEATURES, extract(names))


def write_photo_features(
    backbone: Backbone, source: Source, info: DatasetInfo, cache: Path
) -> None:
    network = dinov2.as_onnx(pretrained_files(backbone.name) / WEIGHTS, backbone.side)
    setup = BackboneSetup(backbone=backbone, saw_files=source.has_image_files)
    write_json(layout.FEATURES / SETUP, setup)
    (layout.FEATURES / BACKBONE).write_bytes(network)
    extract = CachedExtractor(PhotoExtractor(layout.FEATURES / BACKBONE), cache)

    rows = read_all_targets()["row"].to_numpy()
    originals = _originals(rows, source, info)
    white = info.input_schema.white
    features, pictures = extract_photos(extract, originals, backbone.side, white)
    (column,) = info.input_schema.names_of("image")
    write_features(layout.FEATURES, column, rows, features)
    write_pictures(layout.FEATURES, rows, pictures)
    print(f"Computed the features of {extract.computed:,} photos, of {len(rows):,}.")


def _originals(rows: Array, source: Source, info: DatasetInfo) -> Sequence[Path | None] | Array:
    if not source.has_image_files:
        return read_inputs(layout.RAW, rows)[info.input_schema.image_column].array.pixels
    folder = locate(info.name, source)
    return get_image_paths(read_index(layout.RAW).loc[rows], folder)
