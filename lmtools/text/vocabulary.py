"""A model's words, numbered in byte order."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from lmtools.errors import UsageError
from lmtools.runtime.kernels import (
    AHEAD,
    Bytes,
    Ids,
    Longs,
    inline,
    kernel,
    load8,
    prefetch,
    prefetch_ahead,
    trailing_zeros,
    uint64,
)
from lmtools.runtime.parallel import over_rows
from lmtools.text.sources import split_tokens
from lmtools.text.tokens import PADDING, Tokens, leading_token_bytes, scan
from lmtools.text.word_table import ABSENT, WordTable, index_words, look_up

BOS = "<s>"
EOS = "</s>"
UNKNOWN_WORDS = ("<unk>", "<UNK>", "[unk]")
"""The usual spellings of the unknown word. Where a model lists several, the first is taken for it."""


def check_unknown_word(unk: str) -> None:
    """Refuse a spelling that cannot be the unknown word's."""
    if split_tokens(unk) != [unk] or unk in (BOS, EOS) or unk.encode(errors="replace").decode() != unk:
        raise UsageError("--unk takes one word that is not a sentence marker, as in --unk '[unk]'")


@inline
def _precedes(data: Bytes, start: int, other_start: int) -> bool:
    """Whether one word sorts before another. The space after a word sorts before any byte of a longer word."""
    same = 8
    while same == 8:
        eight = load8(data, start)
        same = min(trailing_zeros(eight ^ load8(data, other_start)) >> 3, leading_token_bytes(eight))
        start += same
        other_start += same
    return bool(data[uint64(start)] < data[uint64(other_start)])


@kernel
def _leading_bytes(data: Bytes, offsets: Longs, words: Ids, keys: Longs) -> None:
    """A key that sorts as each word's first seven bytes do."""
    for i in range(len(words)):
        start, end = offsets[words[i]], offsets[words[i] + 1] - 1
        key = 0
        for position in range(start, start + 7):
            key = key << 8 | (data[position] if position < end else 0)
        keys[i] = key


@inline
def _merge_sort(start: int, stop: int, data: Bytes, offsets: Longs, words: Ids, spare: Ids) -> None:
    width = 1
    while width < stop - start:
        for low in range(start, stop - width, 2 * width):
            middle, high = low + width, min(low + 2 * width, stop)
            left, right = low, middle
            for i in range(low, high):
                if right == high or (
                    left < middle and _precedes(data, offsets[words[left]], offsets[words[right]])
                ):
                    spare[i] = words[left]
                    left += 1
                else:
                    spare[i] = words[right]
                    right += 1
            for i in range(low, high):
                words[i] = spare[i]
        width *= 2


@inline
def _prefetch_word(data: Bytes, offsets: Longs, words: Ids, i: int) -> None:
    prefetch_ahead(offsets, words, i)
    prefetch(data, offsets[words[min(i + AHEAD // 2, len(words) - 1)]])


@kernel
def _sort_ties(
    start: int, stop: int, data: Bytes, offsets: Longs, keys: Longs, words: Ids, spare: Ids
) -> None:
    """Sort each run of words with the same key that begins between `start` and `stop`."""
    for begin in range(start, stop):
        if begin == 0 or keys[begin] != keys[begin - 1]:
            end = begin
            while end < len(words) and keys[end] == keys[begin]:
                _prefetch_word(data, offsets, words, end)
                end += 1
            _merge_sort(begin, end, data, offsets, words, spare)


@kernel
def _copy_words(
    start: int, stop: int, data: Bytes, offsets: Longs, words: Ids, out: Bytes, places: Longs
) -> None:
    for i in range(start, stop):
        _prefetch_word(data, offsets, words, i)
        source, place = offsets[words[i]], places[i]
        for k in range(places[i + 1] - place):
            out[uint64(place + k)] = data[uint64(source + k)]


def _spell(data: Bytes, offsets: Longs, words: Ids) -> tuple[Bytes, Longs]:
    out_offsets = np.zeros(len(words) + 1, np.int64)
    np.cumsum(offsets[1:].take(words) - offsets.take(words), out=out_offsets[1:])
    out = np.zeros(out_offsets[-1] + len(PADDING), np.uint8)
    over_rows(_copy_words, range(len(words)), data, offsets, words, out, out_offsets)
    return out, out_offsets


class Vocabulary:
    """Distinct words in byte order. Word `i` and a space are `data[offsets[i]:offsets[i+1]]`.

    `bos`, `eos` and `unk` are ids, or `ABSENT`.
    """

    def __init__(self, data: Bytes, offsets: Longs, unk: str | None = None, slots: Longs | None = None):
        self._looked_up: dict[str, int] = {}
        self.data = data
        self.offsets = offsets
        spellings = [unk, *UNKNOWN_WORDS] if unk else UNKNOWN_WORDS
        if slots is None:
            self._looked_up = {word: self._search(word) for word in (BOS, EOS, *spellings)}
        else:
            self.slots = slots
        self.bos, self.eos = self.id(BOS), self.id(EOS)
        self.unk_word = next((word for word in spellings if word in self), None)
        self.unk = self.id(self.unk_word) if self.unk_word else ABSENT

    @cached_property
    def slots(self) -> Longs:
        """The hash table of the words. A model that is only written as ARPA never needs it."""
        return index_words(self.data, self.offsets, len(self), len(self))

    def _search(self, word: str) -> int:
        """`id`, without the hash table."""
        place = bisect_left(range(len(self)), word.encode(), key=self._bytes_of)
        return place if place < len(self) and self._bytes_of(place) == word.encode() else ABSENT

    def _bytes_of(self, word: int) -> bytes:
        return self.data[self.offsets[word] : self.offsets[word + 1] - 1].tobytes()

    @classmethod
    def sort(
        cls, table: WordTable, words: Ids | None = None, unk: str | None = None
    ) -> tuple["Vocabulary", Ids]:
        """The vocabulary of a table, or of some `words` in it; and each old id's new one, or `ABSENT`."""
        words = np.arange(table.size, dtype=np.int32) if words is None else words.astype(np.int32)
        keys = np.empty(len(words), np.int64)
        _leading_bytes(table.data, table.offsets, words, keys)
        by_key = np.argsort(keys)
        words = words[by_key]
        spare = np.empty_like(words)
        over_rows(
            _sort_ties, range(len(words)), table.data, table.offsets, keys[by_key], words, spare, size=1 << 14
        )
        new_ids = np.full(table.size, ABSENT, np.int32)
        new_ids[words] = np.arange(len(words), dtype=np.int32)
        return cls(*_spell(table.data, table.offsets, words), unk), new_ids

    @classmethod
    def of(cls, words: Iterable[str], unk: str | None = None) -> "Vocabulary":
        """The vocabulary of some words, which may repeat."""
        table = WordTable()
        table.add_words(" ".join(words).replace("\n", " ").encode())
        return cls.sort(table, unk=unk)[0]

    @classmethod
    def union(
        cls, parts: Sequence["Vocabulary"], unk: str | None = None, *, one_unknown: bool = False
    ) -> tuple["Vocabulary", list[Ids]]:
        """The vocabulary of all the parts' words, and for each part its words' new ids.

        A part's words keep their order, unless `one_unknown` is set and turns a part's unknown word into `unk`.
        """
        table = WordTable()
        ids = [table.add_words(part.spelling()) for part in parts]
        for part, part_ids in zip(parts, ids, strict=True):
            if one_unknown and unk and part.unk != ABSENT:
                part_ids[part.unk] = table.add_words(unk.encode())[0]
        used = np.zeros(table.size, bool)
        used[np.concatenate(ids)] = True
        vocabulary, new_ids = cls.sort(table, np.flatnonzero(used).astype(np.int32), unk)
        return vocabulary, [new_ids[part_ids] for part_ids in ids]

    def spelling(self) -> bytes:
        """All the words, each followed by a space."""
        return self.data[: -len(PADDING)].tobytes()

    def spell(self, words: Ids) -> tuple[Bytes, Longs]:
        """The bytes of some words, laid out like the vocabulary's own `data` and `offsets`."""
        return _spell(self.data, self.offsets, words)

    def look_up(self, tokens: Tokens) -> Ids:
        """The id of each token: a word's, `ABSENT` or `LINE_END`."""
        return look_up(tokens, self.data, self.offsets, self.slots)

    def ids(self, words: Sequence[str]) -> Ids:
        """The id of each word, or `ABSENT`."""
        ids = self.look_up(scan(" ".join(words).encode()))
        if len(ids) != len(words):
            raise UsageError("a word cannot be empty or hold white space")
        return ids

    def id(self, word: str) -> int:
        """The id of a word, or `ABSENT`."""
        if (known := self._looked_up.get(word)) is not None:
            return known
        ids = self.look_up(scan(word.encode()))
        if len(ids) != 1 or ids[0] < 0:
            return ABSENT
        return self._looked_up.setdefault(word, int(ids[0]))

    @cached_property
    def words(self) -> list[str]:
        """The words as strings, by id."""
        return self.spelling().decode(errors="replace").split(" ")[:-1]

    def __getitem__(self, word: int) -> str:
        return self._bytes_of(word).decode(errors="replace")

    def __contains__(self, word: str) -> bool:
        return self.id(word) != ABSENT

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __len__(self) -> int:
        return len(self.offsets) - 1
