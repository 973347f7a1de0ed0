"""From the counts of one order to a model: lower orders are prefix sums, and the rest is our estimator."""

import logging
from collections.abc import Collection, Sequence

import numpy as np

from lmtools.cmu.counting import vocabulary_of
from lmtools.cmu.discounts import Settings, cmu_unigrams, find_discount, palmkit_shares
from lmtools.cmu.files import UNK
from lmtools.cmu.idngrams import IdNgrams
from lmtools.errors import FormatError
from lmtools.estimation.discounts import Discount
from lmtools.estimation.smoothing import ContextCounts, estimate_contexts, settle
from lmtools.runtime import progress
from lmtools.runtime.kernels import Doubles, Flags, Floats, Ids, Longs
from lmtools.runtime.parallel import over_rows
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.building import build_trie
from lmtools.table.summary import log_kept
from lmtools.table.trie import Trie

log = logging.getLogger(__name__)


def _per_context(trie: Trie, order: int, values: Ids | Flags) -> Longs:
    """For each context of an order's rows, the sum of their values."""
    first = trie.first[trie.starts[order - 1] : trie.starts[order] + 1] - trie.starts[order]
    return np.diff(np.append(0, np.cumsum(values))[first])


def _raised(trie: Trie, count: Ids, discounts: dict[int, Discount], settings: Settings) -> Ids:
    """CMU's Good-Turing counts: a context with nothing to back off with is counted once more, as are its prefixes."""
    raised = count.copy()
    for order in range(trie.order, 2, -1):
        own, now = count[trie.span(order)], raised[trie.span(order)]
        leaves_room = (own > 0) & (
            (own <= settings.cutoff(order)) | (now < len(discounts[order].subtract) - 1)
        )
        is_full = (_per_context(trie, order, leaves_room) == 0) & (count[trie.span(order - 1)] > 0)
        raised[trie.span(order - 1)] += (_per_context(trie, order, now - own) + is_full).astype(np.int32)
    return raised


def _unigram_probs(counts: Ids, is_cue: Flags, unk: int, settings: Settings) -> Doubles:
    if not counts[~is_cue].any():
        raise FormatError("all the words that were counted are context cues; list fewer in -context")
    if settings.method == "no_discount":
        prob: Doubles = np.where(is_cue, 0, counts) / counts[~is_cue].sum()
    elif settings.dialect == "palmkit":
        prob = palmkit_shares(counts, np.zeros_like(counts), settings.discount_tweak, settings.discount_tweak)
    else:
        prob = cmu_unigrams(settings, counts, is_cue, unk)
    if impossible := np.count_nonzero(prob[~is_cue] == 0):
        log.warning(f"{impossible:,} unseen words have probability zero; -witten_bell gives each word some")
    return prob


def _smooth(trie: Trie, count: Ids, total: float, settings: Settings, prob: Floats, backoff: Floats) -> Flags:
    """Estimate the orders above the unigrams. Return which rows pass the cut-offs, or end one that does."""
    orders = range(2, trie.order + 1)
    discounts = {order: find_discount(settings, order, count[trie.span(order)], total) for order in orders}
    raises = settings.method == "good_turing" and settings.dialect == "cmu"
    adjusted = _raised(trie, count, discounts, settings) if raises else count
    rows, keep = ContextCounts(trie.first, trie.suffix, adjusted, count), np.ones(trie.size, bool)
    for order in orders:
        contexts, cutoff = trie.rows(order - 1), settings.cutoff(order)
        over_rows(estimate_contexts, contexts, rows, discounts[order], cutoff, trie.size, prob, backoff)
        backoff[trie.span(order - 1)] *= settings.method != "no_discount"
        keep[trie.span(order)] = count[trie.span(order)] > cutoff
        # A longer n-gram may need one that is cut off, at what backing off gives it.
        if order < trie.order:
            cut = np.flatnonzero(~keep[trie.span(order)])
            prefix, cut = trie.prefixes(trie.rows(order))[cut], cut + trie.starts[order]
            prob[cut] = backoff[prefix] * prob[trie.suffix[cut]]
    for order in reversed(orders):
        keep[trie.suffix[trie.span(order)][keep[trie.span(order)]]] = True
    return keep


def estimate(
    vocab: Sequence[bytes], ngrams: IdNgrams, cues: Collection[bytes], settings: Settings
) -> BackoffTable:
    """The model of some counts. `vocab` has the word of each id; in a closed model, no n-gram may hold id 0."""
    closed = settings.vocab_type == 0 and settings.dialect == "cmu"
    words = [vocab[1] if closed else UNK, *vocab[1:]]
    vocabulary, new_ids = vocabulary_of(words)
    is_cue = np.zeros(len(vocabulary), bool)
    is_cue[new_ids[[number for number, word in enumerate(words) if word in cues]]] = True
    if len(vocabulary) < len(words) - closed:  # A word is listed twice.
        ngrams = IdNgrams.summed(new_ids[ngrams.ids], ngrams.counts)
        new_ids = np.arange(len(vocabulary), dtype=np.int32)
    words_seen, *longer = ngrams.all_orders()
    unigrams = np.zeros(len(vocabulary), np.int32)
    unigrams[new_ids[words_seen.ids[0]]] = words_seen.counts
    # An n-gram that only ends a longer one has no prefix sum. The trie adds it, with a count of 0.
    orders = (new_ids.take(order.ids) for order in longer)
    trie, (count,) = build_trie(len(vocabulary), orders, [unigrams, *(order.counts for order in longer)])
    prob, backoff = np.zeros(trie.size, np.float32), np.ones(trie.context_count, np.float32)
    prob[trie.span(1)] = _unigram_probs(unigrams, is_cue, vocabulary.unk, settings)
    settle(prob[trie.span(1)])
    with progress.task("Smoothing"):
        total = np.maximum(unigrams[~is_cue], settings.min_unicount).sum()
        keep = _smooth(trie, count, total, settings, prob, backoff)
    table = BackoffTable.from_linear(vocabulary, trie, prob, backoff, {})
    table = table if keep.all() else table.select(keep)
    log_kept(table.trie.counts)
    return table
