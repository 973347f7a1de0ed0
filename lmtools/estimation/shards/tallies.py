"""Adds up n-grams that come in any order, with a counting sort for each word."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lmtools.runtime.kernels import AHEAD, Ids, Longs, Rows, kernel, prefetch, prefetch_ahead, uint32, uint64

Amounts = NDArray[Any] | int
"""A whole number for each n-gram, or one for them all."""


class Seen(Enum):
    """What an amount counts."""

    IN_INPUT = auto()
    """In text, the occurrences that are the suffix of no longer n-gram. In a count file, its count."""
    AS_SUFFIX = auto()
    AS_PREFIX = auto()
    WORDS_BEFORE = auto()
    """The distinct n-grams that have this suffix."""


class Tally(NamedTuple):
    ngrams: Ids
    """Word ids, as `[position in the n-gram, row]`."""
    amounts: dict[Seen, Amounts]
    sender: int | None = None
    """The shard of the order above that waits for the probabilities of these n-grams."""

    @property
    def size(self) -> int:
        return int(self.ngrams.shape[1])


@kernel
def sort_by(keys: Ids, rows: Rows, cursor: Ids, out: Rows) -> None:
    """Sort all the `rows` of `keys`, stably. `cursor` is scratch, with an entry for each possible key."""
    for key in range(len(cursor)):
        cursor[key] = 0
    for i in range(len(keys)):
        cursor[uint32(keys[i])] += 1
    start = 0
    for key in range(len(cursor)):
        cursor[key], start = start, start + cursor[key]
    for i in range(len(rows)):
        prefetch_ahead(keys, rows, i)
        key = uint32(keys[uint32(rows[i])])
        out[uint32(cursor[key])] = rows[i]
        cursor[key] += 1


@kernel
def _number(ngrams: Ids, rows: Rows, distinct: Ids, inverse: Rows) -> int:
    """Copy the first of each run of equal n-grams among the sorted `rows`. Return how many there are."""
    size = 0
    for i in range(len(rows)):
        row, later = uint32(rows[i]), rows[uint64(min(i + AHEAD, len(rows) - 1))]
        new = size == 0
        for position in range(len(ngrams)):
            prefetch(ngrams, position * len(rows) + later)
            word = ngrams[position, row]
            new |= word != distinct[position, uint64(max(size - 1, 0))]
            distinct[position, uint64(size)] = word
        size += new
        prefetch(inverse, later)
        inverse[row] = size - 1
    return size


@kernel
def _add(amounts: Longs, rows: Rows, sums: Longs) -> None:
    for i in range(len(rows)):
        prefetch_ahead(sums, rows, i)
        sums[uint32(rows[i])] += amounts[i]


def _distinct(ngrams: Ids) -> tuple[Ids, Rows]:
    rows = np.arange(ngrams.shape[1], dtype=np.int32)
    spare, cursor = np.empty_like(rows), np.empty(ngrams.max(initial=0) + 1, np.int32)
    for words in ngrams[::-1]:
        sort_by(words, rows, cursor, spare)
        rows, spare = spare, rows
    distinct = np.empty_like(ngrams)
    size = _number(ngrams, rows, distinct, spare)
    return distinct[:, :size], spare


def add_up(tallies: Sequence[Tally]) -> tuple[Tally, list[Rows]]:
    """The distinct n-grams in order, with their sums; and for each tally, the rows of its n-grams among them."""
    ngrams, inverse = _distinct(np.concatenate([tally.ngrams for tally in tallies], axis=1))
    total = Tally(np.ascontiguousarray(ngrams), {})
    places = np.split(inverse, np.cumsum([tally.size for tally in tallies[:-1]], dtype=np.int64))
    sums = {
        seen: np.zeros(total.size, np.int64) for seen in {seen for tally in tallies for seen in tally.amounts}
    }
    for tally, rows in zip(tallies, places, strict=True):
        for seen, amounts in tally.amounts.items():
            _add(np.full(len(rows), amounts, np.int64), rows, sums[seen])
    total.amounts.update(sums)
    return total, places


def context_bounds(ngrams: Ids) -> Rows:
    """Where each context starts among sorted n-grams, and then their number."""
    starts = np.zeros(ngrams.shape[1] + 1, bool)
    starts[[0, -1]] = True
    for words in ngrams[:-1]:
        starts[1:-1] |= words[1:] != words[:-1]
    return np.flatnonzero(starts).astype(np.int32)
