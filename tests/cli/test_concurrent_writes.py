"""Commands that write one project take turns."""

import subprocess

import pytest

from classline.ingest.formats.load import read_source
from classline.workspace.dataset_files import read_dataset_file
from classline.workspace.project_lock import lock_project
from classline.workspace.snapshots import locate
from tests.samples import customers

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:dvc")


def start_blocked_command(project, *arguments):
    """Start the command, and return its process once it waits for the lock."""
    process = subprocess.Popen(
        ["classline", *map(str, arguments)],
        cwd=project.path,
        env=project.environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    assert "Waiting" in process.stderr.readline()
    return process


def test_simultaneous_appends_keep_both_files(project, tmp_path, monkeypatch):
    table = customers(300)
    for index in range(3):
        table[100 * index : 100 * (index + 1)].to_csv(tmp_path / f"{index}.csv", index=False)
    project.classline("add", tmp_path / "0.csv", "--name", "shop")

    with lock_project(project.path):
        options = ("--name", "shop", "--append")
        paths = (tmp_path / "1.csv", tmp_path / "2.csv")
        processes = [start_blocked_command(project, "add", path, *options) for path in paths]
    for process in processes:
        _, errors = process.communicate(timeout=300)
        assert process.returncode == 0, errors

    monkeypatch.chdir(project.path)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", project.environment["DVC_SITE_CACHE_DIR"])
    source = read_dataset_file("shop").source
    assert len(read_source(source, locate("shop", source)).index) == 300


def test_promote_and_upgrade_wait_for_the_same_lock(project):
    with lock_project(project.path):
        processes = [start_blocked_command(project, name) for name in ("promote", "upgrade")]
        assert [process.poll() for process in processes] == [None, None]
        for process in processes:
            process.kill()
            process.communicate()
