"""Where the hashes of a model's training rows are stored: outside the model's directory."""

from collections.abc import Sequence
from pathlib import Path

from classline.project.files import file_hash

# Format versions 3 and 2 stored them inside the model's directory, under these names.
EMBEDDED_ROW_HASHES = ("learned.npz", "trained_on.npy")


def get_row_hash_directory(model_directory: Path) -> Path:
    """Return the directory beside `model_directory` for the hashes of its training rows."""
    return model_directory.with_name(f"{model_directory.name}.rows")


def find_row_hashes(
    model_directory: Path, sha256: str | None, search_directories: Sequence[Path] = ()
) -> Path | None:
    """Return the file of a model's training row hashes, or None if it is not available.

    `sha256` is the manifest's `row_hashes_sha256`. Models before format version 4 have none, and
    contain the file unless they were exported.
    """
    if sha256 is None:
        embedded_files = (model_directory / name for name in EMBEDDED_ROW_HASHES)
        return next(filter(Path.exists, embedded_files), None)
    for directory in (get_row_hash_directory(model_directory), *search_directories):
        for path in sorted(directory.glob("*.npz")):
            if file_hash(path) == sha256:
                return path
    return None
