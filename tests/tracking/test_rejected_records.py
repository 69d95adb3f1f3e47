"""Which publishing errors remove a record from the spool."""

import os
import shutil

import pytest
import requests

from classline.tracking import publish
from classline.tracking.record import Record, spool

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _project_with_store(empty_store, tmp_path, isolated_environment):
    shutil.copy(empty_store, tmp_path)
    os.environ["DVC_ROOT"] = str(tmp_path)


def build_http_error(status, text):
    response = requests.Response()
    response.status_code = status
    return requests.HTTPError(text, response=response)


@pytest.mark.parametrize(
    ("error", "alias", "is_kept"),
    [
        (build_http_error(413, "Request Entity Too Large"), None, False),
        (build_http_error(413, "Request Entity Too Large"), "everywhere", True),
        (build_http_error(503, "Unavailable for url: /artifacts/413/model.json"), None, True),
        (PermissionError("Permission denied: 'mlartifacts/store-413'"), None, True),
    ],
)
def test_only_status_413_removes_a_record_and_never_a_promotion(error, alias, is_kept, monkeypatch):
    def raise_error(*_):
        raise error

    monkeypatch.setattr(publish, "publish", raise_error)
    spool(Record(stage="report", dataset="shop", key="k", outputs={}, alias=alias))
    assert str(error) in publish.try_to_publish()
    assert bool(publish.spooled()) is is_kept


def test_an_accepted_promotion_removes_an_earlier_rejected_one(monkeypatch):
    def reject_first(store, record, entry):
        if record.key == "first":
            raise build_http_error(413, "Request Entity Too Large")

    monkeypatch.setattr(publish, "move_alias", reject_first)
    for key, expected_count in (("first", 1), ("second", 0)):
        spool(Record(stage="champion", dataset="shop", key=key, outputs={}, alias="everywhere"))
        publish.try_to_publish()
        assert len(publish.spooled()) == expected_count
