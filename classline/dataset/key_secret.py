"""The secret that keys the row hashes which are committed to Git.

Ids can be enumerated, so their plain hashes would pair them with labels. The secret is stored
with the dataset's files, in DVC, and stays the same through appends and replacements.
"""

import hashlib
from pathlib import Path

import numpy as np

from classline.dataset.schema import Array
from classline.project.files import content_hash, tree_hash

KEY_SECRET = "key_secret"
SECRET_ID_LENGTH = 16


def read_key_secret(directory: Path) -> str | None:
    """Return the secret that is stored in `directory`, or None if there is none."""
    path = directory / KEY_SECRET
    return path.read_text("ascii") if path.is_file() else None


def resolve_key_secret(data_directory: Path) -> str:
    """Return the stored secret of a dataset's files, or else derive one from all their bytes.

    A random secret would give the same data other reports in each project.
    """
    return read_key_secret(data_directory) or content_hash([KEY_SECRET, tree_hash(data_directory)])


def get_secret_id(secret: str | None) -> str | None:
    """Return a public identifier of `secret`, which tells whether two sets of keys can match."""
    return content_hash(secret)[:SECRET_ID_LENGTH] if secret else None


def protect_keys(keys: Array, secret: str | None) -> Array:
    """Return the keyed BLAKE2 hash of each uint64 in `keys`. Public data has no `secret`."""
    if secret is None:
        return keys
    secret_bytes = secret.encode()
    digests = (
        hashlib.blake2b(key.to_bytes(8), key=secret_bytes, digest_size=8).digest()
        for key in keys.tolist()
    )
    return np.frombuffer(b"".join(digests), ">u8").astype(np.uint64)
