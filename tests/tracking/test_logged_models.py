"""What a store gets from the spool, for models that no pipeline has to train."""

import os
import shutil
import sys
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import pytest
from sklearn.linear_model import SGDClassifier

from classline.evaluation.scorecard import SCORECARD, Scorecard
from classline.models.saved.names import SCORED_FIT
from classline.project.files import file_hash, read_json, write_json, write_text
from classline.tracking.publish import try_to_publish
from classline.tracking.record import Record, spool
from classline.tracking.registry import build_champion_record
from classline.tracking.result_view import where_to_look
from classline.tracking.store import Store
from tests import samples
from tests.project import ROOT, Project

OWN_CLASS = """
from sklearn.linear_model import SGDClassifier

from classline.models import estimator


class Mine(SGDClassifier):
    pass


def load(folder):
    return estimator.load(folder, trusted=["classline.models.mine.Mine"])
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch, empty_store):
    """The current folder, with the code and a store."""
    import mlflow

    folder = tmp_path / "project"
    caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "classline", folder / "classline", ignore=caches)
    shutil.copy(empty_store, folder)
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    with patch.dict(os.environ):
        os.environ.pop("MLFLOW_TRACKING_URI", None)
        yield Project(folder)
        mlflow.set_tracking_uri(None)


def spool_stage(stage, model=None, **content):
    content = {"key": stage, "outputs": {}} | content
    record = Record(stage=stage, dataset="shop", model=model, **content)
    spool(record)
    return record


def spool_promotion(directory):
    spool(build_champion_record("shop", directory, commit="HEAD"))


def logged_models():
    assert try_to_publish() is None
    store = Store()
    models = store.client.search_logged_models([store.experiment("shop")])
    by_name = {model.name: model for model in models}
    assert len(by_name) == len(models)
    return by_name


def champion():
    return Store().client.get_model_version_by_alias("shop", "champion")


@pytest.mark.parametrize("origin", ["trained here", "waiting since 0.2.0"])
def test_a_registered_model_of_photos_needs_no_store(here, version_2, origin, tmp_path):
    import mlflow

    shutil.copytree(version_2 / "photos", "champions/shop")
    if origin == "trained here":
        shutil.copytree(version_2 / "photos", "models/ensemble")
        spool_stage("ensemble", "models/ensemble")
    else:
        shutil.rmtree("classline")
        shutil.copytree(version_2 / "new/classline", "classline")
    spool_promotion(Path("champions/shop"))
    assert list(logged_models()) == ["ensemble"]
    assert not here.runs("champion")

    copy = mlflow.artifacts.download_artifacts("models:/shop@champion", dst_path=tmp_path / "copy")
    shutil.rmtree("mlartifacts")
    model = mlflow.pyfunc.load_model(copy)
    assert model.metadata.get_input_schema().input_names() == ["images"]
    expected = pd.read_csv(version_2 / "expected/ensemble-on-tints.csv")
    photos = [(version_2 / "trained" / path).read_bytes() for path in expected["image"]]
    assert model.predict(photos)["predicted"].tolist() == expected["predicted"].tolist()


def test_two_models_in_one_process_each_run_their_own_code():
    import mlflow

    samples.saved("sgd", samples.customer_data(), Path("models/first"))
    shutil.copytree("models/first", "models/second")
    loader = Path("classline/serving/pyfunc.py")
    source = loader.read_text()
    for name in ("first", "second"):
        signed = f"respond(self.classifier, request).assign(code='{name}')"
        loader.write_text(source.replace("respond(self.classifier, request)", signed))
        spool_stage(f"train@{name}", f"models/{name}")

    loaded = {
        name: mlflow.pyfunc.load_model(model.model_uri) for name, model in logged_models().items()
    }
    rows = samples.customer_data().examples.inputs[:1].rename(columns=str.upper)
    codes = {name: model.predict(rows)["code"][0] for name, model in loaded.items()}
    assert codes == {"first": "first", "second": "second"}


def test_a_users_own_class_is_found_under_the_name_that_it_was_saved_with(monkeypatch):
    import mlflow

    trained = samples.fitted("sgd", samples.customer_data()).model
    own_class = type("Mine", (SGDClassifier,), {"__module__": "classline.models.mine"})
    trained.members[0][0].predictor.estimator.__class__ = own_class
    trained.save(Path("models/mine"))
    manifest = read_json(Path("models/mine/model.json"))
    manifest["votes"][0]["loader"] = "mine"
    write_json(Path("models/mine/model.json"), manifest)
    Path("classline/models/mine.py").write_text(OWN_CLASS)
    spool_stage("train@mine", "models/mine")
    address = logged_models()["mine"].model_uri
    for package in ("classline", "classline.models"):  # as in a program outside the project
        monkeypatch.delitem(sys.modules, package)
    rows = samples.customer_data().examples.inputs[:3]
    assert len(mlflow.pyfunc.load_model(address).predict(rows)) == 3


def test_a_final_model_is_the_one_to_use_and_has_the_scores_of_its_scored_fit():
    final = Path("models/final")
    samples.saved("sgd", samples.customer_data(), final)
    scorecard = Scorecard(
        model_sha256=file_hash(final / "model.json"),
        test={"accuracy": (0.75, 0.7, 0.8)},
        of_earlier_fit=True,
    )
    folder = Path(shutil.copytree(final, "champions/shop"))
    write_json(folder / SCORECARD, scorecard)
    write_text(folder / SCORED_FIT / "model.json", "{}")
    spool_promotion(folder)
    assert not list(Path(".classline").rglob(SCORED_FIT))
    spool_stage("final", "models/final")
    result = spool_stage(
        "pipeline",
        title="sgd wins",
        parameters={"best": "sgd", "judged_by": "accuracy"},
        metrics={"sgd.test.accuracy": 0.75},
        stages={"train@sgd": "unpublished", "final": "final"},
        caption=scorecard.caption,
    )

    (model,) = logged_models().values()
    assert where_to_look(result).endswith(f"every row, is in MLflow as {model.model_uri}")
    assert {one.key: one.value for one in model.metrics} == {"scored_fit.test.accuracy": 0.75}
    assert scorecard.caption in model.tags["mlflow.note.content"]
    assert champion().source == model.model_uri
    assert champion().tags == {"model": "sgd", "result": "#1 sgd wins"}
    assert scorecard.caption in champion().description


def test_an_older_champion_is_published_without_its_row_hashes(version_3):
    import mlflow

    directory = Path(shutil.copytree(version_3 / "trained/champions/shop", "champions/shop"))
    store = Store()
    tags = {"model_sha256": file_hash(directory / "model.json")}
    earlier = store.client.create_logged_model(store.experiment("shop"), "ensemble", tags=tags)
    store.client.finalize_logged_model(earlier.model_id, "READY")
    shutil.rmtree("classline")
    shutil.copytree(version_3 / "new/classline", "classline")
    spool_promotion(directory)
    assert try_to_publish() is None

    assert champion().source != earlier.model_uri
    assert list(Path("mlartifacts").rglob("profile.json"))
    assert not list(Path("mlartifacts").rglob("learned.npz"))
    rows = pd.read_csv(version_3 / "expected/shop.csv")
    predictions = mlflow.pyfunc.load_model("models:/shop@champion").predict(rows)
    expected = pd.read_csv(version_3 / "expected/ensemble-on-shop.csv")
    assert predictions["predicted"].tolist() == expected["predicted"].tolist()
