"""The shape that counts and models share: a sorted trie of n-grams in flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from lmtools.errors import LmtoolsError, UsageError
from lmtools.runtime.kernels import (
    LANES,
    Doubles,
    Flags,
    Ids,
    Rows,
    choose,
    gather,
    inline,
    int64,
    kernel,
    prefetch,
    stack_lanes,
    uint32,
    uint64,
)
from lmtools.runtime.parallel import over_rows

ROOT = 0
"""The row of the empty n-gram. No search can give it, so as a result it means "not listed"."""

MAX_ORDER = 20
MAX_ROWS = 2**31 - 2


@dataclass(frozen=True, eq=False)
class Trie:
    """N-grams as rows, numbered by order and then by their words, left to right.

    Row 0 is the empty n-gram, and word `w` has row `w + 1`. Every row's prefix (without its last word) and
    suffix (without its first) is a row too. Rows below the top order are *contexts*.
    """

    starts: tuple[int, ...]
    """The first row of each order from 0, and then the number of rows."""
    word: Ids
    """Per row, its last word."""
    suffix: Rows
    """Per row, the row of its suffix."""
    first: Rows
    """Context `h` is the prefix of the rows from `first[h]` to just before `first[h + 1]`."""

    @classmethod
    def of_words(cls, size: int) -> "Trie":
        """The unigrams of a vocabulary."""
        word = np.arange(-1, size, dtype=np.int32)
        return cls((0, 1, size + 1), word, np.zeros(size + 1, np.int32), np.array([1, size + 1], np.int32))

    @property
    def order(self) -> int:
        return len(self.starts) - 2

    @property
    def size(self) -> int:
        """The number of rows, with the root."""
        return self.starts[-1]

    @property
    def context_count(self) -> int:
        return self.starts[-2]

    @property
    def counts(self) -> list[int]:
        """The number of n-grams of each order from 1."""
        return [stop - start for start, stop in pairwise(self.starts[1:])]

    def rows(self, order: int) -> range:
        return range(self.starts[order], self.starts[order + 1])

    def span(self, order: int) -> slice:
        """`rows(order)`, for indexing."""
        return slice(self.starts[order], self.starts[order + 1])

    def prefixes(self, rows: range) -> Rows:
        """The prefix of each of some consecutive rows."""
        prefix = np.arange(rows.start, rows.stop, dtype=np.int32)
        _to_prefixes(self.first, prefix)
        return prefix

    def ngrams(self, order: int, rows: range | Rows | None = None) -> Ids:
        """The words of rising rows of one order, as `[position in the n-gram, row]`. Default: all of them."""
        rows = self.rows(order) if rows is None else rows
        if isinstance(rows, range):
            rows = np.arange(rows.start, rows.stop, dtype=np.int32)
        words = np.empty((order, len(rows)), np.int32)
        _spell(self.first, self.word, rows.astype(np.int32), words)
        return words

    def children(self, contexts: Rows, words: Ids) -> Rows:
        """The row of each word after its context, or `ROOT`. Nothing is found after `ROOT` itself."""
        rows = np.empty(len(words), np.int32)
        over_rows(find_children, range(len(words)), self.first, self.word, contexts, words, rows)
        return rows

    def find(self, ngrams: Ids) -> Rows:
        """The row of each n-gram in `[position in the n-gram, n-gram]`, or `ROOT`."""
        rows: Rows = ngrams[0] + np.int32(1)
        for words in ngrams[1:]:
            rows = self.children(rows, np.ascontiguousarray(words))
        return rows

    def truncated(self, order: int) -> "Trie":
        """The rows up to an order, without an empty top order."""
        order = min(order, self.order)
        while order > 1 and not self.rows(order):
            order -= 1
        size = self.starts[order + 1]
        first = self.first[: self.starts[order] + 1]
        return Trie(self.starts[: order + 2], self.word[:size], self.suffix[:size], first)

    def drop_dependents(self, keep: Flags) -> None:
        """Clear the flag of every row that holds a shorter n-gram whose flag is clear."""
        for order in range(1, self.order):
            over_rows(_drop_dependents, self.rows(order), self.first, self.suffix, keep)

    def select(self, keep: Flags) -> tuple["Trie", Rows]:
        """The trie of the kept rows, and their old numbers.

        The root, the unigrams, and every kept row's prefix and suffix must be kept.
        """
        kept_before = np.empty(self.size + 1, np.int32)
        old = np.empty(np.count_nonzero(keep) + 1, np.int32)
        _renumber(keep, kept_before, old)
        old = old[:-1]
        starts = tuple(int(kept_before[start]) for start in self.starts)
        first = np.append(gather(kept_before, gather(self.first, old[: starts[-2]])), np.int32(starts[-1]))
        trie = Trie(starts, gather(self.word, old), gather(kept_before, gather(self.suffix, old)), first)
        return trie.truncated(trie.order), old


def check_order(order: int | None) -> None:
    """Refuse an `--order` that is given and out of range."""
    if order is not None and not 1 <= order <= MAX_ORDER:
        raise UsageError(f"--order takes a number from 1 to {MAX_ORDER}, as in --order 3")


def check_size(starts: Sequence[int]) -> None:
    """Refuse more rows than a row number can hold."""
    if starts[-1] > MAX_ROWS:
        raise LmtoolsError(
            f"a model in memory holds at most {MAX_ROWS:,} n-grams; use a lower order or cut-offs"
        )


@inline
def last_at_most(values: Rows | Doubles, low: int, high: int, target: float) -> int:
    """The last index in `[low, high)` whose rising value is at most `target`, or else `low`."""
    size = high - low
    while size > 1:
        half = size >> 1
        low = choose(values[low + half] <= target, low + half, low)
        size -= half
    return low


@inline
def row_range(first: Rows, word: Ids, context: int) -> tuple[int, int]:
    """The rows after a context other than the root; none if the arrays, from a damaged file, disagree."""
    if not ROOT < context < len(first) - 1:
        return 0, 0
    low, high = int64(first[context]), int64(first[context + 1])
    return (low, high) if 0 <= low <= high <= len(word) else (0, 0)


@inline
def find_child(first: Rows, word: Ids, context: int, target: int) -> int:
    """One search of `Trie.children`."""
    low, high = row_range(first, word, context)
    row = last_at_most(word, low, high, target)
    return row if low < high and word[row] == target else ROOT


@inline
def search_lanes(values: Any, targets: Any, base: int, lanes: int, low: Any, size: Any) -> None:
    """Run `last_at_most` for `lanes` targets from `base` on, and leave the results in `low`.

    A lane is one search. The lanes take a step each in turn, so that their cache misses overlap.
    """
    active, live = stack_lanes(), 0
    for lane in range(lanes):
        prefetch(values, low[lane] + (size[lane] >> 1))
        active[live] = lane
        live += size[lane] > 1
    while live:
        searching, live = live, 0
        for k in range(searching):
            lane = active[k]
            half = size[lane] >> 1
            at_most = values[uint64(low[lane] + half)] <= targets[uint64(base + lane)]
            begin, left = choose(at_most, low[lane] + half, low[lane]), size[lane] - half
            low[lane], size[lane] = begin, left
            prefetch(values, begin + (left >> 1))
            active[live] = lane
            live += left > 1


@kernel
def find_children(
    start: int, stop: int, first: Rows, word: Ids, contexts: Rows, words: Ids, rows: Rows
) -> None:
    """`find_child` for many pairs."""
    low, size = stack_lanes(), stack_lanes()
    for base in range(start, stop, LANES):
        lanes = min(LANES, stop - base)
        for lane in range(lanes):
            prefetch(first, contexts[min(base + lane + LANES, stop - 1)])
            begin, end = row_range(first, word, contexts[base + lane])
            low[lane], size[lane] = begin, end - begin
        search_lanes(word, words, base, lanes, low, size)
        for lane in range(lanes):
            found = (size[lane] > 0) & (word[uint64(min(low[lane], len(word) - 1))] == words[base + lane])
            rows[base + lane] = choose(found, low[lane], ROOT)


@kernel
def _to_prefixes(first: Rows, rows: Rows) -> None:
    """Replace each of some rising rows by its prefix."""
    if len(rows) == 0:
        return
    context = last_at_most(first, 0, len(first), rows[0])
    # The processor mispredicts the loop below if the context changes often, so then the first step has no branch.
    changes_often = last_at_most(first, 0, len(first), rows[-1]) - context > len(rows) // 8
    for i in range(len(rows)):
        if changes_often:
            context += first[uint64(context + 1)] <= rows[i]
        while first[uint64(context + 1)] <= rows[i]:
            context += 1
        rows[i] = context


@kernel
def _spell(first: Rows, word: Ids, rows: Rows, words: Ids) -> None:
    for position in range(len(words) - 1, -1, -1):
        for i in range(len(rows)):
            words[position, i] = word[uint32(rows[i])]
        if position:
            _to_prefixes(first, rows)


@kernel
def _drop_dependents(start: int, stop: int, first: Rows, suffix: Rows, keep: Flags) -> None:
    for context in range(start, stop):
        for row in range(first[context], first[context + 1]):
            keep[row] &= keep[context] & keep[suffix[row]]


@kernel
def _renumber(keep: Flags, kept_before: Rows, old: Rows) -> None:
    count = 0
    for row in range(len(keep)):
        kept_before[row] = count
        old[count] = row
        count += keep[row]
    kept_before[len(keep)] = count
