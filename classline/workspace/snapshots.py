"""A user's data in data/input/, or a champion: a copy that follows a hash in the dataset's file.

Git cannot switch the copy with the branch, and `dvc exp run` records whichever copy is there in
NAME.dvc. So the dataset's file says which one is meant, and DVC's cache supplies it.
"""

import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from classline.config.dataset_file import Champion
from classline.config.source import Source
from classline.config.validation import read_yaml
from classline.ingest.fetch import downloaded
from classline.models.saved.row_hashes import get_row_hash_directory
from classline.project.errors import UserError
from classline.project.files import write_text
from classline.workspace import layout
from classline.workspace.dataset_files import read_dataset_file
from classline.workspace.project_lock import lock_project

if TYPE_CHECKING:
    from dvc.repo import Repo

WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def pointer(folder: Path) -> Path:
    """Returns the .dvc file that tracks a folder."""
    return folder.with_name(f"{folder.name}.dvc")


def locate(name: str, source: Source) -> Path:
    """Returns the folder that holds the files which the source names."""
    if source.urls:
        return downloaded(name, source, layout.project_root())
    if source.snapshot:
        restore(layout.INPUT / name, source.snapshot)
    return layout.INPUT / name


def with_snapshot(name: str, source: Source) -> Source:
    """Returns the source with the hash of its data.

    0.1.0 stored no hash and let users edit the copy, so its datasets use the copy as it is.
    """
    if source.is_public or source.snapshot:
        return source
    folder = layout.INPUT / name
    return source.model_copy(update={"snapshot": edited_hash(folder) or _recorded_hash(folder)})


def edited_hash(folder: Path) -> str | None:
    """Returns the copy's hash if DVC has no record of it, so that overwriting would lose work."""
    if not folder.exists():
        return None
    with _repository() as repository:
        present = _current_hash(repository, folder)
        is_known = present == _recorded_hash(folder) or repository.cache.local.exists(present)
    return None if is_known else present


def take(folder: Path) -> str:
    """Puts the copy into DVC's cache as it is now, and returns its hash."""
    with _repository() as repository:
        _check_visible(repository, folder)
        repository.add(str(folder))
    _make_read_only(folder)
    return _recorded_hash(folder) or ""


@lock_project()
def restore(folder: Path, snapshot: str) -> None:
    """Makes the copy, its .dvc file and DVC's cache all hold the given version."""
    with _repository() as repository:
        _check_visible(repository, folder)
        present = _current_hash(repository, folder)
        recorded = _recorded_hash(folder)
        if present != snapshot:
            if present and not repository.cache.local.exists(present):
                raise _changed_error(folder)
            if recorded != snapshot:
                entry = f"- md5: {snapshot}\n  hash: md5\n  path: '{folder.name}'\n"
                write_text(pointer(folder), f"outs:\n{entry}")
            _check_out(repository, folder, snapshot)
        is_cached = repository.cache.local.exists(snapshot)
    if recorded != snapshot:
        pointer(folder).unlink(missing_ok=True)  # so that DVC writes it as it always does
    if recorded != snapshot or not is_cached:
        take(folder)
    _make_read_only(folder)


def wanted_copies() -> dict[Path, str]:
    """Returns the folder of each dataset's data and champion, with the hash that it should have."""
    wanted = {}
    for file in sorted(layout.INPUT.glob("*.dvc")) + sorted(layout.CHAMPIONS.glob("*.dvc")):
        with suppress(UserError):  # `dvc repro` names a mistake once that dataset is selected
            dataset = read_dataset_file(file.stem)
            if dataset.source.snapshot:
                wanted[layout.INPUT / file.stem] = dataset.source.snapshot
            if dataset.champion:
                wanted |= list_champion_snapshots(file.stem, dataset.champion)
    return wanted


def list_champion_snapshots(dataset: str, champion: Champion) -> dict[Path, str]:
    """Return the expected DVC hash of the champion's directory and of its row hashes' directory."""
    directory = layout.CHAMPIONS / dataset
    expected = {directory: champion.snapshot}
    if champion.row_hashes:
        expected[get_row_hash_directory(directory)] = champion.row_hashes
    return expected


@lock_project()
def mend_pointers() -> None:
    """Undoes what `dvc exp run` records of another branch's copies.

    `dvc push` and `dvc gc` go by the .dvc files, and would leave this branch's copies out.
    """
    for folder, snapshot in wanted_copies().items():
        if _recorded_hash(folder) != snapshot:
            with suppress(UserError):  # the stage that needs the copy says what to do
                restore(folder, snapshot)


def _check_visible(repository: "Repo", folder: Path) -> None:
    """Refuses a copy in an ignored folder, which DVC would neither push nor keep."""
    if repository.scm.is_ignored(f"{folder.parent.absolute()}/"):
        parent = folder.parent.as_posix()
        raise UserError(
            f"DVC cannot see {pointer(folder).as_posix()}, so `dvc push` would leave it out. "
            f"Remove the lines that name {parent} from the project's .gitignore. "
            f"{parent}/.gitignore already keeps the copies out of Git."
        )


def _changed_error(folder: Path) -> UserError:
    message = f"{folder.as_posix()} was changed, and it is only a copy. "
    if folder.parent == layout.INPUT:
        message += (
            f"To keep the changes: classline add FILE --name {folder.name} --replace, "
            "where FILE is the changed table or folder. "
        )
    message += f"To drop the changes: dvc checkout --force {pointer(folder).as_posix()}"
    return UserError(message)


def _check_out(repository: "Repo", folder: Path, snapshot: str) -> None:
    from dvc.exceptions import CheckoutError

    what = "data" if folder.parent == layout.INPUT else "champion"
    missing = UserError(
        f"The {what} of '{folder.stem}' is not on this machine. "
        f"Run: dvc pull {pointer(folder).as_posix()}\n"
        "If the remote lacks it, whoever has it must run: dvc push --all-commits"
    )
    if not repository.cache.local.exists(snapshot):
        raise missing
    try:
        repository.checkout([str(pointer(folder))], force=True)
    except CheckoutError:
        raise missing from None


def _current_hash(repository: "Repo", folder: Path) -> str | None:
    from dvc_data.hashfile.build import build

    if not folder.exists():
        return None
    cache = repository.cache.local
    _staging, _meta, tree = build(
        cache, str(folder.absolute()), cache.fs, "md5", dry_run=True, ignore=repository.dvcignore
    )
    return tree.hash_info.value


def _recorded_hash(folder: Path) -> str | None:
    outputs = read_yaml(pointer(folder)).get("outs") if pointer(folder).exists() else None
    return outputs[0].get("md5") if outputs else None


def _make_read_only(folder: Path) -> None:
    for path in folder.rglob("*"):
        if path.is_symlink() or not path.is_file():
            continue
        mode = path.stat().st_mode
        if mode & WRITABLE:
            path.chmod(mode & ~WRITABLE)


@contextmanager
def _repository() -> Iterator["Repo"]:
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo() as repository:
            repository.scm_context.quiet = True
            yield repository
    except DvcException as error:
        raise UserError(f"DVC failed: {error}") from None
