"""Opening the MLflow store: the project's own, or the one at MLFLOW_TRACKING_URI."""

import os
import posixpath
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlsplit

from filelock import FileLock

from classline.project.files import draft_of
from classline.tracking.record import state_folder
from classline.tracking.servers import UnsupportedServerError, check_platform
from classline.workspace import layout
from classline.workspace.startup import configure_mlflow

if TYPE_CHECKING:
    from mlflow.entities import LoggedModel, Run

DATABASE = "mlflow.db"
DEFAULT_EXPERIMENT_ID = "0"
# Where MLflow keeps absolute paths to artifacts.
PATH_COLUMNS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}
# How long to wait for another process that is writing to SQLite.
BUSY_SECONDS = 30


def is_finished(run: "Run") -> bool:
    return run.info.status == "FINISHED"


def get_tracking_uri() -> str:
    return _from_project(os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{DATABASE}")


def is_registry_shared() -> bool:
    """Return whether other projects or clones may use the registry: it is outside this project."""
    uri = _from_project(os.environ.get("MLFLOW_REGISTRY_URI") or get_tracking_uri())
    root = layout.project_root()
    # Normalized, since `sqlite:///../team.db` starts at the project too.
    prefixes = (posixpath.normpath(prefix) + "/" for prefix in (_sqlite_uri(root), root.as_uri()))
    return not posixpath.normpath(uri).startswith(tuple(prefixes))


def check_server() -> None:
    """Raise `UnsupportedServerError` before any training. An outage is no error."""
    check_platform()
    if get_tracking_uri().startswith(("http://", "https://")):  # otherwise MLflow is not imported
        open_if_reachable()


def open_if_reachable() -> "Store | None":
    """Return the store, or None during an outage. Raise `UnsupportedServerError`."""
    try:
        store = Store()
        store.check_supported()
    except UnsupportedServerError:
        raise
    except Exception:  # publishing reports the reason
        return None
    return store


class Store:
    """An open MLflow store. Its methods take and return the ids of experiments and runs."""

    def __init__(self) -> None:
        check_platform()
        configure_mlflow()
        import mlflow  # slow
        from mlflow.store.db.db_types import DATABASE_ENGINES

        database = layout.project_root() / DATABASE
        self.artifacts = layout.project_root() / "mlartifacts"
        self.address = get_tracking_uri()
        scheme = urlsplit(self.address).scheme.partition("+")[0]
        self.is_local = scheme in ("sqlite", "file")
        # A server keeps the artifacts. A bare database has no place for them.
        self.is_server = not self.is_local and scheme not in DATABASE_ENGINES
        mlflow.set_tracking_uri(self.address)
        # Two processes that open a new SQLite store at once both crash.
        self.lock = FileLock(state_folder() / "store.lock")
        with self.lock:
            if self.address == _sqlite_uri(database):
                if not database.exists():
                    _create(database)
                _follow_move(database, self.artifacts)
            self.client: Any = mlflow.MlflowClient()

    def check_alive(self) -> None:
        self.client.search_experiments(max_results=1)

    def check_supported(self) -> None:
        """Raise `UnsupportedServerError` if the store is alive and has no logged models."""
        from mlflow.exceptions import MlflowException

        self.check_alive()
        if not self.is_server:
            return
        try:
            self.client.search_logged_models([DEFAULT_EXPERIMENT_ID], max_results=1)
        except MlflowException as error:
            # Any other error, such as a denied permission, comes from an endpoint that exists.
            if error.error_code == "ENDPOINT_NOT_FOUND":
                description = "a server without logged models, such as MLflow 2"
                raise UnsupportedServerError(description) from None

    def experiment(self, name: str) -> str:
        """Returns the id of the experiment with this name, and makes it if there is none."""
        with self.lock:
            existing = self.client.get_experiment_by_name(name)
            if existing and existing.lifecycle_stage == "active":
                return existing.experiment_id
            if existing:  # it stays deleted, but must give up its name
                self.client.restore_experiment(existing.experiment_id)
                retired = f"{name} (deleted {time.strftime('%Y-%m-%d %H:%M:%S')})"
                self.client.rename_experiment(existing.experiment_id, retired)
                self.client.delete_experiment(existing.experiment_id)
            location = None if self.is_server else (self.artifacts / name).as_uri()
            tags = {"mlflow.experimentKind": "custom_model_development"}
            return self.client.create_experiment(name, location, tags)

    def runs(self, experiment: str, key: str) -> list["Run"]:
        return self.client.search_runs([experiment], f"tags.key = '{key}'")

    def logged_models(self, experiment: str, run: str) -> list["LoggedModel"]:
        return self.client.search_logged_models([experiment], f"source_run_id = '{run}'")

    def discard_unfinished(self, experiment: str, key: str) -> None:
        for run in self.runs(experiment, key):
            if not is_finished(run):
                for model in self.logged_models(experiment, run.info.run_id):
                    self.client.delete_logged_model(model.model_id)
                self.client.set_terminated(run.info.run_id, "KILLED")
                self.client.delete_run(run.info.run_id)

    def start_run(self, experiment: str, stage: str, key: str, name: str | None = None) -> str:
        tags = {"stage": stage, "key": key}
        return self.client.create_run(experiment, tags=tags, run_name=name or stage).info.run_id

    def log_metrics(
        self, run: str, points: list[dict[str, float]], model: str | None = None
    ) -> None:
        """Logs each point's values. Its `epoch`, if it has one, is its step."""
        from mlflow.entities import Metric

        milliseconds = int(time.time() * 1000)
        metrics = []
        for point in points:
            step = int(point.get("epoch", 0))
            for name, value in point.items():
                if name != "epoch":
                    metrics.append(Metric(name, value, milliseconds, step, model_id=model))
        self.client.log_batch(run, metrics=metrics)


def _sqlite_uri(database: Path) -> str:
    return f"sqlite:///{quote(database.as_posix())}"


def _from_project(address: str) -> str:
    """Starts a relative path at the project, or a temporary experiment would lose its runs."""
    if address.startswith("sqlite:///"):
        path, mark, options = address.removeprefix("sqlite:///").partition("?")
        return _sqlite_uri(layout.project_root() / unquote(path)) + mark + options
    parts = urlsplit(address)
    if parts.scheme in ("", "file"):
        return (layout.project_root() / unquote(parts.path)).as_uri()
    return address


def _create(database: Path) -> None:
    """Makes a store elsewhere first, so that a kill cannot leave one with half of its tables."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with tempfile.TemporaryDirectory(dir=state_folder(), ignore_cleanup_errors=True) as folder:
        empty = Path(folder) / "empty.db"
        SqlAlchemyStore(_sqlite_uri(empty), (database.parent / "mlartifacts").as_uri())
        with draft_of(database) as draft:
            shutil.copy(empty, draft)  # MLflow keeps it open, so Windows could not move it


def _follow_move(database: Path, artifacts: Path) -> None:
    """Points a moved or copied project's store at the artifacts that came along."""
    with closing(sqlite3.connect(database, timeout=BUSY_SECONDS)) as connection, connection:
        locations = connection.execute("SELECT artifact_location FROM experiments").fetchall()
        marker = f"/{artifacts.name}/"
        new = artifacts.as_uri() + "/"
        roots = {location.rpartition(marker)[0] + marker for (location,) in locations}
        old_roots = [root for root in roots if root.startswith("file:") and root != new]
        for old in old_roots:
            for table, column in PATH_COLUMNS.items():
                connection.execute(
                    f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, new)
                )
