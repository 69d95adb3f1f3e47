"""`classline init`: a new project with its own copy of the pipeline."""

import shlex
from pathlib import Path

from classline.workspace.paths import filling
from classline.workspace.programs import start_repository
from classline.workspace.release import installed_release


def run(folder: Path) -> None:
    with filling(folder):
        create_project(folder)
    print(f"Made a project in {folder}. Next:\n  cd {shlex.quote(str(folder))}\n  dvc repro")


def create_project(folder: Path) -> None:
    installed_release().write(folder)
    start_repository(folder)
