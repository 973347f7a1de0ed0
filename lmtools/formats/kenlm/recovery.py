"""Lists the n-grams of a probing file, which holds only their hashes. docs/methods/kenlm.md explains the method.

Every n-gram's prefix and suffix are listed one order lower, where they overlap in a *middle*. The n-grams of an
order are therefore found by pairing the prefixes and suffixes of each middle, and looking up each pair's key.
"""

import logging
from typing import NamedTuple

import numpy as np

from lmtools.formats.damage import damaged
from lmtools.formats.kenlm.hash_tables import SUFFIX_FACTOR, WORD_FACTOR, HashTable
from lmtools.formats.kenlm.pair_search import Hits, PairSearch
from lmtools.formats.kenlm.probing_file import ProbingFile
from lmtools.runtime import progress
from lmtools.runtime.kernels import Flags, Floats, Ids, Longs, Rows, gather
from lmtools.runtime.memory import require_memory
from lmtools.runtime.parallel import job_count
from lmtools.table.backoff_table import LOG10_ZERO, BackoffTable, from_log10, in_range
from lmtools.table.sorting import bucket_starts, sorted_rows
from lmtools.table.trie import Trie, check_size

log = logging.getLogger(__name__)

_ROUND_BOUNDS = np.array([-7, -6.5, -6, -5.6, -5.2, -4.8, -4.4, -4, -3.5, -3, -2.3], np.float32)
"""The suffixes of a middle are tried in rounds, likeliest first. These log probabilities part the rounds."""
_ROUNDING = 1e-5
"""How far from 1 the total of a complete context may be."""
_MOST_SUCCESSORS_TO_TRUST = 200
"""A context with more successors may have some that add less than `_ROUNDING`, so it is searched to the end."""
_PAIRS_PER_SECOND = 1e9
"""For each core, roughly."""
_TABLE_BYTES_PER_ROW, _SEARCH_BYTES_PER_ROW = 24, 110


class _Order(NamedTuple):
    """The n-grams of one order, sorted as in a table. Prefixes and suffixes count from the start of their order."""

    key: Longs
    first_word: Ids
    """By the file's id."""
    prefix: Rows
    suffix: Rows
    stored_prob: Floats
    stored_backoff: Floats

    def values(self) -> tuple[Floats, Floats]:
        return in_range(-np.abs(self.stored_prob), self.stored_backoff)


def recover_table(file: ProbingFile) -> BackoffTable:
    """The whole model. Every key in the file must turn out to belong to an n-gram."""
    check_size([1 + sum(file.counts)])
    needed = _TABLE_BYTES_PER_ROW * sum(file.counts) + _SEARCH_BYTES_PER_ROW * max(file.counts)
    require_memory(needed, f"listing the n-grams of {file.name}")
    ids, root = file.file_ids, np.zeros(file.counts[0], np.int32)
    lower = _Order(ids.astype(np.int64), ids, root, root, file.unigrams[ids, 0], file.unigrams[ids, 1])
    if file.our_ids[0] >= 0 and lower.stored_prob[file.our_ids[0]] < 0:
        # KenLM overwrites the sign of an unknown word that the ARPA file used but did not list.
        lower.stored_prob[file.our_ids[0]] *= -1
    starts = [0, 1, 1 + file.counts[0]]
    word, suffix, first = [np.arange(-1, file.counts[0], dtype=np.int32)], [root[:1], root], [root[:1] + 1]
    prob, backoff = ([np.zeros(1, np.float32), values] for values in lower.values())
    for order, table in enumerate(file.tables, 2):
        higher = _next_order(file, table, order, lower, prob[-1], backoff[-1])
        first.append(bucket_starts(higher.prefix, len(lower.key))[:-1] + np.int32(starts[-1]))
        word.append(gather(word[-1][-len(lower.key) :], higher.suffix))
        suffix.append(higher.suffix + np.int32(starts[-2]))
        starts.append(starts[-1] + len(higher.key))
        for column, values in zip((prob, backoff), higher.values(), strict=True):
            column.append(values)
        lower = higher
    first.append(np.array(starts[-1:], np.int32))
    trie = Trie(tuple(starts), np.concatenate(word), np.concatenate(suffix), np.concatenate(first))
    return BackoffTable(
        file.vocabulary, trie, np.concatenate(prob), np.concatenate(backoff[:-1]), file.record
    )


def _next_order(
    file: ProbingFile, table: HashTable, order: int, lower: _Order, log10_prob: Floats, log10_backoff: Floats
) -> _Order:
    prefix_hash = (lower.first_word + np.int64(1)) * np.int64(WORD_FACTOR)
    suffix_hash = lower.key * np.int64(SUFFIX_FACTOR)
    suffixes = np.flatnonzero(~np.signbit(lower.stored_prob)).astype(np.int32)
    # A weight of -0.0, which is the sign bit alone, marks an n-gram that starts no longer one.
    prefixes = np.flatnonzero(lower.stored_backoff.view(np.uint32) != 1 << 31).astype(np.int32)
    rounds = len(_ROUND_BOUNDS) - np.searchsorted(_ROUND_BOUNDS, log10_prob[suffixes])
    search = PairSearch(
        file.cells, table, (prefix_hash, lower.suffix), (suffix_hash, lower.prefix), suffixes, rounds
    )
    pairs = search.pair_count(prefixes)
    if (seconds := pairs / _PAIRS_PER_SECOND / job_count()) >= 1:
        log.info(
            f"{file.name}: recovering the {order}-grams from their hashes takes up to about {seconds:,.0f} s"
        )
    totals = _Totals(from_log10(log10_prob), from_log10(log10_backoff))
    found, skipped = [], []
    with progress.task(f"Recovering the {order}-grams", pairs) as advance:
        # A context whose probabilities already sum to one has no more successors, and sits out the later rounds.
        for round_number in range(search.round_count):
            found.append(search.run(prefixes, round_number, advance))
            totals.add(found[-1])
            prefixes = search.with_later_rounds(prefixes)
            is_complete = totals.is_complete(prefixes)
            skipped.append(prefixes[is_complete])
            advance(search.pair_count(skipped[-1], round_number + 1))
            prefixes = prefixes[~is_complete]
    # An n-gram that only fills a hole adds nothing to its context's total, so those contexts may yet be needed.
    for round_number in range(1, search.round_count):
        if search.has_found_all():
            break
        prefixes = np.concatenate(skipped[:round_number])
        with progress.task(
            f"Recovering the last {order}-grams", search.pair_count(prefixes, round_number, 1)
        ) as advance:
            found.append(search.run(prefixes, round_number, advance))
            totals.add(found[-1])
    if not search.has_found_all():
        raise damaged(file.name, f"it has {order}-grams that cannot be made from its {order - 1}-grams")
    hits = Hits.joined(found)
    del found
    if len(hits.slot) > search.found_count:
        # Among trillions of pairs, one may have an n-gram's key by chance. Its context then sums to more than one.
        best_first = np.argsort(np.abs(totals.missing[hits.prefix]), kind="stable")
        hits = hits.take(best_first[np.unique(hits.slot[best_first], return_index=True)[1]].astype(np.int32))
    hits = hits.take(sorted_rows(np.stack([hits.prefix, hits.suffix])))
    key = gather(prefix_hash, hits.prefix) ^ gather(suffix_hash, hits.suffix)
    return _Order(
        key,
        gather(lower.first_word, hits.prefix),
        hits.prefix,
        hits.suffix,
        hits.stored_prob,
        hits.stored_backoff,
    )


class _Totals:
    """For each context, how much probability the successors found so far leave unexplained."""

    def __init__(self, prob: Floats, backoff: Floats) -> None:
        self._prob, self._backoff = prob, backoff
        self.missing = np.float32(1) - backoff
        self._successors = np.zeros(len(prob), np.int32)

    def add(self, hits: Hits) -> None:
        backed_off = gather(self._backoff, hits.prefix) * gather(self._prob, hits.suffix)
        np.subtract.at(
            self.missing, hits.prefix, from_log10(-np.abs(hits.stored_prob).clip(0, -LOG10_ZERO)) - backed_off
        )
        np.add.at(self._successors, hits.prefix, np.int32(1))

    def is_complete(self, contexts: Rows) -> Flags:
        successors = self._successors[contexts]
        sums_to_one = np.abs(self.missing[contexts]) < _ROUNDING * np.maximum(self._backoff[contexts], 1)
        complete: Flags = sums_to_one & (successors > 0) & (successors <= _MOST_SUCCESSORS_TO_TRUST)
        return complete
