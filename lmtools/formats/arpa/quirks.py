"""What the ARPA reader puts up with, and some decoders do not."""

import codecs
from dataclasses import dataclass, field
from enum import IntFlag, auto
from itertools import pairwise

import numpy as np

from lmtools.formats.arpa.rows import skip_blanks
from lmtools.formats.decimals import read_decimal
from lmtools.runtime.kernels import Bytes, Ids, kernel
from lmtools.text.tokens import NEWLINE, PADDING, SPACE, padded

LONG_LINE_BYTES = 799
_LARGEST_FLOAT = float(np.finfo(np.float32).max)
_TAB = ord("\t")


class Layout(IntFlag):
    """Ways in which a file departs from the layout that we write."""

    NOT_LINES = auto()
    """UTF-16, or lines that end in CR alone."""
    BOM = auto()
    BOM_ON_DATA = auto()
    """The byte order mark is on the same line as `\\data\\`."""
    CRLF = auto()
    PROSE = auto()
    """Lines before `\\data\\` that are not comments."""
    LOOSE_HEADER = auto()
    """Blank lines among the counts or none after them, or blanks after a title."""
    SPACE_BEFORE_EQUALS = auto()
    INDENTED_TITLE = auto()
    TRAILER = auto()
    """Lines after `\\end\\`."""
    LOOSE_ROW = auto()
    """No tab after a unigram's probability or before a back-off weight, or blanks at the end of a row."""
    LONG_ROW = auto()
    ABOVE_ZERO = auto()
    """A log probability that is positive, however slightly."""
    INFINITE_PROB = auto()
    INFINITE_BACKOFF = auto()
    TOP_BACKOFF = auto()
    """The top order has back-off weights."""
    NONZERO_TOP_BACKOFF = auto()
    UNSORTED = auto()
    """Some order is not sorted left to right in the order of the unigrams."""
    SCATTERED = auto()
    """Some context's rows are apart, or their last words are not in the order of the unigrams."""


# Kernels cannot use an IntFlag, so they get plain numbers.
_LOOSE_ROW, _LONG_ROW, _ABOVE_ZERO = int(Layout.LOOSE_ROW), int(Layout.LONG_ROW), int(Layout.ABOVE_ZERO)
_INFINITE_PROB, _INFINITE_BACKOFF = int(Layout.INFINITE_PROB), int(Layout.INFINITE_BACKOFF)
_TOP_BACKOFF, _NONZERO_TOP_BACKOFF = int(Layout.TOP_BACKOFF), int(Layout.NONZERO_TOP_BACKOFF)


@dataclass
class Quirks:
    """What was wrong or unusual in one file, for `lmtools check` to report."""

    declared_counts: list[int] = field(default_factory=list)
    row_counts: list[int] = field(default_factory=list)
    positive: int = 0
    """Log probabilities clearly above zero."""
    holes: int = 0
    """N-grams that a longer one needs as its prefix or suffix, and that are not listed."""
    missing_prefixes: bool = False
    repeated_words: list[tuple[int, str]] = field(default_factory=list)
    """The line and the word of each 1-gram that was listed before."""
    layout: Layout = field(default_factory=lambda: Layout(0))


def head_layout(head: bytes) -> Layout:
    """What the first bytes of a file show, before they are decoded."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or (b"\r" in head and b"\n" not in head):
        return Layout.NOT_LINES
    return Layout(
        Layout.CRLF * (b"\r\n" in head)
        | Layout.BOM * head.startswith(codecs.BOM_UTF8)
        | Layout.BOM_ON_DATA * head.startswith(codecs.BOM_UTF8 + b"\\data\\")
    )


@kernel
def _rows_layout(data: Bytes, order: int, is_top: bool) -> int:
    found = position = 0
    while position < len(data) - len(PADDING):
        start, position = position, skip_blanks(data, position)
        if data[position] != NEWLINE:
            prob, position = read_decimal(data, position)
            found |= _ABOVE_ZERO * (prob > 0) | _INFINITE_PROB * (prob < -_LARGEST_FLOAT)
            found |= _LOOSE_ROW * (order == 1 and data[position] != _TAB)
            for _ in range(order):
                position = skip_blanks(data, position)
                while data[position] > SPACE:
                    position += 1
            if data[skip_blanks(data, position)] != NEWLINE:
                found |= _LOOSE_ROW * (data[position] != _TAB)
                backoff, position = read_decimal(data, skip_blanks(data, position))
                found |= _INFINITE_BACKOFF * (abs(backoff) > _LARGEST_FLOAT)
                found |= is_top * (_TOP_BACKOFF | _NONZERO_TOP_BACKOFF * (backoff != 0))
            found |= _LOOSE_ROW * (data[position] != NEWLINE)
            position = skip_blanks(data, position)
            found |= _LONG_ROW * (position - start > LONG_LINE_BYTES)
        position += 1
    return found


def rows_layout(block: bytes, order: int, is_top: bool) -> Layout:
    """What a block of rows shows. `parse_rows` must have accepted it."""
    return Layout(_rows_layout(padded(block), order, is_top))


@kernel
def _is_sorted(ngrams: Ids, rank: Ids) -> bool:
    for i in range(1, ngrams.shape[1]):
        position = 0
        while position < len(ngrams) - 1 and ngrams[position, i] == ngrams[position, i - 1]:
            position += 1
        if rank[ngrams[position, i]] < rank[ngrams[position, i - 1]]:
            return False
    return True


def _is_grouped(ngrams: Ids, rank: Ids) -> bool:
    """Whether each context has one run of rows, in which the last words rise."""
    same_context = (ngrams[:-1, 1:] == ngrams[:-1, :-1]).all(axis=0)
    if (same_context & (np.diff(rank[ngrams[-1]]) < 0)).any():
        return False
    runs = ngrams[:-1, np.append(True, ~same_context)]
    return bool(np.diff(runs[:, np.lexsort(runs)]).any(axis=0).all())


def order_layout(pieces: list[Ids], rank: Ids) -> Layout:
    """How the rows of one order are sorted. `rank` is each word's place among the file's unigrams."""
    pieces = [piece for piece in pieces if piece.size]
    seams = [np.stack([left[:, -1], right[:, 0]], axis=1) for left, right in pairwise(pieces)]
    if all(_is_sorted(ngrams, rank) for ngrams in pieces + seams):
        return Layout(0)
    grouped = all(_is_grouped(ngrams, rank) for ngrams in pieces) and _is_grouped(np.hstack(pieces), rank)
    return Layout.UNSORTED if grouped else Layout.UNSORTED | Layout.SCATTERED
