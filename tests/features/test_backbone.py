"""With random weights of the right shapes. tests/integration has the real ones."""

import sqlite3
from dataclasses import replace

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from PIL import Image
from safetensors.numpy import save_file

from classline import load_classifier
from classline.config.pretrained import Backbone
from classline.dataset.frozen_features import BackboneSetup
from classline.dataset.images import Images
from classline.dataset.schema import IMAGES
from classline.features import dinov2
from classline.features.cache import CachedExtractor
from classline.features.frozen import PhotoExtractor
from classline.reading import photos
from classline.serving.single_onnx import single_onnx
from tests import samples

SIDE = 28
SHAPES = {"norm1": [384], "norm2": [384], "mlp.fc1": [1536, 384], "mlp.fc2": [384, 1536]}
SHAPES |= {
    f"attention.{name}": [384, 384]
    for name in ("attention.query", "attention.key", "attention.value", "output.dense")
}


@pytest.fixture(scope="module")
def extractor(tmp_path_factory):
    layers = {
        f"encoder.layer.{n}.{name}": shape for n in range(12) for name, shape in SHAPES.items()
    }
    layers |= {"layernorm": [384], "embeddings.patch_embeddings.projection": [384, 3, 14, 14]}
    shapes = {f"{name}.weight": shape for name, shape in layers.items()}
    shapes |= {f"{name}.bias": shape[:1] for name, shape in layers.items()}
    shapes |= {
        f"encoder.layer.{n}.layer_scale{m}.lambda1": [384] for n in range(12) for m in (1, 2)
    }
    shapes |= {
        "embeddings.cls_token": [1, 1, 384],
        "embeddings.position_embeddings": [1, 1370, 384],
    }
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("backbone")
    save_file(
        {name: random.standard_normal(shape, np.float32) / 20 for name, shape in shapes.items()},
        folder / "weights",
    )
    (folder / "backbone.onnx").write_bytes(dinov2.as_onnx(folder / "weights", SIDE))
    return PhotoExtractor(folder / "backbone.onnx")


def pictures(count, seed=0):
    """Reddish or greenish, by turns."""
    tints = 60 * np.eye(3, dtype=int)[np.arange(count) % 2, None, None]
    return (np.random.default_rng(seed).integers(0, 190, (count, 70, 90, 3)) + tints).astype(
        np.uint8
    )


def resized(images, shape):
    return np.array([photos.fitted(Image.fromarray(image), shape) for image in images])


def test_only_new_photos_are_computed_and_a_photo_does_not_depend_on_others(extractor, tmp_path):
    seen = resized(pictures(12), (SIDE, SIDE, 3))
    first, second = (CachedExtractor(extractor, tmp_path / "known.db") for _ in range(2))
    first(seen[3:10])
    assert np.array_equal(second(seen), extractor(seen[::-1])[::-1])
    assert (first.computed, second.computed) == (7, 5)


@pytest.mark.parametrize("name", ["logistic", pytest.param("cnn", marks=pytest.mark.slow)])
def test_a_saved_model_holds_its_backbone_and_takes_raw_photos(extractor, name, tmp_path):
    def stored(images):
        features = extractor.features(resized(images, (SIDE, SIDE, 3)))
        return pd.DataFrame({IMAGES: Images(resized(images, (6, 8, 3)), features)})

    inputs, new = stored(pictures(40)), pictures(6, seed=1)
    data = samples.training_data(inputs, np.arange(40) % 2)
    setup = BackboneSetup(backbone=Backbone(side=SIDE), saw_files=True)
    trained = samples.fitted(name, replace(data, backbone=setup))
    trained.model.save(tmp_path / "model", extractor.network.parent)

    classifier, expected = load_classifier(tmp_path / "model"), trained.model.scores(stored(new))
    paths = sorted(samples.write_image_folders(tmp_path / "new", new, "aaaaaa").rglob("*.png"))
    for raw in (paths, new, list(map(Image.open, paths))):
        np.testing.assert_allclose(classifier.predict_proba(raw), expected, atol=1e-6)
    assert expected.argmax(1).tolist() == [0, 1] * 3
    if name == "cnn":
        whole = onnxruntime.InferenceSession(single_onnx(classifier.model, extractor.network))
        np.testing.assert_allclose(
            whole.run(None, {"pixels": resized(new, (SIDE, SIDE, 3))[0]})[0],
            expected[:1],
            atol=1e-4,
        )


@pytest.mark.parametrize(
    ("pragma", "reason"), [("max_page_count = 1", "disk is full"), ("query_only = 1", "readonly")]
)
def test_a_cache_that_cannot_be_written_is_kept(
    extractor, pragma, reason, tmp_path, monkeypatch, capsys
):
    def connect_with_pragma(*arguments, connect=sqlite3.connect, **options):
        connection = connect(*arguments, **options)
        connection.execute(f"PRAGMA {pragma}")
        return connection

    images = resized(pictures(6), (SIDE, SIDE, 3))
    database = tmp_path / "features.db"
    expected = CachedExtractor(extractor, tmp_path / "reference.db")(images)
    CachedExtractor(extractor, database)(images[:2])
    content = database.read_bytes()

    monkeypatch.setattr(sqlite3, "connect", connect_with_pragma)
    extract = CachedExtractor(extractor, database)
    assert np.array_equal(extract(images), expected)
    assert extract.computed == 4
    assert database.read_bytes() == content
    assert reason in capsys.readouterr().err


@pytest.mark.parametrize("damage", ["header", "values", "cut short", "anywhere"])
def test_a_damaged_cache_gives_the_same_features(extractor, damage, tmp_path):
    seen, file = resized(pictures(6), (SIDE, SIDE, 3)), tmp_path / "known.db"
    expected = CachedExtractor(extractor, file)(seen)
    whole = file.read_bytes()
    places = {
        "header": [0],
        "values": [whole.index(expected[2, :4].tobytes())],
        "cut short": [len(whole) // 2],
        "anywhere": [*range(16, 130, 4), *range(3960, 4200, 8), *range(4200, len(whole), 1021)],
    }
    for place in places[damage]:
        rest = b"" if damage == "cut short" else b"\xff\x01\xfe\x02" + whole[place + 4 :]
        file.write_bytes(whole[:place] + rest)
        assert np.array_equal(CachedExtractor(extractor, file)(seen), expected)
        again = CachedExtractor(extractor, file)
        again(seen)
        assert again.computed == 0
