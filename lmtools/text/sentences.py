"""Puts sentence markers around lines of tokens, without doubling those that the text already has."""

from typing import NamedTuple

import numpy as np

from lmtools.runtime.kernels import Ids, Longs, inline, kernel
from lmtools.text.tokens import LINE_END_KEY, Tokens
from lmtools.text.vocabulary import BOS, EOS

NOTHING = -9
"""Given in the place of a marker's id, it means that no marker is written there."""

BOS_KEY = int.from_bytes(BOS.encode(), "little")
EOS_KEY = int.from_bytes(EOS.encode(), "little")


class Markers(NamedTuple):
    """The ids to write around each sentence."""

    start: int
    """Starts a sentence that follows a `<s>` or `</s>` in the text itself."""
    end: int
    """Ends a sentence that a `</s>` or `<s>` follows in the text itself."""
    line_start: int
    """At the start of a line that does not say `<s>`."""
    line_end: int
    """At the end of a line that does not say `</s>`."""
    keep_blank: bool = False
    """Whether a line with no words is a sentence."""


class Sentences(NamedTuple):
    ids: Ids
    """Words and markers."""
    line_ends: Ids
    """For each line of the text, where its part of `ids` ends."""
    source: Ids
    """For each of `ids`, the index of its token in the text, or -1 for a marker. It is empty unless asked for."""


@inline
def _append_marker(marker: int, out: Sentences, end: int) -> int:
    if marker == NOTHING:
        return end
    out.ids[end] = marker
    if len(out.source):
        out.source[end] = -1
    return end + 1


@kernel
def frame_into(keys: Longs, ids: Ids, markers: Markers, out: Sentences) -> tuple[int, int]:
    """Do the work of `frame` in arrays that are large enough. Return the number of ids and of lines."""
    end = lines = line_begin = 0
    in_sentence, next_start = False, markers.line_start
    for i in range(len(keys)):
        key = keys[i]
        if key == LINE_END_KEY:
            if markers.keep_blank and end == line_begin:
                end, in_sentence = _append_marker(next_start, out, end), True
            if in_sentence:
                end = _append_marker(markers.line_end, out, end)
            out.line_ends[lines] = line_begin = end
            lines += 1
            in_sentence, next_start = False, markers.line_start
        elif key == BOS_KEY or key == EOS_KEY:  # noqa: SIM109
            if in_sentence:
                end = _append_marker(markers.end, out, end)
            in_sentence, next_start = False, markers.start
        else:
            if not in_sentence:
                end, in_sentence = _append_marker(next_start, out, end), True
            out.ids[end] = ids[i]
            if len(out.source):
                out.source[end] = i
            end += 1
    return end, lines


def frame(tokens: Tokens, ids: Ids, markers: Markers, *, trace: bool = False) -> Sentences:
    """The sentences of whole lines, whose tokens have the given `ids`. With `trace`, `source` is filled."""
    room = 2 * len(ids)
    out = Sentences(np.empty(room, np.int32), np.empty(len(ids), np.int32), np.empty(room * trace, np.int32))
    end, lines = frame_into(tokens.key, ids, markers, out)
    return Sentences(out.ids[:end], out.line_ends[:lines], out.source[:end])
