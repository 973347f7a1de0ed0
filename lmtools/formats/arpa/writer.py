"""Writes the one ARPA layout that every decoder loads. docs/reference/formats.md describes it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import IO, NamedTuple

import numpy as np

from lmtools.formats.decimals import MAX_DECIMAL_BYTES, write_decimal
from lmtools.runtime import progress
from lmtools.runtime.kernels import (
    Bytes,
    Longs,
    inline,
    kernel,
    load8,
    prefetch,
    store8,
    uint32,
    uint64,
)
from lmtools.runtime.parallel import ordered_map, split
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.rows import NgramRows
from lmtools.text.tokens import NEWLINE, low_bytes
from lmtools.text.vocabulary import UNKNOWN_WORDS, Vocabulary

UNKNOWN_WORD_KEY = "unknown word"
END = b"\n\\end\\\n"
ROWS_PER_PIECE = 1 << 15
_ROWS_AHEAD = 12
_TAB = ord("\t")


class _Spellings(NamedTuple):
    """A vocabulary, and beside it each word in 16 bytes: up to 15 of the word and its space, and their number."""

    data: Bytes
    offsets: Longs
    packed: Longs


@kernel
def _pack(words: _Spellings) -> None:
    for word in range(len(words.offsets) - 1):
        start, length = words.offsets[word], words.offsets[word + 1] - words.offsets[word]
        words.packed[2 * word] = load8(words.data, start)
        words.packed[2 * word + 1] = low_bytes(load8(words.data, start + 8), 7) | min(length, 16) << 56


@inline
def _write_word(words: _Spellings, word: int, out: Bytes, end: int) -> int:
    """Append a word and a space. The usual word costs one cache line and no loop."""
    second = words.packed[uint64(2 * word + 1)]
    store8(out, end, words.packed[uint64(2 * word)])
    store8(out, end + 8, second)
    length: int = second >> 56
    if length == 16:
        length = words.offsets[word + 1] - words.offsets[word]
        for done in range(8, length, 8):
            store8(out, end + done, load8(words.data, words.offsets[word] + done))
    return end + length


@kernel
def _format(rows: NgramRows, start: int, words: _Spellings, out: Bytes, limit: int) -> tuple[int, int]:
    """Write lines from row `start` until `limit` bytes are passed. Return the next row and the byte count."""
    order, count = rows.ngrams.shape
    end = 0
    for row in range(uint32(start), count):
        if end > limit:
            return row, end
        for position in range(max(order - 2, 0), order):
            prefetch(words.packed, 2 * rows.ngrams[position, uint64(min(row + _ROWS_AHEAD, count - 1))])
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


class LineFormatter:
    """Turns rows into ARPA lines. Threads may share one."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._words = _Spellings(vocabulary.data, vocabulary.offsets, np.empty(2 * len(vocabulary), np.int64))
        _pack(self._words)
        self._longest_word = int(np.diff(vocabulary.offsets).max())
        self._spare: list[Bytes] = []

    def format(self, rows: NgramRows) -> list[Bytes]:
        """The lines, in one or more pieces."""
        order = len(rows.ngrams)
        limit = ROWS_PER_PIECE * (24 + 8 * order)
        size = limit + order * self._longest_word + 3 * MAX_DECIMAL_BYTES
        pieces, row = [], 0
        while row < len(rows.log10_prob):
            out = self._buffer(size)
            row, end = _format(rows, row, self._words, out, limit)
            pieces.append(out[:end])
        return pieces

    def write(self, pieces: Iterable[Bytes], stream: IO[bytes]) -> None:
        """Write pieces, and reuse their memory: new pages cost as much as the formatting."""
        for piece in pieces:
            stream.write(piece.data)
            self._spare.append(np.asarray(piece.base))

    def _buffer(self, size: int) -> Bytes:
        try:
            while len(buffer := self._spare.pop()) < size:
                pass
        except IndexError:
            return np.empty(size, np.uint8)
        return buffer


def header(vocabulary: Vocabulary, counts: Sequence[int], record: Mapping[str, str]) -> bytes:
    """Everything before the first section."""
    if vocabulary.unk_word not in (None, *UNKNOWN_WORDS):
        record = {**record, UNKNOWN_WORD_KEY: str(vocabulary.unk_word)}
    lines = [f"# {key}: {' '.join(value.splitlines())}" for key, value in record.items()]
    lines += ["\\data\\", *(f"ngram {order}={count}" for order, count in enumerate(counts, 1))]
    return "".join(line + "\n" for line in lines).encode()


def section_title(order: int) -> bytes:
    return b"\n\\%d-grams:\n" % order


def _rows(table: BackoffTable, order: int, rows: range) -> NgramRows:
    """Every unigram and every context with rows has a back-off weight; others only if it is not 0."""
    trie, part = table.trie, slice(rows.start, rows.stop)
    backoff = table.log10_backoff[part]
    if 1 < order < trie.order:
        childless = trie.first[part] == trie.first[rows.start + 1 : rows.stop + 1]
        backoff = np.where(childless & (backoff == 0), np.float32("nan"), backoff)
    return NgramRows(trie.ngrams(order, rows), table.log10_prob[part], backoff)


def _section(table: BackoffTable, order: int, formatter: LineFormatter) -> Iterator[list[Bytes]]:
    rows_of = partial(_rows, table, order)
    return ordered_map(
        lambda rows: formatter.format(rows_of(rows)), split(table.trie.rows(order), ROWS_PER_PIECE)
    )


def write_arpa(table: BackoffTable, stream: IO[bytes]) -> None:
    """Write a model, formatting on all cores while earlier lines are written."""
    trie, formatter = table.trie, LineFormatter(table.vocabulary)
    stream.write(header(table.vocabulary, trie.counts, table.record))
    with progress.task("Writing the model", trie.size) as advance:
        for order in range(1, trie.order + 1):
            stream.write(section_title(order))
            for pieces in _section(table, order, formatter):
                formatter.write(pieces, stream)
                advance(ROWS_PER_PIECE)
    stream.write(END)
