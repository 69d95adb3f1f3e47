"""Joining a Ray cluster, or starting one here. A process stays joined until it ends."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

from joblib import cpu_count

from classline.parallel.ordered_map import CLUSTER
from classline.project.errors import UserError

CONNECT_SECONDS = 10
# Ray reads these on import.
RAY_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Otherwise, under `uv run`, Ray uploads the whole working directory to the cluster.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}


class ClusterError(UserError):
    """The cluster cannot do any of the work, whatever that is."""


@contextmanager
def no_calls_out() -> Iterator[None]:
    """Stops a Ray head that starts in the block from calling out. Enter it before importing Ray.

    Even with usage statistics off, the head's API server asks cloud metadata addresses where it
    runs and reports that they are off. No option leaves that server out, and Classline needs none.
    """
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # loopback only, on Linux too
    os.environ.update(RAY_ENVIRONMENT)
    with patch("ray._private.node.Node.start_api_server"):
        yield


def start_here() -> None:
    with no_calls_out():
        _init("local", num_cpus=cpu_count(), include_dashboard=False)


@cache
def join(address: str) -> None:
    if not find_spec("ray"):
        raise UserError('A cluster needs Ray. In the project, run: pip install -e ".[ray]"')
    os.environ.update(RAY_ENVIRONMENT)
    from ray.exceptions import AuthenticationError

    try:
        if address != "auto":  # Ray itself would keep trying for minutes
            check_answers(address)
        _init(address)
    except (OSError, RuntimeError, ValueError) as error:
        reason = " ".join(str(error).split())
        if isinstance(error, AuthenticationError):
            advice = (
                "Set RAY_AUTH_TOKEN to the content of ~/.ray/auth_token on its head. If it was "
                "started without a token, set RAY_AUTH_MODE=disabled."
            )
            reason = "it wants a token, and this machine has none or another."
        elif "Version mismatch" in reason:
            advice = "Install the same versions of Python and Ray here and on every node."
        else:
            advice = (
                "Give its head as HOST:PORT, from one of its nodes. To make this machine one: "
                f"ray start --address=HOST:PORT --num-cpus=0\nTo work without it, unset {CLUSTER}."
            )
        raise ClusterError(
            f"Could not join the Ray cluster at {address}: {reason}\n{advice}"
        ) from None


def check_answers(address: str) -> None:
    """Raises an OSError or a ValueError unless something listens at the address."""
    host, _, port = address.rpartition(":")
    if not port.isdecimal() or int(port) >= 2**16:
        raise ValueError("it names no port.")
    socket.create_connection((host.strip("[]"), int(port)), timeout=CONNECT_SECONDS).close()


def _init(address: str, **options: object) -> None:
    """Each node gets this copy of the code."""
    import ray

    runtime_env = {
        "py_modules": [str(Path(__file__).parents[1])],
        "excludes": ["__pycache__"],
        "env_vars": {CLUSTER: ""},  # a task does its own work
    }
    # That thread prints pages on each worker that is lost, although its task just runs again.
    with patch("ray._private.worker.listen_error_messages"):
        ray.init(
            address,
            runtime_env=runtime_env,
            log_to_driver=False,
            logging_level=logging.CRITICAL,
            **options,
        )
