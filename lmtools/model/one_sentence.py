"""Scores one sentence in one compiled call, since each call from Python costs as much as several words do."""

import struct
import threading
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from lmtools.formats.kenlm.scorer import KenlmArrays, KenlmScorer
from lmtools.formats.kenlm.scorer import score_stream as score_kenlm_stream
from lmtools.model.text_scores import SentenceMarking
from lmtools.runtime.kernels import Bytes, Floats, Ids, Longs, bound, brief_kernel, inline, int64, store8
from lmtools.table.scorer import TableScorer
from lmtools.table.scoring import START, Scores, ScoringArrays, score_stream
from lmtools.text.sentences import Markers, Sentences, frame_into
from lmtools.text.tokens import NEWLINE, PADDING, SPACE, Tokens, scan_into
from lmtools.text.word_table import ABSENT, look_up_into

ROW = struct.Struct("<fB?xx")
"""What `full_scores` gives for a word: its log10 probability, its matched order, and whether it is an OOV."""

NO_ROWS = bytearray()

MAX_LINE_BYTES = 1 << 15
"""These kernels have room for no longer line."""

SentenceScorer = Callable[[bytes, bytearray], tuple[float, int]]
"""From a line of tokens, its log10 probability. Given room for a `ROW` for each word, it fills and counts those."""


class _Words(NamedTuple):
    """A vocabulary, as these kernels take it."""

    data: Bytes
    offsets: Longs
    slots: Longs
    unk: int


class _Scratch(NamedTuple):
    line: Bytes
    """The padded text and, once that is encoded, the matched orders."""
    ints: Ids
    longs: Longs
    floats: Floats


@inline
def _encode(words: _Words, markers: Markers, text: bytes, scratch: _Scratch) -> int:
    """Write a sentence's stream into `scratch.ints[0]`, and return its length."""
    stream, starts, ids, line_ends = scratch.ints[0], scratch.ints[1], scratch.ints[2], scratch.ints[3]
    line, keys = scratch.line[: len(text) + 1 + len(PADDING)], scratch.longs[0]
    for i in range(len(text)):
        line[i] = max(text[i], SPACE)
    store8(line, len(text), NEWLINE)
    count = scan_into(line, starts, keys)
    look_up_into(Tokens(line, starts, keys), words.data, words.offsets, words.slots, ids[:count])
    return frame_into(keys[:count], ids, markers, Sentences(stream, line_ends, stream[:0]))[0]


@inline
def _add_up(words: _Words, stream: Ids, scores: Scores, rows: bytearray) -> tuple[float, int]:
    total, count = 0.0, 0
    for i in range(len(stream)):
        total += scores.log10_prob[i]
        if len(rows) and stream[i] > START:
            bits = int64(np.float32(scores.log10_prob[i]).view(np.uint32))
            is_oov = (stream[i] == ABSENT) | (stream[i] == words.unk)
            store8(rows, 8 * count, bits | int64(scores.matched_order[i]) << 32 | int64(is_oov) << 40)
            count += 1
    return total, count


@brief_kernel
def _score_with_table(
    model: ScoringArrays, words: _Words, scratch: _Scratch, markers: Markers, text: bytes, rows: bytearray
) -> tuple[float, int]:
    stream = scratch.ints[0, : _encode(words, markers, text, scratch)]
    scores = Scores(scratch.floats[3], scratch.line)
    score_stream(model, stream, scores, scratch.ints[1], scratch.ints[2:])
    return _add_up(words, stream, scores, rows)


@brief_kernel
def _score_with_kenlm(
    model: KenlmArrays, words: _Words, scratch: _Scratch, markers: Markers, text: bytes, rows: bytearray
) -> tuple[float, int]:
    stream = scratch.ints[0, : _encode(words, markers, text, scratch)]
    scores = Scores(scratch.floats[3], scratch.line)
    score_kenlm_stream(model, stream, scores, scratch.longs, scratch.floats)
    return _add_up(words, stream, scores, rows)


def most_entries(line: bytes) -> int:
    return len(line) // 2 + 4


class SentenceScorers(threading.local):
    """A `SentenceScorer` for each value of `bos` and of `eos`. Each thread gets its own, with its own scratch."""

    def __init__(self, scorer: TableScorer | KenlmScorer) -> None:
        vocabulary, room = scorer.vocabulary, most_entries(bytes(MAX_LINE_BYTES))
        score = _score_with_table if isinstance(scorer, TableScorer) else _score_with_kenlm
        words = _Words(vocabulary.data, vocabulary.offsets, vocabulary.slots, vocabulary.unk)
        line, ints = np.zeros(MAX_LINE_BYTES + 1 + len(PADDING), np.uint8), np.empty((5, room), np.int32)
        scratch = _Scratch(line, ints, np.empty((3, room), np.int64), np.empty((4, room), np.float32))
        markers = SentenceMarking().markers(vocabulary)
        compiled = bound(score, [scorer.arrays, words, scratch], [markers, b"", NO_ROWS])
        self.by_markers: list[list[SentenceScorer]] = [
            [
                partial(compiled, SentenceMarking(bos, eos, keep_blank=True).markers(vocabulary))
                for eos in (False, True)
            ]
            for bos in (False, True)
        ]
