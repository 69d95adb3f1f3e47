import os
from unittest.mock import patch

import pytest

from classline.tracking.store import Store


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """A database to copy, which is quicker than creating MLflow's tables again."""
    directory = tmp_path_factory.mktemp("empty")
    with patch.dict(os.environ, DVC_ROOT=str(directory)):
        os.environ.pop("MLFLOW_TRACKING_URI", None)
        Store()
    return directory / "mlflow.db"


@pytest.fixture
def isolated_environment():
    """Undo what opening a store changes in this process."""
    import mlflow

    with patch.dict(os.environ):
        yield
        mlflow.set_tracking_uri(None)
