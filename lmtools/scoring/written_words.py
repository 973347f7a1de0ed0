"""Shares the scores of a model's tokens among the words as the user wrote them, between spaces."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from lmtools.segmenting.segmenter import Segmenter
from lmtools.text.sources import split_tokens
from lmtools.text.vocabulary import BOS, EOS

_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
"""Thai, Lao, Burmese, Khmer, kana and Chinese characters."""
_EXACT_MATCH_CHARACTERS = 2000
"""In a longer text, difflib passes over common characters, or its time would grow with the square."""


class TokenScore(NamedTuple):
    word: str
    surprisal: float
    order: int
    oov: bool


class WordScore(NamedTuple):
    """The fields are the columns of the table. A word of which the tokenizer left nothing has no surprisal."""

    position: int
    word: str
    surprisal: float | None
    order: int | None
    """The lowest order of the n-grams that gave its tokens their probabilities."""
    oov: int
    tokens: int


class WordScorer:
    """Finds which tokens came from which word, by what the tokenizer makes of each word after the one before it."""

    def __init__(self, segmenter: Segmenter | None) -> None:
        tokenize: Callable[[str], list[str]] = segmenter.tokenize if segmenter else split_tokens
        self._split: Callable[[str], list[str]] = str.split if segmenter else split_tokens
        self._spelling = lru_cache(1 << 16)(lambda text: "".join(tokenize(text)))

    def words(self, text: str, scores: Sequence[TokenScore]) -> list[WordScore]:
        """The words of a text, given the scores of its tokens. Sentence markers are not words."""
        tokens = [token for token in scores if token.word != EOS]
        words = [word for word in self._split(text) if word not in (BOS, EOS)]
        # The user marked no words, so the model's serve.
        if len(words) == 1 and _UNSPACED_SCRIPT.search(text):
            words = [token.word for token in tokens]
        shares: list[list[TokenScore]] = [[] for _ in words]
        for owner, token in zip(self._owners(words, [token.word for token in tokens]), tokens, strict=True):
            shares[owner].append(token)
        return [
            _word_score(position, *pair) for position, pair in enumerate(zip(words, shares, strict=True), 1)
        ]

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


def _word_score(position: int, word: str, tokens: list[TokenScore]) -> WordScore:
    surprisal = round(sum(token.surprisal for token in tokens), 4) if tokens else None
    order = min((token.order for token in tokens), default=None)
    return WordScore(position, word, surprisal, order, int(any(token.oov for token in tokens)), len(tokens))
