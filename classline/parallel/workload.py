"""What a map must know of its work, to choose where it runs."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    # The items that could run side by side.
    items: int = 1
    # Whether one item keeps all of a machine's cores busy, through threads of its own.
    takes_all_cores: bool = False
    may_use_gpu: bool = False
    # Of the memory that a process needs for one item.
    bytes_each: int = 0
    # What a new process must do before it is of any use, and about how long that takes.
    warm_up: Callable[[], object] = lambda: None
    seconds_to_warm_up: float = 1
