"""Random sentences from any model. Many grow at once, a word at a time."""

from collections.abc import Iterator

import numpy as np

from lmtools.errors import LmtoolsError, UsageError
from lmtools.model.interface import Predictor
from lmtools.runtime.kernels import Ids, Longs
from lmtools.runtime.parallel import ordered_map
from lmtools.table.scoring import START
from lmtools.text.tokens import NEWLINE

MAX_WORDS = 1_000_000
_SENTENCES_AT_ONCE = 1 << 13
_FIRST_WORD_TRIES = 1000


def _first_words(model: Predictor, histories: Ids, rng: np.random.Generator) -> Ids:
    """Words other than `</s>`, so that no sentence is empty."""
    words = model.draw(histories, rng)
    for _ in range(_FIRST_WORD_TRIES):
        empty = words == model.vocabulary.eos
        if not empty.any():
            return words
        words[empty] = model.draw(histories[empty], rng)
    raise LmtoolsError(
        "the model gives almost nothing but empty sentences; try `lmtools check --repair` on it"
    )


def _sentences(model: Predictor, count: int, rng: np.random.Generator, max_words: int) -> bytes:
    histories = np.full((count, max(model.history_length, 1)), START, np.int32)
    growing, lengths = np.arange(count), np.zeros(count, np.int64)
    steps: list[tuple[Longs, Ids]] = []
    while len(growing) and len(steps) < max_words:
        words = model.draw(histories, rng) if steps else _first_words(model, histories, rng)
        goes_on = words != model.vocabulary.eos
        growing, words, histories = growing[goes_on], words[goes_on], histories[goes_on]
        steps.append((growing, words))
        lengths[growing] += 1
        shifted = np.column_stack([histories[:, 1:], words])
        histories = np.where(model.entries.is_context(words)[:, None], shifted, histories)
    ends = np.cumsum(lengths)
    text = np.empty(ends[-1], np.int32)
    for place, (sentences, words) in enumerate(steps):
        text[ends[sentences] - (place + 1 if model.is_backward else lengths[sentences] - place)] = words
    data, offsets = model.vocabulary.spell(text)
    data[offsets[ends] - 1] = NEWLINE
    return data[: offsets[-1]].tobytes()


def sample_blocks(model: Predictor, count: int, seed: int, max_words: int) -> Iterator[bytes]:
    """`count` sentences, as blocks of lines. A sentence is cut off at `max_words`."""
    if count < 0 or seed < 0 or not 1 <= max_words <= MAX_WORDS:
        raise UsageError(
            f"--count and --seed cannot be negative, and --max-words runs from 1 to {MAX_WORDS:,}"
        )
    size = max(1, min(_SENTENCES_AT_ONCE, _SENTENCES_AT_ONCE * 1000 // max_words))

    def block(start: int) -> bytes:
        return _sentences(model, min(size, count - start), np.random.default_rng([seed, start]), max_words)

    # An empty draw makes the model build its tables now, so that each thread does not build its own.
    model.draw(np.empty((0, 1), np.int32), np.random.default_rng(seed))
    return ordered_map(block, range(0, count, size))
