"""How often text is expected to hold each n-gram, worked out from the model alone."""

from typing import NamedTuple, NewType

import numpy as np

from lmtools.runtime.kernels import Doubles, Floats, Rows, inline, int64, kernel, prefetch_ahead, uint32
from lmtools.runtime.parallel import in_turn, over_rows
from lmtools.table.normalised_table import Level, NormalisedTable, backoff_weight, listed_mass, lower_leftover
from lmtools.table.trie import ROOT
from lmtools.text.word_table import ABSENT

Frequencies = NewType("Frequencies", NormalisedTable)
"""A table whose contexts sum to H(h), the probability that the history ends in h, rather than to one.

`prob` is J(h,w), that w follows too. `leftover` is Φ(h), that an unlisted word does.
"""

RAREST = 1e-20
"""The least frequency of a context, so that even one that cannot be reached keeps its distribution."""

_SENTENCE_RATE = 0.05
"""Sentences per word, for a model with `<s>` and no `</s>`."""

_MAX_BACKOFF = 1e4
"""A larger weight would magnify rounding errors."""

_SETTLED = 0.01
"""By default, the iteration ends when a pass moves the word frequencies by less than this in all."""

_PLAIN_PASSES, _MAX_PASSES = 8, 40
"""After so many passes beyond the model's order, the iteration starts to average, and gives up."""


class Interpolated(NamedTuple):
    """A model as P(w|h) = own(h,w) + backoff(h) · P(w|h′). In a true back-off model, `own` may be negative."""

    first: Rows
    suffix: Rows
    prob: Floats
    leftover: Floats
    own: Floats
    backoff: Floats

    @classmethod
    def of(cls, table: NormalisedTable) -> "Interpolated":
        trie = table.trie
        own, backoff = np.zeros(trie.size, np.float32), np.zeros(trie.context_count, np.float32)
        for order in range(1, trie.order):
            over_rows(_split, trie.rows(order), table.level(order), own, backoff, size=1 << 14)
        return cls(trie.first, trie.suffix, table.prob, table.leftover, own, backoff)


@kernel
def _split(start: int, stop: int, level: Level, own: Floats, backoff: Floats) -> None:
    for context in range(start, stop):
        weight = 1.0
        if level.first[context] < level.first[context + 1]:
            lower_left = lower_leftover(level, context, listed_mass(level, context)[1])
            weight = min(backoff_weight(level.leftover[context], lower_left), _MAX_BACKOFF)
        backoff[context] = weight
        for row in range(level.first[context], level.first[context + 1]):
            own[row] = level.prob[row] - weight * level.prob[level.suffix[row]]


@inline
def at_or_zero(values: Doubles, row: int) -> float:
    """Read a sum over longer n-grams. The longest rows have none, so the array stops before them."""
    return float(values[row]) if row < len(values) else 0.0


@kernel
def _advance(
    start: int,
    stop: int,
    model: Interpolated,
    joint: Floats,
    unlisted: Floats,
    extra: tuple[Doubles, Doubles],
) -> None:
    """Let one more word follow the contexts of an order: from H(h), which is in `joint`, find J(h,w) and Φ(h).

    A context h is visited when it is the longest that matches, and when a longer one, vh, backs off to it. So its
    visits are A(h) = H(h) + Σ [A(vh) · α(vh) − H(vh)]. The longer contexts also predict w by themselves, as often as
    E(h,w) = Σ [A(vh) · own(vh,w) + E(vh,w)]. Then J(h,w) = A(h) · P(w|h) + E(h,w). `extra` holds those two sums.
    """
    extra_visits, extra_joint = extra
    for context in range(uint32(start), uint32(stop)):
        visits = max(joint[context] + at_or_zero(extra_visits, context), RAREST)
        extra_visits[uint32(model.suffix[context])] += visits * model.backoff[context] - joint[context]
        unlisted[context] = visits * model.leftover[context]
        for row in range(uint32(model.first[context]), uint32(model.first[context + 1])):
            prefetch_ahead(extra_joint, model.suffix, int64(row))
            longer = at_or_zero(extra_joint, row)
            joint[row] = max(visits * model.prob[row] + longer, RAREST * model.prob[row])
            extra_joint[uint32(model.suffix[row])] += visits * model.own[row] + longer


def _as_histories(table: NormalisedTable, joint: Floats) -> None:
    """Turn the frequencies of the last words said into those of histories: after `</s>` comes `<s>`."""
    bos, eos = table.vocabulary.bos, table.vocabulary.eos
    joint[ROOT] = joint[table.trie.span(1)].sum(dtype=np.float64)
    if bos != ABSENT:
        joint[bos + 1] = joint[eos + 1] if eos != ABSENT else _SENTENCE_RATE * joint[ROOT]
        joint[ROOT] += joint[bos + 1] if eos == ABSENT else 0


def _as_frequencies(table: NormalisedTable, joint: Floats, unlisted: Floats) -> Frequencies:
    """Wrap the arrays. `<s>` has served as a history, but it is never predicted."""
    if table.vocabulary.bos != ABSENT:
        joint[table.vocabulary.bos + 1] = 0
    return Frequencies(NormalisedTable(table.vocabulary, table.trie, joint, unlisted))


class Novelty(NamedTuple):
    """How often a text breaks off a context that the model expects, leaving only a shorter one."""

    of_words: float
    """The chance that a word is one that the model lacks."""
    of_ngrams: float
    """The chance, for each word further back, that the model has not seen it there."""


def stationary(
    table: NormalisedTable, tolerance: float = _SETTLED, novelty: Novelty | None = None
) -> Frequencies:
    """The frequencies in endless text drawn from a model of order 2 or more, by power iteration."""
    trie, model, words = table.trie, Interpolated.of(table), table.trie.span(1)
    joint, unlisted = np.zeros(trie.size, np.float32), np.zeros(trie.context_count, np.float32)
    extra_visits, extra_joint = np.zeros(trie.starts[-3]), np.zeros(trie.context_count)
    joint[words] = table.prob[words]
    for done in range(trie.order + _MAX_PASSES):
        # Sentences of one length, as from a grammar, would cycle for ever without averaging.
        before = joint[: trie.size if done >= trie.order + _PLAIN_PASSES else words.stop].copy()
        _as_histories(table, joint)
        if novelty:
            joint[words][np.arange(len(table.vocabulary)) != table.vocabulary.bos] *= 1 - novelty.of_words
            joint[words.stop : trie.context_count] *= 1 - novelty.of_ngrams
        for order in range(min(done + 1, trie.order - 1), -1, -1):
            rows = trie.rows(order)
            in_turn(_advance, rows, model, joint, unlisted, (extra_visits, extra_joint))
        settled = np.abs(joint[words] - before[words]).sum() < tolerance * joint[words].sum()
        if (settled and done >= trie.order) or done == trie.order + _MAX_PASSES - 1:
            break
        if done >= trie.order + _PLAIN_PASSES:
            joint += before
            joint /= 2
        extra_visits[:] = extra_joint[:] = 0
    return _as_frequencies(table, joint, unlisted)


@kernel
def _chain(start: int, stop: int, first: Rows, prob: Floats, joint: Floats, unlisted: Floats) -> None:
    for context in range(start, stop):
        history = max(joint[context], RAREST)
        unlisted[context] *= history
        for row in range(first[context], first[context + 1]):
            joint[row] = history * prob[row]


def chain_rule(table: NormalisedTable) -> Frequencies:
    """The frequencies if each order of a model is an estimate in its own right: J(h,w) = P(h) · P(w|h)."""
    trie, joint, unlisted = table.trie, table.prob.copy(), table.leftover.copy()
    _as_histories(table, joint)
    for order in range(1, trie.order):
        over_rows(_chain, trie.rows(order), trie.first, table.prob, joint, unlisted)
    return _as_frequencies(table, joint, unlisted)


def overshoot(table: NormalisedTable) -> float:
    """By how much, in all, the listed bigrams make words more frequent than the unigrams say they are.

    Near zero if the unigrams are word frequencies. Those of Kneser-Ney, and of a refitted model, are not.
    """
    trie, bigrams = table.trie, table.trie.span(2)
    history = table.prob[: trie.starts[2]].copy()
    _as_histories(table, history)
    joint = history[trie.prefixes(trie.rows(2))] * table.prob[bigrams]
    implied = np.bincount(trie.suffix[bigrams], joint, len(history))
    return float(np.maximum(implied - table.prob[: len(history)], 0).sum())
