"""`classline ui`: MLflow's web page, sized for one person."""

import os
import sys

from classline.config.validation import read_yaml
from classline.project.errors import UserError, without_credentials
from classline.tracking.result_view import link
from classline.tracking.store import Store
from classline.workspace import layout
from classline.workspace.system import become

# By default a server is 16 processes, most of them for jobs that only its GenAI features submit.
SMALL_SERVER = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_WORKERS": "1"}


def run(port: int) -> None:
    store = Store()
    if store.is_server:
        raise UserError(f"The runs are on a server. Open {without_credentials(store.address)}")
    dataset = read_yaml(layout.PARAMS).get("dataset")
    experiment = store.client.get_experiment_by_name(dataset) if dataset else None
    address = link(f"http://127.0.0.1:{port}", experiment)
    print(f"Open {address}", flush=True)
    command = [sys.executable, "-m", "mlflow", "ui", "--port", str(port)]
    environment = os.environ | SMALL_SERVER | {"MLFLOW_BACKEND_STORE_URI": store.address}
    become(command, environment)
