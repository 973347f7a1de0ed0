"""Counts as text: the words of an n-gram, a tab and its count on each line."""

from collections.abc import Iterable, Iterator

import numpy as np

from lmtools.errors import FormatError
from lmtools.estimation.corpus import new_word_table
from lmtools.estimation.shards.batches import Batch, Block
from lmtools.estimation.shards.store import Content, ShardStore
from lmtools.estimation.weighting import MILLION
from lmtools.formats.decimals import MAX_DECIMAL_BYTES, read_decimal
from lmtools.runtime.kernels import (
    Bytes,
    Doubles,
    Flags,
    Ids,
    Longs,
    inline,
    kernel,
    load8,
    store8,
    uint32,
    uint64,
)
from lmtools.runtime.parallel import split
from lmtools.table.sorted_rows import ROWS_PER_PIECE
from lmtools.text.tokens import LINE_END_KEY, NEWLINE, Tokens, scan
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import WordTable

MAX_TOTAL = 9 * 10**12
"""The most that the counts of a run may add up to: their millionths must fit in 63 bits."""

_TAB, _POINT, _ZERO = b"\t.0"


@kernel
def _read_numbers(data: Bytes, starts: Ids, numbers: Doubles) -> None:
    for i in range(len(starts)):
        numbers[i] = read_decimal(data, starts[i])[0]


def _refuse(block: Block, starts: Ids, is_wrong: Flags, cause: str) -> None:
    if is_wrong.any():
        line = block.first_line + block.data.count(b"\n", 0, starts[np.argmax(is_wrong)])
        raise FormatError(f"{block.name}:{line}: {cause}; a line of counts is words, a tab and a number")


def _parse(block: Block, table: WordTable, order: int) -> tuple[Ids, Longs, Bytes]:
    """The words, millionths and lengths of the lines that have a count above zero and are not too long."""
    tokens = scan(block.data)
    ends = np.flatnonzero(tokens.key == LINE_END_KEY)
    lengths = np.diff(ends, prepend=-1) - 2
    last, lengths = ends[lengths >= 0] - 1, lengths[lengths >= 0]
    starts, counts = tokens.start[last], np.empty(len(last))
    _read_numbers(tokens.data, starts, counts)
    counts *= block.weight
    _refuse(block, starts, ~(counts >= 0) | (lengths == 0), "this line is not words and then a count")
    _refuse(block, starts, counts > MAX_TOTAL, f"the count is over {MAX_TOTAL:,}")
    is_word = tokens.key != LINE_END_KEY
    is_word[last] = False
    words = Tokens(tokens.data, tokens.start[is_word], tokens.key[is_word])
    after_tab = tokens.data[words.start - 1] == _TAB
    after_tab[np.cumsum(lengths) - lengths] = False
    _refuse(block, words.start, after_tab, "there are more than two columns")
    whole = np.floor(counts)
    amounts = whole.astype(np.int64) * MILLION + np.rint((counts - whole) * MILLION).astype(np.int64)
    wanted = (amounts > 0) & (lengths <= order)
    return table.add(words)[np.repeat(wanted, lengths)], amounts[wanted], lengths[wanted].astype(np.uint8)


def read_counts(order: int, blocks: Iterable[Block]) -> Batch:
    """A batch of lines of counts, in any order and with any repeats."""
    table = new_word_table()
    parts = [_parse(block, table, order) for block in blocks] or [_parse(Block(b""), table, order)]
    return Batch(table.words(), *(np.concatenate(column) for column in zip(*parts, strict=True)))


@inline
def _write_digits(number: int, digits: int, out: Bytes, end: int) -> int:
    """Append a number, padded with zeros to `digits`, and return the new end."""
    rest = number // 10**digits
    while rest:
        digits, rest = digits + 1, rest // 10
    for position in range(end + digits - 1, end - 1, -1):
        out[uint64(position)] = _ZERO + number % 10
        number //= 10
    return end + digits


@kernel
def _format(ngrams: Ids, millionths: Longs, data: Bytes, offsets: Longs, out: Bytes) -> int:
    end = 0
    for row in range(len(millionths)):
        for position in range(len(ngrams)):
            word = uint32(ngrams[position, row])
            start, length = offsets[word], offsets[word + uint32(1)] - offsets[word]
            for done in range(0, length, 8):
                store8(out, end + done, load8(data, start + done))
            end += length
        out[uint64(end - 1)] = _TAB
        end = _write_digits(millionths[row] // MILLION, 1, out, end)
        if millionths[row] % MILLION:
            out[end] = _POINT
            end = _write_digits(millionths[row] % MILLION, 6, out, end + 1)
            while out[end - 1] == _ZERO:
                end -= 1
        out[uint64(end)] = NEWLINE
        end += 1
    return end


def count_pieces(store: ShardStore) -> Iterator[tuple[Ids, Longs]]:
    """A shard's n-grams and amounts, a few at a time."""
    ngrams, amounts = store.read_one(Content.NGRAMS), store.read_one(Content.COUNTS).adjusted
    for rows in split(range(len(amounts)), ROWS_PER_PIECE):
        yield ngrams[:, rows.start : rows.stop], amounts[rows.start : rows.stop]


def format_counts(vocabulary: Vocabulary, unit: int, piece: tuple[Ids, Longs]) -> tuple[int, bytes]:
    """How many lines a piece has, and their bytes."""
    ngrams, millionths = np.ascontiguousarray(piece[0]), piece[1].astype(np.int64) * (MILLION // unit)
    word_bytes = int((vocabulary.offsets[1:].take(ngrams) - vocabulary.offsets.take(ngrams)).sum())
    out = np.empty(word_bytes + MAX_DECIMAL_BYTES * len(millionths), np.uint8)
    end = _format(ngrams, millionths, vocabulary.data, vocabulary.offsets, out)
    return len(millionths), out[:end].tobytes()
