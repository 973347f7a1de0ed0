"""Counts the n-grams of a corpus without comparing any two of them.

Each position of the text has a *slot*. Once the slots are sorted by the (n−1)-gram that starts at their position,
a stable counting sort by the word before sorts them by n-gram. A slot carries the row of its (n−1)-gram along,
which is now the n-gram's suffix; and the row that was in its new place is the n-gram's prefix, since sorting by
more words only reorders slots within a prefix.
"""

from collections.abc import Callable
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
"""The high bits of each are a row, or `ROOT` where no n-gram starts. The low bits tell the words before it.

They either *carry* those words, if all that are still needed fit, or hold their position in the packed text.
"""

_BITS_PER_READ = 57
_SLOTS_PER_RANGE = 1 << 19
_MOST_SLOTS_PER_PART = 1 << 25
"""Larger parts would keep Ctrl-C waiting."""


@dataclass(frozen=True, eq=False)
class Counts:
    vocabulary: Vocabulary
    trie: Trie
    count: Ids
    """Per row."""


class _Bits(NamedTuple):
    word: int
    """The size of a word, which is written as its unigram row."""
    low: int
    """The size of a slot's low part."""


@inline
def _row(slot: int, bits: _Bits) -> int:
    return slot >> (bits.low & 63)


@kernel
def _count_words(tokens: Ids, histogram: Ids) -> None:
    for i in range(len(tokens)):
        histogram[uint32(tokens[i] + 1)] += 1


@kernel
def _first_slots(
    start: int, stop: int, tokens: Ids, bits: _Bits, carry: bool, next_place: Ids, out: Slots
) -> None:
    """Give each token from `start` to `stop` a slot among those of its word."""
    low_part, earlier = (1 << bits.low) - 1, 0
    for i in range(start - bits.low // bits.word, start):
        earlier = earlier << bits.word | tokens[i % len(tokens)] + 1
    for i in range(start, stop):
        prefetch(out, next_place[uint32(tokens[uint64(min(i + AHEAD, stop - 1))] + 1)])
        row = int64(tokens[uint64(i)]) + 1
        place = uint32(next_place[uint64(row)])
        out[place] = row << (bits.low & 63) | (earlier & low_part if carry else len(tokens) - i)
        next_place[uint64(row)] = place + 1
        earlier = earlier << (bits.word & 63) | row


@kernel
def _pack(start: int, stop: int, tokens: Ids, bits: _Bits, text: Longs) -> None:
    """Write the text backwards from position `start`, a multiple of 64. Its start follows its end again."""
    token = len(tokens) - 1 - start % len(tokens)
    for position in range(start, stop):
        row, bit = int64(tokens[token]) + 1, position * bits.word
        text[uint64(bit >> 6)] |= row << (bit & 63)
        if (bit & 63) + bits.word > 64:
            text[uint64((bit >> 6) + 1)] = row >> (64 - (bit & 63))
        token = (token or len(tokens)) - 1


@kernel
def _read_words(text: Bytes, bits: _Bits, carry: bool, slots: Slots, before: Rows, histogram: Ids) -> None:
    """Read each slot's next word into `before`. With `carry`, the words after it replace the slot's position."""
    low_part = (1 << bits.low) - 1
    for i in range(len(slots)):
        prefetch(text, (slots[uint64(min(i + AHEAD, len(slots) - 1))] & low_part) * bits.word >> 3)
        bit = (slots[i] & low_part) * bits.word
        words = load8(text, bit >> 3) >> (bit & 7)
        before[i] = row = uint32(words & ((1 << bits.word) - 1))
        histogram[row] += 1
        slots[i] = slots[i] & ~low_part | (words >> bits.word) & low_part if carry else slots[i] + 1


@kernel
def _take_words(bits: _Bits, slots: Slots, before: Rows, histogram: Ids) -> None:
    """`_read_words`, for slots that carry their words."""
    low_part = (1 << bits.low) - 1
    for i in range(len(slots)):
        before[i] = row = uint32(slots[i] & ((1 << bits.word) - 1))
        histogram[row] += 1
        slots[i] = slots[i] & ~low_part | (slots[i] & low_part) >> bits.word


@inline
def _ngram(prefix: int, suffix: int, eos_row: int) -> int:
    """Prefix and suffix as one number, or 0 if the n-gram runs across a gap or the end of a sentence."""
    return int(choose((prefix != ROOT) & (prefix != eos_row) & (suffix != ROOT), prefix << 32 | suffix, 0))


@kernel
def _count_distinct(prefixes: Slots, slots: Slots, bits: _Bits, eos_row: int) -> int:
    distinct = previous = 0
    for i in range(len(slots)):
        ngram = _ngram(_row(prefixes[i], bits), _row(slots[i], bits), eos_row)
        distinct += (ngram != 0) & (ngram != previous)
        previous = ngram
    return distinct


@kernel
def _number_ngrams(
    prefixes: Slots, slots: Slots, bits: _Bits, eos_row: int, end: int, first: Rows, suffix: Rows, count: Ids
) -> None:
    """Make a row, from `end` on, of each run of equal n-grams, and put it in their slots."""
    previous = run = 0
    low_part = (1 << bits.low) - 1
    for i in range(len(slots)):
        prefix_row, suffix_row = _row(prefixes[i], bits), _row(slots[i], bits)
        ngram, row = _ngram(prefix_row, suffix_row, eos_row), ROOT
        if ngram:
            new = ngram != previous
            end += new
            run = choose(new, 1, run + 1)
            row = end - 1
            suffix[uint64(row)], count[uint64(row)] = suffix_row, run
        if prefix_row != ROOT:
            first[uint64(prefix_row + 1)] = end
        slots[i] = row << (bits.low & 63) | slots[i] & low_part
        previous = ngram


@kernel
def _next_prefix(prefixes: Slots, bits: _Bits, i: int) -> int:
    """The first slot from `i` on where a run of one prefix starts."""
    while 0 < i < len(prefixes) and ROOT != _row(prefixes[i], bits) == _row(prefixes[i - 1], bits):
        i += 1
    return i


class _Sorter:
    """The slots, sorted by one more word at each step. `previous` holds them as they were before it."""

    def __init__(self, tokens: Ids, word_count: int, order: int, row_limit: int, in_place: bool) -> None:
        """Sort by the first word. `word_counts` is then the number of slots of each unigram row."""
        self.bits = bits = _Bits(word_count.bit_length(), 63 - row_limit.bit_length())
        self._buckets, self._steps_left = word_count + 1, order - 1
        self._carrying = self._steps_left * bits.word <= bits.low
        # Each part has a histogram of the words, so it should be longer than that.
        part_count = max(1, min(job_count(), len(tokens) // max(self._buckets, 1 << 14)))
        self._parts = split(range(len(tokens)), min(-(-len(tokens) // part_count), _MOST_SLOTS_PER_PART))
        self.slots, self.previous = np.empty(len(tokens), np.int64), np.empty(len(tokens), np.int64)
        self.word_counts = self._counting_sort(
            lambda part, histogram: _count_words(tokens[part], histogram),
            lambda part, places: _first_slots(
                part.start, part.stop, tokens, bits, self._carrying, places, self.slots
            ),
        )
        if not self._carrying:
            length = len(tokens) + order
            self._text = np.zeros(length * bits.word // 64 + 2, np.int64)
            over_rows(_pack, range(length), tokens, bits, self._text, size=_SLOTS_PER_RANGE)
        self._before = tokens if in_place else np.empty_like(tokens)

    def _counting_sort(self, count: Callable[[slice, Ids], None], move: Callable[[slice, Ids], None]) -> Ids:
        """Have each part `count` its words, and then `move` its slots to their places. Return the counts."""
        parts = [slice(part.start, part.stop) for part in self._parts]
        sizes = np.zeros((len(parts), self._buckets), np.int32)
        map_all(lambda k: count(parts[k], sizes[k]), range(len(parts)))
        totals: Ids = sizes.sum(axis=0, dtype=np.int32)
        places = [np.cumsum(totals, dtype=np.int32) - totals]
        for own_sizes in sizes[:-1]:
            places.append(places[-1] + own_sizes)
        map_all(lambda k: move(parts[k], places[k]), range(len(parts)))
        return totals

    def step(self) -> None:
        """Sort by the word before."""
        self.previous, self.slots = self.slots, self.previous
        self._steps_left -= 1
        bits, previous, before = self.bits, self.previous, self._before
        if self._carrying:
            find_words = partial(_take_words, bits)
        else:  # Reading the text misses the cache, so slots carry the remaining words as soon as these fit.
            self._carrying = self._steps_left * bits.word <= min(bits.low, _BITS_PER_READ - bits.word)
            find_words = partial(_read_words, self._text.view(np.uint8), bits, self._carrying)
        self._counting_sort(
            lambda part, histogram: find_words(previous[part], before[part], histogram),
            lambda part, places: distribute(previous[part], before[part], places, self.slots),
        )

    def by_prefix(self) -> list[tuple[Slots, Slots, _Bits]]:
        """Parts of `previous` and `slots` that no prefix's run straddles."""
        cuts = [0]
        while cuts[-1] < len(self.slots):
            cuts.append(
                _next_prefix(self.previous, self.bits, min(cuts[-1] + _SLOTS_PER_RANGE, len(self.slots)))
            )
        return [
            (self.previous[start:stop], self.slots[start:stop], self.bits) for start, stop in pairwise(cuts)
        ]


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
        sorter = _Sorter(tokens, word_count, order, room, in_place)
        count[1 : starts[2]] = sorter.word_counts[1:]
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
