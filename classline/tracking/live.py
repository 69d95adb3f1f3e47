"""Curves in MLflow while training runs.

A second process does the publishing, so that neither MLflow's import nor an outage can slow or
fail the training. If it fails, `track` publishes the same run from the spool.
"""

import json
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import IO

from classline.project.files import write_text
from classline.tracking.publish import MARKER, key_lock, publish, spooled, started_note
from classline.tracking.store import Store, is_finished
from classline.workspace.startup import collect_garbage_seldom

# A curve that is done by then is not worth a second process. `track` publishes it.
SECONDS_BEFORE_LIVE = 12
# A write for each quick epoch would take a core from the training.
SECONDS_BETWEEN_WRITES = 1


@contextmanager
def live_curve(stage: str, dataset: str, key: str) -> Iterator[Callable[[dict[str, float]], None]]:
    """Gives the function to call after each epoch. Log the stage before leaving the block."""
    # Should this be killed, whatever runs next reaches `track`, which closes the run.
    MARKER.unlink(missing_ok=True)
    with closing(_Sender(stage, dataset, key)) as sender:
        yield sender.send


class _Sender:
    """Passes points to the publishing process, which it starts once training has proved slow."""

    def __init__(self, stage: str, dataset: str, key: str) -> None:
        self.arguments = (stage, dataset, key)
        self.live_from = time.monotonic() + SECONDS_BEFORE_LIVE
        self.unsent = ""
        self.pipe: IO[bytes] | None = None

    def send(self, point: dict[str, float]) -> None:
        self.unsent += json.dumps(point) + "\n"
        if time.monotonic() <= self.live_from:
            return
        with suppress(OSError):
            if self.pipe is None:
                self.pipe = _start_follower(*self.arguments)
            self.pipe.write(self.unsent.encode())
        self.unsent = ""

    def close(self) -> None:
        if self.pipe:
            self.pipe.close()


def _start_follower(stage: str, dataset: str, key: str) -> IO[bytes]:
    follower = subprocess.Popen(
        [sys.executable, "-m", __name__, stage, dataset, key],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,  # to outlive a Ctrl-C and close the run
    )
    assert follower.stdin
    return follower.stdin


def _follow(stage: str, dataset: str, key: str) -> None:
    """Publishes the points that arrive on standard input, and then the stage's record."""
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()

    def drain() -> None:  # at once, or a full pipe would stall the training
        for line in sys.stdin:
            lines.put(line)
        lines.put("")  # marks the end

    reader = threading.Thread(target=drain, daemon=True)
    reader.start()
    with key_lock(key, timeout=0):
        store = Store()
        store.check_supported()
        experiment = store.experiment(dataset)
        if any(is_finished(run) for run in store.runs(experiment, key)):
            return
        write_text(started_note(key), dataset)
        run = store.start_run(experiment, stage, key)
        while True:
            batch = [lines.get()]  # waits for the next epoch
            while not lines.empty():
                batch.append(lines.get())
            store.log_metrics(run, [json.loads(line) for line in batch if line])
            if not batch[-1]:
                break
            reader.join(SECONDS_BETWEEN_WRITES)
        entries = spooled(key)
        if entries:
            record, folder = entries[-1]
            publish(store, record, folder, run)
        store.discard_unfinished(experiment, key)
        started_note(key).unlink()


if __name__ == "__main__":
    collect_garbage_seldom()
    _follow(*sys.argv[1:])
