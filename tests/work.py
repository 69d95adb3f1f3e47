"""Functions for workers to run, which must be in a module that they can import."""

import os
import signal
import sys
import time
from pathlib import Path

from classline.parallel.ordered_map import ordered_map
from classline.parallel.workload import Workload
from classline.project.errors import UserError, exit_on_user_error
from classline.project.files import tree_hash
from classline.training.members import fit_member

EAGER = Workload(items=4, seconds_to_warm_up=0)


def once_a_worker_has_begun(folder, parent, in_worker, item):
    """Returns the item and the process. The parent's first item lasts until a worker has one."""
    if os.getpid() != parent:
        (folder / str(os.getpid())).touch()
        in_worker()
    deadline = time.monotonic() + 120
    while not any(folder.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return item, os.getpid()


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def refuse():
    raise UserError("Lower the rate.")


def note_process_and_sleep(folder):
    (folder / str(os.getpid())).touch()
    time.sleep(600)


def outcome(fitted, folder):
    fitted.member.save(folder)
    return tree_hash(folder), fitted.held_out_logits.tobytes()


def outcome_of_job(data, job, folder):
    return outcome(
        fit_member(data.examples, data.info.input_schema, len(data.classes), job), folder
    )


if __name__ == "__main__":
    from tests.work import note_process_and_sleep as sleep

    with exit_on_user_error(), ordered_map(sleep, EAGER) as run:
        list(run([Path(sys.argv[1])] * 4))
