"""Follows a Dockerfile's own steps without Docker: a folder is the image, with a fresh Python."""

import json
import shutil
import sys

from tests.project import Project
from tests.servers import free_port


class Image:
    def __init__(self, context, root):
        """Builds it. As `docker run --publish` would, it moves the server to a port on loopback."""
        self.context = context
        self.root = root
        self.shell = Project(root)
        self.shell.environment.pop("PYTHONPATH", None)
        self.shell.environment["PIP_COMPILE"] = "false"  # most of the time, and no step of the file
        self.python = root / "usr/local/bin/python"
        self.user = "root"
        self.port = free_port()
        lines = (context / "Dockerfile").read_text().splitlines()
        for line in lines:
            if not line.startswith("#"):
                instruction, _, arguments = line.partition(" ")
                getattr(self, f"_{instruction.lower()}")(arguments)

    def _from(self, base):
        assert base == f"python:{sys.version_info.major}.{sys.version_info.minor}-slim"
        self.root.mkdir()
        self.shell.run(sys.executable, "-m", "venv", "usr/local")
        self.shell.environment["PATH"] = f"{self.python.parent}:/usr/bin:/bin"

    def _workdir(self, path):
        self.shell.path = self.root / path.removeprefix("/")
        self.shell.path.mkdir(exist_ok=True)

    def _copy(self, arguments):
        assert arguments == ". ."
        everything, *exceptions = (self.context / ".dockerignore").read_text().split()
        assert everything == "*"
        for name in (line.removeprefix("!") for line in exceptions):
            copy = shutil.copytree if (self.context / name).is_dir() else shutil.copyfile
            copy(self.context / name, self.shell / name)

    def _run(self, command):
        self.shell.run("sh", "-c", command)

    def _user(self, user):
        self.user = user

    def _expose(self, port):
        self.exposed = port

    def _healthcheck(self, arguments):
        self.health_check = self._published(arguments.partition("CMD ")[2])

    def _entrypoint(self, command):
        assert "0.0.0.0" in command, "A published port reaches no server on a container's loopback"
        self.entrypoint = self._published(command)

    def _published(self, command):
        assert self.exposed in command
        moved = command.replace(self.exposed, str(self.port)).replace("0.0.0.0", "127.0.0.1")
        return json.loads(moved)
