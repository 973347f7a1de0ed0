"""From counts to probabilities and back-off weights, one order at a time from the unigrams up."""

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lmtools.estimation.counting import Counts
from lmtools.estimation.discounts import (
    BACK_OFF,
    INTERPOLATE,
    INTERPOLATE_ALL,
    KATZ_RANGE,
    CountsOfCounts,
    Discount,
    Smoothing,
)
from lmtools.runtime import progress
from lmtools.runtime.kernels import Floats, Ids, Rows, inline, int64, kernel, prefetch_ahead, uint32, uint64
from lmtools.runtime.parallel import in_turn, map_all, over_rows, split
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.normalised_table import backoff_weight
from lmtools.text.word_table import ABSENT

log = logging.getLogger(__name__)

_ROUND_DOWN = 1 - 2.0**-23
"""Keeps a context's float32 probabilities from adding up to one, however little is discounted."""


class ContextCounts(NamedTuple):
    """The counts that probabilities are estimated from. `first` and `suffix` are as in a `Trie`."""

    first: Rows
    suffix: Rows
    adjusted: Ids
    """What is discounted: occurrences, or Kneser-Ney's continuation counts."""
    occurrences: Ids
    """What cut-offs look at."""


@inline
def _discounted(count: float, discount: Discount) -> float:
    return float(discount.scale * count - discount.subtract[uint64(min(count, len(discount.subtract) - 1))])


@kernel
def settle(prob: Floats) -> None:
    """Make a whole distribution sum to one in spite of float32, from its largest values down.

    A longer context takes what it leaves unlisted as 1 − Σ P, which may be no larger than the rounding error.
    """
    missing = 1.0
    for p in prob:
        missing -= p
    for leeway in (1e-6, 0.5):
        ceiling = 2.0
        while ceiling > 1e-12 and abs(missing) > 1e-14:
            for row in range(len(prob)):
                old = np.float64(prob[row])
                if ceiling / 16 <= old < ceiling:
                    prob[row] = old + min(max(missing, -leeway * old), leeway * old)
                    missing -= prob[row] - old
            ceiling /= 16


@kernel
def estimate_contexts(
    start: int,
    stop: int,
    rows: ContextCounts,
    discount: Discount,
    cutoff: int,
    words: int,
    prob: Floats,
    backoff: Floats,
) -> None:
    """Set the back-off weight of each context, and the probability of its rows that occur over `cutoff` times.

    The rows' suffixes must have their probabilities. `words` is the number of words that can be predicted.
    """
    for context in range(start, stop):
        begin, end = uint32(rows.first[context]), uint32(rows.first[context + 1])
        # `seen` is the discounted count of all the context's rows, and `kept` of those above the cut-off.
        total = seen = kept = 0.0
        for row in range(begin, end):
            count = rows.adjusted[row]
            is_kept = rows.occurrences[row] > cutoff
            total += count + (discount.per_type if is_kept else discount.per_cut_type) * (count > 0)
            seen += _discounted(count, discount)
            kept += _discounted(count, discount) * is_kept
        if kept >= total:  # Nothing was discounted. Make room as if one more word had been seen.
            total += 1
        unit = 1 / total
        leftover = (total - kept) * unit
        shared = (total - seen) * unit if discount.mode == INTERPOLATE else leftover
        if discount.mode == BACK_OFF:
            shared, unit = 0.0, unit * _ROUND_DOWN
        listed = lower_listed = 0.0
        listed_words = 0
        for row in range(begin, end):
            prefetch_ahead(prob, rows.suffix, int64(row))
            if rows.occurrences[row] > cutoff:
                lower = prob[uint32(rows.suffix[row])]
                prob[row] = _discounted(rows.adjusted[row], discount) * unit + shared * lower
                listed += prob[row]
                lower_listed += lower
                listed_words += 1
        if listed_words == 0:
            backoff[context] = 1
        elif listed_words >= words:  # There is no word to back off to.
            for row in range(begin, end):
                prob[row] /= listed
            settle(prob[begin:end])
            backoff[context] = 1
        elif discount.mode == BACK_OFF:
            backoff[context] = backoff_weight(1 - listed, 1 - lower_listed)
        elif leftover > shared:
            backoff[context] = shared + backoff_weight(leftover - shared, 1 - lower_listed)
        else:
            backoff[context] = shared


@kernel
def count_continuations(start: int, stop: int, suffix: Rows, count: Ids) -> None:
    """Count each n-gram once towards its suffix, in place of as often as it occurs.

    So an occurrence with no word before it, as after `<s>`, still counts in full.
    """
    for row in range(start, stop):
        prefetch_ahead(count, suffix, row)
        count[uint32(suffix[uint64(row)])] -= count[uint64(row)] - 1


def counts_of_counts(count: Ids) -> CountsOfCounts:
    """The statistics of one order's counts."""

    def of_part(rows: range) -> list[float]:
        part = count[rows.start : rows.stop]
        return [
            float(part.sum()),
            *(int(np.count_nonzero(part == times)) for times in range(1, KATZ_RANGE + 2)),
        ]

    sums = np.sum([[0.0] * (KATZ_RANGE + 2), *map_all(of_part, split(range(len(count)), 1 << 19))], axis=0)
    return CountsOfCounts(sums, sums[0])


def choose_discount(smoothing: Smoothing, order: int, statistics: CountsOfCounts | None) -> Discount:
    discount = smoothing.rule(statistics) if smoothing.rule and statistics else smoothing.fixed
    if discount is None and smoothing.fallback_text:
        log.info(f"{order}-grams: the counts give no valid discounts; using {smoothing.fallback_text}")
    return discount or smoothing.fixed


def estimate_unigrams(
    rows: ContextCounts, discount: Discount, bos: int, prob: Floats, backoff: Floats
) -> None:
    """Interpolate the unigrams with the uniform distribution. `<s>` is listed among them, but never predicted."""
    unigrams = slice(*rows.first[:2])
    is_bos = np.arange(unigrams.stop - unigrams.start) == bos
    prob[rows.suffix[unigrams.start]] = 1 / np.count_nonzero(~is_bos)
    rows.adjusted[unigrams][is_bos] = 0
    never_complete = len(is_bos) + 1
    estimate_contexts(0, 1, rows, discount._replace(mode=INTERPOLATE_ALL), -1, never_complete, prob, backoff)
    prob[unigrams][is_bos] = 0
    settle(prob[unigrams])


def _context_counts(counts: Counts, smoothing: Smoothing, *, in_place: bool) -> ContextCounts:
    trie = counts.trie
    count = counts.count if in_place else counts.count.copy()
    if smoothing.continuation_counts:
        for order in range(2, trie.order + 1):
            in_turn(count_continuations, trie.rows(order), trie.suffix, count)
    if counts.vocabulary.bos != ABSENT:
        count[counts.vocabulary.bos + 1] = 0
    return ContextCounts(trie.first, trie.suffix, count, counts.count)


def smooth(
    counts: Counts, smoothing: Smoothing, cutoffs: Sequence[int], record: Mapping[str, str]
) -> BackoffTable:
    """The model of some counts, which are used up. `cutoffs` has an entry for each order from 2."""
    vocabulary, trie = counts.vocabulary, counts.trie
    rows = _context_counts(counts, smoothing, in_place=not any(cutoffs))
    prob, backoff = np.zeros(trie.size, np.float32), np.empty(trie.context_count, np.float32)
    words = len(vocabulary) - (vocabulary.bos != ABSENT)
    with progress.task("Smoothing", trie.size) as advance:
        for order, cutoff in zip(range(1, trie.order + 1), [0, *cutoffs], strict=False):
            statistics = counts_of_counts(rows.adjusted[trie.span(order)]) if smoothing.rule else None
            discount = choose_discount(smoothing, order, statistics)
            if order == 1:
                estimate_unigrams(rows, discount, vocabulary.bos, prob, backoff)
            else:
                arguments = rows, discount, cutoff, words, prob, backoff
                over_rows(estimate_contexts, trie.rows(order - 1), *arguments, size=1 << 15)
            advance(len(trie.rows(order)))
    table = BackoffTable.from_linear(vocabulary, trie, prob, backoff, record)
    if not any(cutoffs):
        return table
    keep = np.ones(trie.size, bool)
    for order, cutoff in zip(range(2, trie.order + 1), cutoffs, strict=False):
        keep[trie.span(order)] = counts.count[trie.span(order)] > cutoff
    return table.select(keep)
