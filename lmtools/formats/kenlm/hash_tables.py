"""The layout of a probing file, and look-ups in it. KenLM's `lm/search_hashed.hh` defines them.

Each order from 2 is a hash table with linear probing. A slot has a 64-bit key, a probability and, below the top
order, a back-off weight. Key 0 marks an empty slot. Two signs carry facts of their own:

- A probability is stored without its minus sign if some longer n-gram *ends* in the n-gram.
- A back-off weight is -0.0 if it is zero and no longer n-gram *starts* with the n-gram.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmtools.formats.kenlm.header import Header, Kind
from lmtools.formats.kenlm.opened_file import NOT_FOUND
from lmtools.runtime.kernels import Floats, inline, int64, load8, uint64

SUFFIX_FACTOR = 8978948897894561157
WORD_FACTOR = 17894857484156487943 - 2**64
PROB, BACKOFF = 2, 3
"""Where a slot has its values, counted in cells. A cell is four bytes."""


class HashTable(NamedTuple):
    start: int
    """Its first cell in the file."""
    slots: int
    width: int
    """The cells in a slot."""

    @property
    def stop(self) -> int:
        return self.start + self.slots * self.width


@dataclass(frozen=True)
class ProbingLayout:
    """Where the parts of a file are. The word list follows the last table."""

    words: HashTable
    """Each word's hash and id. The two cells before it hold a version and the number of words."""
    unigrams: HashTable
    """A plain array by word id, with no keys."""
    tables: list[HashTable]

    @classmethod
    def of(cls, header: Header) -> "ProbingLayout":
        def table(start: int, count: int, width: int) -> HashTable:
            slots = int(np.float32(header.multiplier) * np.float32(count))  # KenLM rounds like this.
            return HashTable(start, max(count + 1, slots), width)

        values = 3 if header.kind == Kind.PROBING_WITH_REST_COSTS else 2
        words = table(len(header.packed()) // 4 + 2, header.counts[0], 3)
        parts = [HashTable(words.stop, header.counts[0] + 1, values)]
        for order, count in enumerate(header.counts[1:], 2):
            parts.append(table(parts[-1].stop, count, 2 + (values if order < len(header.counts) else 1)))
        return cls(words, parts[0], parts[1:])


@inline
def extended_key(suffix_key: int, first_word: int) -> int:
    """The key of an n-gram. That of a unigram is its word's id."""
    return suffix_key * SUFFIX_FACTOR ^ (first_word + 1) * WORD_FACTOR


@inline
def home_slot(key: int, slots: int) -> int:
    """Where the search for a key starts."""
    return int64(uint64(key) % uint64(slots))


@inline
def home_cell(table: HashTable, key: int) -> int:
    return table.start + home_slot(key, table.slots) * table.width


@inline
def find_cell(cells: Floats, table: HashTable, key: int, cell: int) -> int:
    """The first cell of a key's slot, or `NOT_FOUND`. `cell` is its `home_cell`. The table needs an empty slot."""
    while True:
        found = load8(cells, cell)
        if found == 0 or found == key:
            return cell if found else NOT_FOUND
        cell += table.width
        if cell == table.start + table.slots * table.width:
            cell = table.start


@inline
def ends_longer_ngrams(stored_prob: float) -> bool:
    return not np.signbit(stored_prob)


@inline
def may_be_context(stored_backoff: float) -> bool:
    return bool((stored_backoff != 0) | (not np.signbit(stored_backoff)))
