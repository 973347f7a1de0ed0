"""A small n-gram of the letters in a model's vocabulary, which prices the spellings of the words that it lacks."""

from typing import NamedTuple

import numpy as np

from lmtools.runtime.kernels import Doubles, Floats, Ids, inline, int64, kernel

BOUNDARY = 0
"""The *symbol* that ends a word. Those of letters start at 1."""

_TABLE_BITS = 20
_MAX_ORDER = 4


class LetterModel(NamedTuple):
    """A context holds the last few symbols of a word, with `bits` bits for each."""

    log_prob: Floats
    """Indexed by `context << bits | symbol`."""
    bits: int

    @classmethod
    def of(cls, symbols: Ids, count: int) -> "LetterModel":
        """A Witten-Bell n-gram of spellings, each of which is followed by `BOUNDARY`."""
        bits = count.bit_length()
        order = min(max(_TABLE_BITS // bits, 1), _MAX_ORDER)
        counts = np.zeros(1 << bits * order, np.float32)
        _count_letters(symbols, bits, counts)
        by_order = [counts.reshape(-1, 1 << bits)]
        while len(by_order) < order:
            by_order.append(by_order[-1].reshape(1 << bits, -1, 1 << bits).sum(axis=0))
        prob = np.full((1, 1 << bits), 1 / (count + 1), np.float32)
        for seen in reversed(by_order):
            prob, shorter = np.empty_like(seen), prob
            _interpolate(seen, shorter, prob)
        return cls(np.log(prob, out=prob).ravel(), bits)

    def score_words(self, symbols: Ids) -> Doubles:
        """The natural log probability of each spelling. Each is followed by `BOUNDARY`."""
        log_prob = np.zeros(np.count_nonzero(symbols == BOUNDARY))
        _score_words(self, symbols, log_prob)
        return log_prob


@inline
def next_letter(model: LetterModel, context: int, symbol: int) -> tuple[float, int]:
    """The natural log probability of a symbol, and the context after it."""
    ngram = int64(context) << model.bits | symbol
    return model.log_prob[ngram], ngram & (len(model.log_prob) >> model.bits) - 1


@kernel
def _count_letters(symbols: Ids, bits: int, counts: Floats) -> None:
    ngram = 0
    for symbol in symbols:
        ngram = (ngram << bits | symbol) & len(counts) - 1
        counts[ngram] += 1
        ngram *= symbol != BOUNDARY


@kernel
def _interpolate(counts: Floats, shorter: Floats, prob: Floats) -> None:
    for context in range(len(counts)):
        total, kinds, lower = np.float32(0), np.float32(1), shorter[context & len(shorter) - 1]
        for count in counts[context]:
            total += count
            kinds += np.float32(count > 0)
        for symbol in range(len(lower)):
            prob[context, symbol] = (counts[context, symbol] + kinds * lower[symbol]) / (total + kinds)


@kernel
def _score_words(model: LetterModel, symbols: Ids, out: Doubles) -> None:
    word = context = 0
    for symbol in symbols:
        log_prob, context = next_letter(model, context, symbol)
        out[word] += log_prob
        if symbol == BOUNDARY:
            word, context = word + 1, 0
