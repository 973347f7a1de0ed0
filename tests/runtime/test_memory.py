import subprocess
import sys

import pytest

from lmtools.errors import LmtoolsError, UsageError
from lmtools.runtime.control_groups import cpu_quota, memory_rooms
from lmtools.runtime.memory import parse_size, require_memory


def write_files(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content, "utf-8")


@pytest.mark.parametrize(
    ("text", "size"),
    [("2G", 2 << 30), ("500m", 500 << 20), ("1.5 GB", 15 * 10**8), ("1TiB", 1 << 40), (77, 77)],
)
def test_sizes(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("text", ["", "2", "-1G", "G", "80%", "1,5G"])
def test_a_wrong_size_shows_the_form(text):
    with pytest.raises(UsageError, match="--memory 2G"):
        parse_size(text)


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/pod/job\n",
            "sys/fs/cgroup/pod/job/memory.max": "max\n",
            "sys/fs/cgroup/pod/memory.max": "1000\n",
            "sys/fs/cgroup/pod/memory.current": "900\n",
            "sys/fs/cgroup/pod/memory.stat": "anon 600\nfile 350\nshmem 50\n",
        },
        {
            "proc/self/cgroup": "5:cpu,cpuacct:/\n4:memory:/docker/abc\n",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n",
            "sys/fs/cgroup/memory/memory.usage_in_bytes": "900\n",
            "sys/fs/cgroup/memory/memory.stat": "total_cache 350\ntotal_shmem 50\n",
        },
        {
            "proc/self/cgroup": "0::/job\n",
            "sys/fs/cgroup/job/memory.max": "max\n",
            "sys/fs/cgroup/job/memory.high": "1000\n",
            "sys/fs/cgroup/job/memory.current": "600\n",
            "sys/fs/cgroup/job/memory.stat": "anon 600\n",
        },
    ],
)
def test_the_limit_of_an_enclosing_control_group(tmp_path, files):
    write_files(tmp_path, files)
    assert list(memory_rooms(tmp_path)) == [400]


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")
@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_a_ulimit(limit):
    code = (
        f"import resource; resource.setrlimit(resource.{limit}, (300 << 20, 300 << 20));"
        "from lmtools.runtime.memory import available_memory; print(available_memory())"
    )
    assert 0 < int(subprocess.check_output([sys.executable, "-c", code])) < 300 << 20


def test_a_job_that_cannot_fit_names_its_need():
    with pytest.raises(LmtoolsError, match=r"merging needs about 1048576\.0G more memory"):
        require_memory(1 << 50, "merging")


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"a/cpu.max": "150000 100000\n", "a/b/cpu.max": "max 100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
    ],
)
def test_a_cpu_quota(tmp_path, files, cores):
    write_files(tmp_path, {"proc/self/cgroup": "3:cpu,cpuacct:/docker/abc\n0::/a/b\n"})
    write_files(tmp_path / "sys/fs/cgroup", files)
    assert cpu_quota(tmp_path) == cores
