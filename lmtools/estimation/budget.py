"""How much of a corpus fits in memory at once. The sizes here are measured peaks, rounded up."""

import math
from collections.abc import Iterable
from functools import cached_property

from lmtools.errors import LmtoolsError
from lmtools.estimation.settings import Settings
from lmtools.runtime.memory import SMALL_BYTES, available_memory, format_size, parse_size, used_memory
from lmtools.runtime.parallel import job_count
from lmtools.table.trie import MAX_ROWS
from lmtools.text.word_table import WordTable

FEWEST_ROWS = 1 << 16
"""A task takes at least this many rows."""

MOST_ROWS = MAX_ROWS // 8
"""And at most this many, so that a shard far over its plan still has 32-bit rows."""

_CACHED_ROWS = 1 << 20
_ROWS_PER_WRITE = 20_000
_RESERVED_BYTES = 128 << 20
"""This is set aside for the compiler, and for freed memory that the allocator does not give back."""
_THREAD_BYTES = 16 << 20
_WORD_BYTES = 200
_LINE_COPIES = 5


def row_bytes(order: int) -> int:
    """What a task needs for each row that it takes."""
    return 100 + 20 * order


def vocabulary_bytes(tables: Iterable[WordTable]) -> int:
    """What the words of some tables need, up to the end of training."""
    return sum(_WORD_BYTES * table.size + 4 * int(table.offsets[table.size]) for table in tables)


def shard_rows(most_rows: int, total_rows: float) -> int:
    """The rows of a shard. Small shards stay in the cache, but each writes to all others, so they grow as a root."""
    return min(max(_CACHED_ROWS, int(math.sqrt(total_rows * _ROWS_PER_WRITE))), most_rows)


class Budget:
    """The memory of one run on this machine."""

    def __init__(self, settings: Settings) -> None:
        memory = settings.resources.memory
        self._limit = None if memory is None else parse_size(memory)
        self._order, self._has_cutoffs = settings.order, any(settings.cutoffs)
        if self._limit is not None:
            self.require(self._task_bytes, "training")

    @property
    def _task_bytes(self) -> int:
        return _THREAD_BYTES + FEWEST_ROWS * row_bytes(self._order)

    @cached_property
    def _room(self) -> int:
        """What arrays may take. Other programs keep a tenth of what is free."""
        free = int(0.9 * available_memory())
        return (free if self._limit is None else min(free, self._limit - used_memory())) - _RESERVED_BYTES

    def require(self, needed_bytes: int, job: str) -> None:
        if needed_bytes > self._room:
            lacking = needed_bytes - self._room + (1 << 20)
            if self._limit is None or self._limit > available_memory() + used_memory():
                raise LmtoolsError(f"{job} needs about {format_size(lacking)} more memory than is free")
            raise LmtoolsError(f"{job} needs at least --memory {format_size(1.05 * (self._limit + lacking))}")

    def admit(self, block: bytes) -> bytes:
        """A block, unless it holds a line too long to be read."""
        if _LINE_COPIES * len(block) > SMALL_BYTES:
            self.require(_LINE_COPIES * len(block), f"a line of {format_size(len(block))}")
        return block

    def holds(self, tokens: int, tables: Iterable[WordTable]) -> bool:
        """Whether a corpus can be trained in one piece, even if none of its n-grams repeats."""
        rows = tokens * (self._order - 1)
        counting, smoothing = 24 * tokens + 12 * rows, (56 if self._has_cutoffs else 24) * rows
        needed = max(counting, smoothing) + vocabulary_bytes(tables)
        if self._limit is None and needed <= SMALL_BYTES:
            return True
        return tokens + rows < MAX_ROWS and needed + job_count() * _THREAD_BYTES <= self._room

    def share(self, words: WordTable | None = None) -> tuple[int, int]:
        """How many tasks may run at once, and the most rows for each.

        While `words` is still unknown, half of the memory is left for it.
        """
        taken = self._room // 2 if words is None else self.check_vocabulary(words)
        jobs = max(1, min(job_count(), (self._room - taken) // self._task_bytes))
        rows = ((self._room - taken) // jobs - _THREAD_BYTES) // row_bytes(self._order)
        return jobs, min(max(rows, FEWEST_ROWS), MOST_ROWS)

    def check_vocabulary(self, words: WordTable) -> int:
        """What the words need, if that leaves room for a task."""
        needed = vocabulary_bytes([words])
        self.require(needed + self._task_bytes, f"a text with {words.size:,} distinct words or more")
        return needed
