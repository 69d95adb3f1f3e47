"""Exports in fresh environments, against the project's own predictions."""

import re
import shutil
import subprocess
import sys
import tomllib

import numpy as np
import pandas as pd
import psutil
import pytest
import requests
from PIL import Image

from classline import load_classifier
from classline.models.saved.names import SCORED_FIT
from tests import samples
from tests.integration.dockerfile import Image as DockerImage
from tests.project import ROOT, Project, wait_for
from tests.servers import answers as is_up
from tests.servers import free_port

ON_ONNX_RUNTIME_ALONE = """
import numpy, onnxruntime
session = onnxruntime.InferenceSession("model.onnx")
numpy.save("answers.npy", session.run(None, {"pixels": numpy.load("../images.npy")})[0])
"""
ON_ITS_OWN_CODE = """
import numpy, pandas
from classline import load_classifier
inputs = {}
numpy.save("answers.npy", load_classifier("model").predict_proba(inputs))
"""
OWN_MODEL_FILE = """
from sklearn.linear_model import LogisticRegression

import classline.models.pixels
import classline.project.progress as progress
from classline.models import estimator
from classline.models.interface import Fit, ModelSettings as Settings

class Mine(LogisticRegression):
    def decision_function(self, inputs):
        return super().decision_function(classline.models.pixels.vectors(inputs, "none"))

def fit(settings, lesson):
    model = Mine().fit(lesson.inputs, lesson.targets)
    return Fit(estimator.Estimator(model, "none", lesson.classes), settings)

def load(folder):
    return estimator.load(folder, trusted=["classline.models.mine.Mine"])
"""
TRAIN_OWN_MODEL = """
from pathlib import Path
from tests import samples
samples.saved("mine", samples.training_data(*samples.loans(300)), Path("model"))
"""
IN_ONE_PROGRAM = """
import pickle, sys
import classline, classline_2nd_try, classline_sample_json
_, rows, folder = sys.argv
first = pickle.loads(pickle.dumps(classline_sample_json.load_classifier()))
second = classline_2nd_try.load_classifier()
installed = classline.load_classifier(folder)
assert first.answers(rows).equals(installed.answers(rows))
assert 0.7 < (first.predict(rows) == second.predict(rows)).mean() < 1
print(first.model.members[0][0].predictor.__module__)
print(second.model.members[0][0].predictor.estimator.__module__)
print(installed.model.members[0][0].predictor.__module__)
"""


def exported(folder):
    Project(folder).run(
        sys.executable,
        "-m",
        "classline",
        "export",
        folder / "out",
        "--model",
        folder / "model",
        cwd=ROOT,
    )
    Project(folder).run(sys.executable, "-m", "venv", "--without-pip", "fresh")
    place, python = Project(folder / "out"), folder / "fresh/bin/python"
    place.environment.pop("PYTHONPATH", None)

    def answers(script, *requirements):
        place.run(
            sys.executable,
            "-m",
            "pip",
            "--python",
            python,
            "install",
            "--quiet",
            "--no-compile",
            *requirements,
        )
        place.run(python, "-c", script)
        return np.load(place / "answers.npy")

    return place, python, answers


def run_readmes_request(place, *server):
    """Starts the server as the README does, but on a free port, and returns what `curl` prints."""
    port = free_port()
    request = re.search("```sh\n(.*curl .*)\n```", (place / "README.md").read_text())[1]
    with place.start(*server, "--port", port) as process:
        wait_for(lambda: is_up(f"http://127.0.0.1:{port}/health") or process.poll())
        listening = psutil.Process(process.pid).net_connections()
        assert {one.laddr.ip for one in listening} == {"127.0.0.1"}
        return place.run("sh", "-c", request.replace(":8000", f":{port}")).stdout


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Returns a model of a table with text, its export, and the image that was built from that."""
    folder = tmp_path_factory.mktemp("table")
    table, targets = samples.loans(300)
    table["note"] = samples.messages(300)[0]["message"]
    table["home"] = table["home"].replace("own", "o'wn `$HOME`")
    data = samples.training_data(table, targets)
    aim = {"costs": [1, 5], "target_accuracy": 0.9}
    classifier = samples.saved("boosting", data, folder / "model", aim=aim)
    table.to_csv(folder / "new.csv", index=False)
    (folder / "model" / SCORED_FIT).mkdir()
    export = folder / "json"
    Project(folder).run(
        sys.executable, "-m", "classline", "export", export, "--model", folder / "model", cwd=ROOT
    )
    image = DockerImage(export, folder / "image")
    place = Project(export)
    place.environment = image.shell.environment
    return classifier, place, image


def test_the_dockerfile_serves_the_model_without_privileges(built):
    classifier, place, image = built
    assert int(image.user.partition(":")[0]) != 0
    url = f"http://127.0.0.1:{image.port}"
    new = place / "../new.csv"
    with image.shell.start(*image.entrypoint, "--max-megabytes", 0.1) as server:
        wait_for(lambda: is_up(f"{url}/health") or server.poll())
        image.shell.run(*image.health_check)
        headers = {"Content-Type": "text/csv"}
        response = requests.post(f"{url}/invocations", new.read_bytes(), headers=headers)
        assert requests.post(f"{url}/invocations", b" " * 100_001).status_code == 413
    answers = pd.DataFrame(response.json()["predictions"])
    pd.testing.assert_frame_equal(answers.drop(columns="unreadable"), classifier.answers(new))
    assert subprocess.run(image.health_check, env=place.environment, capture_output=True).returncode


def test_a_model_of_a_table_needs_nothing_for_images_and_its_readme_works(built):
    _, place, image = built
    installed = image.shell.run(image.python, "-m", "pip", "list").stdout
    assert not re.search("(?i)pillow|tqdm|onnx|mlflow", installed)
    assert not (place / "model" / SCORED_FIT).exists()
    example = re.search("```python\n(.*?)```", (place / "README.md").read_text(), re.DOTALL)[1]
    assert "confidence" in image.shell.run(image.python, "-c", example).stdout
    printed = run_readmes_request(place, image.python, "-m", "classline_sample_json")
    assert '"unreadable": ""' in printed


def test_a_model_of_a_table_with_text_runs_in_its_folder(built):
    classifier, place, image = built
    pins = (place / "requirements.txt").read_text().split()
    assert pins == tomllib.loads((place / "pyproject.toml").read_text())["project"]["dependencies"]
    place.run(image.python, "-c", ON_ITS_OWN_CODE.format("pandas.read_csv('../new.csv')"))
    expected = classifier.predict_proba(pd.read_csv(place / "../new.csv"))
    np.testing.assert_allclose(np.load(place / "answers.npy"), expected)


def test_two_exports_and_classline_each_run_their_own_code_in_one_program(built, tmp_path):
    classifier, place, image = built
    shutil.copytree(ROOT / "classline", tmp_path / "classline")
    (tmp_path / "classline/models/mine.py").write_text(OWN_MODEL_FILE)
    other = Project(tmp_path)
    other.environment["PYTHONPATH"] = str(ROOT)
    other.run(sys.executable, "-c", TRAIN_OWN_MODEL)
    export = "export", "json", "--model", "model", "--name", "2nd try"
    assert "classline_2nd_try" in other.run(sys.executable, "-m", "classline", *export).stdout
    image.shell.run(image.python, "-m", "pip", "install", tmp_path / "json")

    environment = image.shell.environment | {"PYTHONPATH": str(ROOT)}
    command = image.python, "-c", IN_ONE_PROGRAM, place / "../new.csv", classifier.folder
    assert image.shell.run(*command, env=environment).stdout.split() == [
        "classline_sample_json.models.boosting",
        "classline_2nd_try.models.mine",
        "classline.models.boosting",
    ]


def test_a_network_on_a_photo_a_price_and_a_text_reads_a_list_from_its_path(tmp_path):
    shop = samples.write_products(tmp_path / "shop")
    use = ["price", "description"]
    classifier, _ = samples.trained_on_file(shop / "train.csv", tmp_path / "model", "mlp", use=use)
    pd.read_csv(shop / "new.csv").to_excel(shop / "new.xlsx", index=False)
    place, python, answers = exported(tmp_path)
    for name in ("new.csv", "new.xlsx"):
        found = answers(ON_ITS_OWN_CODE.format(repr(str(shop / name))), "-r", "requirements.txt")
        np.testing.assert_allclose(found, classifier.predict_proba(shop / "new.csv"), atol=1e-6)
    Image.new("L", (20, 20)).save(place / "photo.jpg")
    assert "confidence" in run_readmes_request(place, python, "-m", "classline")
    answers("", ".")
    example = re.search("```python\n(.*?)```", (place / "README.md").read_text(), re.DOTALL)[1]
    assert place.run(python, "-c", example).stdout


def test_an_image_network_also_runs_on_onnx_runtime_alone(tmp_path):
    images, labels = samples.digits(200)
    data = samples.training_data(images, labels)
    samples.saved("cnn", data, tmp_path / "model", {"cv_folds": 2}, epochs=4, shift=1, mirror=True)
    expected = load_classifier(tmp_path / "model").predict_proba(images)
    np.save(tmp_path / "images.npy", images)
    place, python, answers = exported(tmp_path)
    (runtime,) = re.findall("onnxruntime==.*", (place / "requirements.txt").read_text())
    np.testing.assert_allclose(answers(ON_ONNX_RUNTIME_ALONE, runtime), expected, atol=1e-4)
    found = answers(ON_ITS_OWN_CODE.format("numpy.load('../images.npy')"), ".")
    np.testing.assert_allclose(found, expected, atol=1e-6)
    installed = place.run(sys.executable, "-m", "pip", "--python", python, "list").stdout
    assert not re.search("heif|scipy|scikit", installed)
    assert "pillow-heif" in (place / "requirements.txt").read_text()
    assert '".[heic]"' in (place / "README.md").read_text()

    Image.fromarray(images[0, ..., 0]).save(place / "photo.jpg")
    for example in re.findall("```python\n(.*?)```", (place / "README.md").read_text(), re.DOTALL):
        assert place.run(python, "-c", example).stdout
