"""What a program does first: find its project, and prepare for slow imports."""

import gc
import logging
import os
from pathlib import Path

from classline.workspace import layout

# The folder that holds the running package: a project, or where a wheel was installed.
CODE_ROOT = Path(__file__).absolute().parents[2]
MLFLOW_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # The spool does the retrying, so a dead server costs seconds.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
}
# New objects between two collections of garbage. Python's default is 2,000 or fewer.
OBJECTS_BETWEEN_COLLECTIONS = 50_000


def enclosing_project() -> Path | None:
    """Finds the project that the current folder is in."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / layout.PIPELINE).is_file() and (folder / "classline/cli/main.py").is_file():
            return folder
    return None


def configure_mlflow() -> None:
    """Sets MLflow's environment, which it reads on import."""
    for name, value in MLFLOW_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    # After Ctrl-C in a query, SQLAlchemy logs a traceback for the cursor that it cannot close.
    logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)


def collect_garbage_seldom() -> None:
    """Saves the quarter of the start-up that searching the libraries' objects would take."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
