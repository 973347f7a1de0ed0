"""Scores with a probing file where it lies. Its n-grams are recovered only for jobs that need to list them."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lmtools.formats.kenlm.hash_tables import (
    BACKOFF,
    NOT_FOUND,
    PROB,
    HashTable,
    ends_longer_ngrams,
    extended_key,
    find_cell,
    home_cell,
    may_be_context,
)
from lmtools.formats.kenlm.probing_file import ProbingFile
from lmtools.runtime.kernels import (
    AHEAD,
    LANES,
    Floats,
    Ids,
    Longs,
    bound,
    choose,
    inline,
    int64,
    kernel,
    prefetch,
    stack_lanes,
    uint32,
    uint64,
)
from lmtools.table.backoff_table import LOG10_ZERO, BackoffTable
from lmtools.table.scorer import ADVANCE_EXAMPLES
from lmtools.table.scoring import BREAK, LOG10_UNLISTED, START, Scores, States
from lmtools.text.word_table import ABSENT

_STREAM_PART = 1 << 13
"""A stream is scored this many entries at a time, so that what is known of each stays in the cache."""


class ProbingArrays(NamedTuple):
    """A probing file, as kernels take it."""

    cells: Floats
    tables: Longs
    """The fields of each `HashTable`, from the bigrams up."""
    unigrams: Floats
    file_ids: Ids
    """For each of our ids, and then for `BREAK`, `START` and `ABSENT`, which index it from its end."""
    order: int


@inline
def _table(model: ProbingArrays, order: int) -> HashTable:
    return HashTable(model.tables[order - 2, 0], model.tables[order - 2, 1], model.tables[order - 2, 2])


@inline
def _log10_prob(stored_prob: float) -> float:
    return max(-abs(stored_prob), np.float32(LOG10_ZERO))  # type: ignore[return-value]


@kernel
def score_stream(model: ProbingArrays, stream: Ids, scores: Scores, numbers: Longs, values: Floats) -> None:
    """Score one order at a time, so that cache misses overlap. `numbers` is four rows of room, and `values` three."""
    ids, keys, waiting, homes = numbers[0], numbers[1], numbers[2], numbers[3]
    stored_prob, backoff, context_backoff = values[0], values[1], values[2]
    matched, total = scores.matched_order, scores.log10_prob
    for i in range(len(stream)):
        keys[i] = ids[i] = model.file_ids[stream[i]]
        stored_prob[i], backoff[i] = model.unigrams[uint64(ids[i]), 0], model.unigrams[uint64(ids[i]), 1]
        matched[i], total[i] = stream[i] != BREAK, 0
    for order in range(2, model.order + 1):
        table, count = _table(model, order), 0
        for i in range(order - 1, len(stream)):
            has_context = (matched[i - 1] == order - 1) & (stream[i] > START)
            may_be_listed = has_context & (matched[i] == order - 1) & ends_longer_ngrams(stored_prob[i])
            total[i] += choose(has_context & ~may_be_listed, backoff[i - 1], np.float32(0))
            waiting[count], context_backoff[count] = i, backoff[i - 1]
            count += may_be_listed & may_be_context(backoff[i - 1])
        for k in range(count + AHEAD):
            if k < count:
                i = uint32(waiting[k])
                keys[i] = extended_key(keys[i], ids[i - order + 1])
                homes[k] = home_cell(table, keys[i])
                prefetch(model.cells, homes[k])
                prefetch(model.cells, homes[k] + 3 * table.width - 1)
            if k >= AHEAD:
                i = uint32(waiting[k - AHEAD])
                cell = find_cell(model.cells, table, keys[i], homes[k - AHEAD])
                if cell == NOT_FOUND:
                    total[i] += context_backoff[k - AHEAD]
                else:
                    matched[i], stored_prob[i] = order, model.cells[uint64(cell + PROB)]
                    backoff[i] = model.cells[uint64(cell + min(BACKOFF, table.width - 1))]
    for i in range(len(stream)):
        is_unlisted = (stream[i] == ABSENT) & (stored_prob[i] == LOG10_UNLISTED)
        total[i] += choose(is_unlisted, np.float32(LOG10_UNLISTED), _log10_prob(stored_prob[i]))
        total[i] *= stream[i] > START
        total[i] += 0  # This turns -0.0 into 0.0.
        matched[i] *= stream[i] > START


@kernel
def advance_states(model: ProbingArrays, states: States, words: Ids, scores: Scores, after: States) -> None:
    """Score a word in each state.

    A state has the file's ids plus one, newest first, and then the back-off weight of each context that they form.
    Both are zero for the words that no n-gram can reach back to.
    """
    length, keys = model.order - 1, stack_lanes()
    for base in range(0, len(words), LANES):
        stop = min(base + LANES, len(words))
        for i in range(base, stop):
            key = keys[i - base] = int64(model.file_ids[words[i]])
            for order in range(2, model.order + 1):
                if states[i, order - 2] == 0:
                    break
                key = extended_key(key, states[i, order - 2] - 1)
                prefetch(model.cells, home_cell(_table(model, order), key))
        for i in range(base, stop):
            word = key = keys[i - base]
            stored_prob, backoff = model.unigrams[word, 0], model.unigrams[word, 1]
            matched, kept = 1, 0
            while matched < model.order:
                after[i, matched - 1] = word + 1 if matched == 1 else states[i, matched - 2]
                after[i, length + matched - 1] = np.float32(backoff).view(np.int32)
                kept = matched if may_be_context(backoff) and words[i] != BREAK else kept
                if words[i] <= START or states[i, matched - 1] == 0 or not ends_longer_ngrams(stored_prob):
                    break
                table, key = _table(model, matched + 1), extended_key(key, states[i, matched - 1] - 1)
                cell = find_cell(model.cells, table, key, home_cell(table, key))
                if cell == NOT_FOUND:
                    break
                stored_prob, backoff = (
                    model.cells[cell + PROB],
                    model.cells[cell + min(BACKOFF, table.width - 1)],
                )
                matched += 1
            is_unlisted = words[i] == ABSENT and stored_prob == LOG10_UNLISTED
            total = LOG10_UNLISTED if is_unlisted else _log10_prob(stored_prob)
            for context in range(matched - 1, length):
                total += np.int32(states[i, length + context]).view(np.float32)  # type: ignore[assignment]
            for context in range(kept, length):
                after[i, context] = after[i, length + context] = 0
            scores.log10_prob[i], scores.matched_order[i] = (total, matched) if words[i] > START else (0.0, 0)


class ProbingScorer:
    """The `Scorer` of a probing file."""

    def __init__(self, file: ProbingFile) -> None:
        self._file, order = file, len(file.counts)
        self.vocabulary, self.counts = file.vocabulary, file.counts
        self.record: Mapping[str, str] = file.record
        self.state_width = max(2 * (order - 1), 1)
        file_ids, unigrams = file.file_ids, file.unigrams.copy()
        # As in KenLM, a model without <s> starts its sentences with the unknown word.
        start = 0 if self.vocabulary.bos == ABSENT else file_ids[self.vocabulary.bos]
        if file.our_ids[0] == ABSENT:
            unigrams[0] = LOG10_UNLISTED, -0.0
        tables = np.array(file.tables, np.int64).reshape(-1, 3)
        self.arrays = ProbingArrays(
            file.cells, tables, unigrams, np.append(file_ids, np.array([0, start, 0], np.int32)), order
        )

    def score_ids(self, stream: Ids) -> Scores:
        scores, history = Scores.empty(len(stream)), self.arrays.order - 1
        room = min(len(stream), _STREAM_PART + history) + 1
        numbers, values, part = (
            np.empty((4, room), np.int64),
            np.empty((3, room), np.float32),
            Scores.empty(room),
        )
        for start in range(0, len(stream), _STREAM_PART):
            lead, stop = min(start, history), min(start + _STREAM_PART, len(stream))
            score_stream(self.arrays, stream[start - lead : stop], part, numbers, values)
            scores.log10_prob[start:stop] = part.log10_prob[lead : lead + stop - start]
            scores.matched_order[start:stop] = part.matched_order[lead : lead + stop - start]
        return scores

    def advance(self, states: States, words: Ids) -> tuple[Scores, States]:
        scores, after = Scores.empty(len(words)), np.zeros((len(words), self.state_width), np.int32)
        self._advance(states, words, scores, after)
        return scores, after

    @cached_property
    def _advance(self) -> Callable[..., None]:
        return bound(advance_states, [self.arrays], ADVANCE_EXAMPLES)

    def table(self) -> BackoffTable:
        from lmtools.formats.kenlm.recovery import recover_table

        return recover_table(self._file)
