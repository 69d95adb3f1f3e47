"""A record that an earlier version left in the spool still becomes a model that loads."""

import shutil
import sys

import pandas as pd
import pytest

from classline.project.files import write_json
from tests.project import ROOT, Project
from tests.stored.archives import unpack

PUBLISH = "from classline.tracking.publish import try_to_publish; assert not try_to_publish()"
LOAD = """
import sys, mlflow, pandas
mlflow.set_tracking_uri("sqlite:///mlflow.db")
model = mlflow.pyfunc.load_model(sys.argv[1])
print(*model.metadata.metadata["inputs"])
print(*model.predict(pandas.read_csv(sys.argv[2]))["predicted"])
"""


@pytest.mark.parametrize(("version", "model"), [("0.1.0", "sgd"), ("0.2.0", "ensemble")])
def test_a_waiting_model_is_published_without_row_hashes_and_loads(tmp_path, version, model):
    stored = unpack(version, tmp_path / "stored")
    project = Project(tmp_path / "project")
    entry = project / ".classline/spool/key-entry"
    shutil.copytree(stored / "trained/models" / model, entry / "models" / model)
    shutil.copytree(stored / "new/classline", entry / "classline")
    record = {"version": 1, "stage": f"train@{model}", "dataset": "shop", "key": "key"}
    write_json(entry / "record.json", record | {"outputs": {}, "model": f"models/{model}"})

    project.run(sys.executable, "-c", PUBLISH, env=project.environment | {"PYTHONPATH": str(ROOT)})
    assert not list(project.path.rglob("trained_on.npy"))
    (run,) = project.runs()
    address = f"models:/{run.outputs.model_outputs[0].model_id}"
    done = project.run(sys.executable, "-Pc", LOAD, address, stored / "expected/shop.csv")
    inputs, answers = done.stdout.splitlines()
    text_columns = {"note"} if version == "0.2.0" else set()
    assert set(inputs.split()) == {"spend", "visits", "plan", "member", "joined"} | text_columns
    expected = pd.read_csv(stored / f"expected/{model}-on-shop.csv")["predicted"]
    assert answers.split() == list(expected)
