import pytest

from classline.parallel import workers
from classline.parallel.memory import get_available_bytes
from classline.parallel.workload import Workload

V1_FILES = {
    "memory.limit_in_bytes": "9000\n",
    "memory.usage_in_bytes": "5000\n",
    "memory.stat": "inactive_file 1\ntotal_inactive_file 700\ntotal_active_file 300\n",
}
V2_FILES = {
    "memory.max": "9000\n",
    "memory.current": "5000\n",
    "memory.stat": "anon 4000\ninactive_file 700\nactive_file 300\n",
}


def write_cgroups(root, membership, files_by_directory):
    (root / "proc/self").mkdir(parents=True)
    (root / "proc/self/cgroup").write_text(membership)
    for name, files in files_by_directory.items():
        directory = root / "sys/fs/cgroup" / name
        directory.mkdir(parents=True, exist_ok=True)
        for file_name, content in files.items():
            (directory / file_name).write_text(content)


@pytest.mark.parametrize(
    ("membership", "files_by_directory"),
    [
        ("0::/\n", {"": V2_FILES}),
        ("0::/job/step\n", {"job": V2_FILES, "job/step": V2_FILES | {"memory.max": "max\n"}}),
        ("0::/job/step\n", {"job": V2_FILES | {"memory.max": "99000\n"}, "job/step": V2_FILES}),
        ("5:cpu:/other\n4:memory:/job\n0::/\n", {"memory/job": V1_FILES}),
        ("4:memory,hugetlb:/docker/3f2a\n", {"memory": V1_FILES}),
    ],
    ids=["v2 container", "v2 ancestor", "v2 nested", "v1 hybrid", "v1 container"],
)
def test_the_tightest_limit_applies_and_page_cache_is_available(
    membership, files_by_directory, tmp_path
):
    write_cgroups(tmp_path, membership, files_by_directory)
    assert get_available_bytes(tmp_path) == 5000


def test_without_a_limit_the_hosts_memory_applies(tmp_path):
    assert 10**6 < get_available_bytes(tmp_path) < 2**50
    write_cgroups(
        tmp_path, "4:memory:/\n", {"memory": V1_FILES | {"memory.limit_in_bytes": "9" * 18}}
    )
    assert 10**6 < get_available_bytes(tmp_path) < 2**50


@pytest.mark.parametrize(("bytes_each", "worker_count"), [(1000, 3), (2000, 1), (3000, 0)])
def test_the_limit_bounds_the_worker_count(bytes_each, worker_count, tmp_path, monkeypatch):
    write_cgroups(tmp_path, "0::/\n", {"": V2_FILES})
    monkeypatch.setattr(workers, "get_available_bytes", lambda: get_available_bytes(tmp_path))
    monkeypatch.setattr(workers, "cpu_count", lambda: 4)
    pool = workers.Workers(abs, Workload(items=4, bytes_each=bytes_each))
    pool.close()
    assert pool._count == worker_count
