"""The memory available to this process. psutil reports the host's, and ignores cgroup limits."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import psutil


class CgroupFiles(NamedTuple):
    mount: str
    limit: str
    usage: str
    # The entries of memory.stat that count page cache, which the kernel reclaims on demand.
    cache_keys: tuple[str, ...]


CGROUP_V1 = CgroupFiles(
    mount="sys/fs/cgroup/memory",
    limit="memory.limit_in_bytes",
    usage="memory.usage_in_bytes",
    cache_keys=("total_active_file", "total_inactive_file"),
)
CGROUP_V2 = CgroupFiles(
    mount="sys/fs/cgroup",
    limit="memory.max",
    usage="memory.current",
    cache_keys=("active_file", "inactive_file"),
)


def get_available_bytes(root: Path = Path("/")) -> int:
    """Return the least of the host's available memory and that of each enclosing cgroup."""
    available_bytes = int(psutil.virtual_memory().available)
    for directory, files in _iterate_cgroups(root):
        try:
            limit = int((directory / files.limit).read_text())
            usage = int((directory / files.usage).read_text())
        except (OSError, ValueError):  # no memory controller here, or the limit is "max"
            continue
        unreclaimable_bytes = usage - _read_cache_bytes(directory, files)
        available_bytes = min(available_bytes, limit - unreclaimable_bytes)
    return max(available_bytes, 0)


def _iterate_cgroups(root: Path) -> Iterator[tuple[Path, CgroupFiles]]:
    """Yield the directories of this process's memory cgroup and of its ancestors.

    Some may not exist: a container can see the host's path while its own cgroup is the mount.
    """
    for line in _read_lines(root / "proc/self/cgroup"):
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        files = CGROUP_V1 if controllers else CGROUP_V2
        cgroup = PurePosixPath(path.lstrip("/"))
        for ancestor in (cgroup, *cgroup.parents):
            yield root / files.mount / ancestor, files


def _read_cache_bytes(directory: Path, files: CgroupFiles) -> int:
    statistics = dict(line.split() for line in _read_lines(directory / "memory.stat"))
    return sum(int(statistics.get(key, 0)) for key in files.cache_keys)


def _read_lines(path: Path) -> list[str]:
    """Return no lines if `path` is unreadable, as on systems other than Linux."""
    try:
        return path.read_text().splitlines()
    except OSError:
        return []
