"""What a line looks like, whatever it says: its capitals, its separators, and whether it ends as a sentence.

Character trigrams cannot tell a menu item of plain words from prose. Its shape and its neighbours can.
"""

import re
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lmtools.filtering.characters import CODE_POINTS, code_points, decode
from lmtools.filtering.reasons import Reason
from lmtools.runtime.kernels import Bytes, Flags, Ids, Longs, kernel
from lmtools.segmenting.lines import line_starts, run_edges
from lmtools.text.tokens import padded

SPAN_BYTES = 160
"""How much of a line is looked at for capitals and separators."""
MAX_ITEM_BYTES, MAX_ITEM_WORDS = 30, 3
"""The size of a menu item: in bytes if it has its own line, and in words if it lies between separators."""
MAX_MINOR_LETTERS = 3
"""The length of the longest words that Title Case leaves in small letters, such as "and"."""
NEIGHBOURS, MIN_MENU_NEIGHBOURS = 4, 2
"""How many lines on either side are looked at, and how many of them all must be menus."""

_REPLACEMENT = re.compile("\ufffd.*".encode())
_KINDS = _OTHER, _SPACE, _CAPITAL, _SMALL, _HIRAGANA, _KANJI, _SEPARATOR, _DASH, _STOP, _CLOSER = range(10)


@cache
def _kinds() -> Bytes:
    """Maps each code point to one of `_KINDS`. Letters that have no case count as small."""
    kind = np.zeros(CODE_POINTS, np.uint8)
    alphabets = np.arange(0x2000, dtype=np.int32).view("U1")
    kind[:0x2000] = np.where(np.strings.isupper(alphabets), _CAPITAL, _SMALL * np.strings.isalpha(alphabets))
    kind[0x3041:0x30A0], kind[0x30A1:0xA000], kind[0xAC00:0xD7A4] = _HIRAGANA, _KANJI, _SMALL
    kind[code_points(" \t\xa0\u3000")] = _SPACE
    kind[code_points("|｜·•»›>＞")] = _SEPARATOR
    kind[code_points("-/")] = _DASH
    kind[code_points(".!?…。．｡！？」』।؟۔።,;、，")] = _STOP
    kind[code_points("\"'’”)]）")] = _CLOSER
    return kind


@kernel
def _count_kinds(data: Bytes, starts: Longs, kinds: Bytes, counts: Ids) -> None:
    """Count each line's characters in `counts[line, starts_word, kind]`."""
    for line in range(len(counts)):
        at, kind = starts[line], _SPACE
        while at < min(starts[line + 1] - 1, starts[line] + SPAN_BYTES):
            starts_word = np.uint8(kind == _SPACE)
            code, at = decode(data, at)
            kind = kinds[np.uint64(code)]
            counts[line, starts_word, kind] += 1


@kernel
def _find_stops(data: Bytes, starts: Longs, kinds: Bytes, stopped: Flags) -> None:
    for line in range(len(stopped)):
        at, kind = starts[line + 1] - 1, _SPACE
        while at > starts[line] and kind in (_SPACE, _CLOSER):
            at -= 1
            while data[at] & 0xC0 == 0x80:
                at -= 1
            kind = kinds[decode(data, at)[0]]
        stopped[line] = kind == _STOP


@kernel
def _confirm_titles(data: Bytes, starts: Longs, kinds: Bytes, titles: Flags) -> None:
    """A line is not in Title Case, however many names it holds, if a longer word is in small letters."""
    for line in range(len(titles)):
        at, letters = starts[line], 0
        while titles[line] and at < starts[line + 1] - 1:
            code, at = decode(data, at)
            kind = kinds[code]
            letters = 0 if kind == _SPACE else letters + 1 if kind == _SMALL and letters >= 0 else -1
            titles[line] = letters <= MAX_MINOR_LETTERS


def _ends_with_stop(data: Bytes, starts: Longs) -> Flags:
    """Whether each line ends as a sentence or a clause does, before any closing marks."""
    stopped = np.empty(len(starts) - 1, np.bool_)
    _find_stops(data, starts, _kinds(), stopped)
    return stopped


class Shapes(NamedTuple):
    block: bytes
    """The lines, with those that were in capitals in lower case."""
    labels: Flags
    """The lines without a stop that are in Title Case, in Japanese without hiragana, or cut up by separators."""
    shouted: Flags
    """The lines without a stop that were in capitals."""
    garbled: Longs
    """The numbers of the lines with U+FFFD, which stands for bytes that could not be decoded."""


def read_shapes(block: bytes) -> Shapes:
    """The shapes of whole lines."""
    data, starts = padded(block), line_starts(block)
    counts = np.zeros((len(starts) - 1, 2, len(_KINDS)), np.int32)
    _count_kinds(data, starts, _kinds(), counts)
    every, initial = (counts[:, 0] + counts[:, 1]).T, counts[:, 1].T
    in_capitals = every[_CAPITAL] > 4 * (every[_SMALL] + every[_HIRAGANA] + every[_KANJI])
    title = np.where(in_capitals, initial[_CAPITAL] < 2, initial[_CAPITAL] > initial[_SMALL])
    open_ended = ~_ends_with_stop(data, starts)
    title &= open_ended
    _confirm_titles(data, starts, _kinds(), title)
    nouns = (title | (every[_KANJI] > 0)) & (every[_HIRAGANA] == 0)
    items = every[_SEPARATOR] + initial[_DASH] + 1
    listing = (items > 2) & (initial[_CAPITAL] + initial[_SMALL] <= MAX_ITEM_WORDS * items)
    labels = open_ended & (nouns | listing)
    # Cut where runs of lines in capitals start and stop, so that every second piece is one.
    edges = pairwise([0, *run_edges(starts, in_capitals), len(block)])
    pieces = [block[start:stop] for start, stop in edges]
    pieces[1::2] = [piece.decode().lower().encode() for piece in pieces[1::2]]
    garbled = np.searchsorted(starts, [found.start() for found in _REPLACEMENT.finditer(block)], "right") - 1
    return Shapes(b"".join(pieces), labels, in_capitals & open_ended, garbled)


def among_menus(block: bytes, reasons: Bytes, documents: Longs) -> Flags:
    """The short lines without a stop that have menus near them. Blank lines are passed over.

    `documents` has the number of each line's document. Only lines of the same one are neighbours.
    """
    filled, starts = reasons != Reason.BLANK, line_starts(block)
    # A menu in another language is dropped as "wrong language", so that reason counts too.
    menus = np.isin(reasons, [Reason.MENU, Reason.WRONG_LANGUAGE])
    document, menus_before = documents[filled], np.append(0, np.cumsum(menus[filled]))
    line = np.arange(len(document))
    first = np.maximum(line - NEIGHBOURS, np.searchsorted(document, document, "left"))
    last = np.minimum(line + NEIGHBOURS + 1, np.searchsorted(document, document, "right"))
    near = np.zeros_like(filled)
    near[filled] = menus_before[last] - menus_before[first] >= MIN_MENU_NEIGHBOURS
    return near & ~_ends_with_stop(padded(block), starts) & (np.diff(starts) <= MAX_ITEM_BYTES)  # type: ignore[no-any-return]
