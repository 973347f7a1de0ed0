"""Where the parts of a KenLM trie are. Its `lm/search_trie.hh`, `lm/trie.cc` and `lm/bhiksha.cc` define them.

After the header come the words' sorted hashes, the quantiser's centres, the unigrams, and a level for each higher
order. A row of a level has its first word, its values, and a pointer to its first child in the next level.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmtools.formats.kenlm.header import Header

UNIGRAM = np.dtype([("log10_prob", "<f4"), ("log10_backoff", "<f4"), ("next", "<u8")])
QUANTISER_VERSION = 2
RESERVED_BACKOFFS = np.array([-0.0, 0.0], np.float32)
"""The first two centres of back-off weights. As in a probing file, -0.0 marks an n-gram that is no context."""


class Compression(NamedTuple):
    """How a trie saves space. None means that it does not."""

    prob_bits: int | None = None
    backoff_bits: int | None = None
    pointer_bits: int | None = None
    """At most this many top bits of each pointer are left out. A table says at which rows their value rises."""


class LevelLayout(NamedTuple):
    start: int
    pointer_table: range
    """Its bytes in the file. It is empty if the pointers are whole."""
    rows: range
    widths: tuple[int, ...]
    """The bits of a row's fields: the word, the values and, below the top order, what is left of the pointer.

    Plain values are the probability without its sign, and then the back-off weight. Quantised ones are the other
    way round.
    """


@dataclass(frozen=True)
class TrieLayout:
    """Places in bytes. The word list follows the last level."""

    hashes: int
    quantiser: int
    unigrams: int
    levels: list[LevelLayout]

    @classmethod
    def of(cls, header: Header, compression: Compression) -> "TrieLayout":
        counts, (prob_bits, backoff_bits, pointer_bits) = header.counts, compression
        hashes = len(header.packed())
        quantiser = unigrams = hashes + 8 * (1 + counts[0])
        middle_values, top_values = (31, 32), (31,)
        if prob_bits and backoff_bits:
            unigrams += 8 + 4 * ((len(counts) - 1 << prob_bits) + (len(counts) - 2 << backoff_bits))
            middle_values, top_values = (backoff_bits, prob_bits), (prob_bits,)
        start, levels = unigrams + UNIGRAM.itemsize * (counts[0] + 2), []
        for order, count in enumerate(counts[1:], 2):
            table, rows_start, values = range(0), start, top_values
            if order < len(counts):
                kept_bits = _kept_pointer_bits(count + 1, counts[order], pointer_bits or 0)
                values = (*middle_values, kept_bits)  # type: ignore[assignment]
                if pointer_bits is not None:
                    table_start, table_bytes = start + -start % 8 + 8, 8 * ((counts[order] >> kept_bits) + 1)
                    table, rows_start = (
                        range(table_start, table_start + table_bytes),
                        start + table_bytes + 15,
                    )
            widths = (counts[0].bit_length(), *values)
            rows = range(rows_start, rows_start + ((count + 1) * sum(widths) + 7) // 8 + 8)
            levels.append(LevelLayout(start, table, rows, widths))
            start = rows.stop
        return cls(hashes, quantiser, unigrams, levels)


def _kept_pointer_bits(pointers: int, largest: int, most_left_out: int) -> int:
    """The bits that stay in each row, when the rows and the table together are as small as they can be."""
    whole = largest.bit_length()
    choices = range(whole, whole - min(whole, most_left_out) - 1, -1)
    return min(choices, key=lambda kept: 64 * (largest >> kept) + pointers * kept)
