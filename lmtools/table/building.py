"""Builds a trie or a table from n-grams in any order.

A *hole* is a prefix or suffix that a listed n-gram needs and that is not listed itself. Holes are added as rows.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lmtools.runtime.kernels import Floats, Ids, Rows, gather, int64, kernel, prefetch_ahead
from lmtools.runtime.parallel import map_all, split
from lmtools.table.backoff_table import LOG10_ZERO, BackoffTable
from lmtools.table.sorting import bucket_starts, distinct_ngrams, sorted_by, sorted_rows
from lmtools.table.trie import ROOT, Trie, check_size, find_children
from lmtools.text.vocabulary import Vocabulary

Values = NDArray[Any]


class NgramRows(NamedTuple):
    """Some n-grams of one order, with their values."""

    ngrams: Ids
    """Word ids, as `[position in the n-gram, row]`."""
    log10_prob: Floats
    log10_backoff: Floats
    """0 for a row that has none."""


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


class TrieBuilder:
    """Takes the rows of each order in turn, from the bigrams up, and sorts them together with their values.

    A piece of an order is a tuple: n-grams as `[position in the n-gram, row]`, and an array for each kind of value.
    """

    def __init__(
        self, word_count: int, unigrams: Sequence[Values], fills: Sequence[float], expected: int = 0
    ) -> None:
        """`unigrams` has each kind of value by word id, and `fills` has what a hole gets of it.

        `expected`, a guess at the number of n-grams, saves copying.
        """
        self._trie = trie = Trie.of_words(word_count)
        self._columns = [trie.word, trie.suffix, *(np.insert(values, 0, 0) for values in unigrams)]
        self._fills, self._expected = fills, expected + 1
        self.holes = 0
        """How many n-grams were added because a longer one needs them."""
        self.missing_prefixes = False
        """Whether a given n-gram's prefix was among them."""

    def add_order(self, pieces: list[Any]) -> None:
        """Add all the rows of the next order, emptying the list."""
        trie = self._trie
        ends = np.cumsum([0, *(piece[0].shape[1] for piece in pieces)]).tolist()
        size = trie.size + ends[-1]
        self._reserve(size)
        word, suffix, *values = new = [column[trie.size : size] for column in self._columns]
        prefix = np.empty(ends[-1], np.int32)

        def add(index: int) -> int:
            (ngrams, *given), part = pieces[index], slice(ends[index], ends[index + 1])
            for column, source in zip([word, *values], [ngrams[-1], *given], strict=True):
                column[part] = source
            return _link(ngrams, trie.first, trie.word, trie.suffix, prefix[part], suffix[part])

        if any(holes := map_all(add, range(len(pieces)))):
            self.missing_prefixes |= not prefix.all()
            self._fill_holes([piece[0] for piece in compress(pieces, holes)])
            self.add_order(pieces)
            return
        pieces.clear()
        prefix -= trie.context_count
        first = bucket_starts(prefix, trie.size - trie.context_count)
        if _first_disorder(prefix, word):
            rows = sorted_rows(word[None])
            rows = sorted_by(gather(prefix, rows), first, rows)
            for column in (prefix, *new):
                column[:] = gather(column, rows)
            if repeated := _first_disorder(prefix, word):
                raise DuplicateNgramError(int(rows[repeated]))
        first = np.concatenate([trie.first[:-1], first + np.int32(trie.size)])
        self._trie = Trie((*trie.starts, size), self._columns[0][:size], self._columns[1][:size], first)

    def result(self) -> tuple[Trie, list[Values]]:
        """The trie, and each kind of value by row."""
        trie = self._trie.truncated(self._trie.order)
        return trie, [column[: trie.size] for column in self._columns[2:]]

    def _reserve(self, size: int) -> None:
        check_size([size])
        if size > len(self._columns[0]):
            # A header may lie, so the guess is only believed as far as the rows so far make it likely.
            room = max(size, min(self._expected, 32 * size))
            for index, old in enumerate(self._columns):
                self._columns[index] = np.empty(room, old.dtype)
                self._columns[index][: self._trie.size] = old[: self._trie.size]

    def _fill_holes(self, longer: list[Ids]) -> None:
        """Build the top order again, with the prefixes and suffixes that the `longer` n-grams miss in it."""
        trie, missing_prefixes = self._trie, self.missing_prefixes
        sides = [side for ngrams in longer for side in (ngrams[:-1], ngrams[1:])]
        missing, _ = distinct_ngrams(np.hstack([side[:, trie.find(side) == ROOT] for side in sides]))
        self.holes += missing.shape[1]
        again = [*_pieces(trie, trie.order, self._columns[2:]), (missing, *self._fills)]
        size = trie.context_count
        first = trie.first[: trie.starts[-3] + 1]
        self._trie = Trie(trie.starts[:-1], trie.word[:size], trie.suffix[:size], first)
        self.add_order(again)
        self.missing_prefixes = missing_prefixes


class TableBuilder(TrieBuilder):
    """A builder whose pieces are `NgramRows`."""

    def __init__(
        self, vocabulary: Vocabulary, log10_prob: Floats, log10_backoff: Floats, expected: int = 0
    ) -> None:
        super().__init__(len(vocabulary), [log10_prob, log10_backoff], [np.nan, 0], expected)
        self._vocabulary = vocabulary

    def finish(self, record: Mapping[str, str]) -> BackoffTable:
        """The table, in which each hole has the probability that backing off gave it, or at most one."""
        trie, (prob, backoff) = self.result()
        for order in range(2, trie.order + 1) if self.holes else ():
            for rows in split(trie.rows(order)):
                holes = np.flatnonzero(np.isnan(prob[rows.start : rows.stop]))
                backed_off = backoff[trie.prefixes(rows)[holes]] + prob[trie.suffix[holes + rows.start]]
                prob[holes + rows.start] = backed_off.clip(LOG10_ZERO, 0)
        return BackoffTable(self._vocabulary, trie, prob, backoff[: trie.context_count].copy(), record)


def _pieces(trie: Trie, order: int, columns: Sequence[Values]) -> Iterator[tuple[Any, ...]]:
    """Copies of the rows of an order. A column that ends before them gives 0."""
    for rows in split(trie.rows(order)):
        values = (
            column[rows.start : rows.stop].copy() if rows.stop <= len(column) else 0 for column in columns
        )
        yield trie.ngrams(order, rows), *values


def build_trie(
    word_count: int, orders: Iterable[Ids], *columns: Sequence[Values]
) -> tuple[Trie, list[Values]]:
    """The trie of the distinct n-grams of each order from 2, and their values by row. Holes get 0.

    A column has an array for each order from 1. That of the unigrams is by word id.
    """
    builder = TrieBuilder(word_count, [column[0] for column in columns], [0] * len(columns))
    for index, ngrams in enumerate(orders, 1):
        parts = (slice(rows.start, rows.stop) for rows in split(range(ngrams.shape[1])))
        builder.add_order(
            [(ngrams[:, part].copy(), *(column[index][part] for column in columns)) for part in parts]
        )
    return builder.result()


def respelled(table: BackoffTable, spellings: Mapping[str, str]) -> BackoffTable:
    """The same model with some words spelt anew. The words must stay distinct."""
    words = [spellings.get(word, word) for word in table.vocabulary]
    unk = table.vocabulary.unk_word
    vocabulary = Vocabulary.of(words, unk and spellings.get(unk, unk))
    new_ids = vocabulary.ids(words)
    columns = table.log10_prob, table.log10_backoff
    orders = (
        [NgramRows(new_ids[ngrams], *values) for ngrams, *values in _pieces(table.trie, order, columns)]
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
