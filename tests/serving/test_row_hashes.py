"""The hashes of training rows stay beside a model, and never leave the project with it."""

import shutil

import numpy as np
import pandas as pd
import pytest

from classline import load_classifier
from classline.cli import export
from classline.config.source import Reading
from classline.project.errors import UserError
from classline.serving.check_report import check_report
from classline.serving.checking import check_file
from tests import samples

ROW_COUNT = 211


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("row_hashes")
    samples.customers(ROW_COUNT).to_csv(directory / "shop.csv", index=False)
    samples.trained_on_file(directory / "shop.csv", directory / "model")
    return directory


def list_array_shapes(directory):
    shapes = [np.load(path).shape for path in directory.rglob("*.npy")]
    for path in directory.rglob("*.npz"):
        with np.load(path) as arrays:
            shapes += [array.shape for array in arrays.values()]
    return shapes


def test_only_the_file_beside_the_model_has_an_entry_for_each_row(directory):
    assert any(ROW_COUNT in shape for shape in list_array_shapes(directory / "model.rows"))
    assert not any(ROW_COUNT in shape for shape in list_array_shapes(directory / "model"))


def test_check_excludes_training_rows_only_with_matching_hashes(directory, tmp_path):
    def check_training_file(model_directory, *search_directories):
        classifier = load_classifier(model_directory)
        check = check_file(classifier, directory / "shop.csv", Reading(), [], search_directories)
        report = check_report(check, "shop.csv", classifier.schema)
        return check.scores.rows, "cannot exclude training rows" in report

    assert check_training_file(directory / "model") == (0, False)
    bare_model = shutil.copytree(directory / "model", tmp_path / "bare")
    assert check_training_file(bare_model) == (ROW_COUNT, True)
    assert check_training_file(bare_model, directory / "model.rows") == (0, False)

    samples.customers(ROW_COUNT - 1).to_csv(tmp_path / "other.csv", index=False)
    samples.trained_on_file(tmp_path / "other.csv", tmp_path / "other")
    assert check_training_file(bare_model, tmp_path / "other.rows") == (ROW_COUNT, True)


@pytest.mark.parametrize(
    ("version", "file_name"), [("version_2", "trained_on.npy"), ("version_3", "learned.npz")]
)
def test_the_export_of_an_older_champion_omits_its_row_hashes(
    request, version, file_name, tmp_path, monkeypatch
):
    stored = request.getfixturevalue(version)
    champion = stored / "trained/champions/shop"
    assert (champion / file_name).exists()
    monkeypatch.chdir(tmp_path)
    export.run(tmp_path / "export", str(champion))

    assert not list((tmp_path / "export").rglob(file_name))
    classifier = load_classifier(tmp_path / "export/model")
    expected = pd.read_csv(stored / "expected/ensemble-on-shop.csv")["probability"]
    predictions = classifier.answers(stored / "expected/shop.csv")
    np.testing.assert_allclose(predictions["probability"], expected, atol=1e-5)
    scores = check_file(classifier, stored / "expected/shop.csv", Reading()).scores
    assert (scores.rows, scores.excludes_training_rows) == (20, False)


def test_corrupt_row_hashes_inside_an_older_model_are_still_refused(version_3, tmp_path):
    champion = shutil.copytree(version_3 / "trained/champions/shop", tmp_path / "champion")
    (champion / "learned.npz").unlink()
    (champion / "learned.npz").write_bytes(b"corrupt")
    with pytest.raises(UserError, match=r"learned\.npz"):
        load_classifier(champion)
