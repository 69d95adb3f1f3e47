import os
import signal
import subprocess
import sys
from functools import partial

import psutil
import pytest

from classline.parallel.ordered_map import ordered_map
from classline.parallel.workers import processes_for
from classline.parallel.workload import Workload
from classline.project.errors import UserError
from classline.project.progress import SILENCE
from tests import work
from tests.project import ROOT, wait_for

pytestmark = pytest.mark.skipif(psutil.cpu_count() < 2, reason="workers need a second core")


def shared_out(folder, in_worker):
    function = partial(work.once_a_worker_has_begun, folder, os.getpid(), in_worker)
    with ordered_map(function, work.EAGER) as run:
        return list(run("abcd"))


def processes(folder):
    return [int(path.name) for path in folder.iterdir()]


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_results_keep_their_order_and_the_workers_end_with_the_block(tmp_path):
    items, pids = zip(*shared_out(tmp_path, in_worker=int), strict=True)
    assert items == tuple("abcd")
    assert pids[0] == os.getpid()
    assert set(pids) > {os.getpid()}
    assert not any(map(is_running, processes(tmp_path)))


def test_quick_work_starts_no_process():
    before = set(psutil.Process().children())
    with ordered_map(abs, Workload(items=3, seconds_to_warm_up=1000)) as run:
        assert list(run([-1, -2, -3])) == [1, 2, 3]
        assert set(psutil.Process().children()) <= before


@pytest.mark.skipif(sys.platform == "win32", reason="it needs SIGKILL")
def test_the_item_of_a_worker_that_dies_is_done_again(tmp_path, capsys):
    assert shared_out(tmp_path, work.die) == [(item, os.getpid()) for item in "abcd"]
    assert "A worker died" in capsys.readouterr().err


def test_a_workers_message_for_the_user_arrives_as_it_is(tmp_path):
    with pytest.raises(UserError, match=r"^Lower the rate\.$"):
        shared_out(tmp_path, work.refuse)


@pytest.mark.parametrize(
    ("items", "cores", "free_gigabytes", "expected"),
    [(5, 1, 99, 1), (4, 2, 99, 2), (5, 16, 99, 5), (40, 16, 99, 20), (5, 16, 7, 3), (5, 16, 1, 1)],
)
def test_the_processes_fit_the_cores_and_the_memory(items, cores, free_gigabytes, expected):
    workload = Workload(items=items, bytes_each=2 * 10**9)
    assert processes_for(workload, cores, free_gigabytes * 10**9) == expected


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it needs process groups")
@pytest.mark.parametrize("is_killed", [False, True], ids=["Ctrl-C", "killed"])
def test_busy_workers_do_not_outlive_the_program(is_killed, tmp_path):
    command = [sys.executable, "-m", "tests.work", tmp_path]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, process_group=0) as program:
        try:
            wait_for(lambda: len(processes(tmp_path)) > 1)
            if is_killed:
                program.kill()
            else:
                os.killpg(program.pid, signal.SIGINT)
            wait_for(lambda: not any(map(is_running, processes(tmp_path))), seconds=60)
            if not is_killed:
                assert (program.stderr.read(), program.wait()) == (b"Interrupted.\n", 130)
        finally:
            for pid in filter(is_running, processes(tmp_path)):
                os.kill(pid, signal.SIGKILL)


def test_a_progress_bar_in_a_killed_worker_leaks_no_semaphore():
    program = (
        "import multiprocessing, os, signal\n"
        "from classline.project.progress import progress_bar\n"
        "multiprocessing.set_start_method('spawn')\n"
        "progress_bar('fit', 5, 'steps')\n"
        "os.kill(os.getpid(), signal.SIGKILL)"
    )
    environment = os.environ | {SILENCE: "1"}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (-signal.SIGKILL, b"")
