"""Photos through the real backbone, which is downloaded."""

import base64
import io
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

from classline.features import dinov2
from classline.features.frozen import PhotoExtractor
from classline.ingest.pretrained_files import WEIGHTS, pretrained_files
from tests.project import Project, stages_run

pytestmark = pytest.mark.xdist_group("photos")


@pytest.fixture(scope="module")
def weights():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("HF_HUB_OFFLINE")
        return pretrained_files("dinov2-small") / WEIGHTS


def draw(folder, numbers):
    """Shapes of any colour, size and place, which few examples cannot teach from pixels."""
    for n in numbers:
        random, shape = np.random.default_rng(n), ("ellipse", "rectangle")[n % 2]
        photo = Image.new("RGB", (160, 120), tuple(random.integers(150, 256, 3)))
        x, y, side = *random.integers(5, 50, 2), random.integers(40, 65)
        getattr(ImageDraw.Draw(photo), shape)(
            [x, y, x + side, y + side], tuple(random.integers(0, 100, 3))
        )
        (folder / shape).mkdir(parents=True, exist_ok=True)
        photo.save(folder / shape / f"{n}.jpg")
    return folder


def test_the_forward_pass_gives_the_reference_implementations_values(weights, tmp_path):
    (tmp_path / "network").write_bytes(dinov2.as_onnx(weights, 168))
    y, x, channel = np.indices((168, 168, 3))
    (found,) = PhotoExtractor(tmp_path / "network")(
        ((3 * x + 5 * y + 70 * channel) % 256)[None].astype(np.uint8)
    )
    np.testing.assert_allclose(found[:5], [0.922, 0.895, 1.158, -4.843, -2.391], atol=1e-3)
    np.testing.assert_allclose(
        found[dinov2.WIDTH :][:5], [1.140, 1.632, 0.723, -6.811, -1.966], atol=1e-3
    )


def test_photos_from_add_to_serving(weights, project, tmp_path):
    project.environment["CLASSLINE_CACHE"] = str(weights.parents[1])  # and offline from here on
    assert "dinov2-small" in project.classline("add", draw(tmp_path / "shapes", range(60))).stdout
    file = project / "datasets/shapes.yaml"
    file.write_text(file.read_text().replace("side: 224", "side: 112"))
    project.set({"models": ["logistic", "cnn"], "split.near_duplicates": False})
    assert "Computed the features of 60 photos" in project.dvc("repro").stdout
    metrics = project.json("reports/metrics.json")
    assert min(metrics[name]["cv"]["accuracy"] for name in ("logistic", "cnn", "ensemble")) > 0.9
    page = (project / "reports/index.html").read_text()
    assert "data:image/jpeg" in page
    assert "Where the backbone looks" in page
    assert "data:image/jpeg" not in (project / "reports/without_rows.html").read_text()

    done = project.classline("predict", "data/input/shapes", "--model", "ensemble")
    answers = pd.read_csv(io.StringIO(done.stdout))
    scored = pd.read_csv(project / "reports/predictions/ensemble.csv")
    np.testing.assert_allclose(answers["probability"][scored["row"]], scored["score"], atol=1e-6)

    project.set({"epochs": 3})
    own = {"train@cnn", "evaluate@cnn", "ensemble", "evaluate_ensemble"}
    assert stages_run(project.dvc("repro")) == {"configure", *own, "final", "report", "track"}
    assert len(pd.read_csv(project / "reports/curves/cnn.csv")) == 3
    for store in (".dvc/cache", "mlartifacts"):
        assert sum(path.stat().st_size > 50e6 for path in (project / store).rglob("*")) == 1

    outside = Project(tmp_path)
    outside.environment["MLFLOW_TRACKING_URI"] = f"sqlite:///{project / 'mlflow.db'}"
    model = project.runs("train@logistic")[0].outputs.model_outputs[0].model_id
    photos = [
        base64.b64encode((tmp_path / "shapes" / name).read_bytes()).decode()
        for name in ("ellipse/0.jpg", "rectangle/1.jpg")
    ]
    loaded = f"import mlflow; model = mlflow.pyfunc.load_model('models:/{model}')"
    script = f"{loaded}; print(*model.predict({photos})['predicted'])"
    assert outside.run(sys.executable, "-c", script).stdout.endswith("ellipse rectangle\n")

    for thinning in ({"subsample.fraction": 0.5}, {"subsample.train_per_class": 2}):
        project.set({"models": ["logistic"]} | thinning)
        project.dvc("repro", "report")
        project.set(dict.fromkeys(thinning))

    project.classline("add", draw(tmp_path / "more", range(60, 70)), "--name", "shapes", "--append")
    assert "Computed the features of 10 photos, of 70" in project.dvc("repro", "features").stdout
