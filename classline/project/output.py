"""Standard output, whose reader may stop early."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# For output to a file or a pipe, where the default of 80 would fold the leaderboard.
WIDTH_WITHOUT_TERMINAL = 100


@contextmanager
def until_reader_leaves() -> Iterator[None]:
    """Ends the block quietly if standard output is closed by its reader."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def say(text: str) -> None:
    """Prints a line, and goes on even if nobody reads it."""
    with until_reader_leaves():
        print(text)


def say_markdown(text: str) -> None:
    """Draws it in a terminal. A file or a pipe gets the Markdown itself."""
    if sys.stdout.isatty():
        draw_markdown(text)
    else:
        say(text)


def draw_markdown(text: str) -> None:
    from rich.console import Console
    from rich.markdown import Markdown

    console = Console(width=None if sys.stdout.isatty() else WIDTH_WITHOUT_TERMINAL)
    console.print(Markdown(text))
