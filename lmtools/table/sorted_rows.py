"""What every model file is written from: sorted n-grams, an order at a time, wherever they are kept."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lmtools.runtime.kernels import Flags, Floats
from lmtools.runtime.parallel import MAX_JOBS, R, ordered_map, split
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.rows import NgramRows
from lmtools.text.vocabulary import Vocabulary

ROWS_PER_PIECE = 1 << 15
_ROWS_PER_CHUNK = 1 << 19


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

    @abstractmethod
    def map_pieces(self, work: Callable[[NgramRows], R], order: int) -> Iterator[R]:
        """The results of `work` on consecutive pieces of one order, which are worked on in parallel.

        The back-off weights are those of `needed_backoffs`, and the top order has none.
        """

    @abstractmethod
    def chunks(self, name: str, order: int) -> Iterable[NDArray[Any]]:
        """The entries that the rows of one order have in one of the arrays that `columns` names."""

    @property
    def order(self) -> int:
        return len(self.counts)

    @property
    def starts(self) -> tuple[int, ...]:
        """As `Trie.starts`."""
        return tuple(accumulate([0, 1, *self.counts]))

    def columns(self) -> dict[str, Column]:
        """The arrays of the `BackoffTable` and its `Trie`."""

        def column(
            name: str, dtype: type[np.generic], root: int, top_order: int, end: Iterable[int] = ()
        ) -> Column:
            before, after = np.array([root], dtype), np.array(end, dtype)
            chunks = (chunk for order in range(1, top_order + 1) for chunk in self.chunks(name, order))
            return Column(
                before.dtype, self.starts[top_order + 1] + len(after), chain([before], chunks, [after])
            )

        return {
            "word": column("word", np.int32, -1, self.order),
            "suffix": column("suffix", np.int32, 0, self.order),
            "first": column("first", np.int32, 1, self.order - 1, self.starts[-1:]),
            "log10_prob": column("log10_prob", np.float32, 0, self.order),
            "log10_backoff": column("log10_backoff", np.float32, 0, self.order - 1),
        }


def needed_backoffs(order: int, log10_backoff: Floats, childless: Flags) -> Floats:
    """Back-off weights, with NaN where one does nothing: it is 0, and no longer n-gram starts with its row.

    Unigrams keep all of theirs, because some decoders expect that.
    """
    return np.where(childless & (log10_backoff == 0) & (order > 1), np.float32("nan"), log10_backoff)


class TableRows(SortedRows):
    """The rows of a table in memory."""

    def __init__(self, table: BackoffTable) -> None:
        super().__init__(table.vocabulary, table.trie.counts, table.record)
        self.table = table

    def map_pieces(self, work: Callable[[NgramRows], R], order: int) -> Iterator[R]:
        table, trie = self.table, self.table.trie

        def piece(rows: range) -> NgramRows:
            backoff = table.log10_backoff[rows.start : rows.stop]
            if order < trie.order:
                first = trie.first[rows.start : rows.stop + 1]
                backoff = needed_backoffs(order, backoff, first[:-1] == first[1:])
            return NgramRows(trie.ngrams(order, rows), table.log10_prob[rows.start : rows.stop], backoff)

        return ordered_map(lambda rows: work(piece(rows)), split(trie.rows(order), ROWS_PER_PIECE))

    def chunks(self, name: str, order: int) -> Iterable[NDArray[Any]]:
        owner = self.table if name.startswith("log10") else self.table.trie
        return Column.of(getattr(owner, name)[self.table.trie.span(order)]).chunks
