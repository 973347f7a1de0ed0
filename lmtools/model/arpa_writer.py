"""Writes the one ARPA layout that every decoder loads. docs/formats.md describes it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import IO, NamedTuple

import numpy as np

from lmtools import progress
from lmtools.kernels import Bytes, Floats, Ids, Longs, kernel, load8, store8, uint32, uint64
from lmtools.model.decimals import MAX_DECIMAL_BYTES, write_decimal
from lmtools.model.table import Table
from lmtools.parallel import ordered_map, split
from lmtools.text.tokens import NEWLINE
from lmtools.text.vocabulary import UNKNOWN_WORDS, Vocabulary

UNKNOWN_WORD_KEY = "unknown word"
END = b"\n\\end\\\n"
ROWS_PER_PIECE = 1 << 15
_TAB = ord("\t")


class ArpaRows(NamedTuple):
    """Lines of one section."""

    ngrams: Ids
    """Word ids, as `[position in the n-gram, line]`."""
    log10_prob: Floats
    log10_backoff: Floats
    """NaN for a line that has none. Empty if no line has one."""


@kernel
def _format(rows: ArpaRows, row: int, data: Bytes, offsets: Longs, out: Bytes, limit: int) -> tuple[int, int]:
    """Write lines from `row` on until `limit` bytes are passed. Return the next row and the byte count."""
    end = 0
    while row < len(rows.log10_prob) and end <= limit:
        end = write_decimal(min(rows.log10_prob[row], np.float32(0)), out, end)
        out[uint64(end)] = _TAB
        end += 1
        for position in range(len(rows.ngrams)):
            word = uint32(rows.ngrams[position, uint64(row)])
            start, length = offsets[word], offsets[word + uint32(1)] - offsets[word]
            store8(out, end, load8(data, start))
            store8(out, end + 8, load8(data, start + 8))
            for done in range(16, length, 8):
                store8(out, end + done, load8(data, start + done))
            end += length
        if len(rows.log10_backoff) and not np.isnan(rows.log10_backoff[row]):
            out[uint64(end - 1)] = _TAB
            end = write_decimal(rows.log10_backoff[row], out, end) + 1
        out[uint64(end - 1)] = NEWLINE
        row += 1
    return row, end


class LineFormatter:
    """Turns rows into ARPA lines. Threads may share one."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._longest_word = int(np.diff(vocabulary.offsets).max())
        self._spare: list[Bytes] = []

    def format(self, rows: ArpaRows) -> list[Bytes]:
        """The lines, in one or more pieces."""
        order = len(rows.ngrams)
        limit = ROWS_PER_PIECE * (24 + 8 * order)
        size = limit + order * self._longest_word + 3 * MAX_DECIMAL_BYTES
        pieces, row = [], 0
        while row < len(rows.log10_prob):
            out = self._buffer(size)
            row, end = _format(rows, row, self._vocabulary.data, self._vocabulary.offsets, out, limit)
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


def _rows(table: Table, order: int, rows: range) -> ArpaRows:
    """Every unigram and every context with rows has a back-off weight; others only if it is not 0."""
    trie, part = table.trie, slice(rows.start, rows.stop)
    backoff = table.log10_backoff[part]
    if 1 < order < trie.order:
        childless = trie.first[part] == trie.first[rows.start + 1 : rows.stop + 1]
        backoff = np.where(childless & (backoff == 0), np.float32("nan"), backoff)
    return ArpaRows(trie.ngrams(order, rows), table.log10_prob[part], backoff)


def _section(table: Table, order: int, formatter: LineFormatter) -> Iterator[list[Bytes]]:
    rows_of = partial(_rows, table, order)
    return ordered_map(
        lambda rows: formatter.format(rows_of(rows)), split(table.trie.rows(order), ROWS_PER_PIECE)
    )


def write_arpa(table: Table, stream: IO[bytes]) -> None:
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
