"""Scores one sentence in one compiled call, since each call from Python costs as much as several words do."""

import struct
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lmtools.formats.kenlm.probing_scorer import ProbingArrays, ProbingScorer
from lmtools.formats.kenlm.probing_scorer import score_stream as score_hashed_stream
from lmtools.model.text_scores import SentenceMarking
from lmtools.runtime.kernels import Bytes, Ids, Longs, allocating_kernel, bound, inline, int64, store8
from lmtools.table.scorer import Scorer, TableScorer
from lmtools.table.scoring import START, Scores, ScoringArrays, score_stream
from lmtools.text.sentences import Markers, Sentences, frame_into
from lmtools.text.tokens import NEWLINE, PADDING, SPACE, Tokens, scan_into
from lmtools.text.word_table import ABSENT, look_up_into

ROW = struct.Struct("<fB?xx")
"""What `full_scores` gives for a word: its log10 probability, its matched order, and whether it is an OOV."""

NO_ROWS = bytearray()

SentenceScorer = Callable[[bytes, bytearray], tuple[float, int]]
"""From a line of tokens, its log10 probability. Given room for a `ROW` for each word, it fills and counts those."""


class _Words(NamedTuple):
    """A vocabulary, as these kernels take it."""

    data: Bytes
    offsets: Longs
    slots: Longs
    unk: int


@inline
def _room(text: bytes) -> int:
    """The most entries that a sentence can have."""
    return len(text) // 2 + 4


@inline
def _encode(words: _Words, markers: Markers, text: bytes, line: Bytes, keys: Longs, scratch: Ids) -> int:
    """Write a sentence's stream into `scratch[0]`, and return its length."""
    stream, starts, ids, line_ends = scratch[0], scratch[1], scratch[2], scratch[3]
    for i in range(len(text)):
        line[i] = max(text[i], SPACE)
    line[len(text)] = NEWLINE
    line[len(text) + 1 :] = 0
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


@allocating_kernel
def _score_with_table(
    model: ScoringArrays, words: _Words, markers: Markers, text: bytes, rows: bytearray
) -> tuple[float, int]:
    """Once the line is encoded, its room holds the matched orders."""
    room = _room(text)
    line, keys = np.empty(len(text) + 1 + len(PADDING), np.uint8), np.empty(room, np.int64)
    scratch, scores = np.empty((5, room), np.int32), Scores(np.empty(room, np.float32), line)
    stream = scratch[0, : _encode(words, markers, text, line, keys, scratch)]
    score_stream(model, stream, scores, scratch[1], scratch[2:])
    return _add_up(words, stream, scores, rows)


@allocating_kernel
def _score_with_hashes(
    model: ProbingArrays, words: _Words, markers: Markers, text: bytes, rows: bytearray
) -> tuple[float, int]:
    room = _room(text)
    line, numbers = np.empty(len(text) + 1 + len(PADDING), np.uint8), np.empty((4, room), np.int64)
    scratch, values = np.empty((4, room), np.int32), np.empty((4, room), np.float32)
    stream, scores = (
        scratch[0, : _encode(words, markers, text, line, numbers[0], scratch)],
        Scores(values[3], line),
    )
    score_hashed_stream(model, stream, scores, numbers, values)
    return _add_up(words, stream, scores, rows)


def sentence_scorers(scorer: Scorer) -> list[list[SentenceScorer]] | None:
    """A scorer for each value of `bos` and of `eos`, or None if there is no kernel for these n-grams."""
    if not isinstance(scorer, TableScorer | ProbingScorer):
        return None
    vocabulary = scorer.vocabulary
    kernel = _score_with_table if isinstance(scorer, TableScorer) else _score_with_hashes
    words = _Words(vocabulary.data, vocabulary.offsets, vocabulary.slots, vocabulary.unk)
    markings = [
        [SentenceMarking(bos, eos, keep_blank=True) for eos in (False, True)] for bos in (False, True)
    ]
    return [
        [
            bound(kernel, [scorer.arrays, words, marking.markers(vocabulary)], [b"", NO_ROWS])
            for marking in pair
        ]
        for pair in markings
    ]
