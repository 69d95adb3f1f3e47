"""An export's server on a real socket, and MLflow's own handling of a request without one."""

import json
import threading
from contextlib import contextmanager

import pandas as pd
import requests
import uvicorn

from classline.serving.server import create_config
from tests.servers import free_port


@contextmanager
def run_export_server(classifier, **options):
    config = create_config(classifier, port=free_port(), log_config=None, **options)
    server = uvicorn.Server(config)
    listener = config.bind_socket()
    listener.listen()
    thread = threading.Thread(target=server.run, args=[[listener]])
    thread.start()
    try:
        yield server
    finally:
        server.should_exit = True
        thread.join()


def get_url(server):
    return f"http://127.0.0.1:{server.config.port}"


def post(url, body):
    if isinstance(body, str):
        headers = {"Content-Type": "text/csv; charset=UTF-8"}
        return requests.post(f"{url}/invocations", body.encode(), headers=headers)
    return requests.post(f"{url}/invocations", json=body)


class Server:
    def __init__(self, folder):
        from mlflow.models import Model
        from mlflow.pyfunc import PyFuncModel

        from classline.serving import pyfunc
        from classline.tracking.signature import describing_signature

        served = pyfunc._load_pyfunc(str(folder))
        manifest = served.classifier.manifest
        signature = describing_signature(manifest.input_schema, manifest.classes, manifest.decision)
        flavors = {"python_function": {"loader_module": pyfunc.__name__}}
        self.model = PyFuncModel(Model(signature=signature, flavors=flavors), served)

    def post(self, body):
        from mlflow.pyfunc.scoring_server import invocations

        media_types = {str: "text/csv", bytes: "application/vnd.apache.parquet"}
        kind = media_types.get(type(body), "application/json")
        signature = self.model.metadata.signature
        text = body if type(body) in media_types else json.dumps(body)
        response = invocations(text, kind, self.model, signature.inputs)
        assert response.status == 200
        answers = pd.DataFrame(json.loads(response.response)["predictions"])
        assert list(answers) == signature.outputs.input_names()
        return answers
