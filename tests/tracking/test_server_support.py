"""An unsupported server stops the work early, and the spool keeps its records."""

import os
import sys

import pytest

from classline.tracking.publish import spooled, try_to_publish
from classline.tracking.record import Record, spool
from classline.tracking.servers import UnsupportedServerError, check_platform
from classline.tracking.store import check_server
from tests.servers import file_server

EXPERIMENTS = "/api/2.0/mlflow/experiments/search"
LOGGED_MODELS = "/api/2.0/mlflow/logged-models/search"


@pytest.mark.parametrize(
    ("uri", "platform"),
    [
        ("databricks", "Databricks"),
        ("databricks://profile", "Databricks"),
        ("https://example.cloud.databricks.com", "Databricks"),
        ("azureml://example.invalid/mlflow/v1.0", "Azure ML"),
    ],
)
def test_an_unsupported_platform_is_recognized_by_its_uri(uri, platform, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    with pytest.raises(UnsupportedServerError, match=platform):
        check_platform()


def serve_statuses(statuses):
    def send_status(request):
        request.rfile.read(int(request.headers["Content-Length"]))
        if statuses[request.path] == 200:
            request.send(b"{}", 2)
        else:
            request.refuse(statuses[request.path])

    return file_server(dict.fromkeys(statuses, send_status))


@pytest.mark.slow
def test_mlflow_2_gets_no_run_and_the_record_stays_spooled(tmp_path, isolated_environment):
    os.environ["DVC_ROOT"] = str(tmp_path)
    spool(Record(stage="report", dataset="shop", key="k", outputs={}))
    with serve_statuses({EXPERIMENTS: 200, LOGGED_MODELS: 404}) as (url, paths):
        os.environ["MLFLOW_TRACKING_URI"] = url
        assert "MLflow 2" in try_to_publish()
    assert paths == [EXPERIMENTS, LOGGED_MODELS]
    assert len(spooled()) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statuses", "request_count"),
    [({EXPERIMENTS: 404}, 1), ({EXPERIMENTS: 200, LOGGED_MODELS: 403}, 2)],
)
def test_an_outage_or_a_denied_permission_does_not_stop_the_pipeline(
    statuses, request_count, tmp_path, isolated_environment
):
    with serve_statuses(statuses) as (url, paths):
        os.environ |= {"DVC_ROOT": str(tmp_path), "MLFLOW_TRACKING_URI": url}
        check_server()
    assert len(paths) == request_count


def test_the_first_stage_stops_on_mlflow_2(project):
    with serve_statuses({EXPERIMENTS: 200, LOGGED_MODELS: 404}) as (url, _):
        project.environment["MLFLOW_TRACKING_URI"] = url
        result = project.run(sys.executable, "-m", "stages.configure", status=2)
    assert "MLflow 3" in result.stderr
