"""A normalised model in the form that merging and pruning compute with.

Beside each row's probability it keeps each context's *leftover*, β(h): the mass of the words that are not listed
after h. Taking β as 1 − Σ P would lose it wherever the listed words hold nearly everything.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmtools.errors import FormatError
from lmtools.runtime.kernels import Doubles, Flags, Floats, Rows, gather, inline, kernel, prefetch_ahead
from lmtools.runtime.parallel import over_rows
from lmtools.table.backoff_table import BackoffTable, from_log10
from lmtools.table.trie import ROOT, Trie
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import ABSENT

TOLERANCE = 1e-5
"""A context whose total is this near to one is left as it is."""

SMALLEST_PROB = 1e-30


class Level(NamedTuple):
    """What a kernel needs to work on the contexts of one order."""

    first: Rows
    suffix: Rows
    prob: Floats
    leftover: Floats
    listed: Doubles
    """Σ P over the rows of each context one order lower."""


@inline
def listed_mass(level: Level, context: int) -> tuple[float, float]:
    """Σ P(w|h) and Σ P(w|h′) over the words listed after h."""
    listed = lower = 0.0
    for row in range(level.first[context], level.first[context + 1]):
        prefetch_ahead(level.prob, level.suffix, row)
        listed += level.prob[row]
        lower += level.prob[level.suffix[row]]
    return listed, lower


@inline
def lower_leftover(level: Level, context: int, lower_listed: float) -> float:
    """1 − Σ P(w|h′), given that sum over some of the words listed after h′. Exactly 0 if nothing is left."""
    if lower_listed < 0.5:
        return 1 - lower_listed
    shorter = level.suffix[context]
    return float(max(level.listed[shorter] - lower_listed, 0.0) + level.leftover[shorter])


@inline
def backoff_weight(leftover: float, lower_left: float) -> float:
    """α(h) = β(h) / (1 − Σ P(w|h′)). With nothing to back off to, any weight will do."""
    return min(leftover / lower_left, 1e38) if lower_left > 0 else 1.0


@inline
def _scale(level: Level, context: int, factor: float) -> None:
    for row in range(level.first[context], level.first[context + 1]):
        level.prob[row] *= factor


@kernel
def _sum_listed(start: int, stop: int, first: Rows, prob: Floats, listed: Doubles) -> None:
    for context in range(start, stop):
        total = 0.0
        for row in range(first[context], first[context + 1]):
            total += prob[row]
        listed[context] = total


@kernel
def _normalise(start: int, stop: int, level: Level) -> None:
    """Turn the back-off weights in `level.leftover` into leftovers, and mend totals that are not one.

    The listed probabilities stay if they leave room, and are scaled otherwise.
    """
    for context in range(start, stop):
        listed, lower = listed_mass(level, context)
        lower_left = lower_leftover(level, context, lower)
        leftover = level.leftover[context] * lower_left
        if abs(listed + leftover - 1) > TOLERANCE:
            if listed == 0 or (listed < 0.999 and lower_left > 0):
                leftover = 1 - listed
            else:
                _scale(level, context, 1 / (listed + leftover))
                leftover /= listed + leftover
        if listed == 0 and lower_left == 0:
            _copy_lower(level, context)
            leftover = 0.0
        level.leftover[context] = leftover


@inline
def _copy_lower(level: Level, context: int) -> None:
    for row in range(level.first[context], level.first[context + 1]):
        level.prob[row] = level.prob[level.suffix[row]]


@kernel
def _backoff_weights(start: int, stop: int, level: Level, backoff: Floats) -> None:
    for context in range(start, stop):
        listed, lower = listed_mass(level, context)
        lower_left = lower_leftover(level, context, lower)
        if lower_left == 0 and listed > 0 and level.leftover[context] > 0:
            _scale(level, context, 1 / listed)
            level.leftover[context] = 0
        childless = level.first[context] == level.first[context + 1]
        backoff[context] = 1.0 if childless else backoff_weight(level.leftover[context], lower_left)


@kernel
def _add_dropped(
    start: int, stop: int, first: Rows, prob: Floats, keep: Flags, old: Rows, leftover: Floats
) -> None:
    for context in range(start, stop):
        dropped = 0.0
        for row in range(first[old[context]], first[old[context] + 1]):
            dropped += prob[row] * (not keep[row])
        leftover[context] += dropped


@kernel
def _chain(start: int, stop: int, first: Rows, log_prob: Floats) -> None:
    for context in range(start, stop):
        for row in range(first[context], first[context + 1]):
            log_prob[row] += log_prob[context]


@dataclass(frozen=True, eq=False)
class NormalisedTable:
    """For every context, Σ `prob` over its rows + `leftover` = 1. `<s>` has probability zero."""

    vocabulary: Vocabulary
    trie: Trie
    prob: Floats
    leftover: Floats

    @classmethod
    def of(cls, table: BackoffTable) -> "NormalisedTable":
        """Any model, normalised, and without the rows that run across sentences."""
        table = within_sentences(table)
        normalised = cls(
            table.vocabulary, table.trie, from_log10(table.log10_prob), from_log10(table.log10_backoff)
        )
        normalised.leftover[ROOT] = 0
        if table.vocabulary.bos != ABSENT:
            normalised.prob[table.vocabulary.bos + 1] = 0
        unigrams = normalised.prob[normalised.trie.span(1)]
        total = unigrams.sum(dtype=np.float64)
        if total == 0:
            raise FormatError("every word of the model has probability zero; build the model again")
        if abs(total - 1) > TOLERANCE / 10:
            unigrams /= total
        for order in range(1, normalised.trie.order):
            over_rows(_normalise, normalised.trie.rows(order), normalised.level(order))
        return normalised

    def level(self, order: int) -> Level:
        """For kernels over the contexts of an order from 1. The contexts below must have their final values."""
        listed = np.empty(self.trie.starts[order], np.float64)
        over_rows(_sum_listed, self.trie.rows(order - 1), self.trie.first, self.prob, listed)
        return Level(self.trie.first, self.trie.suffix, self.prob, self.leftover, listed)

    def log_history(self) -> Floats:
        """ln P(h) for every context, by the chain rule. A leading `<s>` is as likely as `</s>`."""
        trie, vocabulary = self.trie, self.vocabulary
        log_prob = np.maximum(self.prob[: trie.context_count], np.float32(SMALLEST_PROB))
        np.log(log_prob, out=log_prob)
        log_prob[ROOT] = 0
        if vocabulary.bos != ABSENT and trie.order > 1:
            log_prob[vocabulary.bos + 1] = log_prob[vocabulary.eos + 1] if vocabulary.eos != ABSENT else 0
        for order in range(1, trie.order - 1):
            over_rows(_chain, trie.rows(order), trie.first, log_prob)
        return log_prob

    def select(self, keep: Flags) -> "NormalisedTable":
        """The kept rows, as `Trie.select` takes them. The mass of the others goes to their contexts' leftovers."""
        trie, old = self.trie.select(keep)
        leftover = gather(self.leftover, old[: trie.context_count])
        over_rows(_add_dropped, range(trie.context_count), self.trie.first, self.prob, keep, old, leftover)
        return NormalisedTable(self.vocabulary, trie, gather(self.prob, old), leftover)

    def into_table(self, record: Mapping[str, str]) -> BackoffTable:
        """The model with its back-off weights. The table takes over `prob`, so this object is used up."""
        backoff = np.ones(self.trie.context_count, np.float32)
        for order in range(1, self.trie.order):
            over_rows(_backoff_weights, self.trie.rows(order), self.level(order), backoff)
        return BackoffTable.from_linear(self.vocabulary, self.trie, self.prob, backoff, record)


def within_sentences(table: BackoffTable) -> BackoffTable:
    """The model without n-grams that hold `<s>` after another word or `</s>` before one."""
    trie, vocabulary = table.trie, table.vocabulary
    if trie.order == 1:
        return table
    crossing = trie.word[trie.span(2)] == vocabulary.bos
    if vocabulary.eos != ABSENT:
        after_end = trie.first[vocabulary.eos + 1 : vocabulary.eos + 3] - trie.starts[2]
        crossing[after_end[0] : after_end[1]] = True
    if not crossing.any():
        return table
    keep = np.ones(trie.size, bool)
    keep[trie.span(2)] = ~crossing
    trie.drop_dependents(keep)
    return table.select(keep)
