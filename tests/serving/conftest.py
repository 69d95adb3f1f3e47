import pytest

from tests.serving.server import Server


@pytest.fixture
def serve(monkeypatch):
    """Loads a model's folder as MLflow's server does, and undoes what that changes in MLflow."""
    from mlflow.pyfunc import scoring_server

    for parser in ("parse_csv_input", "parse_parquet_input", "_parse_json_data"):
        monkeypatch.setattr(scoring_server, parser, getattr(scoring_server, parser))
    return Server
