"""Hot words: a bonus for listed words and phrases, found by an Aho-Corasick automaton over the letters.

The bonus is lent letter by letter, so that a hypothesis survives until the phrase is whole, and is taken back if
the phrase breaks off.
"""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lmtools.errors import FormatError, UsageError
from lmtools.files.reading import File, display_name
from lmtools.files.tables import delimiter_of, is_named_as_table, table_rows
from lmtools.model.language_model import LanguageModel
from lmtools.runtime.kernels import Doubles, Floats, Ids, Longs, inline, int64
from lmtools.speech.ctc.letter_model import BOUNDARY
from lmtools.speech.ctc.spelling import FOREIGN, SILENT, Spelling
from lmtools.speech.ctc.weights import Weights
from lmtools.table.phrase_trie import NO_ARC, build_phrase_trie, find_arc
from lmtools.table.scoring import BREAK
from lmtools.text.listing import first_few
from lmtools.text.typed_text import strip_punctuation, typed_lines
from lmtools.text.word_table import ABSENT

log = logging.getLogger(__name__)

HotWordList = File | Iterable[str] | Mapping[str, float]
"""A file; the words and phrases; or the weight of each."""

DEFAULT_WEIGHT = 14.0
MAX_WEIGHT = 1000
MAX_CHARACTERS = 2_000_000

_LOG_FLOOR = -8.0
"""A hot word counts as at least this likely, as a natural logarithm, before it gets its weight."""

_FULL_LENGTH = 10
"""A phrase with fewer letters gets that much less of its weight, since it is more often heard by mistake."""

NO_MATCH = 0
"""The root: no phrase has begun."""


class HotWords(NamedTuple):
    """A trie of the phrases. The other arrays have a value for each node."""

    keys: Longs
    fallback: Ids
    """The node of the longest suffix of this node's letters that begins a phrase."""
    bonus: Floats
    """What is earned on reaching the node."""
    loan: Floats
    """The part of later bonuses that is lent while a hypothesis is at the node."""
    first_node: int
    """Where an utterance starts, which is as if after a boundary."""

    @classmethod
    def of(cls, phrases: Sequence[Ids], bonuses: Doubles) -> "HotWords":
        """Each phrase is given as its symbols, with any boundaries that must surround it."""
        lengths = np.array([len(phrase) for phrase in phrases], np.int64)
        first, symbols = np.append(0, np.cumsum(lengths)), np.concatenate([np.empty(0, np.int32), *phrases])
        keys, node_after = build_phrase_trie(first, symbols, np.zeros(len(phrases), np.int32), 1)
        whole, share = np.zeros((2, len(keys) + 1))
        np.maximum.at(whole, node_after[first[1:] - 1], bonuses)
        depth = np.arange(len(symbols)) - np.repeat(first[:-1], lengths)
        np.maximum.at(share, node_after, depth * np.repeat(bonuses / np.maximum(lengths - 1, 1), lengths))
        fallback, bonus, earned = [NO_MATCH], [0.0], [0.0]
        node_of = {key: node for node, key in enumerate(keys.tolist(), 1)}
        for key, node in node_of.items():
            parent, symbol = divmod(key, 1 << 32)
            shorter = fallback[parent]
            while shorter and shorter << 32 | symbol not in node_of:
                shorter = fallback[shorter]
            fallback.append(node_of.get(shorter << 32 | symbol, NO_MATCH) if parent else NO_MATCH)
            bonus.append(max(whole[node] - earned[parent], bonus[fallback[node]]))
            earned.append(earned[parent] + bonus[node])
        loan = np.maximum(share - earned, 0).astype(np.float32)
        return cls(
            keys,
            np.array(fallback, np.int32),
            np.array(bonus, np.float32),
            loan,
            node_of.get(BOUNDARY, NO_MATCH),
        )


@inline
def next_hot_node(hot: HotWords, node: int, symbol: int) -> int:
    while len(hot.keys):
        arc = find_arc(hot.keys, node, symbol)
        if arc != NO_ARC:
            return arc + 1
        if node == NO_MATCH:
            break
        node = int64(hot.fallback[node])
    return NO_MATCH


def read_hot_words(source: HotWordList, weight: float, encoding: str) -> dict[str, float]:
    """Each phrase and its weight. A line of a file holds a phrase, and perhaps a tab and its own weight."""
    if isinstance(source, str | os.PathLike):
        source = _listed_weights(source, weight, encoding)
    weights = dict(source) if isinstance(source, Mapping) else dict.fromkeys(source, weight)
    if not all(0 <= own <= MAX_WEIGHT for own in weights.values()):
        raise UsageError(f"the weight of a hot word runs from 0 to {MAX_WEIGHT:,}, as in --hotword-weight 8")
    if sum(map(len, weights)) > MAX_CHARACTERS:
        raise UsageError(f"hot words are limited to {MAX_CHARACTERS:,} characters; put so many in the model")
    return weights


def _listed_weights(file: File, default: float, encoding: str) -> dict[str, float]:
    name, lines = display_name(file), [line.strip() for line in typed_lines(file, encoding)]
    is_table = is_named_as_table(file)
    weights = {}
    for line, (phrase, *rest) in table_rows(
        lines, name, (is_table and delimiter_of(lines)) or "\t", quotes=is_table
    ):
        own = " ".join(filter(None, rest))
        try:
            weights[phrase] = float(own) if own else default
        except ValueError:
            raise FormatError(
                f"{name}:{line}: {own[:40]!r} is not a weight; "
                "write a phrase on each line, and perhaps a tab and a weight"
            ) from None
    return weights


def _spell(phrase: str, spelling: Spelling) -> Ids:
    """A phrase's symbols, with a boundary after each word. There are none if the alphabet cannot spell it."""
    symbols = spelling.symbols(" ".join(phrase.split()) + " ")
    if FOREIGN in symbols:
        symbols = spelling.symbols(strip_punctuation(phrase) + " ")
    return symbols if FOREIGN not in symbols and (symbols > BOUNDARY).any() else symbols[:0]


class HotPhrases:
    """The listed phrases, spelt in one alphabet, with what one model makes of them."""

    def __init__(self, weights: Mapping[str, float], model: LanguageModel, spelling: Spelling) -> None:
        spelt = {phrase: _spell(phrase, spelling) for phrase in weights if phrase.strip()}
        if unspellable := [phrase for phrase, symbols in spelt.items() if not len(symbols)]:
            problem = f"the alphabet cannot spell {len(unspellable):,} of the hot words ({first_few(unspellable, 3)})"
            if len(unspellable) == len(spelt):
                raise UsageError(f"{problem}; write them as they are spoken")
            log.warning(f"{problem}, so they cannot be written; spell them as they are spoken")
        self._phrases = [symbols[symbols != SILENT] for symbols in spelt.values() if len(symbols)]
        self._weights = [
            weights[phrase] * (1 if spelling.is_unspaced else min((len(symbols) - 1) / _FULL_LENGTH, 1))
            for phrase, symbols in spelt.items()
            if len(symbols)
        ]
        symbols = np.concatenate([np.empty(0, np.int32), *self._phrases])
        entries, sizes = (
            spelling.entries(symbols),
            [np.count_nonzero(one == BOUNDARY) for one in self._phrases],
        )
        starts, phrase_of = np.cumsum([0, *sizes])[:-1], np.repeat(np.arange(len(sizes)), sizes)
        stream = np.insert(entries, starts, BREAK)
        log_prob = model.score_ids(stream).log10_prob[stream != BREAK] * np.log(10)
        is_unknown = (entries == ABSENT) | (log_prob < -200)
        log_prob[is_unknown] = (
            spelling.letter_model.score_words(symbols)[is_unknown] if is_unknown.any() else 0
        )
        self._log_prob, self._oovs = (np.bincount(phrase_of, values) for values in (log_prob, is_unknown))
        self._is_unspaced = spelling.is_unspaced

    def automaton(self, weights: Weights) -> HotWords:
        """A phrase that is rarer than `_LOG_FLOOR` is first raised to that, and then gets its weight."""
        log_prob = self._log_prob + self._oovs * weights.log_oov_rate
        bonuses = weights.alpha * np.maximum(_LOG_FLOOR - log_prob, 0) + self._weights
        if self._is_unspaced:
            return HotWords.of([phrase[phrase != BOUNDARY] for phrase in self._phrases], bonuses)
        return HotWords.of([np.append(np.int32(BOUNDARY), phrase) for phrase in self._phrases], bonuses)
