"""Requests a second, of one row each: an export's server beside 0.2.0's served ensemble.

Usage: python -m benchmarks.serving TABLE LABEL [FOLDER]

Run it in a clone. Both versions train their default models on the file TABLE. FOLDER keeps the two
projects, so that another run need not train them again.
"""

import http.client
import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd

from benchmarks.harness import ENVIRONMENT, checkout_of_version_2, measure, say
from classline.cli.init import create_project

LOOPBACK = "127.0.0.1"
YARDSTICK = "0.2.0 under MLflow"
SAME_MODEL = "the export of 0.2.0's ensemble"
OWN_MODEL = "the export of today's ensemble"
# The servers take turns, so that a drift in the machine's speed falls on all alike.
ROUNDS = 7
REQUESTS_IN_A_ROUND = 20
SECONDS_TO_START = 300
ENSEMBLE_ID = "SELECT model_id FROM logged_models WHERE name = 'ensemble'"


def main(table: str, label: str, kept: str | None = None) -> None:
    ENVIRONMENT.pop("PYTHONPATH", None)  # each project and export runs its own code
    rows = pd.read_csv(table, nrows=REQUESTS_IN_A_ROUND).drop(columns=label)
    records = json.loads(rows.to_json(orient="records"))
    bodies = [json.dumps({"dataframe_records": [record]}).encode() for record in records]
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        old, new = _projects(Path(kept or scratch).resolve(), Path(table).resolve(), label)
        ports = {YARDSTICK: stack.enter_context(_served_by_mlflow(old))}
        for title, project in ((SAME_MODEL, old), (OWN_MODEL, new)):
            export = scratch / f"{project.name}-export"
            model = project / "models/ensemble"
            measure(sys.executable, "-m", "classline", "export", export, "--model", model)
            ports[title] = stack.enter_context(_served(export, sys.executable, "-m", "classline"))
        _compare(ports, bodies)


def _compare(ports: dict[str, int], bodies: list[bytes]) -> None:
    answers = {title: _confidences(port, bodies) for title, port in ports.items()}  # warms up
    say("the same model", has_equal_answers=answers[SAME_MODEL] == answers[YARDSTICK])
    rates: dict[str, list[float]] = {title: [] for title in ports}
    for _ in range(ROUNDS):
        for title, port in ports.items():
            started = time.perf_counter()
            _confidences(port, bodies)
            rates[title].append(len(bodies) / (time.perf_counter() - started))
    for title, own in rates.items():
        ratios = [rate / theirs for rate, theirs in zip(own, rates[YARDSTICK], strict=True)]
        say(
            title,
            requests_a_second=median(own),
            ratio=median(ratios),
            lowest=min(ratios),
            highest=max(ratios),
        )


def _projects(folder: Path, table: Path, label: str) -> tuple[Path, Path]:
    """Returns a trained project of 0.2.0, and one of this version."""
    old = folder / "old"
    new = folder / "new"
    if not old.exists():
        checkout_of_version_2(old)
    if not new.exists():
        create_project(new)
    for project in (old, new):
        if not (project / "models/ensemble").exists():
            options = "--label", label, "--name", "table"
            measure(sys.executable, "-m", "classline", "add", table, *options, cwd=project)
            measure("dvc", "repro", cwd=project)
    return old, new


@contextmanager
def _served_by_mlflow(project: Path) -> Iterator[int]:
    store = project / "mlflow.db"
    with closing(sqlite3.connect(store)) as database:
        (model_id,) = database.execute(ENSEMBLE_ID).fetchone()
    command = "mlflow", "models", "serve", "-m", f"models:/{model_id}", "--env-manager", "local"
    with _served(project, *command, MLFLOW_TRACKING_URI=f"sqlite:///{store}") as port:
        yield port


@contextmanager
def _served(folder: Path, *command: str, **variables: str) -> Iterator[int]:
    """Starts a server on a free port, and gives the port once it answers."""
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    server = subprocess.Popen(
        [*command, "--port", str(port)],
        cwd=folder,
        env=ENVIRONMENT | variables,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    )
    try:
        deadline = time.monotonic() + SECONDS_TO_START
        while not _is_listening(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command} did not start in {folder}.")
            time.sleep(0.5)
        yield port
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def _is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex((LOOPBACK, port)) == 0


def _confidences(port: int, bodies: list[bytes]) -> list[Any]:
    """Posts each body in turn over one connection, and returns the answers' confidence."""
    found = []
    with closing(http.client.HTTPConnection(LOOPBACK, port)) as connection:
        for body in bodies:
            connection.request("POST", "/invocations", body, {"Content-Type": "application/json"})
            (answer,) = json.load(connection.getresponse())["predictions"]
            found.append(answer["confidence"])
    return found


if __name__ == "__main__":
    main(*sys.argv[1:])
