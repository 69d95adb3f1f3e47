"""Getting a dataset's files onto this machine, checked against their hashes."""

import hashlib
import os
import shutil
import tarfile
import tempfile
from collections.abc import Container, Iterator
from pathlib import Path

from filelock import FileLock

from classline.config.source import Archive, Downloads, Source
from classline.project.errors import UserError
from classline.project.files import DRAFT_PREFIX, draft_of, file_hash


def downloaded(name: str, source: Source, project: Path) -> Path:
    """Returns the folder with a public dataset's files. A mirror's path starts at `project`."""
    mirror = os.environ.get("CLASSLINE_MIRROR", "")
    if mirror and not mirror.startswith(("http://", "https://")):
        return _checked_mirror(project / Path(mirror).expanduser() / name, source)
    if mirror:
        source = source.model_copy(
            update={"urls": [f"{mirror.rstrip('/')}/{name}/"], "archive": None}
        )
    remedy = (
        "Check the connection, or set CLASSLINE_MIRROR to a folder or URL that holds "
        f"{name}/ with the files listed in datasets/{name}.yaml."
    )
    return cached(name, source, remedy)


def cached(name: str, source: Downloads, remedy: str, token: str = "") -> Path:
    """Returns the folder in the cache with the files. `remedy` ends the message of a failure.

    A `token` goes to the source's own addresses, and not to a host that they redirect to.
    """
    import pooch  # slow to import, and a user's own data needs no cache

    from classline.ingest.download import download_file

    folder = Path(os.environ.get("CLASSLINE_CACHE") or pooch.os_cache("classline")) / name
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        for path in folder.iterdir():
            if path.is_dir() and path.name.startswith(DRAFT_PREFIX):  # of a killed download
                shutil.rmtree(path)
        missing = _missing(folder, source)
        for file in missing:
            (folder / file).unlink(missing_ok=True)
        if missing and source.archive:
            _fetch_from_archive(source, source.archive, missing, folder, remedy)
        else:
            for file in missing:
                with draft_of(folder / file) as draft:
                    download_file(source.urls, file, source.sha256[file], draft, remedy, token)
    return folder


def _missing(folder: Path, source: Downloads) -> list[str]:
    """Lists the files that are absent or have the wrong hash."""
    return [
        file
        for file, expected in source.sha256.items()
        if not (folder / file).is_file() or file_hash(folder / file) != expected
    ]


def _checked_mirror(folder: Path, source: Source) -> Path:
    missing = _missing(folder, source)
    if missing:
        path = folder / missing[0]
        problem = "has the wrong SHA-256" if path.exists() else "does not exist"
        raise UserError(
            f"{path} {problem}. CLASSLINE_MIRROR must hold <dataset>/<file> for every "
            f"file in datasets/{folder.name}.yaml. Unset it to download from the usual addresses."
        )
    return folder


def _fetch_from_archive(
    source: Downloads, archive: Archive, files: list[str], folder: Path, remedy: str
) -> None:
    from classline.ingest.download import download_file

    by_member = {f"{archive.folder}/{file}": file for file in files}
    with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=folder) as scratch:
        packed = Path(scratch) / archive.name
        download_file(source.urls, archive.name, archive.sha256, packed, remedy)
        for member, content in _read_members(packed, by_member):
            file = by_member[member]
            if hashlib.sha256(content).hexdigest() == source.sha256[file]:
                with draft_of(folder / file) as draft:
                    draft.write_bytes(content)
    absent = [file for file in files if not (folder / file).exists()]
    if absent:
        raise UserError(
            f"{archive.name} does not hold {min(absent)} with the SHA-256 that "
            f"datasets/{folder.name}.yaml gives. Correct that file."
        )


def _read_members(archive: Path, names: Container[str]) -> Iterator[tuple[str, bytes]]:
    with tarfile.open(archive) as packed:
        for member in packed:
            stream = packed.extractfile(member) if member.name in names else None
            if stream:
                yield member.name, stream.read()
