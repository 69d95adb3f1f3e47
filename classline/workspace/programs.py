"""Running Git and DVC."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from classline.project.errors import UserError


def git(
    *arguments: str | Path, cwd: Path | None = None, environment: Mapping[str, str] = os.environ
) -> str:
    """Runs Git, and returns what it printed without the space around it."""
    return git_bytes(*arguments, cwd=cwd, environment=environment).decode().strip()


def git_bytes(
    *arguments: str | Path, cwd: Path | None = None, environment: Mapping[str, str] = os.environ
) -> bytes:
    try:
        done = subprocess.run(["git", *arguments], cwd=cwd, env=environment, capture_output=True)
    except FileNotFoundError:
        raise UserError("Git is not installed, and Classline needs it.") from None
    if done.returncode:
        # Options such as `-c user.name=Ada` may come before the command.
        words = [str(argument) for argument in arguments]
        command = next(word for word in words if word != "-c" and "=" not in word)
        raise UserError(f"git {command} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def read_at(revision: str, path: Path) -> str:
    return git("show", f"{revision}:./{path.as_posix()}")


def dvc(
    *arguments: str | Path,
    cwd: Path | None = None,
    capture: bool = False,
    environment: Mapping[str, str] = os.environ,
) -> str:
    """Runs DVC. With `capture` it returns the output, and otherwise shows it."""
    # The stages call `python`, which must be this one even if its environment is not active.
    path = os.pathsep.join([str(Path(sys.executable).parent), environment.get("PATH", "")])
    done = subprocess.run(
        [sys.executable, "-m", "dvc", *arguments],
        cwd=cwd,
        env={**environment, "PATH": path},
        capture_output=capture,
        encoding="utf-8",
    )
    if done.returncode:
        raise UserError(f"dvc {arguments[0]} failed. {(done.stderr or '').strip()}".strip())
    return done.stdout or ""


def start_repository(folder: Path) -> None:
    """Starts Git with a first commit, which DVC experiments need, even without an identity."""
    git("init", "--quiet", cwd=folder)
    git("symbolic-ref", "HEAD", "refs/heads/main", cwd=folder)
    git("add", "--all", cwd=folder)
    name = git("config", "--default", "Classline", "--get", "user.name", cwd=folder)
    email = git("config", "--default", "classline@localhost", "--get", "user.email", cwd=folder)
    identity = ["-c", f"user.name={name}", "-c", f"user.email={email}"]
    git(*identity, "commit", "--quiet", "--message", "Start the project", cwd=folder)
