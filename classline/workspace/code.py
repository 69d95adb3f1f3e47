"""Which code each stage can run, so that an edit reruns those stages and no others.

dvc.yaml would have to list every module, and can give the models only one list between them.
Instead `configure` follows each stage's imports and writes their hashes to data/code/.
"""

import ast
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from classline.project.errors import UserError
from classline.project.files import file_hash
from classline.workspace import layout
from classline.workspace.stages import Stage, list_stages

# For each file in data/code/: the hash of each source file, by its path.
CodeHashes = dict[Path, dict[str, str]]

# Files that a stage opens by name, which no import shows.
OPENED_BY_NAME = {
    "download": "classline/ingest/formats/*.py",
    "report": "classline/reporting/templates/*",
}
MODEL_FILES = "classline/models/[!.]*.py"
# These change no stage's outputs: two watch a training run, and the others open models of 0.1.0.
NOT_HASHED = (
    "classline/tracking/environment.py",
    "classline/tracking/live.py",
    "classline/models/saved/version_1.py",
    "classline/models/version_1.py",  # in revisions of 0.2.0, which `compare` checks
)
# Its imports are deferred, so they run only for code that imports a name from it.
LIBRARY_INITIALIZER = "classline/__init__.py"
# This module in 0.2.0 and 0.3.0, with its hash. Those versions hashed no `__init__.py`.
RELEASED_RULES = {
    "classline/project/code.py": "af98571079b77b5c27cd5532cbf1edc8ce46d73c797194967a2a2bee80b6070a",
    "classline/workspace/code.py": (
        "f26d99b8434d94d65aecae98da2b12096f6cb39346f7e7d470a9edce30e30859"
    ),
}


def code_files(root: Path, models: Collection[str]) -> CodeHashes:
    """Returns the content of each file in data/code/, for the project at `root`."""
    with_packages = not uses_released_rules(root)
    imports = cache(partial(_direct_imports, root, with_packages=with_packages))
    hash_of = cache(file_hash)

    def hashes(module: str, unimported: list[str]) -> dict[str, str]:
        start = ["stages/__init__.py", f"stages/{module}.py", layout.PINS.name, *unimported]
        files = imported_files(root, start, imports)
        if with_packages:
            files += _existing(root, [LIBRARY_INITIALIZER])
        return {file: hash_of(root / file) for file in files}

    files: CodeHashes = {}
    hashed_modules = {"__init__", "configure"}
    for stage in list_stages(root, models):
        for path in stage.code_files:
            stage_hashes = hashes(stage.module, _unimported_files(root, stage, models))
            files[path] = files.get(path, {}) | stage_hashes  # two stages may name one file
            hashed_modules.add(stage.module)

    # DVC lets no stage depend on dvc.yaml, so listing a stage there does not rerun `configure`.
    # The hashes of a new module must be ready before that.
    for file in sorted(root.glob("stages/[!.]*.py")):
        path = layout.CODE / f"{file.stem}.json"
        if file.stem not in hashed_modules and path not in files:
            with suppress(SyntaxError):  # unfinished work, on which nothing depends
                files[path] = hashes(file.stem, [])
    return files


def check_code_is_tracked(root: Path, models: Collection[str], files: CodeHashes) -> None:
    """Raise UserError if a stage imports a file whose edits DVC would not notice.

    `files` is the result of `code_files`, which is only recomputed when `configure` reruns.
    """
    stages = {stage.name: stage for stage in list_stages(root, models)}
    for stage in stages.values():
        tracked_paths = [*stages["configure"].dependencies, *stage.dependencies]
        for file in (Path(name) for path in stage.code_files for name in files[path]):
            if not any(map(file.is_relative_to, tracked_paths)):
                raise UserError(
                    f"Stage {stage.name} imports {file.as_posix()}, and DVC would not notice an "
                    f"edit to it. Add {file.parts[0]} to the deps of configure in dvc.yaml."
                )


def uses_released_rules(root: Path) -> bool:
    """Tell whether `root` is a revision of 0.2.0 or 0.3.0, whose hashes `compare` must repeat."""
    return any(
        (root / name).exists() and file_hash(root / name) == sha256
        for name, sha256 in RELEASED_RULES.items()
    )


def _unimported_files(root: Path, stage: Stage, models: Collection[str]) -> list[str]:
    """Lists the files that a stage depends on, although none of its imports names them."""
    files = []
    if stage.name in OPENED_BY_NAME:
        files += _matching_files(root, OPENED_BY_NAME[stage.name])
    if stage.model:
        files.append(f"classline/models/{stage.model}.py")
    if stage.name in ("evaluate_ensemble", "final"):
        files += [f"classline/models/{model}.py" for model in models]
    if stage.name == "champion" and _has_champion(root) and not _is_of_version_2(root):
        files += _matching_files(root, MODEL_FILES)  # a champion may be of any model
    if stage.name == "report":
        # So that `compare`, which cannot run `configure`, knows when other settings could come out.
        files.append("stages/configure.py")
    return files


def _has_champion(root: Path) -> bool:
    return any((root / layout.CHAMPIONS).glob("*.dvc"))


def _is_of_version_2(root: Path) -> bool:
    """Tells a revision of 0.2.0, for which `compare` must find the hashes that 0.2.0 found."""
    return not (root / "classline/workspace").is_dir()


def _matching_files(root: Path, pattern: str) -> list[str]:
    visible = [path for path in root.glob(pattern) if not path.name.startswith(".")]
    return [path.relative_to(root).as_posix() for path in visible]


def imported_files(
    root: Path, start: list[str], imports: Callable[[str], list[str]] | None = None
) -> list[str]:
    """Returns the files in `start`, and all of the project's files that they import in turn."""
    imports = imports or partial(_direct_imports, root)
    waiting = _existing(root, start)
    reached = set()
    while waiting:
        file = waiting.pop()
        if file not in reached and file not in NOT_HASHED:
            reached.add(file)
            waiting += imports(file)
    return sorted(reached)


def _direct_imports(root: Path, file: str, with_packages: bool = True) -> list[str]:
    """Lists the files that a file's imports may name, those inside functions included."""
    if not file.endswith(".py"):
        return []
    modules = []
    for node in _statements(ast.parse((root / file).read_bytes(), file)):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            # `level` counts the dots of a relative import.
            parts = file.split("/")[: -node.level] if node.level else []
            if node.module:
                parts.append(node.module)
            source = ".".join(parts)
            modules.append(source)
            modules += [f"{source}.{alias.name}" for alias in node.names]
    paths = [module.replace(".", "/") for module in modules]
    files = [f"{path}.py" for path in paths]
    if with_packages:
        files += [f"{path}/__init__.py" for path in paths]
        # Python runs these before `file` itself.
        parents = (f"{parent.as_posix()}/__init__.py" for parent in Path(file).parents[:-1])
        files += [name for name in parents if name != LIBRARY_INITIALIZER]
    return _existing(root, files)


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Leaves out the expressions, which are most of the code and hold no import statement."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements(child)


def _existing(root: Path, files: list[str]) -> list[str]:
    return [file for file in files if (root / file).is_file()]
