"""A copy of Classline's code under another name, so that two models can each run their own."""

import re
from pathlib import Path

from classline.project.files import write_text

PACKAGE = "classline"
FROM_IMPORT = re.compile(rf"^([ \t]*from) {PACKAGE}\b\.?", re.MULTILINE)
# Only a user's own files have these.
IMPORT_AS = re.compile(rf"^([ \t]*)import ({PACKAGE}(?:\.\w+)*)\.(\w+ as \w+)", re.MULTILINE)
PLAIN_IMPORT = re.compile(rf"^([ \t]*)import {PACKAGE}\b([\w.]*)(?: as (\w+))?", re.MULTILINE)


def copy_renamed(files: dict[str, Path], package: Path) -> None:
    """Copies source files into the folder `package`, where they run under any name.

    `files` has each file by its path in the project, such as `classline/models/sgd.py`. A user's
    files outside `classline/` go beside `package`.
    """
    for name, file in files.items():
        top, *inner = Path(name).parts
        source = file.read_text("utf-8")
        if top == PACKAGE:
            write_text(package.joinpath(*inner), with_relative_imports(source, len(inner)))
        else:
            write_text(package.parent / name, source)


def with_relative_imports(source: str, depth: int) -> str:
    """Rewrites a file that is `depth` steps below the package, so that no import names that.

    >>> with_relative_imports("from classline.models import estimator", depth=2)
    'from ..models import estimator'
    >>> with_relative_imports("import classline.models.pixels as pixels", depth=2)
    'from ..models import pixels as pixels'
    """
    source = IMPORT_AS.sub(r"\1from \2 import \3", source)
    source = PLAIN_IMPORT.sub(_as_assignment, source)
    return FROM_IMPORT.sub(r"\1 " + "." * depth, source)


def _as_assignment(statement: re.Match[str]) -> str:
    """Replaces `import classline.models.pixels`, which has no relative form."""
    indent, module, alias = statement.groups()
    return f'{indent}{alias or PACKAGE} = __import__(__name__.partition(".")[0] + "{module}")'
