"""A real project in a temporary folder, driven through the real commands."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from classline.cli.init import create_project
from classline.workspace import params_file

ROOT = Path(__file__).parents[1]
IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Classline"), ("EMAIL", "classline@localhost"))
}


class Project:
    def __init__(self, path):
        self.path = path
        tools = str(Path(sys.executable).parent)
        self.environment = {
            **os.environ,
            **IDENTITY,
            "PATH": os.pathsep.join([tools, os.environ["PATH"]]),
            "CLASSLINE_CACHE": str(path.parent / "downloads"),
            "DVC_SITE_CACHE_DIR": str(path.parent / "dvc-site-cache"),
        }
        self.environment.pop("PYTEST_CURRENT_TEST", None)

    @classmethod
    def create(cls, path):
        create_project(path)
        return cls(path)

    def copy(self, path):
        return Project(Path(shutil.copytree(self.path, path, symlinks=True)))

    def __truediv__(self, name):
        return self.path / name

    def run(self, *command, status=0, **options):
        options = {"cwd": self.path, "env": self.environment, "timeout": 600} | options
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
        succeeded = done.returncode != 0 if status == "failure" else done.returncode == status
        assert succeeded, f"{command} gave {done.returncode}\n{done.stdout}\n{done.stderr}"
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def dvc(self, *arguments, **options):
        return self.run("dvc", *arguments, **options)

    def classline(self, *arguments, **options):
        return self.run("classline", *arguments, **options)

    def git(self, *arguments):
        return self.run("git", *arguments).stdout.strip()

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", "Change")

    def set(self, values):
        params_file.update(self / "params.yaml", values)

    def edit(self, name):
        with (self / name).open("a") as file:
            file.write("# edited\n")

    def json(self, name):
        return json.loads((self / name).read_text())

    @contextmanager
    def start(self, *command):
        """In the background, as a process group that ends with the block."""
        with (self.path.parent / f"{Path(command[0]).name}.log").open("w") as log:
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=self.path,
                env=self.environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        process.log = Path(log.name)
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    @property
    def mlflow(self):
        from mlflow import MlflowClient

        own = f"sqlite:///{self / 'mlflow.db'}"
        return MlflowClient(self.environment.get("MLFLOW_TRACKING_URI", own))

    def runs(self, stage=None):
        client = self.mlflow
        experiments = [experiment.experiment_id for experiment in client.search_experiments()]
        return client.search_runs(experiments, f"tags.stage = '{stage}'" if stage else "")


def stages_run(done):
    return set(re.findall(r"Running stage '(.+)'", done.stdout))


def verdicts(markdown):
    rows = [
        line.strip("| ").split("|") for line in markdown.partition("| model ")[2].splitlines()[2:]
    ]
    return {row[0].strip(): row[-1].strip() for row in rows if len(row) == 5}


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened"
        time.sleep(0.05)
    return result
