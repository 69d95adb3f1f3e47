"""Projects that released versions trained. The scripts beside this file say what each holds."""

import tarfile
from pathlib import Path


def unpack(version, folder):
    with tarfile.open(Path(__file__).with_name(f"{version}.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder
