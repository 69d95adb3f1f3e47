"""The lock that every writer of a project's datasets, champions and settings holds."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from classline.workspace import layout


@contextmanager
def lock_project(root: Path = Path()) -> Iterator[None]:
    """Wait for the write lock of the project at `root`, and hold it. The lock is reentrant."""
    lock = FileLock((root / layout.WRITE_LOCK).resolve(), is_singleton=True)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        print("Waiting for another command that is writing to this project.", file=sys.stderr)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
