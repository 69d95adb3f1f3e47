"""An export's server bounds the memory and the time that one client can take."""

import json
import socket
import tracemalloc

import pytest

from classline.project.errors import UserError
from classline.serving import server as export_server
from classline.serving.bodies import JSON, parse_body
from classline.serving.responses import respond
from tests import samples
from tests.serving.server import get_url, post, run_export_server

ROW = {"income": 20_000, "debt": 9000, "age": None, "home": "rent", "branch": "B1"}
HEADERS = b"POST /invocations HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000\r\n"
# Only a failing test waits this long.
SOCKET_TIMEOUT_SECONDS = 20


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    data = samples.training_data(*samples.loans(300))
    return samples.saved("sgd", data, tmp_path_factory.mktemp("loans"))


def open_connection(server):
    return socket.create_connection(("127.0.0.1", server.config.port), SOCKET_TIMEOUT_SECONDS)


def read_until_closed(connection):
    with connection.makefile("rb") as stream:
        return stream.read()


@pytest.mark.parametrize("form", ["dataframe_records", "instances", "inputs"])
def test_records_with_different_keys_take_linear_memory(classifier, form):
    records = [ROW, *({f"key{index}": 1} for index in range(3000))]
    body = json.dumps({form: records})
    respond(classifier, [ROW])
    tracemalloc.start()
    try:
        predictions = respond(classifier, parse_body(body, JSON))
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(predictions) == len(records)
    assert peak_bytes < 20e6  # a float for each record and key would take 72 MB


def test_rows_of_unequal_length_are_not_padded():
    body = json.dumps({"dataframe_split": {"data": [[0] * 3000, *[[]] * 3000]}})
    with pytest.raises(UserError, match="3000 columns, and row 2 has 0 values"):
        parse_body(body, JSON)


def test_a_request_of_too_many_rows_is_refused(classifier, monkeypatch):
    monkeypatch.setattr(export_server, "MIN_ROW_LIMIT", 1)
    with run_export_server(classifier, max_megabytes=0.0032) as server:
        url = get_url(server)
        assert len(post(url, {"inputs": [ROW, *[{}] * 99]}).json()["predictions"]) == 100
        for body in ({"inputs": [ROW, *[{}] * 100]}, ",".join(ROW) + "\n,,,," * 101):
            assert "more than 100 rows" in post(url, body).json()["message"]


@pytest.mark.parametrize(
    ("sent", "expected_start"),
    [(b"", b""), (HEADERS, b""), (HEADERS + b'\r\n{"inputs"', b"HTTP/1.1 408")],
    ids=["nothing", "part of the headers", "part of the body"],
)
def test_a_stalled_connection_is_closed(classifier, sent, expected_start):
    with (
        run_export_server(classifier, read_timeout=0.2) as server,
        open_connection(server) as connection,
    ):
        connection.sendall(sent)
        assert read_until_closed(connection)[:12] == expected_start


def test_a_stalled_upload_does_not_delay_the_shutdown(classifier):
    with (
        run_export_server(classifier, read_timeout=600) as server,
        open_connection(server) as connection,
    ):
        connection.sendall(HEADERS + b"Expect: 100-continue\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 100")  # the server awaits the body
        server.should_exit = True  # which is all that SIGTERM's handler does
        assert read_until_closed(connection) == b""
