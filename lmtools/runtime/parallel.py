"""Threads for kernels, which release the GIL. No result may depend on how many there are."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from itertools import chain, islice
from typing import Any, TypeVar

from lmtools.errors import UsageError
from lmtools.runtime.control_groups import cpu_quota

T = TypeVar("T")
R = TypeVar("R")

MAX_JOBS = 1024
ROWS_PER_RANGE = 1 << 17

THREAD_STACK = 8 << 20
THREAD_ADDRESSES = THREAD_STACK + (64 << 20)
"""A thread reserves addresses for its stack and, with glibc, for a heap of its own."""

_jobs: ContextVar[int | None] = ContextVar("jobs", default=None)


def resource_limit(name: str) -> int | None:
    """A limit that `ulimit` sets, such as "RLIMIT_AS", if there is one."""
    if sys.platform == "win32":
        return None
    import resource

    limit = resource.getrlimit(getattr(resource, name))[0]
    return None if limit == resource.RLIM_INFINITY else limit


def job_count() -> int:
    """The number of cores to use: that of the enclosing `using_jobs`, or else all that this process may use."""
    jobs = _jobs.get()
    if jobs is None:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        jobs = min(usable, cpu_quota() or usable)
    # Under a limit on memory, threads may take a quarter of it.
    for name, thread_bytes in (("RLIMIT_AS", THREAD_ADDRESSES), ("RLIMIT_DATA", 2 * THREAD_STACK)):
        if jobs > 1 and (limit := resource_limit(name)):
            jobs = max(1, min(jobs, limit // 4 // thread_bytes))
    return jobs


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


def in_this_context(work: Callable[..., R], jobs: int | None = None) -> Callable[..., R]:
    """`work`, for another thread to run with this one's settings, such as the number of cores and the allocator."""
    context = copy_context()
    context.run(_jobs.set, jobs or _jobs.get())
    return lambda *args: context.copy().run(work, *args)


def _are_several(items: Iterable[T]) -> tuple[bool, Iterator[T]]:
    """Whether there are two items or more, and all the items."""
    first = list(islice(rest := iter(items), 2))
    return len(first) == 2, chain(iter(first), rest)  # The iterator lets go of the list at its end.


def ordered_map(work: Callable[[T], R], items: Iterable[T], pool: Executor | None = None) -> Iterator[R]:
    """Apply `work` on all cores and yield the results in order, holding only a few items at once.

    The work runs on threads, unless another `pool` is given. That pool is shut down at the end.
    """
    jobs = job_count()
    if pool is None:
        # Starting threads for a single item would take longer than scoring a few sentences does.
        if jobs > 1:
            are_several, items = _are_several(items)
        if jobs == 1 or not are_several:
            yield from map(work, items)
            return
        pool, work = ThreadPoolExecutor(jobs), in_this_context(work, jobs=1)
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
    items, jobs = list(items), job_count()
    if len(items) <= 1 or jobs == 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(jobs) as pool:
        return list(pool.map(in_this_context(work, max(1, jobs // len(items))), items))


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


def in_turn(kernel: Callable[..., R], rows: range, *args: Any) -> list[R]:
    """`over_rows` for a kernel whose parts must run one after another. Ctrl-C is heard between them."""
    return [kernel(part.start, part.stop, *args) for part in split(rows, 8 * ROWS_PER_RANGE)]
