"""The two things that Windows needs done in another way."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn


def become(command: list[str], environment: Mapping[str, str] = os.environ) -> NoReturn:
    """Runs a program in place of this one."""
    if os.name == "posix":
        os.execve(command[0], command, environment)
    # On Windows, `execve` neither waits for the program nor quotes its arguments.
    with subprocess.Popen(command, env=environment) as program:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the program answers Ctrl-C
    sys.exit(program.returncode)


def remove_folder(folder: Path) -> None:
    """Windows refuses to delete a read-only file, which a temporary folder's clean-up handles."""
    from classline.project.files import DRAFT_PREFIX  # every command imports this file first

    if folder.exists():
        with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=folder.parent) as trash:
            folder.rename(Path(trash) / folder.name)
