"""Sorts n-grams by their last word first, which is how the tries of KenLM and Sphinx keep them.

In such a trie the parent of an n-gram is its suffix, and the children of a parent are sorted by their first words.
An n-gram of three or more words ends in the same two words as its parent. The rows are therefore dealt into
*parts* by their last two words, and each part is sorted alone, in little memory.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from lmtools.formats.options import WriteOptions
from lmtools.formats.scratch import Batch, Parts, Scratch, take_place
from lmtools.runtime import progress
from lmtools.runtime.kernels import Doubles, Floats, Ids, Longs, Rows, inline, int64, kernel, uint32, uint64
from lmtools.runtime.parallel import R, ordered_map
from lmtools.table.backoff_table import LOG10_ZERO
from lmtools.table.sorted_rows import Piece, SortedRows
from lmtools.table.sorting import bucket_starts

# The fields of a record. The top order has only the first three. A bigram's parent is its last word.
_PARENT, _WORD, _PROB, _BACKOFF, _ROW = range(5)
_SCATTER = 0x61C8864680B583EB
"""An odd multiplier that spreads row numbers over a hash table."""


class Level(NamedTuple):
    """Consecutive n-grams of one order, in the order of the reverse trie and with the file's word ids."""

    first_row: int
    """How many n-grams of this order come before them."""
    word: Ids
    """The first word of each."""
    log10_prob: Floats
    log10_backoff: Floats
    """NaN for a weight of 0 on an n-gram that no longer one starts with. Empty in the top order."""
    next: Longs
    """Where the children of each start in the next order, and then where the last one's end. Empty in the top order."""


class _Dealing(NamedTuple):
    """Decides the part of an n-gram. A common last word is spread over several parts, by the word before it."""

    file_ids: Ids
    first_part: Doubles
    """For each of our word ids, where its n-grams start, counted in parts."""
    parts_per_id: Doubles
    part_count: int


@kernel
def _find_parts(dealing: _Dealing, ngrams: Ids, parts: Ids) -> None:
    for i in range(len(parts)):
        last, before = uint32(ngrams[-1, i]), dealing.file_ids[uint32(ngrams[-2, i])]
        parts[i] = int64(dealing.first_part[last] + dealing.parts_per_id[last] * before)


@kernel
def _fill_records(file_ids: Ids, piece: Piece, parts: Ids, next_place: Rows, records: Ids) -> None:
    prob, backoff = piece.log10_prob.view(np.int32), piece.log10_backoff.view(np.int32)
    for i in range(len(parts)):
        place = take_place(next_place, parts[i])
        records[place, _PARENT] = file_ids[piece.ngrams[1, i]] if len(piece.ngrams) == 2 else piece.suffix[i]
        records[place, _WORD], records[place, _PROB] = file_ids[uint32(piece.ngrams[0, i])], prob[i]
        if len(backoff):
            records[place, _BACKOFF], records[place, _ROW] = backoff[i], piece.first_row + i


def _deal(dealing: _Dealing, width: int, piece: Piece) -> Batch:
    parts = np.empty(len(piece.log10_prob), np.int32)
    _find_parts(dealing, piece.ngrams, parts)
    batch, next_place = Batch.room_for(parts, dealing.part_count, width)
    _fill_records(dealing.file_ids, piece, parts, next_place, batch.records)
    return batch


@inline
def _slot_of(row: int, slots: Longs) -> int:
    return int64(row) * _SCATTER >> 32 & len(slots) - 1


@kernel
def _find_places(rows: Rows, wanted: Rows, slots: Longs, places: Rows) -> None:
    """The place of each wanted row among `rows`. `slots` is an empty hash table, whose size is a power of two."""
    for place in range(len(rows)):
        slot = _slot_of(rows[place], slots)
        while slots[uint64(slot)]:
            slot = slot + 1 & len(slots) - 1
        slots[uint64(slot)] = int64(rows[place]) << 32 | place
    for i in range(len(wanted)):
        slot = _slot_of(wanted[i], slots)
        while slots[uint64(slot)] >> 32 != wanted[i]:
            slot = slot + 1 & len(slots) - 1
        places[i] = slots[uint64(slot)]


@kernel
def _place_children(records: Ids, runs: Longs, parents: Rows, next_place: Rows, out: Ids) -> None:
    """Move each record to its parent's next place in `[field, record]`, taking the runs of one word in turn."""
    for run in runs:
        i = run & 0xFFFFFFFF
        while i < len(records) and records[i, _WORD] == run >> 32:
            place = take_place(next_place, parents[i])
            for field in range(_WORD, records.shape[1]):
                out[field, place] = records[i, field]
            i += 1


def _sort_order(records: Ids, parent_rows: Rows | None) -> tuple[Ids, Rows]:
    """One order of a part as `[field, record]` in the trie's order, and where each parent's children start."""
    parents, words = records[:, _PARENT].copy(), records[:, _WORD]
    if parent_rows is None:
        parents -= parents.min(initial=np.iinfo(np.int32).max)
        starts = bucket_starts(parents, int(parents.max(initial=0)) + 1)
    else:
        _find_places(parent_rows, parents, np.zeros(4 << len(parent_rows).bit_length(), np.int64), parents)
        starts = bucket_starts(parents, len(parent_rows))
    # The records came sorted by their first words, so only the runs of one word need sorting by the file's ids.
    run_starts = np.flatnonzero(np.diff(words, prepend=np.int32(-1)))
    out = np.empty(records.shape[::-1], np.int32)
    _place_children(
        records, np.sort(words[run_starts].astype(np.int64) << 32 | run_starts), parents, starts.copy(), out
    )
    return out, starts


def _sort_part(orders: Sequence[Parts], part: int) -> list[Level]:
    levels: list[Level] = []
    parent_rows = None
    for parts in orders:
        fields, starts = _sort_order(parts.take(part), parent_rows)
        if levels:
            levels[-1] = levels[-1]._replace(next=starts + parts.starts[part])
        backoff, parent_rows = (
            (fields[_BACKOFF], fields[_ROW]) if len(fields) > _ROW else (fields[0, :0], None)
        )
        values = fields[_PROB].view(np.float32), backoff.view(np.float32)
        levels.append(Level(int(parts.starts[part]), fields[_WORD], *values, np.empty(0, np.int64)))
    return levels


def _count_last_words(rows: SortedRows, order: int) -> Longs:
    count = partial(np.bincount, minlength=len(rows.vocabulary))
    return sum(ordered_map(count, rows.chunks("word", order)), np.zeros(len(rows.vocabulary), np.int64))


def unigram_level(rows: SortedRows, file_ids: Ids) -> Level:
    """The unigrams by the file's ids. An id that none of our words has gets probability zero."""
    size = int(file_ids.max()) + 1
    prob, backoff = np.full(size, LOG10_ZERO, np.float32), np.full(size, np.nan, np.float32)
    children = np.zeros(size + 1, np.int64)
    for piece in rows.map_pieces(Piece.itself, 1):
        ids = file_ids[piece.ngrams[0]]
        prob[ids] = piece.log10_prob
        if rows.order > 1:
            backoff[ids] = np.where(
                (piece.successors == 0) & (piece.log10_backoff == 0), np.nan, piece.log10_backoff
            )
    if rows.order > 1:
        children[file_ids + 1] = _count_last_words(rows, 2)
    return Level(0, np.arange(size, dtype=np.int32), prob, backoff, np.cumsum(children))


def map_parts(
    rows: SortedRows, file_ids: Ids, work: Callable[[list[Level]], R], scratch: Scratch
) -> Iterator[R]:
    """The results of `work` on each part in turn. It is given the part's levels from the bigrams up."""
    orders = range(2, rows.order + 1)
    if not orders:
        return
    parts_taken = np.sum([_count_last_words(rows, order) for order in orders], axis=0) / (2 * rows.batch_rows)
    by_file_id = np.argsort(file_ids)
    ends = np.empty(len(file_ids))
    ends[by_file_id] = np.cumsum(parts_taken[by_file_id])
    first_part = np.empty_like(ends)
    first_part[by_file_id] = np.append(0, ends[by_file_id][:-1])
    dealing = _Dealing(file_ids, first_part, (ends - first_part) / (file_ids.max() + 2), int(ends.max()) + 1)
    with progress.task("Sorting the n-grams", sum(rows.counts[1:])) as advance:
        dealt = []
        for order in orders:
            width = _ROW + 1 if order < rows.order else _PROB + 1
            batches = rows.map_pieces(partial(_deal, dealing, width), order, rows.batch_rows)
            dealt.append(Parts(batches, dealing.part_count, width, scratch))
            advance(rows.counts[order - 1])
    with progress.task("Building the trie", dealing.part_count) as advance:
        for result in ordered_map(lambda part: work(_sort_part(dealt, part)), range(dealing.part_count)):
            yield result
            advance(1)


def whole_levels(rows: SortedRows, file_ids: Ids) -> list[Level]:
    """The whole trie in memory, from the unigrams up."""
    levels = [unigram_level(rows, file_ids)]
    with Scratch(rows, WriteOptions()) as scratch:
        for parts in zip(*map_parts(rows, file_ids, list, scratch), strict=True):
            _, words, probs, backoffs, pointers = zip(*parts, strict=True)
            joined = np.concatenate([*(starts[:-1] for starts in pointers), pointers[-1][-1:]])
            levels.append(
                Level(0, np.concatenate(words), np.concatenate(probs), np.concatenate(backoffs), joined)
            )
    return levels
