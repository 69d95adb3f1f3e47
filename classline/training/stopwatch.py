"""Telling the user how long a fit took."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def timed(name: str) -> Iterator[None]:
    started = time.perf_counter()
    cpu_started = _cpu_seconds()
    yield
    seconds = time.perf_counter() - started
    cpu_seconds = _cpu_seconds() - cpu_started
    print(f"Fitted {name} in {seconds:.1f} s, with {cpu_seconds:.1f} s of CPU.", flush=True)


def _cpu_seconds() -> float:
    """Counts those of this machine's workers too, once they have ended."""
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system
