"""Texts through the real encoders, which are downloaded."""

import io
import itertools
import sys

import numpy as np
import pandas as pd
import pytest

from classline.features import bert
from classline.features.frozen import TextExtractor
from classline.ingest.pretrained_files import NETWORKS, TOKENIZER, WEIGHTS, pretrained_files
from tests.project import Project

pytestmark = pytest.mark.xdist_group("text")

THINGS = {
    "animals": "dog cat horse cow sheep goat rabbit fox wolf bear deer lion tiger monkey camel",
    "vehicles": "car bus truck van tram train taxi bicycle scooter tractor ferry yacht jeep wagon",
    "food": "bread cheese soup pasta rice salad pizza cake butter yoghurt stew sandwich omelette",
}
FRAMES = (
    "I noticed the {} this morning",
    "What do you think of this {}?",
    "That {} belongs to my aunt",
)


def downloaded(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("HF_HUB_OFFLINE")
        return pretrained_files(name)


def notes(words):
    """Each thing is in one row alone, so that its word can teach nothing."""
    frames = itertools.cycle(FRAMES)
    rows = [
        (next(frames).format(thing), label)
        for label, things in THINGS.items()
        for thing in things.split()[words]
    ]
    return pd.DataFrame(rows, columns=["note", "label"])


@pytest.mark.parametrize(
    ("name", "start", "most_megabytes"),
    [
        ("e5-small-v2", [-0.0740, 0.0494, 0.0237, 0.0053, 0.0158], 40),
        ("multilingual-minilm", [0.0196, 0.0123, -0.0252, -0.0193, 0.0365], 150),
    ],
)
def test_the_forward_pass_gives_the_reference_values(name, start, most_megabytes, tmp_path):
    files = downloaded(name)
    network = bert.as_onnx(files / WEIGHTS, files / TOKENIZER, NETWORKS[name].prefix)
    (tmp_path / "network").write_bytes(network)
    (found,) = TextExtractor(tmp_path / "network")(["My card has not arrived yet."])
    np.testing.assert_allclose(found[:5], start, atol=0.01)  # the weights have 8 bits
    assert len(network) < most_megabytes * 1e6


def test_text_from_add_to_serving(project, tmp_path):
    project.environment["CLASSLINE_CACHE"] = str(downloaded("e5-small-v2").parent)  # and offline
    notes(slice(8)).to_csv(tmp_path / "notes.csv", index=False)
    notes(slice(8, 12)).to_csv(tmp_path / "test.csv", index=False)
    files = tmp_path / "notes.csv", "--test", tmp_path / "test.csv"
    assert "e5-small-v2" in project.classline("add", *files, "--label", "label").stdout
    project.set({"models": ["logistic", "sgd"], "evaluate.target_accuracy": 0.7})
    project.set({"split.near_duplicates": False})  # the rows of one frame would count as copies
    assert "Computed the features of 36 texts, of 36" in project.dvc("repro").stdout
    metrics = project.json("reports/metrics.json")
    assert metrics[metrics["best"]]["test"]["accuracy"] > 0.9
    assert sum(path.stat().st_size > 30e6 for path in (project / "mlartifacts").rglob("*")) == 1

    new = [
        "I noticed the zebra this morning",
        "Quarterly tax returns must be filed online by March",
    ]
    pd.DataFrame({"note": new}).to_csv(tmp_path / "new.csv", index=False)
    done = project.classline("predict", tmp_path / "new.csv", "--explain")
    answers = pd.read_csv(io.StringIO(done.stdout))
    assert answers["reason_1"][0] == "\"zebra\" in note raises 'animals'"
    assert not answers["sure"][1]

    outside = Project(tmp_path)
    outside.environment["MLFLOW_TRACKING_URI"] = f"sqlite:///{project / 'mlflow.db'}"
    model = project.runs("train@logistic")[0].outputs.model_outputs[0].model_id
    loaded = f"import mlflow; model = mlflow.pyfunc.load_model('models:/{model}')"
    script = f"{loaded}; print(*model.predict([{{'note': {new[0]!r}}}])['predicted'])"
    assert outside.run(sys.executable, "-c", script).stdout.endswith("animals\n")

    project.classline("promote")
    notes(slice(12, 13)).to_csv(tmp_path / "more.csv", index=False)
    project.classline("add", tmp_path / "more.csv", "--name", "notes", "--append")
    assert "Computed the features of 3 texts, of 39" in project.dvc("repro", "champion").stdout
    assert project.json("data/champion/champion.json")["obstacle"] is None
