"""The back-off rule, applied to a stream of word ids. These kernels are safe on a damaged table."""

from typing import NamedTuple

import numpy as np

from lmtools.runtime.kernels import (
    AHEAD,
    Bytes,
    Floats,
    Ids,
    Rows,
    choose,
    inline,
    int64,
    kernel,
    prefetch,
    prefetch_ahead,
    uint32,
)
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.trie import ROOT, find_child, find_children
from lmtools.text.word_table import ABSENT

START = -2
"""In a stream: a sentence starts, so the history is `<s>`."""

BREAK = -3
"""In a stream: the history is empty."""

LOG10_UNLISTED = -100.0
"""The unigram of a word outside a closed vocabulary, as in KenLM."""


class Scores(NamedTuple):
    """For each id of a stream; both are 0 at `START` and `BREAK`."""

    log10_prob: Floats
    matched_order: Bytes
    """The length of the longest listed n-gram that ends in the word."""

    @classmethod
    def empty(cls, count: int) -> "Scores":
        return cls(np.empty(count, np.float32), np.empty(count, np.uint8))


class ScoringArrays(NamedTuple):
    """A table, as kernels take it."""

    first: Rows
    word: Ids
    suffix: Rows
    log10_prob: Floats
    log10_backoff: Floats
    order: int
    bos: int
    unk: int

    @classmethod
    def of(cls, table: BackoffTable) -> "ScoringArrays":
        trie, vocabulary = table.trie, table.vocabulary
        values = table.log10_prob, table.log10_backoff
        return cls(trie.first, trie.word, trie.suffix, *values, trie.order, vocabulary.bos, vocabulary.unk)


@inline
def listed_as(model: ScoringArrays, word: int) -> int:
    """The id under which the model lists an entry of a stream, or -1."""
    if word >= 0:
        return word
    return model.bos if word == START else -1 if word == BREAK else model.unk


@kernel
def score_stream(model: ScoringArrays, stream: Ids, scores: Scores, scratch: Rows) -> None:
    """Score one order at a time, so that cache misses overlap.

    `scratch` is four rows as long as the stream. The first is left with the longest n-gram that ends at each entry.
    """
    rows, waiting, contexts, words = scratch[0], scratch[1], scratch[2], scratch[3]
    for i in range(len(stream)):
        rows[i] = listed_as(model, stream[i]) + 1
        scores.log10_prob[i], scores.matched_order[i] = 0, stream[i] > START
    for order in range(2, model.order + 1):
        # `rows[i]` is the (order − 1)-gram that ends at i, if `matched_order` has got that far.
        count = 0
        for i in range(1, len(stream)):
            context = choose(order == 2 or scores.matched_order[i - 1] == order - 1, rows[i - 1], ROOT)
            usable = (context > ROOT) & (context < len(model.log10_backoff)) & (stream[i] > START)
            waiting[count], contexts[count], words[count] = i, context, listed_as(model, stream[i])
            count += usable
        find_children(0, count, model.first, model.word, contexts, words, words)
        for k in range(count):
            prefetch(model.log10_backoff, contexts[min(k + AHEAD, count - 1)])
            i, found = uint32(waiting[k]), words[k] != ROOT
            rows[i] = choose(found, words[k], rows[i])
            scores.matched_order[i] = choose(found, order, scores.matched_order[i])
            scores.log10_prob[i] += model.log10_backoff[choose(found, ROOT, contexts[k])]
    for i in range(len(stream)):
        prefetch_ahead(model.log10_prob, rows, i)
        if stream[i] > START:
            scores.log10_prob[i] += model.log10_prob[rows[i]] if rows[i] != ROOT else LOG10_UNLISTED


def score_ids(model: ScoringArrays, stream: Ids) -> Scores:
    """The scores of word ids, `ABSENT`, `START` and `BREAK`."""
    scores = Scores.empty(len(stream))
    score_stream(model, stream, scores, np.empty((4, len(stream)), np.int32))
    return scores


@kernel
def step(model: ScoringArrays, context: int, word: int) -> tuple[float, int]:
    """A word's log10 probability after a context's row, and the row of the next context."""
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
    return log10_prob, row if row < len(model.first) - 1 else int64(model.suffix[row])


def contexts_of(model: ScoringArrays, histories: Ids) -> Rows:
    """For each row of `[history, entry]`, the row of the longest listed context that it ends in."""
    recent = histories[:, max(histories.shape[1] - model.order + 1, 0) :]
    streams = np.full((len(recent), recent.shape[1] + 1), BREAK, np.int32)
    streams[:, 1:] = recent
    scratch = np.empty((4, streams.size), np.int32)
    score_stream(model, streams.ravel(), Scores.empty(streams.size), scratch)
    return np.array(scratch[0].reshape(streams.shape)[:, -1])


def stream_map(ids: Ids, size: int) -> Ids:
    """Indexed by a stream over `size` words, gives the stream of a model whose words have `ids` among them."""
    to_model = np.append(np.full(size, ABSENT, np.int32), np.array([BREAK, START, ABSENT], np.int32))
    to_model[ids] = np.arange(len(ids))
    return to_model
