"""Running commands in a scratch project, with each stage's time and memory."""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

import psutil

from classline.cli.init import create_project
from classline.models.classifier import Classifier, load_classifier
from classline.project.files import read_json
from classline.workspace import layout, params_file

VERSION_2 = "a2c478d"
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if name != "MLFLOW_TRACKING_URI"},
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    **{f"GIT_{role}_NAME": "Classline" for role in ("AUTHOR", "COMMITTER")},
    "EMAIL": "classline@localhost",
}

Task = TypeVar("Task")
Result = TypeVar("Result")


@dataclass
class Measured:
    seconds: float = 0
    output: str = ""
    # Of the largest process.
    gigabytes: float = 0
    # By model: all of its fits.
    fits: dict[str, float] = field(default_factory=dict)
    accuracies: dict[str, float] = field(default_factory=dict)


def measure(*command: str | Path, cwd: Path | None = None, may_answer_no: bool = False) -> Measured:
    result, started = Measured(), time.perf_counter()
    process = subprocess.Popen(
        command,
        cwd=cwd,
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    )

    def watch() -> None:
        while process.returncode is None:
            for pid in psutil.pids():  # by group, since a stage is no child of `dvc`
                with suppress(psutil.Error, ProcessLookupError):
                    if os.getpgid(pid) == process.pid:
                        used = psutil.Process(pid).memory_info().rss / 1e9
                        result.gigabytes = max(result.gigabytes, used)
            time.sleep(0.2)

    threading.Thread(target=watch, daemon=True).start()
    result.output, errors = process.communicate()
    result.seconds = time.perf_counter() - started
    if process.returncode not in (0, int(may_answer_no)):  # `check` and `compare` say no with 1
        raise RuntimeError(f"{command} failed:\n{errors}")
    return result


def on_each_core(run: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
    """Runs the tasks side by side. All that a task starts stays on one core."""
    cores: SimpleQueue[int] = SimpleQueue()
    for core in os.sched_getaffinity(0):
        cores.put(core)

    def on_free_core(task: Task) -> Result:
        core = cores.get()
        os.sched_setaffinity(0, [core])  # of this thread, and so of what it starts
        try:
            return run(task)
        finally:
            cores.put(core)

    with ThreadPoolExecutor(cores.qsize()) as pool:
        return list(pool.map(on_free_core, tasks))


def alternative(name: str) -> dict[str, float]:
    figures = json.loads(measure(sys.executable, "-m", "benchmarks.alternatives", name).output)
    say(name, **figures)
    return figures


@contextmanager
def scratch_project() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="classline-benchmark-") as folder:
        create_project(project := Path(folder) / "project")
        measure(sys.executable, "-m", "compileall", "-q", "classline", "stages", cwd=project)
        yield project


def checkout_of_version_2(folder: Path) -> Path:
    measure("git", "clone", "--quiet", "--no-checkout", Path(__file__).parents[1], folder)
    measure("git", "checkout", "--quiet", VERSION_2, cwd=folder)
    measure(sys.executable, "-m", "compileall", "-q", "classline", "stages", cwd=folder)
    return folder


def repro(project: Path, settings: dict[str, Any]) -> Measured:
    """Settings stay for later runs in the project."""
    params_file.update(project / layout.PARAMS, settings)
    result = measure("dvc", "repro", cwd=project)
    result.fits = {
        name: float(s) for name, s in re.findall(r"Fitted (\w+) in (\S+) s", result.output)
    }
    result.accuracies = accuracies(project, "test")
    return result


def best_model(project: Path) -> Classifier:
    return load_classifier(project / layout.MODELS / read_json(project / layout.METRICS)["best"])


def best_scores(project: Path) -> dict[str, float]:
    """Returns the test figures of the model that the project names best."""
    metrics = read_json(project / layout.METRICS)
    return metrics[metrics["best"]]["test"]


def accuracies(project: Path, block: str) -> dict[str, float]:
    metrics = read_json(project / layout.METRICS)
    models = [name for name in metrics if name not in ("best", "baseline")]
    return {name: metrics[name][block]["accuracy"] for name in models}


def say(title: str, **figures: object) -> None:
    texts = (f"{k} {v:.4g}" if isinstance(v, float) else f"{k} {v}" for k, v in figures.items())
    print(f"{title}: {', '.join(texts)}", flush=True)
