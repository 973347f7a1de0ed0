"""Shares the scores of a model's tokens among the words as the user wrote them, between spaces."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, chain, pairwise, starmap
from typing import Any, NamedTuple

import numpy as np

from lmtools.runtime.kernels import Doubles, Flags, Longs
from lmtools.segmenting.segmenter import Segmenter
from lmtools.segmenting.unspaced import UNSPACED_LETTER
from lmtools.text.alphabet import WORD_START
from lmtools.text.sources import split_tokens
from lmtools.text.vocabulary import BOS, EOS

_MOST_SPELLINGS = 1 << 18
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
        self._segmenter = segmenter
        self._split: Callable[[str], list[str]] = str.split if segmenter else split_tokens
        self._spellings: dict[str, str] = {}
        """The characters of the tokens of words, and of pairs of words."""

    def scores(self, texts: Sequence[str], tokens: TokenScores) -> tuple[Longs, WordScores]:
        """For each word of the texts, the index of its text, and its scores. Sentence markers are not words."""
        tokens_of = [tokens.word[start:stop] for start, stop in pairwise([0, *tokens.ends])]
        words_of = list(starmap(self._words, zip(texts, tokens_of, strict=True)))
        self._learn(own for own, split in zip(words_of, tokens_of, strict=True) if own != split)
        owners = list(chain.from_iterable(map(self._owners, words_of, tokens_of)))
        words, word_ends = list(chain.from_iterable(words_of)), [0, *accumulate(map(len, words_of))]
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
        return tokens if not words or (len(words) == 1 and re.search(UNSPACED_LETTER, text)) else words

    def _learn(self, sentences: Iterable[list[str]]) -> None:
        """Tokenise the new words and pairs of words all at once, which is far faster than one by one."""
        if len(self._spellings) > _MOST_SPELLINGS:
            self._spellings.clear()
        texts = {text for words in sentences for text in chain(words, _pairs(words))}
        if new := list(texts.difference(self._spellings)):
            split = self._segmenter.tokenize_each(new) if self._segmenter else map(split_tokens, new)
            self._spellings.update(zip(new, map("".join, split), strict=True))

    def _owners(self, words: list[str], tokens: list[str]) -> Sequence[int]:
        """For each token, the index of the word in which it ends."""
        if words == tokens:
            return range(len(words))
        owners, spellings = self._in_context(words)
        expected, actual = "".join(spellings), "".join(tokens)
        ends = list(accumulate(map(len, spellings)))
        if expected != actual:
            ends = _moved(ends, expected, actual)
        last = len(owners) - 1
        return [owners[bisect_left(ends, end, 0, last)] for end in accumulate(map(len, tokens))]

    def _in_context(self, words: list[str]) -> tuple[list[int], list[str]]:
        """The characters of the words' tokens, in parts, and before them the index of each part's word.

        Many tokenizers spell the space before a word as a part of it.
        """
        alone, pairs = (list(map(self._spellings.__getitem__, texts)) for texts in (words, _pairs(words)))
        owners, parts, is_spoken = [0], alone[:1], self._segmenter and self._segmenter.spoken
        for index, ((previous, word), both) in enumerate(zip(pairwise(alone), pairs, strict=True), 1):
            own, after = both[len(previous) :] if both.startswith(previous) else word, ""
            if is_spoken and word and both != previous + word and word in both and own.endswith(word):
                # A word can change how the number before it is said: "$5 million" is "five million dollars".
                before, _, after = both.rpartition(word)
                number = before.rstrip("▁Ġ")
                parts[-1], own = parts[-1].replace(previous, number, 1), before[len(number) :] + word
            owners.append(index)
            parts.append(own)
            if after:
                owners.append(index - 1)
                parts.append(after)
        return owners, parts


def _pairs(words: list[str]) -> Iterable[str]:
    return map(" ".join, pairwise(words))


def _moved(ends: list[int], expected: str, actual: str) -> list[int]:
    """Places in `expected`, as places in `actual`. Letters that were added, such as an ending, go to the left."""
    matcher = SequenceMatcher(None, expected, actual, autojunk=len(actual) > _EXACT_MATCH_CHARACTERS)
    steps = [step[1:] for step in matcher.get_opcodes() if step[0] != "insert"]
    steps.append((len(expected), len(expected) + 1, len(actual), len(actual)))
    starts, moved = [step[0] for step in steps], []
    for end in ends:
        start, stop, new_start, new_stop = steps[bisect_right(starts, end) - 1]
        place = new_start + (end - start) * (new_stop - new_start) // (stop - start)
        moved.append(place - actual.endswith(WORD_START, 0, place))  # A space belongs to the word after it.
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
    surprisals, orders = surprisal.astype(object), order.astype(object)
    surprisals[counts == 0] = orders[counts == 0] = None
    return scores._replace(surprisal=surprisals.tolist(), order=orders.tolist())
