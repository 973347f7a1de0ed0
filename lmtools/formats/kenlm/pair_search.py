"""Finds the pairs of a prefix and a suffix whose key is in a hash table, among billions of pairs.

A pair's key is the XOR of a hash of each side. A bit filter of the table's keys rejects nearly all pairs. The filter
is indexed by a key's top bits, so the pairs whose top bits XOR to one value all use one region of it. They are
tried together, while that region is in the processor's cache.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lmtools.formats.kenlm.hash_tables import BACKOFF, PROB, HashTable, find_cell, home_cell
from lmtools.formats.kenlm.opened_file import NOT_FOUND
from lmtools.runtime.kernels import (
    AHEAD,
    Bytes,
    Flags,
    Floats,
    Ids,
    Longs,
    Rows,
    gather,
    inline,
    int64,
    kernel,
    load8,
    prefetch,
    uint64,
)
from lmtools.runtime.parallel import map_all, ordered_map
from lmtools.runtime.progress import Advance
from lmtools.table.sorting import bucket_starts, sorted_by

_FILTER_BITS_PER_SLOT = 12
_REGION_BITS = 11
"""A region has at least 2 to this power of the filter's 64-bit words, which fits the fastest cache."""
_SHORTEST_RUN = 48
"""The suffixes of a group are split by their top bits only while the runs stay about this long."""
_FEW_SUFFIXES = 24
"""A middle with no more suffixes has them all tried in the first round."""
_PAIRS_PER_TASK = 1 << 25
_PREFIXES_PER_TASK = 1 << 17
_CANDIDATES_PER_LOOK_UP = 2048


class Hits(NamedTuple):
    """Pairs whose key is in the table."""

    prefix: Rows
    suffix: Rows
    slot: Longs
    stored_prob: Floats
    stored_backoff: Floats

    @classmethod
    def empty(cls, count: int) -> "Hits":
        return cls(*(np.empty(count, dtype) for dtype in ("i4", "i4", "i8", "f4", "f4")))

    @classmethod
    def joined(cls, parts: Sequence["Hits"]) -> "Hits":
        return cls(*map_all(np.concatenate, zip(cls.empty(0), *parts, strict=True)))

    def take(self, places: Rows) -> "Hits":
        return Hits(*(gather(column, places) for column in self))  # type: ignore[arg-type]


class _Search(NamedTuple):
    cells: Floats
    table: HashTable
    filter: Longs
    filter_bits: int
    run_starts: Rows
    """Where each run starts among the suffixes. The suffixes of a run share a group and their top bits."""
    suffix_hash: Longs
    suffix: Rows


class _Task(NamedTuple):
    """Some prefixes, each to be paired with a group of suffixes that is split by `bits` top bits."""

    prefix: Rows
    prefix_hash: Longs
    first_run: Rows
    bits: int


@inline
def _top(value: int, bits: int) -> int:
    return int64(uint64(value) >> uint64(32) >> uint64(32 - bits))


@kernel
def _fill_filter(cells: Floats, table: HashTable, filter_bits: int, filter: Longs, is_empty: Flags) -> None:
    """Each key sets two bits of one word."""
    for slot in range(table.slots):
        prefetch(
            filter,
            _top(load8(cells, table.start + min(slot + AHEAD, table.slots - 1) * table.width), filter_bits),
        )
        key = load8(cells, table.start + slot * table.width)
        filter[uint64(_top(key, filter_bits))] |= (1 << (key & 63) | 1 << (key >> 20 & 63)) * (key != 0)
        is_empty[slot] = key == 0


@kernel
def _look_up(
    search: _Search, task: _Task, candidates: Longs, count: int, homes: Longs, hits: Hits, found: int
) -> int:
    """Add to the hits those candidates whose key is in the table, and return how many hits there are then."""
    table = search.table
    for k in range(count + AHEAD):
        if k < count:
            homes[k] = home_cell(
                table, task.prefix_hash[candidates[k] >> 32] ^ search.suffix_hash[candidates[k] & 0xFFFFFFFF]
            )
            prefetch(search.cells, homes[k])
            prefetch(search.cells, homes[k] + 3 * table.width - 1)
        if k >= AHEAD:
            i, j = candidates[k - AHEAD] >> 32, candidates[k - AHEAD] & 0xFFFFFFFF
            cell = find_cell(
                search.cells, table, task.prefix_hash[i] ^ search.suffix_hash[j], homes[k - AHEAD]
            )
            if cell != NOT_FOUND and found < len(hits.slot):
                hits.prefix[found], hits.suffix[found] = task.prefix[i], search.suffix[j]
                hits.slot[found], hits.stored_prob[found] = (
                    (cell - table.start) // table.width,
                    search.cells[cell + PROB],
                )
                hits.stored_backoff[found] = search.cells[cell + BACKOFF] if table.width > BACKOFF else 0
                found += 1
    return found


@kernel
def _try_pairs(search: _Search, task: _Task, candidates: Longs, homes: Longs, hits: Hits) -> int:
    """Return the number of hits. A candidate is a pair that has passed the filter."""
    filter, suffix_hash, shift = search.filter, search.suffix_hash, uint64(64 - search.filter_bits)
    found = count = 0
    for region in range(1 << task.bits):
        for i in range(len(task.prefix)):
            prefix_hash = task.prefix_hash[i]
            prefetch(search.run_starts, task.first_run[uint64(min(i + AHEAD, len(task.prefix) - 1))])
            prefetch(
                suffix_hash,
                search.run_starts[uint64(task.first_run[uint64(min(i + AHEAD // 4, len(task.prefix) - 1))])],
            )
            run = uint64(task.first_run[i] + (_top(prefix_hash, task.bits) ^ region))
            for j in range(uint64(search.run_starts[run]), uint64(search.run_starts[run + uint64(1)])):
                key = prefix_hash ^ suffix_hash[j]
                word = filter[uint64(key) >> shift]
                if word >> (key & 63) & word >> (key >> 20 & 63) & 1:
                    candidates[uint64(count)] = i << 32 | int64(j)
                    count += 1
            if count >= _CANDIDATES_PER_LOOK_UP:
                found, count = _look_up(search, task, candidates, count, homes, hits, found), 0
    return _look_up(search, task, candidates, count, homes, hits, found)


@kernel
def _are_repeats(cells: Floats, table: HashTable, slots: Longs) -> bool:
    """Whether each slot's key is found in another slot first, as when an ARPA file lists an n-gram twice."""
    for slot in slots:
        key = load8(cells, table.start + slot * table.width)
        if find_cell(cells, table, key, home_cell(table, key)) == table.start + slot * table.width:
            return False
    return True


@kernel
def _find_runs(hashes: Longs, groups: Rows, first_run: Rows, group_bits: Bytes, runs: Rows) -> None:
    for i in range(len(runs)):
        runs[i] = first_run[groups[i]] + _top(hashes[i], group_bits[groups[i]])


class PairSearch:
    """The search of one table. A *group* is the suffixes of one middle that are tried in one round."""

    def __init__(
        self,
        cells: Floats,
        table: HashTable,
        as_prefix: tuple[Longs, Rows],
        as_suffix: tuple[Longs, Rows],
        suffixes: Rows,
        rounds: Longs,
    ) -> None:
        """Each row of the order below has a hash and a middle `as_prefix`, and others `as_suffix`.

        `suffixes` are the rows that end some n-gram, and `rounds` says when each is to be tried.
        """
        self._prefix_hash, self._middle = as_prefix
        hashes, middles = gather(as_suffix[0], suffixes), gather(as_suffix[1], suffixes)
        self.round_count = int(rounds.max(initial=0)) + 1
        middle_count = int(max(self._middle.max(initial=0), middles.max(initial=0))) + 1
        self._has_rounds = np.bincount(middles, minlength=middle_count) > _FEW_SUFFIXES
        self._first_group = _starts(np.where(self._has_rounds, self.round_count, 1))
        groups = (self._first_group[middles] + rounds * self._has_rounds[middles]).astype(np.int32)
        self._group_starts = bucket_starts(groups, self._first_group[-1])

        filter_bits = max((table.slots * _FILTER_BITS_PER_SLOT // 64).bit_length(), _REGION_BITS)
        filter, self._is_settled = np.zeros(1 << filter_bits, np.int64), np.empty(table.slots, bool)
        _fill_filter(cells, table, filter_bits, filter, self._is_settled)
        self._empty_count = np.count_nonzero(self._is_settled)

        run_counts = np.diff(self._group_starts) // _SHORTEST_RUN
        self._group_bits = (
            (np.frexp(run_counts.astype(np.float32))[1] - 1)
            .clip(0, filter_bits - _REGION_BITS)
            .astype(np.uint8)
        )
        self._first_run, runs = _starts(np.int32(1) << self._group_bits), np.empty_like(groups)
        _find_runs(hashes, groups, self._first_run, self._group_bits, runs)
        run_starts = bucket_starts(runs, self._first_run[-1])
        self._longest_run = int(np.diff(run_starts).max())
        by_run = (sorted_by(runs, run_starts, values) for values in (hashes, suffixes))
        self._search = _Search(cells, table, filter, filter_bits, run_starts, *by_run)

    @property
    def found_count(self) -> int:
        """How many keys have had a hit."""
        return int(np.count_nonzero(self._is_settled) - self._empty_count)

    def has_found_all(self) -> bool:
        return _are_repeats(self._search.cells, self._search.table, np.flatnonzero(~self._is_settled))

    def with_later_rounds(self, prefixes: Rows) -> Rows:
        """The prefixes that the first round does not finish. Only these may take part in another."""
        return prefixes[self._has_rounds[self._middle[prefixes]]]

    def pair_count(self, prefixes: Rows, first_round: int = 0, rounds: int | None = None) -> int:
        """The pairs that some prefixes have in some rounds, or else in all from `first_round` on."""
        middles = gather(self._middle, prefixes)
        start = gather(self._first_group, middles) + np.int32(first_round)
        stop = start + np.int32(rounds) if rounds else gather(self._first_group[1:], middles)
        return int((gather(self._group_starts, stop) - gather(self._group_starts, start)).sum(dtype=np.int64))

    def run(self, prefixes: Rows, round_number: int, advance: Advance) -> Hits:
        """Pair each prefix with its middle's suffixes of one round."""
        found = []
        for pairs, hits in ordered_map(
            lambda job: (job[0], self._perform(*job)), self._tasks(prefixes, round_number)
        ):
            self._is_settled[hits.slot] = True
            found.append(hits)
            advance(pairs)
        return Hits.joined(found)

    def _tasks(self, prefixes: Rows, round_number: int) -> Iterator[tuple[int, Rows, Rows]]:
        """Each task's number of pairs, its prefixes and their groups, which are all split by the same bits."""
        groups = gather(self._first_group, gather(self._middle, prefixes)) + np.int32(round_number)
        sizes, bits = (
            gather(self._group_starts[1:], groups) - gather(self._group_starts, groups),
            self._group_bits[groups],
        )
        for value in np.flatnonzero(np.bincount(bits)):
            chosen = np.flatnonzero((bits == value) & (sizes > 0))
            pairs_before = np.append(0, np.cumsum(sizes[chosen], dtype=np.int64))
            cuts = np.searchsorted(pairs_before, range(0, pairs_before[-1], _PAIRS_PER_TASK))
            for start, stop in pairwise(
                np.union1d(cuts, [*range(0, len(chosen), _PREFIXES_PER_TASK), len(chosen)])
            ):
                part = chosen[start:stop]
                yield int(pairs_before[stop] - pairs_before[start]), prefixes[part], groups[part]

    def _perform(self, pairs: int, prefixes: Rows, groups: Ids) -> Hits:
        task = _Task(
            prefixes, self._prefix_hash[prefixes], self._first_run[groups], int(self._group_bits[groups[0]])
        )
        room = np.empty((2, _CANDIDATES_PER_LOOK_UP + self._longest_run + 1), np.int64)
        hits = Hits.empty(min(pairs, 2 * self._search.table.slots))
        count = _try_pairs(self._search, task, room[0], room[1], hits)
        return Hits(*(column[:count].copy() for column in hits))  # type: ignore[arg-type]


def _starts(sizes: Ids) -> Rows:
    """Where each of some consecutive spans starts, and then where the last ends."""
    starts = np.zeros(len(sizes) + 1, np.int32)
    np.cumsum(sizes, out=starts[1:])
    return starts
