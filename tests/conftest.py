import os
import signal
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from classline.workspace.startup import collect_garbage_seldom
from tests.project import Project
from tests.stored.archives import unpack

SLOW_FIXTURES = {"project", "_quick", "browser"}

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

os.environ["HF_HUB_OFFLINE"] = "1"  # only the integration tests download
for name in ("CLASSLINE_CLUSTER", "CLASSLINE_MIRROR", "DVC_ROOT", "MLFLOW_TRACKING_URI"):
    os.environ.pop(name, None)
os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "ORT_DISABLE_TELEMETRY": "1"}
# Idle BLAS threads spin, on cores that the other tests need.
os.environ["OPENBLAS_THREAD_TIMEOUT"] = "4"
collect_garbage_seldom()
# A suite started in the background ignores Ctrl-C, and would hand that on to what it interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        # A file's own fixture is made once if its tests go to one worker. The rest fill the gaps.
        if any(hasattr(item.module, name) for name in item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
        # What `make unit` leaves out. A file that imports Project makes projects of its own.
        if SLOW_FIXTURES.intersection(item.fixturenames) or hasattr(item.module, "Project"):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def project(tmp_path):
    """A new project that has not run."""
    return Project.create(tmp_path / "project")


@pytest.fixture(scope="session")
def _quick(tmp_path_factory, worker_id):
    """Made by the first worker that needs it, for all of them."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent
    with FileLock(shared / "quick.lock"):
        if not (shared / "quick").exists():
            project = Project.create(tmp_path_factory.mktemp("quick") / "project")
            project.set({"dataset": "iris", "models": ["sgd"]})
            project.dvc("repro")
            project.commit()
            (shared / "quick").write_text(str(project.path))
    return Project(Path((shared / "quick").read_text()))


@pytest.fixture
def quick(_quick, tmp_path):
    """A project that has run one quick model on Iris and committed it, then moved."""
    return _quick.copy(tmp_path / "my prójèct")


@pytest.fixture(scope="session")
def version_2(tmp_path_factory):
    return unpack("0.2.0", tmp_path_factory.mktemp("version_2"))


@pytest.fixture(scope="session")
def version_3(tmp_path_factory):
    return unpack("0.3.0", tmp_path_factory.mktemp("version_3"))


@pytest.fixture(scope="session")
def browser():
    from tests.browser import chromium

    with chromium() as browser:
        yield browser
