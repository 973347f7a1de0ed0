"""Scores one sentence or word in one compiled call, since each call from Python costs as much as several words do."""

from functools import partial

import numpy as np

from lmtools.model.text_scores import SentenceMarking
from lmtools.runtime.kernels import Bytes, Doubles, Floats, Ids, Longs, Rows, allocating_kernel
from lmtools.segmenting.unspaced import refuse_unsegmented
from lmtools.table.scorer import TableScorer
from lmtools.table.scoring import Scores, ScoringArrays, minimal_context, score_stream, step
from lmtools.text.sentences import Markers, Sentences, frame_into
from lmtools.text.tokens import NEWLINE, PADDING, SPACE, Tokens, scan_into
from lmtools.text.word_table import look_up_into

_NO_DETAILS = np.empty((0, 3))


@allocating_kernel
def _score(
    data: Bytes,
    offsets: Longs,
    slots: Longs,
    first: Rows,
    word: Ids,
    prob: Floats,
    backoff: Floats,
    settings: Longs,
    text: bytes,
    details: Doubles,
) -> tuple[float, int, bool]:
    """The sentence's log10 probability, its stream's length, and whether it has OOVs and is not ASCII.

    If `details` has room, it gets a row for each entry: the entry, its log10 probability and its matched order.
    The model's arrays come one by one, since tuples of arrays are slow to pass from Python.
    """
    order, bos, unk, start, end, line_start, line_end = settings
    line, is_ascii = np.zeros(len(text) + 1 + len(PADDING), np.uint8), True
    for i in range(len(text)):
        line[i] = max(text[i], SPACE)
        is_ascii &= text[i] < 0x80
    line[len(text)] = NEWLINE
    room = len(text) // 2 + 3
    keys, scratch = np.empty(room, np.int64), np.empty((3, 2 * room), np.int32)
    starts, ids, stream, line_ends, rows = np.empty((5, 2 * room), np.int32)
    count = scan_into(line, starts, keys)
    absent = look_up_into(Tokens(line, starts, keys), data, offsets, slots, ids[:count])
    markers = Markers(start, end, line_start, line_end, True)
    count = frame_into(keys[:count], ids, markers, Sentences(stream, line_ends, stream[:0]))[0]
    scores = Scores(np.empty(count, np.float32), np.empty(count, np.uint8))
    unused = word  # Scoring a stream needs neither suffixes nor the starts of the orders.
    model = ScoringArrays(first, word, unused, prob, backoff, unused, order, bos, unk)
    score_stream(model, stream[:count], scores, rows, scratch)
    total = 0.0
    for i in range(count):
        total += scores.log10_prob[i]
    for i in range(min(count, len(details))):
        details[i, 0], details[i, 1], details[i, 2] = stream[i], scores.log10_prob[i], scores.matched_order[i]
    return total, count, absent > 0 and not is_ascii


@allocating_kernel
def _step(
    first: Rows,
    word: Ids,
    suffix: Rows,
    prob: Floats,
    backoff: Floats,
    settings: Longs,
    context: int,
    entry: int,
) -> tuple[float, int]:
    order, bos, unk = settings[:3]
    model = ScoringArrays(first, word, suffix, prob, backoff, first[:0], order, bos, unk)
    log10_prob, row = step(model, context, entry)
    return log10_prob, minimal_context(model, row)


class SentenceScorer:
    """Scores a line of tokens with a forward model, or one word with any."""

    def __init__(self, scorer: TableScorer) -> None:
        model, vocabulary = scorer.arrays, scorer.vocabulary
        words = vocabulary.data, vocabulary.offsets, vocabulary.slots
        self._arrays = *words, model.first, model.word, model.log10_prob, model.log10_backoff
        self._settings = {
            (bos, eos): np.array(
                [model.order, model.bos, model.unk, *SentenceMarking(bos, eos).markers(vocabulary)[:4]]
            )
            for bos in (False, True)
            for eos in (False, True)
        }
        self.step = partial(_step, *model[:5], self._settings[True, True])
        """From a context's row and an entry, its log10 probability and the row of the next context."""

    def score(
        self, text: bytes, bos: bool, eos: bool, is_raw: bool, details: Doubles = _NO_DETAILS
    ) -> tuple[float, int]:
        """The log10 probability and the stream's length. If `is_raw`, the text may not have been segmented."""
        log10_prob, length, suspect = _score(
            *self._arrays, self._settings[bool(bos), bool(eos)], text, details
        )
        if suspect and is_raw:
            refuse_unsegmented(text, "the sentence")
        return log10_prob, length
