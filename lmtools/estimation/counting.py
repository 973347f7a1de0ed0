"""Counts the n-grams of a corpus without comparing any two of them.

Each position of the text has a *slot*. Once the slots are sorted by the (n−1)-gram that starts at their position,
a stable counting sort by the word before sorts them by n-gram. A slot carries the row of its (n−1)-gram along,
which is now the n-gram's suffix; and the row that was in its new place is the n-gram's prefix, since sorting by
more words only reorders slots within a prefix.
"""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lmtools.estimation.corpus import Corpus
from lmtools.runtime import progress
from lmtools.runtime.kernels import (
    AHEAD,
    Bytes,
    Ids,
    Longs,
    Rows,
    choose,
    gather,
    inline,
    int64,
    kernel,
    load8,
    prefetch,
    uint32,
    uint64,
)
from lmtools.runtime.parallel import job_count, map_all, over_rows, split
from lmtools.table.sorting import distribute
from lmtools.table.trie import MAX_ROWS, ROOT, Trie, check_size
from lmtools.text.vocabulary import Vocabulary

Slots = Longs
"""The high half of each is a row, or `ROOT` where no n-gram starts. The low half tells the words before it."""

_LOW_HALF = (1 << 32) - 1
_BITS_PER_READ = 57
_SLOTS_PER_RANGE = 1 << 19


@dataclass(frozen=True, eq=False)
class Counts:
    vocabulary: Vocabulary
    trie: Trie
    count: Ids
    """Per row."""


@inline
def _row(slot: int) -> int:
    return slot >> 32


class _Text(NamedTuple):
    """The text backwards, as unigram rows of `bits` bits each. It is a circle: its start follows its end again."""

    packed: Longs
    bits: int


@kernel
def _pack(start: int, stop: int, tokens: Ids, text: _Text, slots: Slots) -> None:
    """Pack the text from `start`, a multiple of 64, and give each position its first slot."""
    token = len(tokens) - 1 - start % len(tokens)
    for position in range(start, stop):
        row, bit = int64(tokens[token]) + 1, position * text.bits
        text.packed[uint64(bit >> 6)] |= row << (bit & 63)
        if (bit & 63) + text.bits > 64:
            text.packed[uint64((bit >> 6) + 1)] = row >> (64 - (bit & 63))
        if position < len(slots):
            slots[position] = row << 32 | position
        token = (token or len(tokens)) - 1


@kernel
def _read_words(text: Bytes, bits: int, carry: bool, slots: Slots, before: Rows, histogram: Ids) -> None:
    """Read each slot's next word into `before`. With `carry`, the words after it replace the slot's position."""
    for i in range(len(slots)):
        prefetch(text, (slots[uint64(min(i + AHEAD, len(slots) - 1))] & _LOW_HALF) * bits >> 3)
        bit = (slots[i] & _LOW_HALF) * bits
        words = load8(text, bit >> 3) >> (bit & 7)
        before[i] = row = uint32(words & ((1 << bits) - 1))
        histogram[row] += 1
        slots[i] = slots[i] & ~_LOW_HALF | (words >> bits) & _LOW_HALF if carry else slots[i] + 1


@kernel
def _take_words(bits: int, slots: Slots, before: Rows, histogram: Ids) -> None:
    """`_read_words`, for slots that carry their words."""
    for i in range(len(slots)):
        before[i] = row = uint32(slots[i] & ((1 << bits) - 1))
        histogram[row] += 1
        slots[i] = slots[i] & ~_LOW_HALF | (slots[i] & _LOW_HALF) >> bits


@inline
def _ngram(prefixes: Slots, slots: Slots, i: int, eos_row: int) -> int:
    """Prefix and suffix as one number, or 0 if the n-gram runs across a gap or the end of a sentence."""
    prefix, suffix = _row(prefixes[i]), _row(slots[i])
    return int(choose((prefix != ROOT) & (prefix != eos_row) & (suffix != ROOT), prefix << 32 | suffix, 0))


@kernel
def _count_distinct(prefixes: Slots, slots: Slots, eos_row: int) -> int:
    distinct = int64(_ngram(prefixes, slots, 0, eos_row) != 0)
    for i in range(len(slots) - 1):
        ngram = _ngram(prefixes, slots, i + 1, eos_row)
        distinct += (ngram != 0) & (ngram != _ngram(prefixes, slots, i, eos_row))
    return int(distinct)


@kernel
def _number_ngrams(
    prefixes: Slots, slots: Slots, eos_row: int, end: int, first: Rows, suffix: Rows, count: Ids
) -> None:
    """Make a row, from `end` on, of each run of equal n-grams, and put it in their slots."""
    previous = run = 0
    for i in range(len(slots)):
        ngram = _ngram(prefixes, slots, i, eos_row)
        row = ROOT
        if ngram:
            new = ngram != previous
            end += new
            run = choose(new, 1, run + 1)
            row = end - 1
            suffix[uint64(row)], count[uint64(row)] = _row(slots[i]), run
        if _row(prefixes[i]) != ROOT:
            first[uint64(_row(prefixes[i]) + 1)] = end
        slots[i] = row << 32 | slots[i] & _LOW_HALF
        previous = ngram


@kernel
def _next_prefix(prefixes: Slots, i: int) -> int:
    """The first slot from `i` on where a run of one prefix starts."""
    while 0 < i < len(prefixes) and ROOT != _row(prefixes[i]) == _row(prefixes[i - 1]):
        i += 1
    return i


class _Sorter:
    """The slots, sorted by one more word at each step. `previous` holds them as they were before it."""

    def __init__(self, tokens: Ids, word_count: int, steps: int, scratch: Rows) -> None:
        """`scratch` is as long as `tokens`, and may be the same array."""
        self._buckets, self._steps_left, self._carrying = word_count + 1, steps, False
        self._before = scratch
        self.slots, self.previous = np.empty(len(tokens), np.int64), np.empty(len(tokens), np.int64)
        part_count = max(1, min(job_count(), len(tokens) // max(self._buckets, 1 << 14)))
        self._parts = [
            slice(p.start, p.stop) for p in split(range(len(tokens)), -(-len(tokens) // part_count))
        ]
        bits, length = word_count.bit_length(), len(tokens) + steps
        self._text = _Text(np.zeros(length * bits // 64 + 2, np.int64), bits)
        over_rows(_pack, range(length), tokens, self._text, self.slots, size=_SLOTS_PER_RANGE)

    def step(self) -> Ids:
        """Sort by the word before. Return the number of slots of each unigram row."""
        self.previous, self.slots = self.slots, self.previous
        self._steps_left -= 1
        parts = [(self.previous[part], self._before[part]) for part in self._parts]
        sizes = np.zeros((len(parts), self._buckets), np.int32)
        packed, bits = self._text
        if self._carrying:
            find_words = partial(_take_words, bits)
        else:  # Reading the text misses the cache, so slots carry the remaining words as soon as these fit.
            self._carrying = self._steps_left * bits <= min(32, _BITS_PER_READ - bits)
            find_words = partial(_read_words, packed.view(np.uint8), bits, self._carrying)
        map_all(lambda k: find_words(*parts[k], sizes[k]), range(len(parts)))
        totals: Ids = sizes.sum(axis=0, dtype=np.int32)
        cursors = (
            np.cumsum(sizes, axis=0, dtype=np.int32) - sizes + (np.cumsum(totals, dtype=np.int32) - totals)
        )
        map_all(lambda k: distribute(*parts[k], cursors[k], self.slots), range(len(parts)))
        return totals

    def by_prefix(self) -> list[tuple[Slots, Slots]]:
        """Parts of `previous` and `slots` that no prefix's run straddles."""
        cuts = [0]
        while cuts[-1] < len(self.slots):
            cuts.append(_next_prefix(self.previous, min(cuts[-1] + _SLOTS_PER_RANGE, len(self.slots))))
        return [(self.previous[start:stop], self.slots[start:stop]) for start, stop in pairwise(cuts)]


def _add_rows(sorter: _Sorter, eos_row: int, end: int, first: Rows, suffix: Rows, count: Ids) -> int:
    """Number the n-grams of freshly sorted slots from `end` on, and return the new end."""
    parts = sorter.by_prefix()
    ends = np.cumsum([end, *map_all(lambda part: _count_distinct(*part, eos_row), parts)]).tolist()
    check_size(ends)
    map_all(lambda k: _number_ngrams(*parts[k], eos_row, ends[k], first, suffix, count), range(len(parts)))
    return int(ends[-1])


def count_ngrams(
    corpus: Corpus, order: int, *, across_sentences: bool = False, in_place: bool = False
) -> Counts:
    """The n-grams of a corpus, up to an order or its longest sentence.

    With `across_sentences` the corpus is one stream, which must end with a `GAP`. `in_place` uses up its tokens.
    """
    tokens, word_count = corpus.tokens, len(corpus.vocabulary)
    check_size([len(tokens)])
    eos_row = ROOT if across_sentences else corpus.vocabulary.eos + 1
    # Room for the worst case. Memory that is never touched costs nothing.
    room = min(1 + word_count + sum(min(len(tokens), word_count**n) for n in range(2, order + 1)), MAX_ROWS)
    word, suffix, count, first = (np.zeros(room + 1, np.int32) for _ in range(4))
    starts = [0, 1, word_count + 1]
    word[: starts[2]] = np.arange(-1, word_count)
    first[:2] = starts[1:]
    with progress.task("Counting", order) as advance:
        sorter = _Sorter(tokens, word_count, order, tokens if in_place else np.empty_like(tokens))
        count[1 : starts[2]] = sorter.step()[1:]
        for _ in range(2, order + 1):
            advance(1)
            sorter.step()
            starts.append(_add_rows(sorter, eos_row, starts[-1], first, suffix, count))
    del sorter  # Free its memory before `word` is filled.
    for start, stop in pairwise(starts[2:]):
        gather(word, suffix[start:stop], word[start:stop])
    # A word that never occurs has no slot, and so no entry in `first` yet.
    np.maximum.accumulate(first[: starts[2] + 1], out=first[: starts[2] + 1])
    trie = Trie(tuple(starts), word, suffix, first).truncated(order)
    return Counts(corpus.vocabulary, trie, count[: trie.size])
