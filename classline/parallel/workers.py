"""Processes on this machine that help this one, once its work has proved slow."""

import gc
import math
import os
import queue
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from typing import Any, NamedTuple

import psutil
from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from classline.parallel.memory import get_available_bytes
from classline.parallel.workload import Workload
from classline.project.progress import SILENCE

# A worker pays once the work that is left would take this many times as long as its start.
PAYS_FROM = 3
SECONDS_BETWEEN_LOOKS = 0.1


class Task(NamedTuple):
    item: Any
    outcome: Future[Any]


def processes_for(workload: Workload, cores: int, free_bytes: int) -> int:
    """Counts the processes to share the items among, this one included.

    On two cores, five items end sooner as three and then two than as two, two and one.

    >>> processes_for(Workload(items=5, bytes_each=10), cores=2, free_bytes=100)
    3
    """
    rounds = max(workload.items // cores, 1)
    useful = math.ceil(workload.items / rounds)
    affordable = free_bytes // max(workload.bytes_each, 1)
    return max(min(useful, affordable), 1)


class Workers:
    """This process never waits for a worker to start: whichever is free takes the next item."""

    def __init__(self, function: Callable[[Any], Any], workload: Workload) -> None:
        self._function = function
        self._workload = workload
        # None tells a thread to end.
        self._waiting: queue.SimpleQueue[Task | None] = queue.SimpleQueue()
        self._is_closed = threading.Event()
        self._executors: list[ProcessPoolExecutor] = []
        self._starting = threading.Lock()
        self._count = processes_for(workload, cpu_count(), get_available_bytes()) - 1
        # joblib replaces a worker that has grown, and warns of it.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        workload.warm_up()
        self._items_left = workload.items
        self._item_started = time.monotonic()
        for _ in range(self._count):
            threading.Thread(target=self._feed_a_worker, daemon=True).start()

    def map(self, items: Iterable[Any]) -> Iterator[Any]:
        tasks = [Task(item, Future()) for item in items]
        for task in tasks[1:]:
            self._waiting.put(task)
        for task in tasks[:1]:
            self._run_here(task)
        for task in tasks:
            while not task.outcome.done() and (unclaimed := self._claim()):
                self._run_here(unclaimed)
            try:
                result = task.outcome.result()
            except BrokenExecutor:
                print("A worker died, so this process does its work again.", file=sys.stderr)
                result = self._function(task.item)
            yield result

    def close(self) -> None:
        with self._starting:
            self._is_closed.set()
        for executor in self._executors:
            executor.shutdown(kill_workers=True)
        for _ in range(self._count):
            self._waiting.put(None)

    def _claim(self) -> Task | None:
        try:
            return self._waiting.get_nowait()
        except queue.Empty:
            return None

    def _run_here(self, task: Task) -> None:
        task.outcome.set_result(self._function(task.item))
        self._item_started = time.monotonic()
        self._items_left -= 1

    def _would_pay(self) -> bool:
        """Takes each item that is left to be as slow as the present one has been so far."""
        seconds_left = self._items_left * (time.monotonic() - self._item_started)
        return seconds_left > PAYS_FROM * self._workload.seconds_to_warm_up

    def _feed_a_worker(self) -> None:
        while not self._would_pay():
            if self._is_closed.wait(SECONDS_BETWEEN_LOOKS):
                return
        with self._starting:
            if self._is_closed.is_set():
                return
            executor = ProcessPoolExecutor(
                max_workers=1,
                initializer=_become_worker,
                initargs=(os.getpid(), gc.get_threshold()),
                env={SILENCE: "1"},
            )
            self._executors.append(executor)
            warming_up = executor.submit(self._workload.warm_up)
        if warming_up.exception():
            return
        while task := self._waiting.get():
            try:
                task.outcome.set_result(executor.submit(self._function, task.item).result())
            except BaseException as error:
                task.outcome.set_exception(error)
                return


def _become_worker(parent: int, garbage_thresholds: tuple[int, int, int]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    gc.set_threshold(*garbage_thresholds)
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()


def _end_with(parent: int) -> None:
    """A parent that is killed cannot end its workers."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(SECONDS_BETWEEN_LOOKS)
    os._exit(1)
