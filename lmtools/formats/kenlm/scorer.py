"""Scores with a KenLM file where it lies. Its n-grams are listed only for the jobs that need them.

Both structures find an n-gram from the *key* of its suffix and its first word. In a probing file a key is a hash, and
in a trie it is a row. In both, the key of a unigram is its word's id.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lmtools.formats.kenlm.hash_tables import (
    BACKOFF,
    PROB,
    HashTable,
    ends_longer_ngrams,
    extended_key,
    find_cell,
    home_cell,
    may_be_context,
)
from lmtools.formats.kenlm.opened_file import NOT_FOUND
from lmtools.formats.kenlm.probing_file import ProbingFile
from lmtools.formats.kenlm.trie_rows import PackedLevel, find_children, values_at
from lmtools.runtime.kernels import (
    LANES,
    Floats,
    Ids,
    Longs,
    Rows,
    bound,
    brief_kernel,
    choose,
    inline,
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

if TYPE_CHECKING:
    from lmtools.formats.kenlm.trie_file import TrieFile

_STREAM_PART = 1 << 13
"""A stream is scored this many entries at a time, so that what is known of each stays in the cache."""


class KenlmArrays(NamedTuple):
    """A KenLM file, as kernels take it."""

    cells: Floats
    levels: Longs
    """The fields of each `HashTable` or `PackedLevel`, from the bigrams up."""
    first: Rows
    """That of a `TrieFile`. It is empty for a probing file."""
    unigrams: Floats
    file_ids: Ids
    """For each of our ids, and then for `BREAK`, `START` and `ABSENT`, which index it from its end."""
    order: int


class _Lanes(NamedTuple):
    """Up to `LANES` look-ups. Each has an entry that asked for it, the key of a suffix, and a word to put in front."""

    entry: Any
    key: Any
    word: Any


@inline
def _look_up(model: KenlmArrays, order: int, lanes: _Lanes, count: int, values: Floats) -> None:
    """Extend the keys of `count` lanes. Where an n-gram is listed, its values go to its entry's column of `values`.

    Where it is not, the lane's word becomes `NOT_FOUND`.
    """
    cells, at, keys, words = model.cells, model.levels[order - 2], lanes.key, lanes.word
    if len(model.first):
        level = PackedLevel(at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7], at[8])
        find_children(cells, level, model.first, len(model.unigrams), keys, words, count)
        for k in range(count):
            if keys[k] == NOT_FOUND:
                words[k] = NOT_FOUND
            else:
                i = uint64(lanes.entry[k])
                values[0, i], values[1, i] = values_at(cells, level, keys[k])
    else:
        table, homes = HashTable(at[0], at[1], at[2]), stack_lanes()
        for k in range(count):
            keys[k] = extended_key(keys[k], words[k])
            homes[k] = home_cell(table, keys[k])
            prefetch(cells, homes[k])
            prefetch(cells, homes[k] + 3 * table.width - 1)
        for k in range(count):
            cell = find_cell(cells, table, keys[k], homes[k])
            if cell == NOT_FOUND:
                words[k] = NOT_FOUND
            else:
                i, backoff_cell = uint64(lanes.entry[k]), cell + min(BACKOFF, table.width - 1)
                values[0, i], values[1, i] = cells[uint64(cell + PROB)], cells[uint64(backoff_cell)]


@inline
def _log10_prob(word: int, stored_prob: float) -> float:
    is_unlisted = (word == ABSENT) & (stored_prob == LOG10_UNLISTED)
    return choose(is_unlisted, stored_prob, max(-abs(stored_prob), np.float32(LOG10_ZERO)))  # type: ignore[no-any-return]


@kernel
def score_stream(model: KenlmArrays, stream: Ids, scores: Scores, numbers: Longs, values: Floats) -> None:
    """Score one order at a time, so that cache misses overlap. `numbers` and `values` are three rows of room each."""
    ids, keys, waiting = numbers[0], numbers[1], numbers[2]
    stored_prob, backoff, context_backoff = values[0], values[1], values[2]
    matched, total = scores.matched_order, scores.log10_prob
    lanes = _Lanes(stack_lanes(), stack_lanes(), stack_lanes())
    for i in range(len(stream)):
        keys[i] = ids[i] = model.file_ids[stream[i]]
        stored_prob[i], backoff[i] = model.unigrams[uint64(ids[i]), 0], model.unigrams[uint64(ids[i]), 1]
        matched[i], total[i] = stream[i] != BREAK, 0
    for order in range(2, model.order + 1):
        count = 0
        for i in range(order - 1, len(stream)):
            has_context = (matched[i - 1] == order - 1) & (stream[i] > START)
            may_be_listed = has_context & (matched[i] == order - 1) & ends_longer_ngrams(stored_prob[i])
            total[i] += choose(has_context & ~may_be_listed, backoff[i - 1], np.float32(0))
            waiting[count], context_backoff[count] = i, backoff[i - 1]
            count += may_be_listed & may_be_context(backoff[i - 1])
        for base in range(0, count, LANES):
            width = min(LANES, count - base)
            for k in range(width):
                i = lanes.entry[k] = waiting[uint64(base + k)]
                lanes.key[k], lanes.word[k] = keys[uint64(i)], ids[uint64(i - order + 1)]
            _look_up(model, order, lanes, width, values)
            for k in range(width):
                i, is_listed = uint32(lanes.entry[k]), lanes.word[k] != NOT_FOUND
                keys[i] = lanes.key[k]
                matched[i] += is_listed
                total[i] += choose(is_listed, np.float32(0), context_backoff[uint64(base + k)])
    for i in range(len(stream)):
        total[i] += _log10_prob(stream[i], stored_prob[i])
        total[i] *= stream[i] > START
        total[i] += 0  # This turns -0.0 into 0.0.
        matched[i] *= stream[i] > START


@kernel
def advance_states(
    model: KenlmArrays, values: Floats, states: States, words: Ids, scores: Scores, after: States
) -> None:
    """Score a word in each state. `values` is two rows of room, and `after` starts as zeros.

    A state has the file's ids plus one, newest first, and then the back-off weight of each context that they form.
    Both are zero for the words that no n-gram can reach back to.
    """
    length, stored_prob, backoff, matched = model.order - 1, values[0], values[1], scores.matched_order
    lanes = _Lanes(stack_lanes(), stack_lanes(), stack_lanes())
    for base in range(0, len(words), LANES):
        count = min(LANES, len(words) - base)
        for k in range(count):
            i, word = base + k, model.file_ids[words[base + k]]
            lanes.entry[k], lanes.key[k], lanes.word[k] = i, word, word
            stored_prob[i], backoff[i] = model.unigrams[word, 0], model.unigrams[word, 1]
        for order in range(1, model.order + 1):
            looked_up, count = count, 0
            for k in range(looked_up):
                if lanes.word[k] == NOT_FOUND:
                    continue
                i = lanes.entry[k]
                matched[i] = order
                if order < model.order:
                    after[i, order - 1] = lanes.word[k] + 1
                    after[i, length + order - 1] = np.float32(backoff[i]).view(np.int32)
                    earlier = states[i, order - 1] - 1
                    lanes.entry[count], lanes.key[count], lanes.word[count] = i, lanes.key[k], earlier
                    # A state may be another model's, with words that this one lacks.
                    is_word = (earlier >= 0) & (earlier < len(model.unigrams))
                    count += (words[i] > START) & is_word & ends_longer_ngrams(stored_prob[i])
            if count:
                _look_up(model, order + 1, lanes, count, values)
    for i in range(len(words)):
        total = _log10_prob(words[i], stored_prob[i])
        for context in range(matched[i] - 1, length):
            total += np.int32(states[i, length + context]).view(np.float32)  # type: ignore[assignment]
        for context in range(min(matched[i], length) - 1, -1, -1):
            if words[i] != BREAK and may_be_context(np.int32(after[i, length + context]).view(np.float32)):  # type: ignore[arg-type]
                break
            after[i, context] = after[i, length + context] = 0
        scores.log10_prob[i], matched[i] = (total, matched[i]) if words[i] > START else (0.0, 0)


@brief_kernel
def _advance_state(model: KenlmArrays, room: Ids, state: bytearray, word: int) -> tuple[float, int]:
    """`advance_states` for one word, whose next state replaces `state`.

    The six rows of `room` hold the state, the next state, the word and its matched order, its score, and the two
    rows of values. Threads can share them, since this kernel keeps the GIL.
    """
    before, after, floats = room[0].view(np.uint8), room[1].view(np.uint8), room.view(np.float32)
    for byte in range(len(state)):
        before[byte], after[byte] = state[byte], 0
    room[2, 0], scores = word, Scores(floats[3], room[2].view(np.uint8)[4:])
    advance_states(model, floats[4:], room[:1], room[2, :1], scores, room[1:2])
    for byte in range(len(state)):
        state[byte] = after[byte]
    return scores.log10_prob[0], scores.matched_order[0]


class KenlmScorer:
    """The `Scorer` of a KenLM file."""

    def __init__(self, file: "ProbingFile | TrieFile") -> None:
        self._file, order = file, len(file.counts)
        self.vocabulary, self.counts = file.vocabulary, file.counts
        self.record: Mapping[str, str] = file.record
        self.state_width = max(2 * (order - 1), 1)
        file_ids, unigrams = file.file_ids, file.unigrams.copy()
        # As in KenLM, a model without <s> starts its sentences with the unknown word.
        start = 0 if self.vocabulary.bos == ABSENT else file_ids[self.vocabulary.bos]
        if file.our_ids[0] == ABSENT:
            unigrams[0] = LOG10_UNLISTED, -0.0
        if isinstance(file, ProbingFile):
            levels, first = np.array(file.tables, np.int64).reshape(-1, 3), np.empty(0, np.int32)
        else:
            levels, first = np.array(file.levels, np.int64), file.first
        file_ids = np.append(file_ids, np.array([0, start, 0], np.int32))
        self.arrays = KenlmArrays(file.cells, levels, first, unigrams, file_ids, order)

    def score_ids(self, stream: Ids) -> Scores:
        scores, history = Scores.empty(len(stream)), self.arrays.order - 1
        room = min(len(stream), _STREAM_PART + history) + 1
        numbers, values, part = (
            np.empty((3, room), np.int64),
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
        self._advance(np.empty((2, len(words)), np.float32), states, words, scores, after)
        return scores, after

    @cached_property
    def _advance(self) -> Callable[..., None]:
        return bound(advance_states, [self.arrays], [np.empty((2, 0), np.float32), *ADVANCE_EXAMPLES])

    def step(self, state: int, entry: int) -> tuple[float, int, int]:
        row = bytearray(state.to_bytes(4 * self.state_width, "little"))
        log10_prob, order = self._step(row, entry)
        return log10_prob, order, int.from_bytes(row, "little")

    @cached_property
    def _step(self) -> Callable[[bytearray, int], tuple[float, int]]:
        return bound(
            _advance_state, [self.arrays, np.zeros((6, self.state_width + 1), np.int32)], [bytearray(), 0]
        )

    def table(self) -> BackoffTable:
        if isinstance(self._file, ProbingFile):
            from lmtools.formats.kenlm.recovery import recover_table

            return recover_table(self._file)
        from lmtools.formats.kenlm.trie_table import table_of_trie

        return table_of_trie(self._file)
