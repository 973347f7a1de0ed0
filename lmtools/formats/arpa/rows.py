"""Parses the lines of one ARPA section, a block at a time."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmtools.formats.decimals import read_decimal
from lmtools.runtime.kernels import Bytes, Floats, Ids, Longs, inline, kernel
from lmtools.table.backoff_table import LOG10_ZERO
from lmtools.text.tokens import NEWLINE, PADDING, SPACE, Tokens, padded, read_token

ROUNDING_SLACK = 1e-4
"""A log probability up to this much above zero is another tool's rounding, and reads as zero."""


class BadLineError(ValueError):
    """`line` counts from the first line of the block, which is 0."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


class _Fields(NamedTuple):
    log10_prob: Floats
    log10_backoff: Floats
    word_start: Ids
    word_key: Longs


@dataclass(frozen=True)
class ParsedRows:
    """The rows of a block. `words` holds each row's words in turn."""

    log10_prob: Floats
    log10_backoff: Floats
    words: Tokens
    positive: int
    """How many log probabilities were clearly above zero. They read as zero too."""


@inline
def skip_blanks(data: Bytes, position: int) -> int:
    while data[position] <= SPACE and data[position] != NEWLINE:
        position += 1
    return position


@kernel
def _parse(data: Bytes, order: int, fields: _Fields) -> tuple[int, int, int]:
    """Return the number of rows, of positive log probabilities, and a place in a bad line or -1."""
    row = positive = position = 0
    while position < len(data) - len(PADDING):
        start = position = skip_blanks(data, position)
        if data[position] != NEWLINE:
            prob, position = read_decimal(data, position)
            if np.isnan(prob) or prob == np.inf:
                return row, positive, start
            for k in range(row * order, (row + 1) * order):
                position = skip_blanks(data, position)
                if data[position] == NEWLINE:
                    return row, positive, start
                fields.word_start[k] = position
                fields.word_key[k], position = read_token(data, position)
            backoff, position = 0.0, skip_blanks(data, position)
            if data[position] != NEWLINE:
                backoff, position = read_decimal(data, position)
                if np.isnan(backoff) or backoff == np.inf:
                    return row, positive, start
                position = skip_blanks(data, position)
                if data[position] != NEWLINE:
                    return row, positive, start
            positive += prob > ROUNDING_SLACK
            fields.log10_prob[row] = min(max(prob, LOG10_ZERO), 0.0)
            fields.log10_backoff[row] = min(max(backoff, LOG10_ZERO), -LOG10_ZERO) + 0.0
            row += 1
        position += 1
    return row, positive, -1


def parse_rows(block: bytes, line_count: int, order: int) -> ParsedRows:
    """Parse whole lines of `log10p words [back-off]`. Blank lines are skipped."""
    data = padded(block)
    most = min(line_count, len(block) // (2 * order + 2) + 1)
    values = np.empty(most, np.float32), np.empty(most, np.float32)
    fields = _Fields(*values, np.empty(most * order, np.int32), np.empty(most * order, np.int64))
    count, positive, bad = _parse(data, order, fields)
    if bad >= 0:
        line = block[bad : block.index(b"\n", bad)].decode(errors="replace")
        expected = f"a log probability, {order} word{'s' * (order > 1)} and perhaps a back-off weight"
        remedy = "the file is damaged or cut short"
        if "nan" in line.lower().replace("-", " ").split():
            remedy = "NaN is no probability: build the model again"
        raise BadLineError(block.count(b"\n", 0, bad), f"expected {expected}, not {line[:60]!r}; {remedy}")
    words = Tokens(data, fields.word_start[: count * order], fields.word_key[: count * order])
    return ParsedRows(fields.log10_prob[:count], fields.log10_backoff[:count], words, positive)
