"""The default merge: complementary back-off, turning to linear interpolation where a model is too sure of itself.

Complementary back-off hands a context to the model that knows it. If that model leaves too little mass for new words,
as one of repeated text does, then so does the merge. Linear interpolation always keeps the other models' shares.
So each context takes as much of the linear merge as it needs to make up the missing mass.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from lmtools.merging.complementary import (
    CONTEXTS_PER_RANGE,
    ContextWeights,
    add_models,
    alone,
    history_weights,
)
from lmtools.merging.union import Component, Union
from lmtools.pruning.confidence import Doubt, density, unseen_rate
from lmtools.runtime.kernels import Doubles, Floats
from lmtools.runtime.parallel import map_all, split
from lmtools.table.normalised_table import NormalisedTable

CAUTIOUS_NOTE = "linear where a model is too sure"
"""How a model's record names this merge."""

_DUE_LEFTOVER = 0.8
"""What a context that was seen once should leave for new words."""

# The curves below were chosen on held-out text. Each is some inputs, and then the outputs between which to interpolate.
_CORRECTION_BY_DOUBT = (0.52, 0.62), (1, 0)
_POWER_BY_DOUBT = (0.34, 0.42), (0.1, 1.15)
_POWER_BY_LOG10_NGRAMS = (4.7, 5.35), (0.25, 1.15)
_UNSEEN_FACTOR_BY_DENSITY = (0.005, 0.02), (0, 8)
_POWER_BY_DENSITY = (0.005, 0.02), (1.15, 0.1)


class Overconfidence:
    """How much leftover one model's contexts lack."""

    def __init__(self, table: NormalisedTable) -> None:
        self._doubts = [Doubt.of(table, order) for order in range(1, table.trie.order)]
        self._highest_power = min(
            np.interp(np.log10(max(table.trie.counts)), *_POWER_BY_LOG10_NGRAMS),
            np.interp(density(table), *_POWER_BY_DENSITY),
        )
        # A context that lists all of its model's words has no leftover, yet the other models know more words.
        self._least_due = float(np.interp(density(table), *_UNSEEN_FACTOR_BY_DENSITY) * unseen_rate(table))

    def __bool__(self) -> bool:
        """Whether any context may lack some."""
        corrections = [np.interp(doubt.discounted, *_CORRECTION_BY_DOUBT) for doubt in self._doubts]
        return any([self._least_due, *corrections])

    def missing(self, order: int, leftover: Floats) -> tuple[Floats, float]:
        """What the leftovers of some contexts of an order lack, and how unreliable the model is there, from 0 to 1.

        The due leftover falls as a power of the evidence for the context, counted in contexts that were seen once.
        It falls slowly in a model of little or repeated text, whose evidence is worth less than it seems.
        """
        discounted, usual = self._doubts[order - 1] if order <= len(self._doubts) else (1.0, 1.0)
        power = float(min(np.interp(discounted, *_POWER_BY_DOUBT), self._highest_power))
        # This ratio is below one if the model interpolates with a lower order that is just as sure of the word.
        power *= usual / discounted
        evidence = usual * (1 - leftover) / np.maximum((1 - usual) * leftover, 1e-12)
        due = _DUE_LEFTOVER / np.maximum(evidence, 1) ** power
        missing = float(np.interp(discounted, *_CORRECTION_BY_DOUBT)) * np.maximum(due - leftover, 0)
        return np.maximum(missing, min(self._least_due, _DUE_LEFTOVER) - leftover), max(1 - power, 0)


def _leftovers(model: Component, contexts: range) -> Floats:
    """A model's leftover after each of some contexts of the union. It is one where the model lists nothing."""
    own_contexts = model.union_row[: len(model.leftover)]
    start, stop = np.searchsorted(own_contexts, np.array([contexts.start, contexts.stop], np.int32))
    leftover = np.ones(len(contexts), np.float32)
    leftover[own_contexts[start:stop] - contexts.start] = model.leftover[start:stop]
    return leftover


def _linear_shares(
    union: Union, weights: Doubles, by_history: ContextWeights, models: Sequence[Overconfidence]
) -> Floats:
    """For each context, the share of it that is merged linearly."""
    shares = np.zeros(union.trie.context_count, np.float32)

    def fill(order: int, contexts: range) -> None:
        trust = by_history(contexts)
        leftovers = np.stack([_leftovers(model, contexts) for model in union.components])
        results = [model.missing(order, own) for model, own in zip(models, leftovers, strict=True)]
        missing, unreliability = map(np.array, zip(*results, strict=True))
        missing *= trust
        gained = ((weights.astype(np.float32)[:, None] - trust) * leftovers).sum(axis=0)
        share = shares[contexts.start : contexts.stop]
        np.divide(np.minimum(missing.sum(axis=0), gained), gained, out=share, where=gained > 1e-6)
        # Where every model is too sure, merging linearly gains no leftover, but its lower orders are still safer.
        np.maximum(share, unreliability.astype(np.float32) @ missing / _DUE_LEFTOVER, out=share)

    for order in range(1, union.trie.order):
        map_all(partial(fill, order), split(union.trie.rows(order), CONTEXTS_PER_RANGE))
    return shares


def cautious_merge(
    union: Union, weights: Doubles, tau: float, models: Sequence[Overconfidence]
) -> NormalisedTable:
    """M(w|h) = s(h) · Σ λᵢ Pᵢ(w|h) + (1 − s(h)) · Σ λᵢ(h) P̂ᵢ(w|h), where s is the linear share."""
    by_history = history_weights(union, weights, tau)
    shares, merged = _linear_shares(union, weights, by_history, models), union.zeros(union.trie.order)

    def linear_part(weight: float, contexts: range) -> Floats:
        return np.float32(weight) * shares[None, contexts.start : contexts.stop]

    def complementary_part(contexts: range) -> Floats:
        return by_history(contexts) * (np.float32(1) - shares[contexts.start : contexts.stop])

    for model, weight in zip(union.components, weights, strict=True):
        add_models(merged, alone(union, model), [model], partial(linear_part, weight))
    return add_models(merged, merged, union.components, complementary_part)
