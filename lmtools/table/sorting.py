"""The counting sort, and the sorting of n-grams that is built on it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lmtools.runtime.kernels import AHEAD, Ids, Rows, gather, kernel, prefetch, uint32, uint64
from lmtools.runtime.parallel import in_turn


@kernel
def _count_keys(keys: Rows, starts: Rows) -> None:
    for i in range(len(keys)):
        starts[uint32(keys[i] + 1)] += 1
    for key in range(1, len(starts)):
        starts[key] += starts[key - 1]


def bucket_starts(keys: Rows, key_count: int) -> Rows:
    """Where each key's items start once they are sorted, and then the number of items."""
    starts = np.zeros(key_count + 1, np.int32)
    _count_keys(keys, starts)
    return starts


@kernel
def distribute(items: Any, keys: Rows, next_place: Rows, out: Any) -> None:
    """Move each item to the next place of its key in `out`. Items with equal keys keep their order."""
    for i in range(len(items)):
        prefetch(out, next_place[uint32(keys[uint64(min(i + AHEAD, len(keys) - 1))])])
        key = uint32(keys[i])
        place = uint32(next_place[key])
        out[place] = items[i]
        next_place[key] = place + 1


def _distribute_range(start: int, stop: int, items: Any, keys: Rows, next_place: Rows, out: Any) -> None:
    distribute(items[start:stop], keys[start:stop], next_place, out)


def sorted_by(keys: Rows, starts: Rows, items: NDArray[Any]) -> NDArray[Any]:
    """The items in the order of their keys, given the `bucket_starts`. The last axis of `items` is sorted."""
    out = np.empty(items.shape, items.dtype)
    for line, out_line in zip(np.atleast_2d(items), np.atleast_2d(out), strict=True):
        in_turn(_distribute_range, range(len(keys)), line, keys, starts.copy(), out_line)
    return out


def sorted_rows(ngrams: Ids) -> Rows:
    """The rows of `[position in the n-gram, row]`, in the order of their words from left to right."""
    rows = np.arange(len(ngrams[0]), dtype=np.int32)
    for step, words in enumerate(ngrams[::-1]):
        starts = bucket_starts(words, int(words.max(initial=0)) + 1)
        rows = sorted_by(gather(words, rows) if step else words, starts, rows)
    return rows


@kernel
def _merge_runs(ngrams: Ids, rows: Rows, distinct: Ids, places: Rows) -> int:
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
        prefetch(places, later)
        places[row] = size - 1
    return size


def distinct_ngrams(ngrams: Ids) -> tuple[Ids, Rows]:
    """The distinct n-grams of `[position in the n-gram, row]` in order, and each given row's place among them."""
    ngrams = np.ascontiguousarray(ngrams)
    rows = sorted_rows(ngrams)
    distinct, places = np.empty_like(ngrams), np.empty_like(rows)
    size = _merge_runs(ngrams, rows, distinct, places)
    return np.ascontiguousarray(distinct[:, :size]), places
