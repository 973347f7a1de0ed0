"""Writes a bingram of version 5, with the arrays that `mkbingram` would make of the same model."""

import struct
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from lmtools.errors import LmtoolsError
from lmtools.formats.bingram.layout import (
    HEADER_BYTES,
    LONG_WORDS,
    MAX_SHORT_WORDS,
    NONE_24,
    OPPOSITE_MARKERS,
    SHORT_WORDS,
)
from lmtools.formats.record import ENCODING_KEY, trailer
from lmtools.formats.stored import StoredModel
from lmtools.runtime.kernels import Floats, Rows
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.reversing import mirror_rows, opposite_bigram, opposite_ids

Part = bytes | NDArray[Any]


def write(model: StoredModel, stream: IO[bytes]) -> None:
    """A backward model gets a forward bigram too, for Julius's first pass."""
    table = model.rows.table()
    if table.trie.order < 2:
        raise LmtoolsError("Julius needs a model with 2-grams; train it with --order 2 or more")
    write_bingram(table, opposite_bigram(table) if table.is_backward else None, stream)


def write_bingram(
    table: BackoffTable, forward: BackoffTable | None, stream: IO[bytes], codec: str = "utf-8"
) -> None:
    """Write a model with its words in `codec`. `forward` is the `opposite_bigram` of a backward model."""
    for part in _parts(table, forward, codec):
        stream.write(part if isinstance(part, bytes) else part.data)


def _parts(table: BackoffTable, forward: BackoffTable | None, codec: str) -> Iterator[Part]:
    trie, vocabulary = table.trie, table.vocabulary
    is_short = len(vocabulary) <= MAX_SHORT_WORDS
    word_type = "<u2" if is_short else "<u4"
    header = (
        f"julius_bingram_v5\n{SHORT_WORDS if is_short else LONG_WORDS} byteorder=LE\nwritten by lmtools\n"
    )
    yield header.encode().ljust(HEADER_BYTES, b"\0")
    words = vocabulary.spelling() if codec == "utf-8" else vocabulary.spelling().decode().encode(codec)
    markers = OPPOSITE_MARKERS if table.is_backward else {}
    spellings = b"\0".join(markers.get(word, word) for word in words.split(b" "))
    yield struct.pack(f"<iiB{trie.order}Ii", trie.order, table.is_backward, 0, *trie.counts, len(spellings))
    yield spellings
    starts = sizes = np.empty(0, np.int32)  # Of the rows of each context of the order below.
    for order, count in enumerate(trie.counts, 1):
        rows, has_24_bits = trie.span(order), order > 2 and count < NONE_24
        first = trie.first[rows.start : rows.stop + 1] if order < trie.order else np.zeros(1, np.int32)
        backoff, children = table.log10_backoff[rows], np.diff(first)
        is_compact = order > 1 and _can_be_compact(backoff, children)
        contexts = np.flatnonzero(children) if is_compact else np.arange(len(children))
        yield struct.pack("<BBII", has_24_bits, is_compact, len(sizes), len(contexts))
        if order > 1:
            yield from _numbers(starts, sizes > 0, has_24_bits)
            yield sizes.astype(word_type)
            yield trie.word[rows].astype(word_type)
        yield table.log10_prob[rows]
        yield from _optional(order < trie.order, backoff[contexts])
        yield from _optional(is_compact, *_numbers(np.cumsum(children > 0) - 1, children > 0, True))
        starts, sizes = first[contexts] - rows.stop, children[contexts]
    if forward is None:
        yield from _optional(False) * 2
    else:
        yield from _optional(True, forward.log10_backoff[opposite_ids(vocabulary) + 1])
        yield from _optional(True, forward.log10_prob[mirror_rows(table, forward)])
    yield trailer(vocabulary, table.record if codec == "utf-8" else {**table.record, ENCODING_KEY: codec})


def _can_be_compact(backoff: Floats, children: Rows) -> bool:
    """Julius gives a row that is no context a back-off weight of one."""
    contexts = np.count_nonzero(children)
    return bool(contexts < min(len(children), NONE_24) and not backoff[children == 0].any())


def _numbers(values: NDArray[Any], exists: NDArray[np.bool_], has_24_bits: bool) -> list[Part]:
    if not has_24_bits:
        return [np.where(exists, values, -1).astype("<i4")]
    values = np.where(exists, values, NONE_24)
    return [(values >> 16).astype(np.uint8), values.astype("<u2")]


def _optional(present: bool, *parts: Part) -> list[Part]:
    return [struct.pack("<i", present), *(parts if present else ())]
