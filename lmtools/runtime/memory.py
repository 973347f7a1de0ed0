"""How much memory this process may really take, and sizes as users write them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lmtools.errors import LmtoolsError, UsageError

Size = int | str
"""Bytes, or a text such as "500M" or "1.5GB". Units are powers of 1,024."""

SMALL_BYTES = 64 << 20
"""A job that needs no more than this is not worth asking the system about."""

_UNITS = "KMGT"
_SIZE = re.compile(rf"\s*(\d{{1,15}}(?:\.\d*)?|\.\d+)\s*([{_UNITS}])(?:i?B)?\s*", re.IGNORECASE)
_CGROUP_FILES = (
    ("", "memory.max", "memory.current", "file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_cache"),
)
"""For versions 2 and 1: the folder, the limit, the usage, and the page cache's name in `memory.stat`."""


def parse_size(size: Size, flag: str = "--memory") -> int:
    """A size in bytes. A text needs its unit, since tools disagree on what a bare number means."""
    if isinstance(size, int):
        return size
    if not (match := _SIZE.fullmatch(size)):
        raise UsageError(f"{flag} takes a size with a unit, as in {flag} 2G or {flag} 500M; not {size!r}")
    return int(float(match[1]) * 1024 ** (_UNITS.index(match[2].upper()) + 1))


def format_size(size: float) -> str:
    """A size as `parse_size` reads it."""
    return f"{size / (1 << 30):.1f}G" if size >= 1 << 30 else f"{max(size, 0) / (1 << 20):.0f}M"


def cgroup_room(root: Path = Path("/")) -> Iterator[int]:
    """What is left under each limit of this process's Linux control groups. Page cache counts as free."""
    membership = root / "proc/self/cgroup"
    lines = membership.read_text().splitlines() if membership.exists() else []
    groups = {name: Path(line.split(":", 2)[2]) for line in lines for name in line.split(":")[1].split(",")}
    for controller, limit, usage, cache in _CGROUP_FILES:
        group = groups.get(controller, Path("/"))
        for ancestor in (group, *group.parents):
            folder = root / "sys/fs/cgroup" / controller / ancestor.relative_to("/")
            with suppress(OSError, ValueError):  # No such group, or its limit is "max".
                room = int((folder / limit).read_text()) - int((folder / usage).read_text())
                statistics = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
                yield room + int(statistics.get(cache, 0))


def address_room() -> int | None:
    """What is left under `ulimit -v`, if that is set."""
    import psutil

    if not hasattr(psutil, "RLIMIT_AS"):
        return None
    process = psutil.Process()
    limit = process.rlimit(psutil.RLIMIT_AS)[0]
    return None if limit == psutil.RLIM_INFINITY else limit - process.memory_info().vms


def available_memory() -> int:
    """The bytes that this process can take on top of what it has."""
    import psutil

    rooms = [psutil.virtual_memory().available, address_room(), *cgroup_room()]
    return max(0, min(room for room in rooms if room is not None))


def used_memory() -> int:
    """The bytes that this process holds now."""
    import psutil

    return psutil.Process().memory_info().rss


def require_memory(needed_bytes: float, job: str, remedy: str = "use a machine with more") -> None:
    """Refuse a job, such as "merging these models", that needs more new memory than there is."""
    if needed_bytes > SMALL_BYTES and needed_bytes > (available := available_memory()):
        raise LmtoolsError(
            f"{job} needs about {format_size(needed_bytes)} more memory, "
            f"and {format_size(available)} is free; {remedy}"
        )
