import subprocess
import sys

import pytest

from lmtools.errors import LmtoolsError, UsageError
from lmtools.runtime.memory import cgroup_room, parse_size, require_memory


@pytest.mark.parametrize(
    ("text", "size"), [("2G", 2 << 30), ("500m", 500 << 20), ("1.5 GB", 3 << 29), ("1TiB", 1 << 40), (77, 77)]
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
            "sys/fs/cgroup/pod/memory.stat": "anon 600\nfile 300\n",
        },
        {
            "proc/self/cgroup": "5:cpu,cpuacct:/\n4:memory:/docker/abc\n",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n",
            "sys/fs/cgroup/memory/memory.usage_in_bytes": "900\n",
            "sys/fs/cgroup/memory/memory.stat": "total_cache 300\n",
        },
    ],
)
def test_the_limit_of_an_enclosing_control_group(tmp_path, files):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert list(cgroup_room(tmp_path)) == [400]


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")
def test_an_address_space_limit():
    code = (
        "import resource; resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20));"
        "from lmtools.runtime.memory import available_memory; print(available_memory())"
    )
    assert 0 < int(subprocess.check_output([sys.executable, "-c", code])) < 300 << 20


def test_a_job_that_cannot_fit_names_its_need():
    with pytest.raises(LmtoolsError, match=r"merging needs about 1048576\.0G more memory"):
        require_memory(1 << 50, "merging")
