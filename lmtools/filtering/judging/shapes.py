"""What a line looks like, whatever it says: its capitals, its separators, and whether it ends as a sentence.

Character trigrams cannot tell a menu item of plain words from prose. Its shape and its neighbours can.
"""

from functools import cache

import numpy as np

from lmtools.filtering.judging.characters import CASED_CODE_POINTS, CODE_POINTS, code_points, decode, previous
from lmtools.filtering.reasons import Reason
from lmtools.runtime.kernels import Bytes, Longs, inline, kernel, load8, stack_lanes, trailing_zeros, uint64
from lmtools.text.tokens import MIX, NEWLINE

SPAN_BYTES = 160
"""How much of a line is looked at for capitals and separators."""
VARIETY_SPAN, MIN_VARIETY = 200, 0.35
"""A line is repetitive unless this share of its first trigrams are distinct."""
MAX_ITEM_BYTES, MAX_ITEM_WORDS = 30, 3
"""The size of a menu item: in bytes if it has its own line, and in words if it lies between separators."""
MAX_MINOR_LETTERS = 3
"""The length of the longest words that Title Case leaves in small letters, such as "and"."""
NEIGHBOURS, MIN_MENU_NEIGHBOURS = 4, 2
"""How many lines on either side are looked at, and how many of them all must be menus."""
MAX_FOREIGN_RATIO = 10
"""A document is foreign if its foreign lines outweigh its kept ones by more than this."""

_OTHER, _SPACE, _CAPITAL, _SMALL, _HIRAGANA, _KANJI, _DIGIT = range(7)
_SEPARATOR, _DASH, _STOP, _CLOSER, _APOSTROPHE, _PICTURE = range(7, 13)
_KINDS = 13
_EACH_BYTE = 0x0101010101010101
_HIGH_BITS = ~(0x7F * _EACH_BYTE)


@cache
def character_kinds() -> Bytes:
    """Maps each code point to its kind. Letters that have no case count as small."""
    kind = np.zeros(CODE_POINTS, np.uint8)
    cased = np.arange(CASED_CODE_POINTS, dtype=np.int32).view("U1")
    kind[:CASED_CODE_POINTS] = np.where(
        np.strings.isupper(cased), _CAPITAL, _SMALL * np.strings.isalpha(cased)
    )
    kind[0x3041:0x30A0], kind[0x30A1:0xA000], kind[0xAC00:0xD7A4] = _HIRAGANA, _KANJI, _SMALL
    kind[:0x21] = kind[0x2000:0x2010] = kind[code_points("\xa0\u202f\u2060\u3000\ufeff")] = _SPACE
    kind[0x2190:0x2C00] = kind[0x1F000:0x1FB00] = _PICTURE
    kind[code_points("0123456789０１２３４５６７８９")] = _DIGIT
    kind[code_points("|｜·•»›>＞")] = _SEPARATOR
    kind[code_points("-/")] = _DASH
    kind[code_points(".!?…。．｡！？」』।؟۔።,;、，")] = _STOP
    kind[code_points('"”)]）')] = _CLOSER
    kind[code_points("'’")] = _APOSTROPHE
    return kind


@inline
def line_end(data: Bytes, at: int) -> tuple[int, bool]:
    """Where the next LF is in padded data, and whether the line is certainly ASCII."""
    seen = ends = 0
    while not ends:
        eight = load8(data, at)
        seen |= eight
        zero_at_ends = eight ^ NEWLINE * _EACH_BYTE
        ends = (zero_at_ends - _EACH_BYTE) & ~zero_at_ends & _HIGH_BITS
        at += 8
    return at - 8 + (trailing_zeros(ends) >> 3), seen & _HIGH_BITS == 0


@inline
def damage(data: Bytes, start: int, end: int) -> int:
    """The reason why a line is not all there, or `KEPT`.

    U+FFFD stands for bytes that could not be decoded, and U+FFFC for a formula. UTF-8 that was once read as
    Windows-1252 shows as `Ã©` in a word, or as `â€` for a quote.
    """
    for at in range(start, end):
        if data[uint64(at)] == 0xEF and data[at + 1] == 0xBF and data[at + 2] in (0xBC, 0xBD):
            return Reason.FORMULA.value if data[at + 2] == 0xBC else Reason.WRONG_ENCODING.value
        if data[uint64(at)] == 0xC3 and data[at + 1] in (0x82, 0x83, 0xA2):
            first, (second, after) = decode(data, at)[0], decode(data, at + 2)
            in_word = 0x61 <= data[max(at - 1, start)] <= 0x7A or 0x61 <= data[after] <= 0x7A
            if second in (0x20AC, 0x80) if first == 0xE2 else (in_word and 0x80 <= second <= 0xBF):
                return Reason.WRONG_ENCODING.value
    return Reason.KEPT.value


@inline
def blank_or_repetitive(data: Bytes, start: int, end: int, kinds: Bytes) -> int:
    """That reason, or `KEPT`. Perplexity cannot find a run such as ーーーーー, which is easy to predict."""
    seen, words = stack_lanes(), 32  # A bit for each hash of a trigram.
    for word in range(words):
        seen[word] = 0
    enough = MIN_VARIETY * min(end - start + 1, VARIETY_SPAN)
    at, key, count, distinct, last_kind = start, 0, 0, 1, _SPACE
    while at < end and count < VARIETY_SPAN and (distinct < enough or not count):
        code, at = decode(data, at)
        kind = kinds[uint64(code)]
        if (kind != _SPACE) | (last_kind != _SPACE):
            key = key << 22 | (kind if (kind == _DIGIT) | (kind == _PICTURE) else code)
            bit = key * MIX >> 53
            word, mask = bit >> 6 & words - 1, 1 << (bit & 63)
            distinct += seen[word] & mask == 0
            seen[word] |= mask
            count += 1
        last_kind = kind
    if not count:
        return Reason.BLANK.value
    return Reason.REPETITIVE.value if distinct < MIN_VARIETY * (count + 1) else Reason.KEPT.value


@kernel
def find_plain_faults(data: Bytes, kinds: Bytes, reasons: Bytes) -> None:
    """Give each line the reasons that need no model."""
    start = 0
    for line in range(len(reasons)):
        end, is_ascii = line_end(data, start)
        reason = Reason.KEPT.value if is_ascii else damage(data, start, end)
        reasons[line], start = reason or blank_or_repetitive(data, start, end, kinds), end + 1


@inline
def _ends_with_stop(data: Bytes, start: int, end: int, kinds: Bytes) -> bool:
    """Whether a line ends as a sentence or a clause does, before any closing marks."""
    kind = _SPACE
    while end > start and kind in (_SPACE, _CLOSER, _APOSTROPHE):
        end = previous(data, end)
        kind = kinds[decode(data, end)[0]]
    return kind == _STOP


@inline
def _has_long_small_word(data: Bytes, at: int, end: int, kinds: Bytes) -> bool:
    """Such a line is not in Title Case, however many names it holds."""
    letters = 0
    while at < end and letters <= MAX_MINOR_LETTERS:
        code, at = decode(data, at)
        kind = kinds[code]
        letters = 0 if kind == _SPACE else letters + 1 if kind == _SMALL and letters >= 0 else -1
    return letters > MAX_MINOR_LETTERS


@inline
def read_shape(data: Bytes, start: int, end: int, kinds: Bytes) -> tuple[bool, bool, bool, bool]:
    """Whether a line is in capitals, has no final stop, is a label, and is a phrase.

    A label has no stop, and is in Title Case, is Japanese without hiragana, or is cut up by separators. A phrase
    is two or more plain words that are neither a label nor indented, as a spoken command is.
    """
    counts = stack_lanes()  # By kind: first of the characters inside words, and then of those that start one.
    for kind in range(2 * _KINDS):
        counts[kind] = 0
    at, kind = start, _SPACE
    while at < min(end, start + SPAN_BYTES):
        offset = _KINDS * (kind == _SPACE)
        code, at = decode(data, at)
        kind = kinds[uint64(code)]
        counts[offset + kind] += 1
    first_capitals, first_small, first_dashes = (
        counts[_KINDS + _CAPITAL],
        counts[_KINDS + _SMALL],
        counts[_KINDS + _DASH],
    )
    for kind in range(_KINDS):
        counts[kind] += counts[_KINDS + kind]
    in_capitals = counts[_CAPITAL] > 4 * (counts[_SMALL] + counts[_HIRAGANA] + counts[_KANJI])
    open_ended = not _ends_with_stop(data, start, end, kinds)
    title = first_capitals < 2 if in_capitals else first_capitals > first_small
    title = title and open_ended and not _has_long_small_word(data, start, end, kinds)
    nouns = (title or counts[_KANJI] > 0) and counts[_HIRAGANA] == 0
    items, words = counts[_SEPARATOR] + first_dashes + 1, first_capitals + first_small
    label = open_ended and (nouns or (items > 2 and words <= MAX_ITEM_WORDS * items))
    signs = (
        counts[_OTHER]
        + counts[_SEPARATOR]
        + counts[_DASH]
        + counts[_CLOSER]
        + counts[_STOP]
        - (not open_ended)
    )
    plain = signs <= 0 and counts[_PICTURE] == 0 and kinds[decode(data, start)[0]] != _SPACE
    return in_capitals, open_ended, label, plain and words > 1 and first_small > 0 and not label


@inline
def _menus_beside(reasons: Bytes, line: int, stop: int, step: int) -> int:
    """How many menus there are among the next few lines in one direction. Blank lines are passed over."""
    menus = neighbours = 0
    for other in range(line + step, stop, step):
        reason = reasons[other]
        if reason != Reason.BLANK.value and reason != Reason.OUTSIDE_ARTICLE.value:
            # A menu in another language is dropped as "wrong language", so that reason counts too.
            menus += reason in (
                Reason.MENU.value,
                Reason.WRONG_LANGUAGE.value,
                Reason.LINKS.value,
                Reason.NAVIGATION.value,
            )
            neighbours += 1
            if neighbours == NEIGHBOURS:
                break
    return menus


@kernel
def drop_among_menus(data: Bytes, kinds: Bytes, document_ends: Longs, before: Bytes, reasons: Bytes) -> None:
    """Drop the short lines without a stop that have menus near them, in their own document.

    `before` is a copy of `reasons`, so that a line which is dropped here does not take the next one with it.
    """
    start = first = 0
    for last in document_ends:
        for line in range(first, last):
            end = line_end(data, start)[0]
            is_item = end - start < MAX_ITEM_BYTES and not _ends_with_stop(data, start, end, kinds)
            if is_item and reasons[line] == Reason.KEPT.value:
                menus = _menus_beside(before, line, first - 1, -1) + _menus_beside(before, line, last, 1)
                reasons[line] = Reason.MENU.value if menus >= MIN_MENU_NEIGHBOURS else Reason.KEPT.value
            start = end + 1
        first = last


@kernel
def drop_among_foreign(data: Bytes, document_ends: Longs, reasons: Bytes) -> None:
    """Drop what is left of the documents that are nearly all in another language, such as their headings."""
    start = first = 0
    for last in document_ends:
        kept_bytes = foreign_bytes = 0
        for line in range(first, last):
            end = line_end(data, start)[0]
            kept_bytes += (end - start) * (reasons[line] == Reason.KEPT.value)
            foreign_bytes += (end - start) * (reasons[line] == Reason.WRONG_LANGUAGE.value)
            start = end + 1
        if foreign_bytes > MAX_FOREIGN_RATIO * kept_bytes:
            for line in range(first, last):
                if reasons[line] == Reason.KEPT.value:
                    reasons[line] = Reason.WRONG_LANGUAGE.value
        first = last
