"""Runs and their files land in the project, wherever it is and however the store is named."""

import os
from pathlib import Path
from unittest.mock import patch

import pytest

from classline.tracking.publish import try_to_publish
from classline.tracking.record import Record, spool
from classline.tracking.store import Store

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _own_process_restored():
    import mlflow

    with patch.dict(os.environ):
        yield
        mlflow.set_tracking_uri(None)


@pytest.mark.parametrize(
    ("folder", "address", "made"),
    [
        ("a%20b é?#", "", "mlflow.db"),
        ("a%20b", "sqlite:///mlflow.db", "mlflow.db"),
        ("plain", "sqlite:///stores/my%20runs.db?timeout=9", "stores/my runs.db"),
        ("plain", "./runs", "runs"),
    ],
)
def test_a_temporary_experiment_leaves_its_run_in_the_project(
    tmp_path, monkeypatch, folder, address, made
):
    project, copy = tmp_path / folder, tmp_path / "copy"
    copy.mkdir()
    monkeypatch.chdir(copy)
    monkeypatch.setenv("DVC_ROOT", str(project))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    Path("note").write_text("kept")
    spool(Record(stage="report", dataset="shop", key="k", outputs={}, files={"note": "note"}))
    assert try_to_publish() is None

    assert {path.name for path in tmp_path.iterdir()} == {folder, "copy"}
    assert [path.name for path in copy.iterdir()] == ["note"]
    assert (project / made).exists()
    assert [path.read_text() for path in project.glob("mlartifacts/**/note")] == ["kept"]
    store = Store()
    (run,) = store.runs(store.experiment("shop"), "k")
    assert Path(store.client.download_artifacts(run.info.run_id, "note")).read_text() == "kept"
