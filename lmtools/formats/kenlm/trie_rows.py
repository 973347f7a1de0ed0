"""Look-ups in the packed rows of a KenLM trie.

Rows are numbered through all the orders, and a unigram's number is its word's id. The children of an n-gram are the
n-grams that have one more word in front. They are sorted by that word.
"""

from typing import Any, NamedTuple

import numpy as np

from lmtools.formats.kenlm.opened_file import NOT_FOUND
from lmtools.runtime.kernels import (
    Floats,
    Rows,
    choose,
    inline,
    int64,
    load8,
    prefetch,
    stack_lanes,
    uint64,
)


class PackedLevel(NamedTuple):
    """Where the rows of one order are. Offsets count the bits from the start of a row, which has its word first."""

    row_zero_bit: int
    """Where row 0 would start in the file, if all rows were like these."""
    row_bits: int
    word_bits: int
    prob_offset: int
    prob_bits: int
    prob_centres: int
    """The first cell of the quantiser's centres, or 0 if the rows hold the values themselves."""
    backoff_offset: int
    backoff_bits: int
    backoff_centres: int


@inline
def field(cells: Floats, level: PackedLevel, row: int, offset: int, bits: int) -> int:
    """A field of at most 33 bits."""
    bit = level.row_zero_bit + row * level.row_bits + offset
    return int64(load8(cells, bit >> 5)) >> (bit & 31) & (1 << bits) - 1


@inline
def word_at(cells: Floats, level: PackedLevel, row: int) -> int:
    return field(cells, level, row, 0, level.word_bits)


@inline
def _decoded(cells: Floats, code: int, centres: int) -> float:
    return cells[uint64(centres + code)] if centres else np.uint32(code).view(np.float32)  # type: ignore[return-value]


@inline
def values_at(cells: Floats, level: PackedLevel, row: int) -> tuple[float, float]:
    """A row's probability, without its minus sign, and its back-off weight."""
    prob = _decoded(cells, field(cells, level, row, level.prob_offset, level.prob_bits), level.prob_centres)
    backoff = field(cells, level, row, level.backoff_offset, level.backoff_bits)
    return abs(prob), _decoded(cells, backoff, level.backoff_centres)


@inline
def _guess(
    cells: Floats, level: PackedLevel, word: int, start: int, stop: int, least: int, limit: int
) -> int:
    """Where a word should be among some rows, whose words are from `least` to below `limit`. That row is prefetched.

    Words are numbered in the order of their hashes, so those of any rows are spread evenly.
    """
    row = start + int64(uint64((word - least) * (stop - start)) // uint64(max(limit - least, 1)))
    prefetch(cells, level.row_zero_bit + row * level.row_bits >> 5)
    return choose(start < stop, row, NOT_FOUND)  # type: ignore[no-any-return]


@inline
def find_children(
    cells: Floats, level: PackedLevel, first: Rows, word_count: int, rows: Any, words: Any, lanes: int
) -> None:
    """Replace each of `lanes` rows by its child with that lane's word, or by `NOT_FOUND`.

    The children of row r start at `first[r]`. The searches advance in turn, so that their cache misses overlap.
    """
    start, stop, least, limit, waiting = (
        stack_lanes(),
        stack_lanes(),
        stack_lanes(),
        stack_lanes(),
        stack_lanes(),
    )
    for k in range(lanes):
        start[k], stop[k], least[k], limit[k] = (
            first[uint64(rows[k])],
            first[uint64(rows[k] + 1)],
            0,
            word_count,
        )
    count = 0
    for k in range(lanes):
        rows[k], waiting[count] = _guess(cells, level, words[k], start[k], stop[k], 0, word_count), k
        count += rows[k] != NOT_FOUND
    while count:
        searches, count = count, 0
        for search in range(searches):
            k = waiting[search]
            row, word = rows[k], words[k]
            seen = word_at(cells, level, row)
            start[k], least[k] = (
                choose(seen < word, row + 1, start[k]),
                choose(seen < word, seen + 1, least[k]),
            )
            stop[k], limit[k] = choose(seen > word, row, stop[k]), choose(seen > word, seen, limit[k])
            guess = _guess(cells, level, word, start[k], stop[k], least[k], limit[k])
            rows[k], waiting[count] = choose(seen == word, row, guess), k
            count += (seen != word) & (guess != NOT_FOUND)
