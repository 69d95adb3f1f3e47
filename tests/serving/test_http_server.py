"""An export's server, on a real socket, against MLflow's handling of the same requests."""

import base64
import io
import sys
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import requests
from mlflow.exceptions import MlflowException
from PIL import Image
from pillow_heif import from_pillow

from tests import samples
from tests.serving.server import get_url, post, run_export_server

LIMIT = 100_000
ROW = {"income": "$20,000", "debt": 9000, "age": None, "home": "rent", "branch": "B1"}
ODD_ROW = {"income": "lots", "debt": 100.5, "age": 41, "home": "boat", "branch": None}
ROWS = pd.DataFrame([ROW, ODD_ROW], dtype=object)
PIXELS = samples.digits(2)[0]


@contextmanager
def running(classifier):
    with run_export_server(classifier, max_megabytes=LIMIT / 1e6) as server:
        yield get_url(server), classifier.folder


@pytest.fixture(scope="module")
def loans(tmp_path_factory):
    data = samples.training_data(*samples.loans(300))
    aim = {"costs": [1, 5], "target_accuracy": 0.9}
    with running(samples.saved("sgd", data, tmp_path_factory.mktemp("loans"), aim=aim)) as served:
        yield served


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    data = samples.training_data(*samples.digits(200))
    folder = tmp_path_factory.mktemp("digits")
    with running(samples.saved("sgd", data, folder, loss="hinge")) as served:
        yield served


def in_base64(pixels, heic=False):
    file = io.BytesIO()
    image = Image.fromarray(pixels[..., 0])
    if heic:
        from_pillow(image.convert("RGB")).save(file)
    else:
        image.save(file, "png")
    return base64.b64encode(file.getvalue()).decode()


@pytest.mark.parametrize(
    ("model", "body"),
    [
        ("loans", {"dataframe_records": [ROW, ODD_ROW]}),
        ("loans", {"dataframe_split": ROWS.to_dict("split"), "params": {}}),
        ("loans", {"instances": [ROW, ODD_ROW]}),
        ("loans", {"inputs": [ROW, ODD_ROW]}),
        ("loans", {"inputs": ROWS.to_dict("list")}),
        ("loans", {"inputs": ROW}),
        ("loans", {"inputs": [ROW, dict.fromkeys(ROW)]}),
        ("loans", ROWS.rename(columns=str.upper).to_csv(index=False)),
        ("digits", {"inputs": [in_base64(pixels) for pixels in PIXELS]}),
        ("digits", {"inputs": PIXELS.tolist()}),
        ("digits", {"instances": PIXELS[..., 0].tolist()}),
        ("digits", {"inputs": {"photo": PIXELS.tolist()}}),
        ("digits", {"dataframe_records": [{"photo": in_base64(PIXELS[0])}]}),
        ("digits", f"photo\n{in_base64(PIXELS[0])}\n"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_it_answers_as_mlflow_does(model, body, request, serve):
    url, folder = request.getfixturevalue(model)
    response = post(url, body)
    assert "NaN" not in response.text
    answers = pd.DataFrame(response.json()["predictions"])
    pd.testing.assert_frame_equal(answers, serve(folder).post(body))


@pytest.mark.parametrize(
    ("model", "body", "cause"),
    [
        ("loans", {"dataframe_records": [{"debt": 1}]}, "lacks the model's 'income'"),
        ("loans", {"inputs": [[1, 2, 3, 4, 5]]}, "matched by name"),
        ("loans", {"inputs": ROWS.to_dict("list") | {"age": [1]}}, "same length"),
        ("loans", {"rows": [ROW]}, "exactly one of"),
        ("loans", {"inputs": [ROW], "instances": [ROW]}, "exactly one of"),
        ("loans", [ROW], "exactly one of"),
        ("loans", {"dataframe_records": ROW}, "list of rows"),
        ("loans", {"dataframe_split": {"columns": list(ROW)}}, "must have data"),
        ("loans", {"dataframe_split": {"columns": list(ROW), "data": [[1]]}}, "5 columns"),
        ("loans", ",".join(ROW), "no rows"),
        ("digits", {"inputs": [__file__]}, "Image 1 is not an image file in base64"),
        ("digits", {"inputs": (PIXELS / 255).tolist()}, "holds no images"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_it_refuses_what_mlflow_does_and_names_the_cause(model, body, cause, request, serve):
    url, folder = request.getfixturevalue(model)
    response = post(url, body)
    with pytest.raises(MlflowException) as refusal:
        serve(folder).post(body)
    assert response.status_code == refusal.value.get_http_status_code() == 400
    assert response.json()["error_code"] == refusal.value.error_code
    assert cause in response.json()["message"]


@pytest.mark.parametrize(
    ("content_type", "body", "status"),
    [
        ("application/json", b'{"inputs": [', 400),
        ("text/csv", b"home\ncaf\xe9\n", 400),
        ("text/csv; charset=latin-1", b"home\ncaf\xe9\n", 415),
        ("application/x-www-form-urlencoded", b"home=rent", 415),
    ],
)
def test_a_body_in_another_form_is_refused(loans, content_type, body, status):
    headers = {"Content-Type": content_type}
    assert requests.post(f"{loans[0]}/invocations", body, headers=headers).status_code == status


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize(("size", "status"), [(LIMIT, 200), (LIMIT + 1, 413)])
def test_a_body_past_the_limit_is_refused(loans, is_chunked, size, status):
    url, _ = loans
    body = post(url, {"inputs": [ROW]}).request.body.ljust(size)
    chunks = (body[start : start + 1000] for start in range(0, size, 1000))
    response = requests.post(f"{url}/invocations", chunks if is_chunked else body)
    assert ("Content-Length" not in response.request.headers) == is_chunked
    assert response.status_code == status
    assert requests.get(f"{url}/health").json() == {"status": "ok"}


def test_images_of_several_sizes_come_in_one_request(digits):
    larger = np.kron(PIXELS[0], np.ones((2, 2, 1), np.uint8))
    answers = post(digits[0], {"inputs": [PIXELS[0].tolist(), larger.tolist()]}).json()
    assert [answer["predicted"] for answer in answers["predictions"]] == ["class 0"] * 2


def test_without_pillow_heif_only_heic_is_refused(digits, monkeypatch):
    heic = {"inputs": [in_base64(PIXELS[0], heic=True)]}
    assert post(digits[0], heic).ok
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    assert "HEIC needs the package pillow-heif" in post(digits[0], heic).json()["message"]
    assert post(digits[0], {"inputs": [in_base64(PIXELS[0])]}).ok
