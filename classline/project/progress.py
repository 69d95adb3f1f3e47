"""Progress of long work. Quick work stays silent."""

import os
import sys
import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tqdm import tqdm

# In a log each update stays as a line, so there are few.
SECONDS_BETWEEN_LOG_LINES = 10
SECONDS_BEFORE_BAR = 1
SECONDS_BETWEEN_REDRAWS = 0.2
# Set in a worker, since several processes' bars would overwrite each other.
SILENCE = "CLASSLINE_NO_PROGRESS"
WORKER_LOCK = threading.RLock()


def progress_bar(title: str, total: int, unit: str) -> "tqdm":
    """Returns a bar on standard error, which shows only once the work has proved slow."""
    from tqdm import tqdm  # a model's file imports this one, and its export may lack tqdm

    in_terminal = sys.stderr.isatty()
    is_silenced = SILENCE in os.environ
    if is_silenced:  # tqdm's default lock is a named semaphore, which a killed worker would leak
        tqdm.set_lock(WORKER_LOCK)
    return tqdm(
        desc=title,
        total=total,
        bar_format="{l_bar}{bar:20}| {n}/{total} " + unit + " [{elapsed}<{remaining}{postfix}]",
        delay=SECONDS_BEFORE_BAR if in_terminal else SECONDS_BETWEEN_LOG_LINES,
        mininterval=SECONDS_BETWEEN_REDRAWS if in_terminal else SECONDS_BETWEEN_LOG_LINES,
        leave=not in_terminal,
        position=None if in_terminal else 0,  # a log cannot stack one bar on another
        disable=total < 2 or is_silenced,
    )
