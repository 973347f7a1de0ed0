"""Threads for kernels, which release the GIL. No result may depend on how many there are."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from lmtools.errors import UsageError

T = TypeVar("T")
R = TypeVar("R")

MAX_JOBS = 1024
ROWS_PER_RANGE = 1 << 17

_jobs: ContextVar[int | None] = ContextVar("jobs", default=None)


def job_count() -> int:
    """The number of cores to use: that of the enclosing `using_jobs`, or else all usable ones."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _jobs.get() or usable or 1


@contextmanager
def using_jobs(jobs: int | None) -> Iterator[None]:
    """Use `jobs` cores inside the block. None keeps the current number."""
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise UsageError(f"--jobs takes a number from 1 to {MAX_JOBS}, as in --jobs 4")
    token = _jobs.set(jobs or _jobs.get())
    try:
        yield
    finally:
        _jobs.reset(token)


def ordered_map(work: Callable[[T], R], items: Iterable[T], pool: Executor | None = None) -> Iterator[R]:
    """Apply `work` on all cores and yield the results in order, holding only a few items at once.

    The work runs on threads, unless another `pool` is given. That pool is shut down at the end.
    """
    jobs = job_count()
    pool = pool or ThreadPoolExecutor(jobs)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def map_all(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Apply `work` to a short list of items on all cores. A single item starts no thread."""
    items = list(items)
    if len(items) <= 1 or job_count() == 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(job_count()) as pool:
        return list(pool.map(work, items))


def split(rows: range, size: int = ROWS_PER_RANGE) -> list[range]:
    """Consecutive ranges of at most `size` rows. They do not depend on the number of cores."""
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def grouped(
    items: Iterable[T], size_of: Callable[[T], float], limit: Callable[[float], float]
) -> Iterator[list[T]]:
    """Lists of consecutive items. Each holds one item, or as many as fit in `limit(size of all earlier lists)`."""
    group: list[T] = []
    earlier = size = 0.0
    for item in items:
        if group and size + size_of(item) > limit(earlier):
            yield group
            group, earlier, size = [], earlier + size, 0.0
        group.append(item)
        size += size_of(item)
    if group:
        yield group


def over_rows(kernel: Callable[..., R], rows: range, *args: Any, size: int = ROWS_PER_RANGE) -> list[R]:
    """Call `kernel(start, stop, *args)` on consecutive parts of `rows`; return the results in order."""
    return map_all(lambda part: kernel(part.start, part.stop, *args), split(rows, size))
