"""Writes a KenLM trie. Its parts are sorted and packed on all cores, and joined at the end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from lmtools.formats.bit_fields import pack_fields
from lmtools.formats.kenlm.header import Header, Kind
from lmtools.formats.kenlm.trie_layout import (
    QUANTISER_VERSION,
    RESERVED_BACKOFFS,
    UNIGRAM,
    Compression,
    LevelLayout,
    TrieLayout,
)
from lmtools.formats.kenlm.words import WordsToWrite, full_record, list_bytes, word_count
from lmtools.formats.options import WriteOptions
from lmtools.formats.quantising import Codebook, codebooks
from lmtools.formats.record import packed_record
from lmtools.formats.reverse_trie import Level, map_parts, unigram_level
from lmtools.formats.scratch import Kept, Scratch
from lmtools.formats.stored import StoredModel
from lmtools.runtime.kernels import Bytes, Floats, Ids, Longs
from lmtools.table.scoring import LOG10_UNLISTED
from lmtools.table.sorted_rows import SortedRows
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import ABSENT

_ANY_POINTER_BITS = 255
"""Lets KenLM's rule leave out as many bits of each pointer as pays."""


def _plan(
    vocabulary: Vocabulary, counts: Sequence[int], record: Mapping[str, str], options: WriteOptions
) -> tuple[Header, TrieLayout, bytes]:
    """The header, the layout and the packed record, for which the header asks room for more rows at the top order.

    KenLM has no models of order 1, so such a model gets an empty level of bigrams.
    """
    is_quantised = options.bits is not None
    is_compressed = is_quantised if options.compress_pointers is None else options.compress_pointers
    compression = Compression(options.bits, options.bits, _ANY_POINTER_BITS if is_compressed else None)
    packed = packed_record(full_record(vocabulary, record))
    *lower, top = word_count(vocabulary), *(counts[1:] or [0])
    spare_rows = -(-8 * len(packed) // (lower[0].bit_length() + (options.bits or 31)))
    header = Header(Kind(Kind.TRIE + is_quantised + 2 * is_compressed), (*lower, top + spare_rows))
    return header, TrieLayout.of(header, compression), packed


def size(
    vocabulary: Vocabulary, counts: Sequence[int], record: Mapping[str, str], options: WriteOptions
) -> int:
    return _plan(vocabulary, counts, record, options)[1].levels[-1].rows.stop + list_bytes(vocabulary)


def _stored_backoffs(log10_backoff: Floats) -> Floats:
    return np.where(np.isnan(log10_backoff), np.float32(-0.0), log10_backoff + np.float32(0))


@dataclass
class _LevelWriter:
    layout: LevelLayout
    codebooks: tuple[Codebook, Codebook] | None
    parts: list[tuple[int, int, Kept]] = field(default_factory=list)
    """The first bit of each part in the level, its number of bytes, and those bytes."""
    pointer_table: list[Longs] = field(default_factory=list)

    def _values(self, level: Level) -> list[NDArray[Any]]:
        backoff = _stored_backoffs(level.log10_backoff)
        is_top = len(self.layout.widths) == 2
        if not self.codebooks:
            return [level.log10_prob.view(np.uint32), backoff.view(np.uint32)][: 2 - is_top]
        probs, backoffs = self.codebooks
        codes = np.where(
            backoff == 0, ~np.signbit(backoff), backoffs.encode(backoff) + np.uint32(len(RESERVED_BACKOFFS))
        )
        return [codes, probs.encode(level.log10_prob)][is_top:]

    def pack(self, level: Level) -> tuple[int, Bytes, Longs]:
        """A part's first bit, its bytes, and its entries in the table of pointers. Threads may call this at once."""
        fields, table = [level.word, *self._values(level)], np.empty(0, np.int64)
        if len(level.next):
            fields.append(level.next[:-1])
        if self.layout.pointer_table:
            tops = level.next >> self.layout.widths[-1]
            table = level.first_row + np.searchsorted(tops, np.arange(tops[0] + 1, tops[-1] + 1))
        first_bit = level.first_row * sum(self.layout.widths)
        return first_bit, pack_fields(fields, self.layout.widths, first_bit % 8), table

    def add(self, first_bit: int, data: Bytes, table: Longs, scratch: Scratch) -> None:
        self.parts.append((first_bit, len(data), scratch.keep(data)))
        self.pointer_table.append(table)

    def write(self, stream: IO[bytes], scratch: Scratch, count: int, ending: bytes) -> None:
        """Write the level of `count` rows, with `ending` at the end of its spare room."""
        layout = self.layout
        if layout.pointer_table:
            # The entries for rows that the header only claims must lie beyond every real row.
            table = np.full(len(layout.pointer_table) // 8, count + 1, "<u8")
            entries = np.concatenate([[0], *self.pointer_table])
            table[: len(entries)] = entries
            start = bytes([0, _ANY_POINTER_BITS]).ljust(layout.pointer_table.start - layout.start, b"\0")
            stream.write((start + table.tobytes()).ljust(layout.rows.start - layout.start, b"\0"))
        written, held = 0, np.zeros(0, np.uint8)
        for first_bit, size, kept in self.parts:
            # A part may start inside the last byte of the one before, so each is held back until the next comes.
            data, complete = scratch.read_into(np.empty(size, np.uint8), kept), first_bit // 8 - written
            data[: len(held) - complete] |= held[complete:]
            stream.write(held[:complete].data)
            written, held = written + complete, data
        stream.write(held.tobytes() + ending.rjust(len(layout.rows) - written - len(held), b"\0"))


def _unigrams(rows: SortedRows, file_ids: Ids) -> bytes:
    level = unigram_level(rows, file_ids)
    unigrams = np.zeros(len(level.word) + 2, UNIGRAM)
    unigrams["log10_prob"][:-2], unigrams["log10_backoff"][:-2] = (
        level.log10_prob,
        _stored_backoffs(level.log10_backoff),
    )
    unigrams["next"][:-1] = level.next
    if rows.vocabulary.unk == ABSENT:
        unigrams["log10_prob"][0] = LOG10_UNLISTED
    return unigrams.tobytes()


def _quantiser(bits: int, books: Sequence[tuple[Codebook, Codebook]]) -> bytes:
    centres = [
        table for probs, backoffs in books for table in (probs.centres, RESERVED_BACKOFFS, backoffs.centres)
    ]
    return bytes([QUANTISER_VERSION, bits, bits]).ljust(8, b"\0") + np.concatenate(centres[:-2]).tobytes()


def write(model: StoredModel, stream: IO[bytes]) -> None:
    rows, bits, words = model.rows, model.options.bits, WordsToWrite.of(model.rows.vocabulary, by_hash=True)
    header, layout, record = _plan(rows.vocabulary, rows.counts, rows.record, model.options)
    stream.write(header.packed() + np.concatenate([[len(words.hashes)], words.hashes, [0]]).tobytes())
    books: Sequence[Any] = [None] * len(layout.levels)
    if bits:
        sizes = 1 << bits, (1 << bits) - len(RESERVED_BACKOFFS)
        books = [codebooks(rows, order, *sizes) for order in range(2, len(header.counts) + 1)]
        stream.write(_quantiser(bits, books))
    stream.write(_unigrams(rows, words.file_ids))
    writers, counts = (
        [_LevelWriter(*pair) for pair in zip(layout.levels, books, strict=True)],
        rows.counts[1:] or [0],
    )

    def pack(levels: list[Level]) -> list[tuple[int, Bytes, Longs]]:
        return [writer.pack(level) for writer, level in zip(writers, levels, strict=True)]

    with Scratch(rows, model.options) as scratch:
        for packed in map_parts(rows, words.file_ids, pack, scratch):
            for writer, part in zip(writers, packed, strict=True):
                writer.add(*part, scratch)
        for writer, count, children in zip(writers[:-1], counts, counts[1:], strict=False):
            # One more row, with nothing but a pointer, says where the last row's children end.
            nothing = np.zeros(1, np.float32)
            end = Level(count, np.zeros(1, np.int32), nothing, nothing, np.array([children, children]))
            writer.add(*writer.pack(end), scratch)
        for writer, count in zip(writers, counts, strict=True):
            writer.write(stream, scratch, count, record if writer is writers[-1] else b"")
    stream.write(words.listed)
