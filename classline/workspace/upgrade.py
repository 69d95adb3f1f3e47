"""Upgrading a project: a Git merge of the installed version's files into it."""

import os
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from classline.config.source import Source
from classline.project.errors import UserError
from classline.project.files import write_text
from classline.workspace import layout, params_file, snapshots
from classline.workspace.conflicts import left_behind, lost_imports, unmerged
from classline.workspace.dataset_files import dataset_path, read_dataset_file, write_source
from classline.workspace.programs import git, git_bytes
from classline.workspace.release import Release, installed_release, recorded_release
from classline.workspace.startup import CODE_ROOT

# The author of the two commits that hold the old and the new files. The user commits the merge.
AUTHOR = {
    "GIT_AUTHOR_NAME": "Classline",
    "GIT_AUTHOR_EMAIL": "classline@localhost",
    "GIT_COMMITTER_NAME": "Classline",
    "GIT_COMMITTER_EMAIL": "classline@localhost",
}
# Where a user adds files, whose names a later version may also take.
USER_FOLDERS = (Path("classline/models"), layout.DATASETS, layout.RECIPES)
# Below Git's 50%, so that a user's edit follows a file that was moved and also reworked.
RENAME_SIMILARITY = "30%"


@dataclass(frozen=True)
class Upgrade:
    # The user's files that stay in place of the new version's.
    kept_files: list[str]
    # The files that the user must settle, each with the reason.
    conflicts: dict[str, str]
    # The datasets whose champions 0.2.0 hid from DVC, each with the error if it is lost.
    hidden_champions: dict[str, UserError | None]


def old_and_new_release() -> tuple[Release, Release]:
    """Returns the release that the project has, and the installed one."""
    if Path.cwd().samefile(CODE_ROOT):
        raise UserError(
            "This classline is the project's own copy. Install the newer one, and run that:\n"
            "  pip install /path/to/classline\n  classline upgrade"
        )
    old = recorded_release(Path())
    new = installed_release()
    if Version(old.version) > Version(new.version):
        raise UserError(
            f"This project has Classline {old.version}, and the installed one is {new.version}. "
            "Install a newer one: pip install /path/to/classline"
        )
    return old, new


def upgrade(old: Release, new: Release) -> Upgrade:
    """Merges the new release into the project, and leaves the merge for the user to commit."""
    uncommitted = git_bytes("status", "--short", "--untracked-files=normal").decode().rstrip()
    if uncommitted:
        raise UserError(
            f"Commit your work first, so that the upgrade can be undone:\n{uncommitted}"
        )

    # These read the project as it is before the merge.
    kept_files = _users_files(old, new)
    params_name = layout.PARAMS.name
    params = params_file.upgraded(
        layout.PARAMS, old.files[params_name], new.files[params_name] or b""
    )
    sources = _sources_with_snapshots()
    champions_were_hidden = not (layout.CHAMPIONS / ".gitignore").exists()

    merge_conflicts = _merge(old, new, untouched=[*kept_files, params_name])
    write_text(layout.PARAMS, params)
    for name, source in sources.items():
        write_source(name, source, keep_the_rest=True)
    git("add", layout.PARAMS, *map(dataset_path, sources), *layout.INPUT.glob("*.dvc"))
    _remove_emptied_folders(old)
    return Upgrade(
        kept_files=kept_files,
        conflicts=lost_imports(old, new) | left_behind(old, new) | merge_conflicts,
        hidden_champions=_rescue_champions() if champions_were_hidden else {},
    )


def _users_files(old: Release, new: Release) -> list[str]:
    """Lists the user's files whose names the new version also uses."""
    names = []
    for name, new_content in new.files.items():
        path = Path(name)
        is_new_in_user_folder = name not in old.files and path.parent in USER_FOLDERS
        may_be_users = name == "README.md" or is_new_in_user_folder
        shipped_contents = (old.files.get(name), new_content)
        if may_be_users and path.is_file() and path.read_bytes() not in shipped_contents:
            names.append(name)
    return names


def _sources_with_snapshots() -> dict[str, Source]:
    """Pins the user's datasets to their copies and column types as they are now, edits included."""
    sources = {}
    for pointer in layout.INPUT.glob("*.dvc"):
        name = pointer.stem
        with suppress(UserError):  # `dvc repro` names a mistake once that dataset is selected
            source = read_dataset_file(name).source
            if source.columns and not source.initial_columns:  # later edits then keep the row keys
                source = source.record_initial_columns(source.get_stored_columns())
                sources[name] = source
            if source.snapshot:
                continue
            if snapshots.edited_hash(layout.INPUT / name):
                snapshots.take(layout.INPUT / name)
            sources[name] = snapshots.with_snapshot(name, source)
    return sources


def _rescue_champions() -> dict[str, UserError | None]:
    """Restores the champions that 0.2.0 hid from DVC, which then deleted one of their copies."""
    errors: dict[str, UserError | None] = {}
    for folder, snapshot in snapshots.wanted_copies().items():
        if folder.parent == layout.CHAMPIONS:
            try:
                snapshots.restore(folder, snapshot)
                errors[folder.name] = None
            except UserError as error:
                errors[folder.name] = error
    return errors


def _merge(old: Release, new: Release, untouched: list[str]) -> dict[str, str]:
    """Starts a merge, and returns its conflicts.

    Once committed, it keeps the shipped files in the history for the next upgrade.
    """
    shipped = _commit(new, parent=_commit(old))
    no_guessed_moves = ("-c", "merge.directoryRenames=false")
    find_renames = f"-Xfind-renames={RENAME_SIMILARITY}"
    try:
        # Unlike `git merge`, this starts from the old version's files, whatever the history is.
        git(*no_guessed_moves, "cherry-pick", "--no-commit", find_renames, shipped)
    except UserError:
        if not unmerged():
            raise
    write_text(Path(git("rev-parse", "--git-path", "MERGE_HEAD")), shipped + "\n")
    git("checkout", "HEAD", "--", *untouched)
    return unmerged()


def _commit(release: Release, parent: str | None = None) -> str:
    """Commits a release's files on no branch, without touching the index or the project's files."""
    with tempfile.TemporaryDirectory() as scratch:
        work_tree = Path(scratch) / "tree"
        release.write(work_tree / git("rev-parse", "--show-prefix"))
        environment = os.environ | {
            "GIT_DIR": git("rev-parse", "--absolute-git-dir"),
            "GIT_WORK_TREE": str(work_tree),
            "GIT_INDEX_FILE": str(Path(scratch) / "index"),
        }
        git("add", "--all", "--force", cwd=work_tree, environment=environment)
        tree = git("write-tree", cwd=work_tree, environment=environment)
    options = ["-m", f"Classline {release.version}"]
    if parent:
        options += ["-p", parent]
    return git("commit-tree", tree, *options, environment=os.environ | AUTHOR)


def _remove_emptied_folders(old: Release) -> None:
    """Removes the folders that Git left because they still hold Python's caches."""
    folders: set[Path] = set()
    for name in old.files:
        folders.update(Path(name).parents)
    for folder in sorted(folders, reverse=True):  # the inner ones first
        shutil.rmtree(folder / "__pycache__", ignore_errors=True)
        with suppress(OSError):
            folder.rmdir()
