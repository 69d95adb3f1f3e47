"""`dvc repro` on two Ray nodes."""

import re
import signal
import sys
from contextlib import contextmanager

import psutil
import pytest
from PIL import Image

from classline.ingest.pretrained_files import pretrained_files
from tests import samples
from tests.project import ROOT, Project, wait_for
from tests.servers import free_port

pytestmark = pytest.mark.xdist_group("one Ray cluster at a time")

# A fit on a node says so, and waits there while the test holds it.
HELD_FIT = """
def fit(settings, lesson, fit=fit):
    import os, pathlib, sys, time
    if "ray" in sys.modules:
        folder = pathlib.Path({folder!r})
        (folder / f"fit {{lesson.seed}} by {{os.getpid()}}").touch()
        while (folder / "hold").exists():
            time.sleep(0.05)
    return fit(settings, lesson)
"""


@contextmanager
def ray_nodes(project, **environment):
    nodes = Project(project.path.parent / "nodes")
    nodes.path.mkdir(exist_ok=True)
    nodes.environment |= environment
    with nodes.start(sys.executable, ROOT / "tests/integration/ray_cluster.py") as cluster:
        address = wait_for(lambda: re.search(r"(?m)^address (\S+)", cluster.log.read_text()))[1]
        project.environment["CLASSLINE_CLUSTER"] = address
        project.environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        try:
            yield cluster
        finally:
            cluster.terminate()
            cluster.wait(60)


def write_listings(folder):
    """A table with a photo, a text and a number in each row."""
    samples.write_products(folder)
    for path in (folder / "photos").iterdir():
        Image.open(path).resize((140, 140)).convert("RGB").save(path)
    return folder / "train.csv"


def test_a_cluster_that_loses_a_node_gives_the_bytes_of_this_machine(project, tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("HF_HUB_OFFLINE")
        for name in ("dinov2-small", "e5-small-v2"):
            pretrained_files(name)
    del project.environment["CLASSLINE_CACHE"]
    project.classline(
        "add", write_listings(tmp_path / "shop"), "--use", "price", "--use", "description"
    )
    dataset = project / "datasets/train.yaml"
    text = re.sub(r"(?m)^  (backbone:\n(    .*\n)+|encoder: .*\n)", "", dataset.read_text())
    dataset.write_text(
        text.replace("source:\n", "source:\n  backbone: {side: 28}\n  encoder: e5-small-v2\n")
    )
    project.set(
        {"models": ["boosting", "mlp", "random_forest"], "evaluate.cv_folds": 3, "epochs": 3}
    )
    fits = tmp_path / "fits"
    fits.mkdir()
    with (project / "classline/models/boosting.py").open("a") as file:
        file.write(HELD_FIT.format(folder=str(fits)))
    project.dvc("repro", "ensemble")
    expected = (project / "dvc.lock").read_text()
    assert not any(fits.iterdir())

    (project / ".classline/features.db").unlink()
    (fits / "hold").touch()
    stages = ["features", "train", "ensemble"]
    with ray_nodes(project) as cluster, project.start("dvc", "repro", "-sf", *stages) as run:
        wait_for(lambda: len(list(fits.glob("fit *"))) == 2 or run.poll() is not None)
        cluster.send_signal(signal.SIGUSR1)
        wait_for(lambda: "lost a node" in run.log.read_text() or run.poll() is not None)
        (fits / "hold").unlink()
        assert run.wait(300) == 0, run.log.read_text()
        raylets = [p for p in psutil.Process(cluster.pid).children() if p.name() == "raylet"]
        assert len(raylets) == 1
    output = run.log.read_text()
    assert "features of 280 photos" in output
    assert "raylet" not in output
    assert len(list(fits.glob("fit *"))) == 4  # one of the three ran twice
    assert (project / "dvc.lock").read_text() == expected


def test_a_cluster_that_is_down_wants_a_token_or_has_other_versions_is_named(quick, tmp_path):
    def refusal():
        return quick.dvc("repro", "-sf", "train@sgd", status="failure").stderr

    quick.environment["CLASSLINE_CLUSTER"] = f"127.0.0.1:{free_port()}"
    assert "Could not join the Ray cluster at 127.0.0.1" in refusal()

    other = tmp_path / "other/skops-0.1.dist-info"
    other.mkdir(parents=True)
    (other / "METADATA").write_text("Metadata-Version: 2.1\nName: skops\nVersion: 0.1\n")
    paths = f"{other.parent}:{quick.environment['PYTHONPATH']}"
    with ray_nodes(quick, RAY_AUTH_TOKEN="right", PYTHONPATH=paths):
        quick.environment["RAY_AUTH_TOKEN"] = "another"
        assert "it wants a token" in refusal()
        quick.environment["RAY_AUTH_TOKEN"] = "right"
        assert "has skops 0.1, and this project has" in refusal()
