"""The limits that Linux control groups, and so containers and batch systems, put on this process."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_MEMORY_FILES = (
    ("", "memory.max", "memory.current", ""),
    ("", "memory.high", "memory.current", ""),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)
"""The controller, a limit, the usage, and the prefix of the names in `memory.stat`. The last row is version 1."""

_CPU_FILES = (("", ["cpu.max"]), ("cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]))
"""The controller, and the files that hold the quota and its period, for versions 2 and 1."""


def _folders(root: Path, controller: str) -> list[Path]:
    """The folders of this process's group and of those around it. They need not exist."""
    membership = root / "proc/self/cgroup"
    lines = membership.read_text("utf-8", "surrogateescape").splitlines() if membership.exists() else []
    groups = {name: Path(line.split(":", 2)[2]) for line in lines for name in line.split(":")[1].split(",")}
    group = groups.get(controller, Path("/"))
    return [root / "sys/fs/cgroup" / controller / path.relative_to("/") for path in (group, *group.parents)]


def memory_rooms(root: Path = Path("/")) -> Iterator[int]:
    """What is left under each memory limit. Cached files count as free, but shared memory does not."""
    for controller, limit, usage, prefix in _MEMORY_FILES:
        for folder in _folders(root, controller):
            with suppress(OSError, ValueError):  # There is no such group, or its limit is "max".
                room = int((folder / limit).read_bytes()) - int((folder / usage).read_bytes())
                sizes = dict(
                    line.split() for line in (folder / "memory.stat").read_text("ascii").splitlines()
                )
                cached = int(sizes.get("total_cache" if prefix else "file", 0))
                yield room + cached - int(sizes.get(prefix + "shmem", 0))


@cache
def cpu_quota(root: Path = Path("/")) -> int | None:
    """The cores' worth of time that the strictest group allows, rounded up, as with `docker --cpus`."""
    cores = []
    for controller, names in _CPU_FILES:
        for folder in _folders(root, controller):
            with suppress(OSError, ValueError):  # There is no such group, or its quota is "max".
                quota, period = map(int, b" ".join((folder / name).read_bytes() for name in names).split())
                cores += [math.ceil(quota / period)] if quota > 0 else []
    return min(cores, default=None)
