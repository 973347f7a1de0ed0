"""Lets a job whose arrays do not fit in memory keep them in temporary files."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from lmtools.errors import LmtoolsError, UsageError
from lmtools.runtime import memory as system
from lmtools.runtime.memory import Size, format_size, parse_size
from lmtools.runtime.parallel import job_count, using_jobs

Folder = str | os.PathLike[str]

_LASTING_TEMP_DIR = "/var/tmp"
_RESERVED_BYTES = 128 << 20
"""This is set aside for the compiler, for blocks of text, and for freed memory that is not given back."""
_THREAD_BYTES = 48 << 20
"""A thread needs this much for its stack and for the short-lived arrays of one piece of work."""
_MOST_BYTES_PER_NGRAM, _FEWEST_STORED_BYTES_PER_NGRAM = 200, 2
"""What the hungriest job takes, and what the most compact file does."""


def check_temp_dir(temp_dir: Folder | None) -> None:
    if temp_dir is not None and not os.path.isdir(temp_dir):
        raise UsageError(f"{temp_dir}: --temp-dir takes a folder that exists")


def default_temp_dir() -> str:
    """The system's temporary folder, unless that is memory under another name and there is one on a disk."""
    import psutil

    folder = tempfile.gettempdir()
    in_memory = {mount.mountpoint for mount in psutil.disk_partitions(all=True) if mount.fstype == "tmpfs"}
    return _LASTING_TEMP_DIR if folder in in_memory and os.access(_LASTING_TEMP_DIR, os.W_OK) else folder


def _most_ngrams(model: Any) -> float:
    """At most how many n-grams a model, or a model file, has."""
    if not isinstance(model, str | os.PathLike):
        return float(sum(getattr(model, "counts", ())))
    with suppress(OSError):  # The reader will say what is wrong with the file.
        if os.fspath(model) == "-" or (os.path.exists(model) and not os.path.isfile(model)):
            return float("inf")
        return os.path.getsize(model) / _FEWEST_STORED_BYTES_PER_NGRAM
    return 0


@contextmanager
def spilling(
    models: Iterable[Any], memory: Size | None = None, temp_dir: Folder | None = None
) -> Iterator[None]:
    """Run a job on some models, or model files, so that its arrays go to `temp_dir` if they do not fit.

    `memory` limits the process's own memory. The system caches the files in whatever memory is free beside that.
    Inside another such block, this does nothing unless it is given a limit or a folder.
    """
    check_temp_dir(temp_dir)
    limit = None if memory is None else parse_size(memory)
    needed = _MOST_BYTES_PER_NGRAM * sum(map(_most_ngrams, models))
    is_settled = system.spill_room.get() is not None and temp_dir is None
    if limit is None and (is_settled or needed <= system.SMALL_BYTES):
        yield
        return
    # Half of the free memory is left for the system to cache the files in.
    room = min(system.physical_room() // 2, system.ulimit_room())
    if limit is None and needed <= room - _RESERVED_BYTES:
        yield
        return

    from lmtools.runtime.file_allocator import arrays_in_files

    room = min(room, system.ulimit_room()) - _RESERVED_BYTES
    if limit is not None:
        least = system.used_memory() + _RESERVED_BYTES + _THREAD_BYTES
        if limit < least:
            raise LmtoolsError(f"this needs at least --memory {format_size(1.05 * least)}")
        room = min(room, limit - least + _THREAD_BYTES)
    jobs = max(1, min(job_count(), room // _THREAD_BYTES))
    folder = os.fspath(temp_dir or default_temp_dir())
    token = system.spill_room.set(shutil.disk_usage(folder).free)
    try:
        with using_jobs(jobs), arrays_in_files(room - jobs * _THREAD_BYTES, max(room, _THREAD_BYTES), folder):
            yield
    finally:
        system.spill_room.reset(token)
