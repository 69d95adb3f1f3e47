"""The command line. Each subcommand's module is imported only when it runs."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from classline.cli.arguments import parser
from classline.project.errors import UserError, exit_on_user_error
from classline.workspace.startup import CODE_ROOT, collect_garbage_seldom, enclosing_project
from classline.workspace.system import become

# These run the installed Classline. All others run the project's own copy of the code.
INSTALLED_ONLY = ("init", "upgrade", "--version")
# These need no project, and print paths as they were typed.
ANYWHERE = ("init", "predict", "check", "export")
# These read the project and then write it, under its lock. The others lock for a single write.
WRITING_COMMANDS = ("add", "promote", "upgrade")


def main() -> None:
    root = enclosing_project()
    first_word = sys.argv[1] if len(sys.argv) > 1 else ""
    if root and root != CODE_ROOT and first_word not in INSTALLED_ONLY:
        _run_copy_in(root)
    collect_garbage_seldom()
    with exit_on_user_error():
        arguments = vars(parser().parse_args())
        command = arguments.pop("command")
        if root:
            os.environ["DVC_ROOT"] = str(root)
        if command not in ANYWHERE:
            if root is None:
                raise UserError("This is not a Classline project. Make one: classline init DIR")
            for name, value in arguments.items():
                if isinstance(value, Path):
                    arguments[name] = value.resolve()
            os.chdir(root)
        with _lock_if_writing(command, arguments):
            import_module(f"classline.cli.{command}").run(**arguments)


def _lock_if_writing(command: str, arguments: dict[str, Any]) -> AbstractContextManager[None]:
    if command not in WRITING_COMMANDS or arguments.get("dry_run"):
        return nullcontext()
    from classline.workspace.project_lock import lock_project  # slow to import

    return lock_project()


def _run_copy_in(root: Path) -> NoReturn:
    """Hands over to the project's own copy of the code, which made its models and reports."""
    program = "import sys; sys.path.insert(0, sys.argv.pop(1)); import classline.__main__"
    become([sys.executable, "-P", "-c", program, str(root), *sys.argv[1:]])
