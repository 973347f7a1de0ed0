"""Writes the one ARPA layout that every decoder loads. docs/reference/formats.md describes it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import IO, NamedTuple

import numpy as np

from lmtools.files.reading import as_block
from lmtools.formats.arpa.class_section import class_section
from lmtools.formats.decimals import MAX_DECIMAL_BYTES, write_decimal
from lmtools.formats.record import with_unknown_word
from lmtools.formats.stored import StoredModel
from lmtools.runtime import progress
from lmtools.runtime.kernels import (
    Bytes,
    Longs,
    choose,
    copy32,
    inline,
    int64,
    kernel,
    load8,
    prefetch,
    store8,
    uint32,
    uint64,
)
from lmtools.runtime.parallel import over_rows
from lmtools.table.sorted_rows import ROWS_PER_PIECE, Piece
from lmtools.text.tokens import NEWLINE
from lmtools.text.vocabulary import Vocabulary

_ROWS_AHEAD = 24
_PACKED = 32
_TAB = ord("\t")


class _Spellings(NamedTuple):
    """A vocabulary, laid out for copying."""

    data: Bytes
    offsets: Longs
    packed: Bytes
    """`_PACKED` bytes for each word: the word and its space, and last their length.

    A word that does not fit has its start and its length in `data` there, and `_PACKED` as the last byte.
    """
    has_many_long: bool


@kernel
def _pack(start: int, stop: int, words: _Spellings) -> None:
    for word in range(start, stop):
        begin, length = words.offsets[word], words.offsets[word + 1] - words.offsets[word]
        for done in range(0, min(length, _PACKED), 8):
            store8(words.packed, _PACKED * word + done, load8(words.data, begin + done))
        if length >= _PACKED:
            store8(words.packed, _PACKED * word, begin)
            store8(words.packed, _PACKED * word + 8, length)
        words.packed[_PACKED * word + _PACKED - 1] = min(length, _PACKED)


@inline
def _write_word(words: _Spellings, word: int, out: Bytes, end: int) -> int:
    """Append a word and a space. The usual word costs one cache line and no loop."""
    copy32(words.packed, _PACKED * word, out, end)
    length = int64(words.packed[uint64(_PACKED * word + _PACKED - 1)])
    if length == _PACKED:
        begin, length = load8(words.packed, _PACKED * word), load8(words.packed, _PACKED * word + 8)
        for done in range(0, length, 8):
            store8(out, end + done, load8(words.data, begin + done))
    return end + length


@kernel
def _format(rows: Piece, start: int, words: _Spellings, out: Bytes, limit: int) -> tuple[int, int]:
    """Write lines from row `start` until `limit` bytes are passed. Return the next row and the byte count."""
    order, count = rows.ngrams.shape
    end = 0
    for row in range(uint32(start), count):
        if end > limit:
            return row, end
        for position in range(order > 1, order):  # The first words come in order.
            prefetch(words.packed, _PACKED * rows.ngrams[position, uint64(min(row + _ROWS_AHEAD, count - 1))])
            if words.has_many_long:
                place = _PACKED * rows.ngrams[position, uint64(min(row + _ROWS_AHEAD // 2, count - 1))]
                is_long = words.packed[uint64(place + _PACKED - 1)] == _PACKED
                prefetch(words.data, choose(is_long, load8(words.packed, place), 0))
        end = write_decimal(min(rows.log10_prob[row], np.float32(0)), out, end)
        out[uint64(end)] = _TAB
        end += 1
        for position in range(order):
            end = _write_word(words, rows.ngrams[position, row], out, end)
        if len(rows.log10_backoff) and not np.isnan(rows.log10_backoff[row]):
            out[uint64(end - 1)] = _TAB
            end = write_decimal(rows.log10_backoff[row], out, end) + 1
        out[uint64(end - 1)] = NEWLINE
    return count, end


class _LineFormatter:
    """Turns rows into ARPA lines. Threads may share one."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        lengths = np.diff(vocabulary.offsets)
        packed = np.empty(_PACKED * (len(vocabulary) + 1), np.uint8)
        aligned = packed[-packed.ctypes.data % _PACKED :]  # No word then lies across two cache lines.
        self._words = _Spellings(
            vocabulary.data, vocabulary.offsets, aligned, bool(np.mean(lengths >= _PACKED) > 0.01)
        )
        over_rows(_pack, range(len(vocabulary)), self._words)
        self._longest_word = int(lengths.max())
        self._spare: list[Bytes] = []

    def format(self, rows: Piece) -> list[Bytes]:
        """The lines, in one or more pieces."""
        order = len(rows.ngrams)
        limit = ROWS_PER_PIECE * (24 + 8 * order)
        size = limit + order * self._longest_word + 3 * MAX_DECIMAL_BYTES + _PACKED
        pieces, row = [], 0
        while row < len(rows.log10_prob):
            out = self._buffer(size)
            row, end = _format(rows, row, self._words, out, limit)
            pieces.append(out[:end])
        return pieces

    def reuse(self, pieces: Iterable[Bytes]) -> None:
        """Take back the memory of pieces that have been written: new pages cost as much as the formatting."""
        self._spare.extend(np.asarray(piece.base) for piece in pieces)

    def _buffer(self, size: int) -> Bytes:
        try:
            while len(buffer := self._spare.pop()) < size:
                pass
        except IndexError:
            return np.empty(size, np.uint8)
        return buffer


def _header(vocabulary: Vocabulary, counts: Sequence[int], record: Mapping[str, str]) -> bytes:
    """Everything before the first section."""
    record = with_unknown_word(record, vocabulary)
    lines = [f"# {key}: {' '.join(value.splitlines())}" for key, value in record.items()]
    lines += ["\\data\\", *(f"ngram {order}={count}" for order, count in enumerate(counts, 1))]
    return as_block(lines)


def write(model: StoredModel, stream: IO[bytes]) -> None:
    """Write a model, formatting on all cores while earlier lines are written."""
    rows, formatter = model.rows, _LineFormatter(model.rows.vocabulary)
    if model.distance:
        stream.write(b"\\distance=%d\n" % model.distance)
    stream.write(_header(rows.vocabulary, rows.counts, rows.record))
    with progress.task("Writing the model", sum(rows.counts)) as advance:
        for order in range(1, rows.order + 1):
            stream.write(b"\n\\%d-grams:\n" % order)
            for pieces in rows.map_pieces(formatter.format, order):
                stream.writelines(piece.data for piece in pieces)
                if rows.in_this_process:
                    formatter.reuse(pieces)
                advance(ROWS_PER_PIECE)
    stream.write(b"\n\\end\\\n")
    if model.members:
        stream.write(class_section(model.members, rows.vocabulary))
