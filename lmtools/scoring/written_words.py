"""Shares the scores of a model's tokens among the words as the user wrote them, between spaces."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from lmtools.runtime.kernels import Doubles, Flags, Longs
from lmtools.segmenting.segmenter import Segmenter
from lmtools.text.sources import split_tokens
from lmtools.text.vocabulary import BOS, EOS

_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
"""Thai, Lao, Burmese, Khmer, kana and Chinese characters."""
_EXACT_MATCH_CHARACTERS = 2000
"""In a longer text, difflib passes over common characters, or its time would grow with the square."""


class TokenScores(NamedTuple):
    """The tokens of some texts, in columns."""

    word: list[str]
    surprisal: Doubles
    order: Longs
    oov: Flags
    ends: list[int]
    """Where the tokens of each text end."""


class WordScores(NamedTuple):
    """The columns of the table. A word of which the tokenizer left nothing has no surprisal or order."""

    position: Longs
    word: list[str]
    surprisal: Any
    order: Any
    """The lowest order of the n-grams that gave its tokens their probabilities."""
    oov: Longs
    tokens: Longs


class WordScorer:
    """Finds which tokens came from which word, by what the tokenizer makes of each word after the one before it."""

    def __init__(self, segmenter: Segmenter | None) -> None:
        tokenize: Callable[[str], list[str]] = segmenter.tokenize if segmenter else split_tokens
        self._split: Callable[[str], list[str]] = str.split if segmenter else split_tokens
        self._spelling = lru_cache(1 << 16)(lambda text: "".join(tokenize(text)))

    def scores(self, texts: Sequence[str], tokens: TokenScores) -> tuple[Longs, WordScores]:
        """For each word of the texts, the index of its text, and its scores. Sentence markers are not words."""
        words: list[str] = []
        owners: list[int] = []
        word_ends = [0]
        for text, (start, stop) in zip(texts, pairwise([0, *tokens.ends]), strict=True):
            own_tokens = tokens.word[start:stop]
            written = self._words(text, own_tokens)
            owners += self._owners(written, own_tokens)
            words += written
            word_ends.append(len(words))
        firsts = np.array(word_ends[:-1], np.int64)
        rows = np.repeat(np.arange(len(texts), dtype=np.int64), np.diff(word_ends))
        positions = np.arange(1, len(words) + 1, dtype=np.int64) - firsts[rows]
        places = np.array(owners, np.int64) + np.repeat(firsts, np.diff([0, *tokens.ends]))
        return rows, _word_scores(positions, words, tokens, places)

    def _words(self, text: str, tokens: list[str]) -> list[str]:
        words = self._split(text)
        if BOS in text or EOS in text:
            words = [word for word in words if word not in (BOS, EOS)]
        # If the user marked no words, the model's serve.
        return tokens if not words or (len(words) == 1 and _UNSPACED_SCRIPT.search(text)) else words

    def _owners(self, words: list[str], tokens: list[str]) -> Sequence[int]:
        """For each token, the index of the word in which it ends."""
        if words == tokens:
            return range(len(words))
        spellings = [self._after(before, word) for before, word in zip(["", *words], words, strict=False)]
        expected, actual = "".join(spellings), "".join(tokens)
        word_ends = list(accumulate(map(len, spellings)))
        if expected != actual:
            word_ends = _moved(word_ends, expected, actual)
        return [min(bisect_left(word_ends, end), len(words) - 1) for end in accumulate(map(len, tokens))]

    def _after(self, before: str, word: str) -> str:
        """The characters of a word's tokens. Many tokenizers spell the space before a word as a part of it."""
        start, both = self._spelling(before), self._spelling(f"{before} {word}".strip())
        return both[len(start) :] if both.startswith(start) else self._spelling(word)


def _moved(ends: list[int], expected: str, actual: str) -> list[int]:
    """Places in `expected`, as the places in `actual` that answer to them."""
    steps = SequenceMatcher(
        None, expected, actual, autojunk=len(actual) > _EXACT_MATCH_CHARACTERS
    ).get_opcodes()
    steps = [step for step in steps if step[0] != "insert"]
    stops = [step[2] for step in steps]
    moved = []
    for end in ends if steps else ():
        _, start, stop, new_start, new_stop = steps[bisect_left(stops, end)]
        moved.append(new_start + (end - start) * (new_stop - new_start) // (stop - start))
    return moved


def _word_scores(positions: Longs, words: list[str], tokens: TokenScores, owners: Longs) -> WordScores:
    """Add up the scores of each word's tokens. `owners` has the index of each token's word."""
    counts = np.bincount(owners, minlength=len(words))
    surprisal = np.bincount(owners, tokens.surprisal, len(words)).round(4)
    order = np.full(len(words), np.iinfo(np.int64).max)
    np.minimum.at(order, owners, tokens.order)
    oov = np.zeros(len(words), np.int64)
    oov[owners[tokens.oov]] = 1
    scores = WordScores(positions, words, surprisal, order, oov, counts)
    if counts.all() and np.isfinite(surprisal).all():
        return scores
    # Arrays are written far faster than lists, but only a list can have empty cells or be written with "inf".
    surprisals, orders = (
        np.where(counts, values.astype(object), None).tolist() for values in (surprisal, order)
    )  # type: ignore[call-overload]
    return scores._replace(surprisal=surprisals, order=orders)
