"""Holding the numerical libraries to one thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from threadpoolctl import threadpool_limits


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Threads sum in another order, so their number would change a result's bytes."""
    import_module("scipy.linalg")  # it has a BLAS of its own, and only a loaded one can be held
    with threadpool_limits(1):
        yield
