"""The champions that a dataset has had in the project's Git history."""

import hashlib
from collections.abc import Iterator

from classline.models.saved.names import MANIFEST
from classline.workspace import layout
from classline.workspace.programs import git
from classline.workspace.snapshots import pointer


def iterate_champion_hashes(dataset: str, revision: str) -> Iterator[str]:
    """Yield the SHA-256 of each champion's model.json, from `revision` back to the first commit.

    A champion that a revert restored is yielded again. A commit is skipped if it removed the
    champion, or if neither DVC's cache nor the remote supplies it.
    """
    import dvc.api  # slow to import

    root = layout.project_root()
    directory = layout.CHAMPIONS / dataset
    # Without --full-history, a merge hides the promotions of the branch that lost its conflict.
    options = ["--format=%H", "--topo-order", "--full-history"]
    for commit in git("log", *options, revision, "--", pointer(directory), cwd=root).split():
        try:
            manifest = dvc.api.read((directory / MANIFEST).as_posix(), str(root), commit, mode="rb")
        except Exception:  # each type of remote has its own errors
            continue
        yield hashlib.sha256(manifest).hexdigest()
