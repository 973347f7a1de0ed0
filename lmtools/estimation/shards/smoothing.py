"""Smooths one shard of one order. The orders go from the unigrams up, each answering the suffixes of the next."""

from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from lmtools.estimation.discounts import Discount
from lmtools.estimation.shards.bounds import shard_spans
from lmtools.estimation.shards.counting import Plan, ShardCounts
from lmtools.estimation.shards.store import Content, ShardStore, StoreKey, narrowed
from lmtools.estimation.smoothing import ContextCounts, estimate_contexts, estimate_unigrams
from lmtools.runtime.kernels import Floats, Ids, Rows, gather, kernel
from lmtools.table.backoff_table import to_log10
from lmtools.table.trie import ROOT


class SuffixProbs(NamedTuple):
    """The answer of a shard of the order below, for the suffixes that went to it."""

    shard: int
    prob: Floats
    row: Rows
    """The row in the whole model. It overflows only in a model too large for the binary formats, its only users."""


class Probs(NamedTuple):
    log10_prob: Floats
    suffix: Rows
    first_row: int


class Backoffs(NamedTuple):
    log10_backoff: Floats
    successors: NDArray[Any]
    """How many rows each context has."""


def _answer(store: ShardStore, counts: ShardCounts, prob: Floats, first_row: int) -> None:
    """Send each shard of the order above the probabilities and rows of the suffixes that it sent here."""
    row = np.cumsum(counts.kept, dtype=np.int32) + np.int64(first_row - 1).astype(np.int32)
    if counts.link_rows is not None:
        prob, row = prob[counts.link_rows], row[counts.link_rows]
    for senders in store.read(Content.LINKS):
        for sender, links in senders:
            answer = SuffixProbs(store.shard, gather(prob, links), gather(row, links))
            store.write_to(StoreKey(Content.LOWER, store.order + 1, sender), answer)


def _send_backoffs(plan: Plan, store: ShardStore, first: Rows, backoff: Floats) -> None:
    """Send each context's weight to the shard of its own row. `first` counts the kept rows only."""
    successors = np.diff(first)
    listed = np.flatnonzero(successors).astype(np.int32)
    contexts = store.read_one(Content.NGRAMS)[:-1].take(first[listed], axis=1)
    values = Backoffs(to_log10(gather(backoff, listed)), narrowed(gather(successors, listed)))
    for shard, span in shard_spans(plan.bounds.assign(contexts)[1]):  # They are in order already.
        item = np.ascontiguousarray(contexts[:, span]), Backoffs(*(column[span] for column in values))
        store.write_to(StoreKey(Content.CONTEXTS, store.order - 1, shard), item)


def smooth_shard(plan: Plan, discount: Discount, top_order: int, store: ShardStore, first_row: int) -> None:
    """Work out a shard's `PROBS`. Pass them to the order above, and back-off weights to the order below."""
    counts: ShardCounts = store.read_one(Content.COUNTS)
    root = SuffixProbs(0, np.zeros(1, np.float32), np.full(1, ROOT, np.int32))  # The suffix of every unigram.
    lower = sorted(store.read(Content.LOWER), key=lambda answer: answer.shard) or [root]
    size = len(counts.kept)
    # The kernel expects rows and suffixes in one array, so the suffixes' probabilities follow the rows'.
    prob = np.concatenate([np.zeros(size, np.float32), *(answer.prob for answer in lower)])
    first = np.cumsum(np.append(0, counts.context_sizes), dtype=np.int32)
    backoff = np.empty(len(first) - 1, np.float32)
    # The kernel takes counts of any type. It only compares occurrences with the cut-off, so flags serve as well.
    adjusted, occurrences = cast(Ids, counts.adjusted / plan.unit), cast(Ids, counts.kept)
    rows = ContextCounts(first, counts.suffix + np.int32(size), adjusted, occurrences)
    if store.order == 1:
        estimate_unigrams(rows, discount, plan.bos, prob, backoff)
    else:
        estimate_contexts(0, len(backoff), rows, discount, 0, plan.bounds.word_count - 1, prob, backoff)
    del rows, adjusted
    prob, suffix = prob[:size], gather(np.concatenate([answer.row for answer in lower]), counts.suffix)
    if store.order < top_order:
        _answer(store, counts, prob, first_row)
    if not counts.kept.all():
        prob, suffix = prob[counts.kept], suffix[counts.kept]
        first = np.cumsum(np.append(False, counts.kept), dtype=np.int32)[first]
    store.write(Content.PROBS, Probs(to_log10(prob, ceiling=0), suffix, first_row))
    if store.order > 1:
        _send_backoffs(plan, store, first, backoff)


@kernel
def _find_rows(ngrams: Ids, wanted: Ids, rows: Rows) -> None:
    """The rows of some sorted n-grams, which must all be among the sorted `ngrams`."""
    found = 0
    for row in range(ngrams.shape[1]):
        if found == len(rows):
            break
        same = True
        for position in range(len(ngrams)):
            same &= ngrams[position, row] == wanted[position, found]
        rows[found] = row
        found += same


def place_backoffs(store: ShardStore, _: None) -> None:
    """Put the back-off weights that came from the order above in the order of the shard's rows."""
    ngrams = store.read_one(Content.NGRAMS)
    backoff, successors = np.zeros(ngrams.shape[1], np.float32), np.zeros(ngrams.shape[1], np.int32)
    for contexts, values in store.read(Content.CONTEXTS):
        rows = np.empty(contexts.shape[1], np.int32)
        _find_rows(ngrams, contexts, rows)
        backoff[rows], successors[rows] = values
    store.write(Content.BACKOFFS, Backoffs(backoff, narrowed(successors)))
