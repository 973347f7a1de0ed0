"""The back-off rule, applied to word ids. These kernels stay inside their arrays even if the table is damaged."""

from typing import NamedTuple

import numpy as np

from lmtools.runtime.kernels import (
    AHEAD,
    LANES,
    Bytes,
    Floats,
    Ids,
    Rows,
    brief_kernel,
    choose,
    inline,
    int64,
    kernel,
    prefetch,
    prefetch_ahead,
    stack_lanes,
    uint32,
)
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.trie import ROOT, find_child, find_children, last_at_most, row_range, search_lanes

START = -2
"""In a stream: a sentence starts, so the history is `<s>`."""

BREAK = -3
"""In a stream: the history is empty."""

LOG10_UNLISTED = -100.0
"""The unigram of a word outside a closed vocabulary, as in KenLM."""

_FLOAT32, _UINT8 = np.dtype(np.float32), np.dtype(np.uint8)

States = Ids
"""A row of integers for each history. Histories with equal rows give every later word the same score."""


class Scores(NamedTuple):
    """For each id of a stream; both are 0 at `START` and `BREAK`."""

    log10_prob: Floats
    matched_order: Bytes
    """The length of the longest listed n-gram that ends in the word."""

    @classmethod
    def empty(cls, count: int) -> "Scores":
        # This is quicker than `cls(...)`, which shows when decoders score a few words at a time.
        return tuple.__new__(cls, (np.empty(count, _FLOAT32), np.empty(count, _UINT8)))


class ScoringArrays(NamedTuple):
    """A table, as kernels take it."""

    first: Rows
    word: Ids
    suffix: Rows
    log10_prob: Floats
    log10_backoff: Floats
    starts: Rows
    order: int
    bos: int
    unk: int

    @classmethod
    def of(cls, table: BackoffTable) -> "ScoringArrays":
        trie, vocabulary = table.trie, table.vocabulary
        values = table.log10_prob, table.log10_backoff, np.array(trie.starts, np.int32)
        return cls(trie.first, trie.word, trie.suffix, *values, trie.order, vocabulary.bos, vocabulary.unk)


@inline
def listed_as(model: ScoringArrays, word: int) -> int:
    """The id under which the model lists an entry of a stream, or -1."""
    if word >= 0:
        return word
    return model.bos if word == START else -1 if word == BREAK else model.unk


@inline
def _prefetch_row(model: ScoringArrays, row: int) -> None:
    context = min(row, len(model.log10_backoff))
    prefetch(model.first, context)
    prefetch(model.log10_backoff, context)
    prefetch(model.log10_prob, row)


@kernel
def score_stream(model: ScoringArrays, stream: Ids, scores: Scores, rows: Rows, scratch: Rows) -> None:
    """Score all the words at one order before the next, so that their cache misses overlap.

    `rows` is left with the longest listed n-gram that ends at each entry. `scratch` is three arrays as long.
    """
    waiting, contexts, words = scratch[0], scratch[1], scratch[2]
    is_short = len(stream) <= LANES  # Then what the next order needs will still be in the cache.
    for i in range(len(stream)):
        rows[i] = listed_as(model, stream[i]) + 1
        scores.log10_prob[i], scores.matched_order[i] = 0, stream[i] > START
        if is_short:
            _prefetch_row(model, rows[i])
    for order in range(2, model.order + 1):
        # An n-gram of this order can be listed only if its prefix and its suffix both are.
        count = 0
        for i in range(1, len(stream)):
            context = choose(order == 2 or scores.matched_order[i - 1] == order - 1, rows[i - 1], ROOT)
            usable = (context > ROOT) & (context < len(model.log10_backoff)) & (stream[i] > START)
            waiting[count], contexts[count], words[count] = i, context, listed_as(model, stream[i])
            has_suffix = scores.matched_order[i] == order - 1
            scores.log10_prob[i] += model.log10_backoff[choose(usable & ~has_suffix, context, ROOT)]
            count += usable & has_suffix
        find_children(0, count, model.first, model.word, contexts, words, words)
        for k in range(count):
            prefetch(model.log10_backoff, contexts[min(k + AHEAD, count - 1)])
            i, found = uint32(waiting[k]), words[k] != ROOT
            rows[i] = choose(found, words[k], rows[i])
            if is_short:
                _prefetch_row(model, rows[i])
            scores.matched_order[i] = choose(found, order, scores.matched_order[i])
            scores.log10_prob[i] += model.log10_backoff[choose(found, ROOT, contexts[k])]
    for i in range(len(stream)):
        prefetch_ahead(model.log10_prob, rows, i)
        if stream[i] > START:
            scores.log10_prob[i] += model.log10_prob[rows[i]] if rows[i] != ROOT else LOG10_UNLISTED


def score_ids(model: ScoringArrays, stream: Ids) -> Scores:
    """The scores of word ids, `ABSENT`, `START` and `BREAK`."""
    scores, scratch = Scores.empty(len(stream)), np.empty((4, len(stream)), np.int32)
    score_stream(model, stream, scores, scratch[0], scratch[1:])
    return scores


@kernel
def step(model: ScoringArrays, context: int, word: int) -> tuple[float, int]:
    """A word's log10 probability after a context's row, and the longest listed n-gram that ends in the word."""
    word, log10_prob, row = listed_as(model, word), 0.0, ROOT
    for _ in range(model.order):
        if not ROOT < context < len(model.first) - 1:
            break
        row = find_child(model.first, model.word, context, word)
        if row != ROOT:
            break
        log10_prob += model.log10_backoff[context]
        context = int64(model.suffix[context])
    row = row or word + 1
    log10_prob += model.log10_prob[row] if row != ROOT else LOG10_UNLISTED
    return log10_prob, row


@inline
def order_of(model: ScoringArrays, row: int) -> int:
    """The number of words in a row's n-gram. A word outside a closed vocabulary counts as a unigram."""
    return max(last_at_most(model.starts, 0, len(model.starts), row), 1)


@inline
def minimal_context(model: ScoringArrays, row: int) -> int:
    """The shortest suffix of an n-gram that scores later words as the whole does."""
    for _ in range(model.order):
        if not ROOT < row < len(model.suffix):
            break
        is_context = row < len(model.log10_backoff)
        if is_context and (model.first[row] < model.first[row + 1] or model.log10_backoff[row] != 0):
            return row
        row = int64(model.suffix[row])
    return ROOT


@brief_kernel
def minimal_step(model: ScoringArrays, context: int, word: int) -> tuple[float, int, int]:
    """For one entry after one context: its log10 probability, its matched order and the minimal next context."""
    log10_prob, row = step(model, context if word > START else ROOT, word)
    return log10_prob, order_of(model, row), minimal_context(model, row)


@kernel
def advance_contexts(model: ScoringArrays, states: States, words: Ids, scores: Scores, after: States) -> None:
    """`minimal_step` for many pairs, whose searches take turns."""
    contexts, rows = states[:, 0], after[:, 0]
    place, context, target = stack_lanes(), stack_lanes(), stack_lanes()
    low, size = stack_lanes(), stack_lanes()
    for base in range(0, len(words), LANES):
        stop, lanes = min(base + LANES, len(words)), 0
        for i in range(base, stop):
            place[lanes], context[lanes], target[lanes] = i, contexts[i], listed_as(model, words[i])
            rows[i], scores.log10_prob[i] = target[lanes] + 1, 0
            prefetch(model.first, contexts[i])
            lanes += (words[i] > START) & (contexts[i] > ROOT) & (contexts[i] < len(model.log10_backoff))
        for _ in range(model.order - 1):
            for lane in range(lanes):
                prefetch(model.log10_backoff, context[lane])
                prefetch(model.suffix, context[lane])
                low[lane], end = row_range(model.first, model.word, context[lane])
                size[lane] = end - low[lane]
            search_lanes(model.word, target, 0, lanes, low, size)
            searched, lanes = lanes, 0
            for lane in range(searched):
                i, row, shorter = place[lane], low[lane], model.suffix[context[lane]]
                if size[lane] > 0 and model.word[row] == target[lane]:
                    rows[i] = row
                    prefetch(model.log10_prob, row)
                    prefetch(model.first if row < len(model.first) else model.suffix, row)
                else:
                    scores.log10_prob[i] += model.log10_backoff[context[lane]]
                    prefetch(model.first, shorter)
                    place[lanes], context[lanes], target[lanes] = i, shorter, target[lane]
                    lanes += (shorter > ROOT) & (shorter < len(model.log10_backoff))
        for i in range(base, stop):
            if words[i] > START:
                scores.log10_prob[i] += model.log10_prob[rows[i]] if rows[i] != ROOT else LOG10_UNLISTED
            scores.matched_order[i] = order_of(model, rows[i]) * (words[i] > START)
            if rows[i] >= len(model.log10_backoff):
                rows[i] = model.suffix[rows[i]]
                prefetch(model.first, rows[i])
        for i in range(base, stop):
            rows[i] = minimal_context(model, int64(rows[i]))


def contexts_of(model: ScoringArrays, histories: Ids) -> Rows:
    """For each row of `[history, entry]`, the row of the longest listed context that it ends in."""
    recent = histories[:, max(histories.shape[1] - model.order + 1, 0) :]
    streams = np.full((len(recent), recent.shape[1] + 1), BREAK, np.int32)
    streams[:, 1:] = recent
    rows, scratch = np.empty_like(streams), np.empty((3, streams.size), np.int32)
    score_stream(model, streams.ravel(), Scores.empty(streams.size), rows.ravel(), scratch)
    return np.array(rows[:, -1])
