"""Builds a table from n-grams in any order, filling the holes where a prefix or suffix is not listed."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lmtools.runtime.kernels import Floats, Ids, Rows, gather, int64, kernel, prefetch_ahead
from lmtools.runtime.parallel import ROWS_PER_RANGE, map_all, split
from lmtools.table.backoff_table import LOG10_ZERO, BackoffTable
from lmtools.table.rows import NgramRows
from lmtools.table.trie import ROOT, Trie, check_size, find_children
from lmtools.text.vocabulary import Vocabulary


class DuplicateNgramError(ValueError):
    """`index` counts the order's rows as they were given, and names the second of two equal ones."""

    def __init__(self, index: int) -> None:
        super().__init__(f"row {index} repeats an earlier one")
        self.index = index


@kernel
def _link(ngrams: Ids, first: Rows, word: Ids, suffixes: Rows, prefix: Rows, suffix: Rows) -> int:
    """Find each n-gram's prefix and suffix rows, or `ROOT`. Return how many n-grams lack one."""
    order, count = ngrams.shape
    for i in range(count):
        prefix[i] = ngrams[0, i] + 1
    for position in range(1, order - 1):
        find_children(0, count, first, word, prefix, ngrams[position], prefix)
    for i in range(count):
        prefetch_ahead(suffixes, prefix, i)
        suffix[i] = ngrams[1, i] + 1 if order == 2 else suffixes[prefix[i]]
    if order > 2:
        find_children(0, count, first, word, suffix, ngrams[order - 1], suffix)
    holes = 0
    for i in range(count):
        holes += suffix[i] == ROOT
    return holes


@kernel
def _first_disorder(prefix: Rows, word: Ids) -> int:
    """The first row that does not come after the one before it, or 0."""
    for i in range(1, len(word)):
        if (int64(prefix[i]) << 32) + word[i] <= (int64(prefix[i - 1]) << 32) + word[i - 1]:
            return i
    return 0


@kernel
def _bucket_starts(keys: Rows, starts: Rows) -> None:
    """Set the zeroed `starts[k]` to the number of keys below `k`."""
    for i in range(len(keys)):
        prefetch_ahead(starts, keys, i)
        starts[keys[i] + 1] += 1
    for k in range(1, len(starts)):
        starts[k] += starts[k - 1]


@kernel
def _distribute(keys: Rows, items: Rows, cursor: Rows, out: Rows) -> None:
    """One stable counting sort."""
    for i in range(len(keys)):
        prefetch_ahead(cursor, keys, i)
        out[cursor[keys[i]]] = items[i]
        cursor[keys[i]] += 1


def _starts(keys: Rows, key_count: int) -> Rows:
    starts = np.zeros(key_count + 1, np.int32)
    _bucket_starts(keys, starts)
    return starts


def _sorted_by(keys: Rows, items: Rows, starts: Rows) -> Rows:
    out = np.empty_like(items)
    _distribute(keys, items, starts.copy(), out)
    return out


@dataclass(frozen=True)
class _Columns:
    """The arrays of a table, with room to grow."""

    word: Ids
    suffix: Rows
    prob: Floats
    backoff: Floats

    @classmethod
    def empty(cls, room: int) -> "_Columns":
        return cls(*(np.empty(room, dtype) for dtype in (np.int32, np.int32, np.float32, np.float32)))  # type: ignore[arg-type]

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter((self.word, self.suffix, self.prob, self.backoff))


class TableBuilder:
    """Takes the rows of each order in turn, from the bigrams up."""

    def __init__(
        self, vocabulary: Vocabulary, log10_prob: Floats, log10_backoff: Floats, expected: int = 0
    ) -> None:
        """Start with the unigrams' values, by word id. `expected`, a guess at the number of n-grams, saves copying."""
        self._vocabulary, self._expected = vocabulary, expected + 1
        self._trie = trie = Trie.of_words(len(vocabulary))
        values = (
            np.append(np.float32(0), values.astype(np.float32)) for values in (log10_prob, log10_backoff)
        )
        self._columns = _Columns(trie.word, trie.suffix, *values)
        self.holes = 0
        """How many n-grams were added because a longer one needs them."""
        self.missing_prefixes = False
        """Whether a given n-gram's prefix was among them."""

    def add_order(self, pieces: list[NgramRows]) -> None:
        """Add all the rows of the next order, emptying the list. A missing back-off weight is 0."""
        trie = self._trie
        ends = np.cumsum([0, *(len(piece.log10_prob) for piece in pieces)]).tolist()
        size = trie.size + ends[-1]
        self._reserve(size)
        word, suffix, prob, backoff = new = [column[trie.size : size] for column in self._columns]
        prefix = np.empty(ends[-1], np.int32)

        def add(index: int) -> int:
            piece, part = pieces[index], slice(ends[index], ends[index + 1])
            word[part], prob[part], backoff[part] = piece.ngrams[-1], piece.log10_prob, piece.log10_backoff
            return _link(piece.ngrams, trie.first, trie.word, trie.suffix, prefix[part], suffix[part])

        if any(holes := map_all(add, range(len(pieces)))):
            self.missing_prefixes |= not prefix.all()
            self._fill_holes(list(compress(pieces, holes)))
            return self.add_order(pieces)
        pieces.clear()
        prefix -= trie.context_count
        first = _starts(prefix, trie.size - trie.context_count)
        if _first_disorder(prefix, word):
            # Sort by word, and then stably by prefix.
            given = _sorted_by(
                word, np.arange(len(word), dtype=np.int32), _starts(word, len(self._vocabulary))
            )
            given = _sorted_by(gather(prefix, given), given, first)
            for values in (prefix, *new):
                values[:] = gather(values, given)
            if repeated := _first_disorder(prefix, word):
                raise DuplicateNgramError(int(given[repeated]))
        first = np.concatenate([trie.first[:-1], first + np.int32(trie.size)])
        self._trie = Trie((*trie.starts, size), self._columns.word[:size], self._columns.suffix[:size], first)
        return None

    def finish(self, record: Mapping[str, str]) -> BackoffTable:
        """The table, in which each hole has the probability that backing off gave it."""
        trie, prob, backoff = (
            self._trie.truncated(self._trie.order),
            self._columns.prob,
            self._columns.backoff,
        )
        for order in range(2, trie.order + 1) if self.holes else ():
            for rows in split(trie.rows(order)):
                holes = np.flatnonzero(np.isnan(prob[rows.start : rows.stop]))
                backed_off = backoff[trie.prefixes(rows)[holes]] + prob[trie.suffix[holes + rows.start]]
                prob[holes + rows.start] = np.maximum(backed_off, LOG10_ZERO)
        return BackoffTable(
            self._vocabulary, trie, prob[: trie.size], backoff[: trie.context_count].copy(), record
        )

    def _reserve(self, size: int) -> None:
        check_size([size])
        if size > len(self._columns.word):
            # A header may lie, so the guess is only believed as far as the rows so far make it likely.
            grown = _Columns.empty(max(size, min(self._expected, 32 * size)))
            for old, new in zip(self._columns, grown, strict=True):
                new[: self._trie.size] = old[: self._trie.size]
            self._columns = grown

    def _fill_holes(self, pieces: list[NgramRows]) -> None:
        """Build the top order again, with the prefixes and suffixes that `pieces` miss in it."""
        trie, missing_prefixes = self._trie, self.missing_prefixes
        sides = [side for piece in pieces for side in (piece.ngrams[:-1], piece.ngrams[1:])]
        missing = np.concatenate([side[:, trie.find(side) == ROOT] for side in sides], axis=1)
        missing = missing[:, np.lexsort(missing[::-1])]
        missing = np.ascontiguousarray(missing[:, np.append(True, np.diff(missing).any(axis=0))])
        self.holes += missing.shape[1]
        again = list(_pieces(trie, trie.order, self._columns.prob, self._columns.backoff))
        zeros = np.zeros(missing.shape[1], np.float32)
        again.append(NgramRows(missing, zeros + np.float32("nan"), zeros))
        size = trie.context_count
        first = trie.first[: trie.starts[-3] + 1]
        self._trie = Trie(trie.starts[:-1], trie.word[:size], trie.suffix[:size], first)
        self.add_order(again)
        self.missing_prefixes = missing_prefixes


def _pieces(trie: Trie, order: int, prob: Floats, backoff: Floats) -> Iterable[NgramRows]:
    for rows in split(trie.rows(order), ROWS_PER_RANGE):
        part = slice(rows.start, rows.stop)
        weights = backoff[part].copy() if rows.stop <= len(backoff) else np.zeros(len(rows), np.float32)
        yield NgramRows(trie.ngrams(order, rows), prob[part].copy(), weights)


def respelled(table: BackoffTable, spellings: Mapping[str, str]) -> BackoffTable:
    """The same model with some words spelt anew. The words must stay distinct."""
    words = [spellings.get(word, word) for word in table.vocabulary]
    unk = table.vocabulary.unk_word
    vocabulary = Vocabulary.of(words, unk and spellings.get(unk, unk))
    new_ids = vocabulary.ids(words)
    orders = (
        [
            piece._replace(ngrams=new_ids[piece.ngrams])
            for piece in _pieces(table.trie, order, table.log10_prob, table.log10_backoff)
        ]
        for order in range(1, table.trie.order + 1)
    )
    return replace(build_table(vocabulary, orders), record=table.record)


def build_table(vocabulary: Vocabulary, orders: Iterable[list[NgramRows]]) -> BackoffTable:
    """A table of each order's rows. The unigrams must list every word once."""
    orders = iter(orders)
    prob, backoff = np.zeros((2, len(vocabulary)), np.float32)
    for piece in next(orders):
        prob[piece.ngrams[0]], backoff[piece.ngrams[0]] = piece.log10_prob, piece.log10_backoff
    builder = TableBuilder(vocabulary, prob, backoff)
    for pieces in orders:
        builder.add_order(pieces)
    return builder.finish({})
