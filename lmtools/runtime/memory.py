"""How much memory this process may really take, and sizes as users write them."""

import re
import sys
from contextvars import ContextVar

from lmtools.errors import LmtoolsError, UsageError
from lmtools.runtime.control_groups import memory_rooms
from lmtools.runtime.parallel import THREAD_ADDRESSES, THREAD_STACK, job_count, resource_limit

Size = int | str
"""Bytes, or a text such as "500M" or "1.5GB". Units are powers of 1,024."""

SMALL_BYTES = 64 << 20
"""A job that needs no more than this is not worth asking the system about."""

_UNITS = "KMGT"
_SIZE = re.compile(rf"\s*(\d{{1,15}}(?:\.\d*)?|\.\d+)\s*([{_UNITS}])(i?B)?\s*", re.IGNORECASE)

spill_room: ContextVar[int | None] = ContextVar("spill_room", default=None)
"""The free bytes of the folder that takes the arrays that do not fit, while there is one."""


def parse_size(size: Size, flag: str = "--memory") -> int:
    """A size in bytes. A text needs its unit, since tools disagree on what a bare number means.

    As in GNU's tools, `M` and `MiB` count in powers of 1,024, and `MB` in powers of 1,000.
    """
    if isinstance(size, int):
        return size
    if not (match := _SIZE.fullmatch(size)):
        raise UsageError(f"{flag} takes a size with a unit, as in {flag} 2G or {flag} 500M; not {size!r}")
    base = 1000 if match[3] in ("B", "b") else 1024
    return int(float(match[1]) * base ** (_UNITS.index(match[2].upper()) + 1))


def format_size(size: float) -> str:
    """A size as `parse_size` reads it."""
    return f"{size / (1 << 30):.1f}G" if size >= 1 << 30 else f"{max(size, 0) / (1 << 20):.0f}M"


def physical_room() -> int:
    """The bytes of memory that are free for this process, on the machine and in its container."""
    import psutil

    return max(0, min([psutil.virtual_memory().available, *memory_rooms()]))


def _room_under(limit: str, usage: str, thread_bytes: int) -> int:
    import psutil

    most = resource_limit(limit)
    if most is None:
        return sys.maxsize
    return max(0, most - int(getattr(psutil.Process().memory_info(), usage, 0)) - job_count() * thread_bytes)


def ulimit_room() -> int:
    """What is left under `ulimit -v` and `ulimit -d`, once the threads have their share."""
    return min(
        _room_under("RLIMIT_AS", "vms", THREAD_ADDRESSES), _room_under("RLIMIT_DATA", "data", THREAD_STACK)
    )


def available_memory() -> int:
    """The bytes that this process can take on top of what it has."""
    return min(physical_room(), ulimit_room())


def used_memory() -> int:
    """The bytes that this process holds now."""
    import psutil

    return psutil.Process().memory_info().rss


def require_memory(needed_bytes: float, job: str, remedy: str = "use a machine with more") -> None:
    """Refuse a job, such as "merging these models", that needs more new memory than there is."""
    if needed_bytes <= SMALL_BYTES:
        return
    # Arrays in files take addresses too, so they are no help under `ulimit -v`.
    available = min(
        available_memory() + (spill_room.get() or 0), _room_under("RLIMIT_AS", "vms", THREAD_ADDRESSES)
    )
    if needed_bytes > available:
        remedy += ", or name a --temp-dir with more room" * (spill_room.get() is not None)
        raise LmtoolsError(
            f"{job} needs about {format_size(needed_bytes)} more memory, "
            f"and {format_size(available)} is free; {remedy}"
        )
