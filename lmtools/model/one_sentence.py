"""Scores one sentence in one compiled call, since each call from Python costs as much as several words do."""

from functools import partial

import numpy as np

from lmtools.kernels import Bytes, Floats, Ids, Longs, Rows, allocating_kernel
from lmtools.model.scoring import Arrays, Scores, score_stream
from lmtools.model.text_scores import Framing
from lmtools.text.segmenter import refuse_unsegmented
from lmtools.text.sentences import Markers, Sentences, frame_into
from lmtools.text.tokens import NEWLINE, PADDING, SPACE, Tokens, scan_into
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import look_up_into


@allocating_kernel
def _score(
    data: Bytes,
    offsets: Longs,
    slots: Longs,
    first: Rows,
    word: Ids,
    prob: Floats,
    backoff: Floats,
    facts: Longs,
    text: bytes,
) -> tuple[float, bool]:
    """The sentence's log10 probability, and whether it has an OOV that may be unsegmented Japanese."""
    line, is_ascii = np.zeros(len(text) + 1 + len(PADDING), np.uint8), True
    for i in range(len(text)):
        line[i] = max(text[i], SPACE)
        is_ascii &= text[i] < 0x80
    line[len(text)] = NEWLINE
    room = len(text) // 2 + 3
    keys, scratch = np.empty(room, np.int64), np.empty((8, 2 * room), np.int32)
    count = scan_into(line, scratch[4], keys)
    ids, stream = scratch[5][:count], scratch[6]
    absent = look_up_into(Tokens(line, scratch[4], keys), data, offsets, slots, ids)
    markers = Markers(facts[3], facts[4], facts[5], facts[6], True)
    count = frame_into(keys[:count], ids, markers, Sentences(stream, scratch[7], stream[:0]))[0]
    scores = Scores(np.empty(count, np.float32), line)
    model = Arrays(first, word, word, prob, backoff, facts[0], facts[1], facts[2])
    score_stream(model, stream[:count], scores, scratch)
    total = 0.0
    for i in range(count):
        total += scores.log10_prob[i]
    return total, absent > 0 and not is_ascii


class SentenceScorer:
    """`LanguageModel.score` for a table whose text needs no segmenting or reversing."""

    def __init__(self, model: Arrays, vocabulary: Vocabulary) -> None:
        words = vocabulary.data, vocabulary.offsets, vocabulary.slots
        table = model.first, model.word, model.log10_prob, model.log10_backoff
        self._calls = {
            (bos, eos): partial(
                _score,
                *words,
                *table,
                np.array(
                    [model.order, model.bos, model.unk, *Framing(bos, eos).markers(vocabulary)[:4]], np.int64
                ),
            )
            for bos in (False, True)
            for eos in (False, True)
        }

    def __call__(self, sentence: str, bos: bool, eos: bool) -> float:
        text = sentence.encode()
        log10_prob, suspect = self._calls[bos, eos](text)
        if suspect:
            refuse_unsegmented(text, "the sentence")
        return log10_prob
