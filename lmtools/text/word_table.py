"""A hash table from words to numbers, in flat arrays. No word is a Python object."""

import numpy as np

from lmtools.runtime.kernels import AHEAD, Bytes, Ids, Longs, inline, int64, kernel, prefetch
from lmtools.text.tokens import LINE_END_KEY, MIX, PADDING, SPACE, Tokens, read_token, same_token, scan

ABSENT = -1
"""The id of a word that is not in the table."""

LINE_END = -2
"""The id of a line end."""

_BATCH = 1 << 16


@inline
def _first_slot(key: int, slots: Longs) -> int:
    """Where the search for a key starts. `slots` holds pairs of key and id; key 0 marks a free pair."""
    return (((key ^ (key >> 31)) * MIX) >> 31) & (len(slots) - 2)


@inline
def find_word(key: int, text: Bytes, start: int, data: Bytes, offsets: Longs, slots: Longs) -> int:
    """The id of the token with this key at `text[start]`, or `ABSENT`. A damaged table cannot crash it."""
    slot = _first_slot(key, slots)
    for _ in range(len(slots)):
        if slots[slot] == key:
            word = slots[slot + 1]
            if not 0 <= word < len(offsets) - 1:
                break
            if key > 0:  # A short word is its own key, so there is nothing more to compare.
                return int(word)
            inside = 0 <= offsets[word] < len(data) - len(PADDING)
            if inside and same_token(text, start, data, offsets[word]):
                return int(word)
        elif slots[slot] == 0:
            break
        slot = (slot + 2) & (len(slots) - 1)
    return ABSENT


@inline
def _insert(key: int, word: int, slots: Longs) -> None:
    slot = _first_slot(key, slots)
    while slots[slot] != 0:
        slot = (slot + 2) & (len(slots) - 1)
    slots[slot], slots[slot + 1] = key, word


@kernel
def look_up_into(tokens: Tokens, data: Bytes, offsets: Longs, slots: Longs, ids: Ids) -> int:
    """Do the work of `look_up` in a given array. Return the number of absent words."""
    absent = 0
    for i in range(min(AHEAD, len(ids))):
        prefetch(slots, _first_slot(tokens.key[i], slots))
    for i in range(len(ids)):
        prefetch(slots, _first_slot(tokens.key[min(i + AHEAD, len(ids) - 1)], slots))
        if tokens.key[i] == LINE_END_KEY:
            ids[i] = LINE_END
        else:
            ids[i] = find_word(tokens.key[i], tokens.data, tokens.start[i], data, offsets, slots)
            absent += ids[i] == ABSENT
    return absent


@kernel
def _add_absent(tokens: Tokens, data: Bytes, offsets: Longs, slots: Longs, size: int, ids: Ids) -> int:
    for i in range(len(ids)):
        if ids[i] != ABSENT:
            continue
        position = int64(tokens.start[i])
        ids[i] = find_word(tokens.key[i], tokens.data, position, data, offsets, slots)
        if ids[i] == ABSENT:
            end = offsets[size]
            while tokens.data[position] > SPACE:
                data[end] = tokens.data[position]
                end += 1
                position += 1
            data[end] = SPACE
            offsets[size + 1] = end + 1
            _insert(tokens.key[i], size, slots)
            ids[i] = size
            size += 1
    return size


@kernel
def _insert_all(data: Bytes, offsets: Longs, size: int, slots: Longs) -> None:
    for word in range(size):
        prefetch(slots, _first_slot(read_token(data, offsets[min(word + AHEAD, size - 1)])[0], slots))
        _insert(read_token(data, offsets[word])[0], word, slots)


def index_words(data: Bytes, offsets: Longs, size: int, capacity: int) -> Longs:
    """The hash slots of the first `size` words, at most half full with `capacity` words."""
    slots = np.zeros(4 << capacity.bit_length(), np.int64)
    _insert_all(data, offsets, size, slots)
    return slots


def look_up(tokens: Tokens, data: Bytes, offsets: Longs, slots: Longs) -> Ids:
    """The id of each token: a word's, `ABSENT` or `LINE_END`."""
    ids = np.empty(len(tokens.key), np.int32)
    look_up_into(tokens, data, offsets, slots, ids)
    return ids


class WordTable:
    """Numbers words in the order in which they come. Word `i` and a space are `data[offsets[i]:offsets[i+1]]`."""

    def __init__(self) -> None:
        self.size = 0
        self.data: Bytes = np.zeros(len(PADDING), np.uint8)
        self.offsets: Longs = np.zeros(1, np.int64)
        self._slots: Longs = np.zeros(2, np.int64)

    def add(self, tokens: Tokens) -> Ids:
        """The id of each token, after adding the new ones."""
        ids = np.empty(len(tokens.key), np.int32)
        for start in range(0, len(ids), _BATCH):
            part = slice(start, start + _BATCH)
            batch = Tokens(tokens.data, tokens.start[part], tokens.key[part])
            absent = look_up_into(batch, self.data, self.offsets, self._slots, ids[part])
            if absent:
                self._reserve(absent, len(tokens.data))
                self.size = _add_absent(batch, self.data, self.offsets, self._slots, self.size, ids[part])
        return ids

    def add_words(self, words: bytes) -> Ids:
        """The ids of space-separated words, after adding the new ones."""
        return self.add(scan(words))

    def words(self) -> bytes:
        """All the words in order of id, each followed by a space."""
        return self.data[: self.offsets[self.size]].tobytes()

    def _reserve(self, words: int, byte_count: int) -> None:
        used = int(self.offsets[self.size])
        if used + byte_count + len(PADDING) > len(self.data):
            data = np.zeros(2 * (used + byte_count + len(PADDING)), np.uint8)
            data[:used] = self.data[:used]
            self.data = data
        if self.size + words >= len(self.offsets):
            self._slots = index_words(self.data, self.offsets, self.size, self.size + words)
            offsets = np.zeros(len(self._slots) // 4 + 1, np.int64)
            offsets[: self.size + 1] = self.offsets[: self.size + 1]
            self.offsets = offsets
