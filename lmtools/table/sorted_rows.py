"""What every model file is written from: sorted n-grams, an order at a time, wherever they are kept."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lmtools.files.reading import File
from lmtools.runtime.kernels import Flags, Floats, Ids, Rows, choose, kernel
from lmtools.runtime.memory import require_memory
from lmtools.runtime.parallel import MAX_JOBS, R, ordered_map, split
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.trie import Trie, check_size
from lmtools.text.vocabulary import Vocabulary

ROWS_PER_PIECE = 1 << 15
_ROWS_PER_CHUNK = 1 << 19
_BYTES_PER_ROW = 20


class Column(NamedTuple):
    """An array that need not be in memory all at once."""

    dtype: np.dtype[Any]
    length: int
    chunks: Iterable[NDArray[Any]]

    @classmethod
    def of(cls, array: NDArray[Any]) -> "Column":
        parts = split(range(len(array)), _ROWS_PER_CHUNK)
        return cls(array.dtype, len(array), (array[part.start : part.stop] for part in parts))

    def gathered(self) -> NDArray[Any]:
        """The whole array."""
        array, end = np.empty(self.length, self.dtype), 0
        for chunk in self.chunks:
            array[end : end + len(chunk)] = chunk
            end += len(chunk)
        return array


class Piece(NamedTuple):
    """Consecutive rows of one order, with all the rows of their contexts."""

    first_row: int
    ngrams: Ids
    """Word ids, as `[position in the n-gram, row]`."""
    log10_prob: Floats
    log10_backoff: Floats
    """As `needed_backoffs` gives them. Empty in the top order."""
    suffix: Rows
    successors: Ids
    """How many longer n-grams start with each row. Empty in the top order."""

    def itself(self) -> "Piece":
        """Work for `map_pieces` that only fetches the piece. Unlike a lambda, it can be sent to another process."""
        return self


@dataclass
class SortedRows(ABC):
    """The rows of a `BackoffTable`, in its order and with its row numbers."""

    vocabulary: Vocabulary
    counts: list[int]
    record: Mapping[str, str]
    max_jobs: int = MAX_JOBS
    """How many threads may hold pieces at once."""
    in_this_process: bool = True
    """False if `map_pieces` sends its work to other processes."""
    batch_rows: int = 1 << 18
    """The most rows that a thread should sort at once."""
    temp_dir: File | None = None
    """If memory is too short for the rows, the folder in which a writer may keep its own copy of them."""

    @abstractmethod
    def map_pieces(self, work: Callable[[Piece], R], order: int, size: int = ROWS_PER_PIECE) -> Iterator[R]:
        """The results of `work` on consecutive pieces of one order, of about `size` rows, worked on in parallel."""

    @abstractmethod
    def chunks(self, name: str, order: int) -> Iterable[NDArray[Any]]:
        """The entries that the rows of one order have in one of the arrays that `table_columns` names."""

    @property
    def order(self) -> int:
        return len(self.counts)

    @property
    def starts(self) -> tuple[int, ...]:
        """As `Trie.starts`."""
        return tuple(accumulate([0, 1, *self.counts]))

    def table(self) -> BackoffTable:
        """All the rows in memory."""
        check_size(self.starts)
        require_memory(_BYTES_PER_ROW * sum(self.counts), "using this model", "save it as .lmb and load that")
        word, suffix, first, prob, backoff = (
            column.gathered() for column in table_columns(self.counts, self.chunks).values()
        )
        return BackoffTable(
            self.vocabulary, Trie(self.starts, word, suffix, first), prob, backoff, self.record
        )


def table_columns(
    counts: Sequence[int], chunks: Callable[[str, int], Iterable[NDArray[Any]]]
) -> dict[str, Column]:
    """The arrays of a `BackoffTable` and its `Trie`, made of what `SortedRows.chunks` gives."""

    def column(
        name: str, dtype: type[np.generic], root: int, top_order: int, end: Sequence[int] = ()
    ) -> Column:
        rest = (chunk for order in range(1, top_order + 1) for chunk in chunks(name, order))
        length = 1 + sum(counts[:top_order]) + len(end)
        return Column(np.dtype(dtype), length, chain([np.array([root])], rest, [np.array(end)]))

    return {
        "word": column("word", np.int32, -1, len(counts)),
        "suffix": column("suffix", np.int32, 0, len(counts)),
        "first": column("first", np.int32, 1, len(counts) - 1, [1 + sum(counts)]),
        "log10_prob": column("log10_prob", np.float32, 0, len(counts)),
        "log10_backoff": column("log10_backoff", np.float32, 0, len(counts) - 1),
    }


def split_between_contexts(rows: range, size: int, context_of: Callable[[int], Any]) -> Iterator[range]:
    """Ranges of about `size` rows. Each goes on to the end of its last row's context."""
    while rows:
        last = min(size, len(rows)) - 1
        context, end = context_of(rows[last]), last + 1
        if end < len(rows) and context_of(rows[end]) == context:
            end = bisect_right(rows, context, end, key=context_of)
        yield rows[:end]
        rows = rows[end:]


def needed_backoffs(order: int, log10_backoff: Floats, childless: Flags) -> Floats:
    """Back-off weights, with NaN where one does nothing: it is 0, and no longer n-gram starts with its row.

    Unigrams keep all of theirs, because some decoders expect that.
    """
    needed = log10_backoff.copy()
    if order > 1:
        _mark_idle(needed, childless)
    return needed


@kernel
def _mark_idle(log10_backoff: Floats, childless: Flags) -> None:
    for i in range(len(log10_backoff)):
        log10_backoff[i] = choose(
            childless[i] & (log10_backoff[i] == 0), np.float32(np.nan), log10_backoff[i]
        )


class TableRows(SortedRows):
    """The rows of a table in memory."""

    def __init__(self, table: BackoffTable) -> None:
        super().__init__(table.vocabulary, table.trie.counts, table.record)
        self._table = table
        # Each batch is dealt into as many parts as there are batches, so they grow with the model's square root.
        self.batch_rows = max(self.batch_rows, math.isqrt(2000 * table.trie.size))

    def table(self) -> BackoffTable:
        return self._table

    def map_pieces(self, work: Callable[[Piece], R], order: int, size: int = ROWS_PER_PIECE) -> Iterator[R]:
        table, trie = self._table, self._table.trie

        def piece(rows: range) -> Piece:
            part = slice(rows.start, rows.stop)
            successors = np.diff(trie.first[rows.start : rows.stop + 1])
            backoff = needed_backoffs(order, table.log10_backoff[part], successors == 0)
            ngrams, prob = trie.ngrams(order, rows), table.log10_prob[part]
            return Piece(rows.start, ngrams, prob, backoff, trie.suffix[part], successors)

        pieces = split_between_contexts(trie.rows(order), size, partial(bisect_right, trie.first.data))
        return ordered_map(lambda rows: work(piece(rows)), pieces)

    def chunks(self, name: str, order: int) -> Iterable[NDArray[Any]]:
        owner = self._table if name.startswith("log10") else self._table.trie
        return Column.of(getattr(owner, name)[self._table.trie.span(order)]).chunks
