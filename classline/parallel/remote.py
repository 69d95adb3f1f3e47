"""A function that runs on the nodes of the Ray cluster which this process has joined."""

import os
import pickle
import socket
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any

from joblib import cpu_count

from classline.parallel.cluster import ClusterError, check_answers
from classline.project.errors import UserError
from classline.project.libraries import versions

# For a task whose worker or node is lost.
RETRIES = 2
SECONDS_BETWEEN_CHECKS = 3

# Ray's handle on a running task.
Task = Any


class TaskFailed(UserError):
    """A task raised an error, or lost its worker too often."""


def cores_of_largest_node() -> int:
    """Counts no more than this machine has, so that a fit runs on as many threads there as here."""
    largest = max(node.get("CPU", 0) for node in _living_nodes())
    return max(min(int(largest), cpu_count()), 1)


def reserve(
    nodes: list[Mapping[str, float]], cores: int, can_use_gpu: bool
) -> tuple[dict[str, int], int]:
    """Returns what each task reserves, and how many tasks the nodes hold at once.

    >>> reserve([{"CPU": 8}, {"CPU": 3}], cores=2, can_use_gpu=False)
    ({'cpu': 2, 'gpu': 0}, 5)
    """
    with_gpu = [node for node in nodes if node.get("GPU", 0) >= 1 and node.get("CPU", 0) >= 1]
    gpus = 1 if can_use_gpu and with_gpu else 0
    usable = with_gpu if gpus else nodes
    largest = int(max((node.get("CPU", 0) for node in usable), default=0))
    # Ray would wait for a large enough node for ever.
    if not largest:
        raise ClusterError("No node of the Ray cluster offers a core. Start one, and run again.")
    if cores > largest:
        raise ClusterError(
            f"--cores is {cores}, and the largest node{' with a GPU' if gpus else ''} offers "
            f"{largest}. Lower --cores, or add a larger node."
        )
    at_once = 0
    for node in usable:
        tasks = node.get("CPU", 0) // cores
        if gpus:
            tasks = min(tasks, node["GPU"])
        at_once += int(tasks)
    return {"cpu": cores, "gpu": gpus}, at_once


class RemoteFunction:
    """The function, with the data that it holds, reaches each node once."""

    def __init__(self, function: Callable[[Any], Any], cores: int, may_use_gpu: bool) -> None:
        import ray

        nodes = _living_nodes()
        self._node_count = len(nodes)
        self._reserved, self.at_once = reserve(nodes, cores, may_use_gpu)
        self._function = ray.put(function)
        self._versions = versions(with_jax=may_use_gpu)
        as_task = ray.remote(num_cpus=cores, num_gpus=self._reserved["gpu"], max_retries=RETRIES)
        self._task = as_task(_run_on_node)

    def map(self, items: Iterable[Any]) -> Iterator[Any]:
        """Takes only as many items ahead as keep the nodes busy."""
        running: deque[Task] = deque()
        try:
            for item in items:
                running.append(self.start(item))
                if len(running) > 2 * self.at_once:
                    yield self.result(running.popleft())
            while running:
                yield self.result(running.popleft())
        except TaskFailed as error:
            raise UserError(f"A task failed on Ray. {error}") from None

    def start(self, item: Any) -> Task:
        # In a list and as bytes, neither is opened before the node's versions have been checked.
        cores = self._reserved["cpu"]
        return self._task.remote(self._versions, cores, [self._function], pickle.dumps(item))

    def first_finished(self, tasks: list[Task]) -> Task:
        import ray

        while True:
            finished, _ = ray.wait(tasks, timeout=SECONDS_BETWEEN_CHECKS)
            if finished:
                return finished[0]
            self._check_cluster()

    def result(self, task: Task) -> Any:
        import ray
        from ray.exceptions import RayError

        try:
            return ray.get(self.first_finished([task]))
        except RayError as error:
            cause = getattr(error, "cause", None)
            if isinstance(cause, UserError):
                raise cause from None
            raise TaskFailed(str(error).strip().splitlines()[-1]) from None

    def _check_cluster(self) -> None:
        import ray

        try:
            check_answers(ray.get_runtime_context().gcs_address)
        except OSError:
            raise ClusterError("The Ray cluster's head no longer answers.") from None
        nodes = _living_nodes()
        if len(nodes) < self._node_count:
            print("The cluster lost a node. The others take over its work.", file=sys.stderr)
        self._node_count = len(nodes)
        cores = self._reserved["cpu"]
        gpus = self._reserved["gpu"]
        if not any(node.get("CPU", 0) >= cores and node.get("GPU", 0) >= gpus for node in nodes):
            raise ClusterError("The Ray cluster has no node left that is large enough. Run again.")


def _living_nodes() -> list[Mapping[str, float]]:
    import ray

    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _run_on_node(expected: dict[str, str], cores: int, function: list[Any], item: bytes) -> Any:
    installed = _versions_here()
    for library, version in expected.items():
        if installed.get(library) != version:
            raise ClusterError(
                f"The Ray node {socket.gethostname()} has {library} "
                f"{installed.get(library, 'missing')}, and this project has {version}. Install the "
                "project's requirements.lock on every node, and start Ray again."
            )
    os.environ["LOKY_MAX_CPU_COUNT"] = str(cores)  # what `cpu_count` gives
    return _fetched(*function)(pickle.loads(item))


@cache
def _versions_here() -> dict[str, str]:
    return versions(with_jax=True)


@lru_cache(maxsize=1)
def _fetched(function: Any) -> Callable[[Any], Any]:
    """Keeps the function between tasks, and with it any network that it has opened."""
    import ray

    return ray.get(function)
