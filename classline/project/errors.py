"""Mistakes that the user can fix, told without a traceback."""

import difflib
import errno
import io
import re
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

# A wide table's columns would fill the screen.
MOST_OPTIONS_LISTED = 30
# Status 1 is for answers such as "worse".
USER_ERROR_STATUS = 2
# As shells report a program that Ctrl-C ended.
INTERRUPTED_STATUS = 130
# Long enough for a finaliser to return.
SECONDS_BEFORE_REPEATING = 0.05


class UserError(Exception):
    """A mistake that the user can fix. Its message names the cause and the fix."""


def did_you_mean(value: object, options: Iterable[str]) -> str:
    """Suggests the option that is closest to a mistyped value, if any is close."""
    by_folded = {option.casefold(): option for option in options}
    close = difflib.get_close_matches(str(value).casefold(), by_folded, n=1)
    return f" (did you mean '{by_folded[close[0]]}'?)" if close else ""


def use_one_of(value: object, options: Iterable[str]) -> str:
    """Returns a sentence that lists what is allowed in place of `value`.

    >>> use_one_of("rleu", ["relu", "tanh"])
    "Use one of relu, tanh (did you mean 'relu'?)."
    """
    names = list(options)
    listed = ", ".join(names[:MOST_OPTIONS_LISTED])
    if len(names) > MOST_OPTIONS_LISTED:
        listed += f" and {len(names) - MOST_OPTIONS_LISTED} more"
    return f"Use one of {listed}{did_you_mean(value, names)}."


def without_credentials(text: str) -> str:
    """Removes the user and password from each address in a text."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def _repeat_lost_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Repeats a Ctrl-C that Python dropped in a finaliser. Sent at once, it would land here."""
    if lost.exc_type is not KeyboardInterrupt:
        sys.__unraisablehook__(lost)
    elif not sys.is_finalizing():
        threading.Timer(SECONDS_BEFORE_REPEATING, signal.raise_signal, [signal.SIGINT]).start()


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Wraps a whole program, and ends it with a message on a mistake, Ctrl-C or a full disk."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class name must not crash a narrow terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.unraisablehook = _repeat_lost_interrupt
    try:
        yield
    except UserError as error:
        print(error, file=sys.stderr)
        sys.exit(USER_ERROR_STATUS)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(INTERRUPTED_STATUS)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        sys.exit(f"The disk is full ({error}). Free some space and run the command again.")
