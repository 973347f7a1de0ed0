"""Complementary back-off: where one model has not seen an n-gram, it backs off to the merged model M.

P̂ᵢ(w|h) = Pᵢ(w|h)                                    if model i lists w after h
        = βᵢ(h) · M(w|h′) / (1 − Σ M(v|h′))          otherwise, summing over the v that it lists
M(w|h)  = Σᵢ λᵢ(h) · P̂ᵢ(w|h)
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from lmtools.merging.union import Component, Union, own_rows
from lmtools.runtime.kernels import Doubles, Floats, Rows, inline, kernel, prefetch_ahead
from lmtools.runtime.parallel import map_all, split
from lmtools.table.normalised_table import Level, NormalisedTable, backoff_weight, lower_leftover
from lmtools.table.trie import last_at_most

CONTEXTS_PER_RANGE = 1 << 15

ContextWeights = Callable[[int, range], Floats]
"""Gives λᵢ(h), as `[model, context]`, for some contexts of an order. Order 0 is the root alone."""


@inline
def _lower_left(merged: Level, model: Component, context: int, start: int, stop: int) -> float:
    """1 − Σ M(v|h′) over a model's rows after a context of the union."""
    lower_listed = 0.0
    for row in range(start, stop):
        lower_listed += merged.prob[merged.suffix[model.union_row[row]]]
    return lower_leftover(merged, context, lower_listed)


@kernel
def _backoffs(contexts: Rows, merged: Level, model: Component, backoff: Floats) -> None:
    for i, context in enumerate(contexts):
        own = last_at_most(model.union_row, 0, len(model.leftover), context)
        start, stop, _ = own_rows(model.first, model.union_row, own, context)
        if start < stop:
            backoff[i] = backoff_weight(model.leftover[own], _lower_left(merged, model, context, start, stop))


def merged_backoffs(union: Union, merged: Level, contexts: Rows) -> Floats:
    """βᵢ(h) / (1 − Σ M(v|h′)), as `[model, context]`, for any contexts of the level's order."""
    distinct, places = np.unique(contexts, return_inverse=True)
    backoff = np.ones((len(union.components), len(distinct)), np.float32)
    for model, own in zip(union.components, backoff, strict=True):
        _backoffs(distinct, merged, model, own)
    return backoff[:, places]


@kernel
def add_model(
    start: int, stop: int, merged: Level, model: Component, weights: Floats, prob: Floats, leftovers: Floats
) -> None:
    """Add λᵢ(h) · P̂ᵢ to `prob` and `leftovers`, for the union's contexts from `start` to `stop`."""
    own = last_at_most(model.union_row, 0, len(model.leftover), start - 1) + 1
    for context in range(start, stop):
        row, own_stop, next_own = own_rows(model.first, model.union_row, own, context)
        leftover = model.leftover[own] if row < own_stop else 1.0
        lower_left = _lower_left(merged, model, context, row, own_stop)
        weight = np.float64(weights[context - start])
        backoff = weight * backoff_weight(leftover, lower_left)
        if lower_left == 0 and leftover < 1:  # No word can take the leftover, so the listed ones share it.
            weight /= 1 - leftover
        lower_listed = 0.0
        for union_row in range(merged.first[context], merged.first[context + 1]):
            prefetch_ahead(merged.prob, merged.suffix, union_row)
            lower = merged.prob[merged.suffix[union_row]]
            lower_listed += lower
            if row < own_stop and model.union_row[row] == union_row:
                prob[union_row] += weight * model.prob[row]
                row += 1
            else:
                prob[union_row] += backoff * lower
        leftovers[context] += backoff * lower_leftover(merged, context, lower_listed)
        own = next_own


def _add_models(
    out: NormalisedTable,
    lower: NormalisedTable,
    models: Sequence[Component],
    weights: ContextWeights,
    top_order: int,
) -> None:
    """Add the weighted models to `out`, from the unigrams up. They back off to `lower`, which may be `out`."""
    trie = out.trie
    root_weights = weights(0, trie.rows(0))[:, 0]
    out.prob[trie.span(1)] += sum(
        weight * model.unigrams for weight, model in zip(root_weights, models, strict=True)
    )

    def add(order: int, level: Level, contexts: range) -> None:
        for model, own_weights in zip(models, weights(order, contexts), strict=True):
            add_model(contexts.start, contexts.stop, level, model, own_weights, out.prob, out.leftover)

    for order in range(1, top_order):
        map_all(partial(add, order, lower.level(order)), split(trie.rows(order), CONTEXTS_PER_RANGE))


def _constant(weight: float) -> ContextWeights:
    return lambda order, contexts: np.full((1, len(contexts)), weight, np.float32)


def blend(
    union: Union, models: Sequence[Component], weights: ContextWeights, top_order: int
) -> NormalisedTable:
    """M for some of the union's models. Only the rows up to `top_order` get their values."""
    merged = union.zeros(top_order)
    _add_models(merged, merged, models, weights, top_order)
    return merged


def alone(union: Union, model: Component) -> NormalisedTable:
    """One model's own probabilities on the union's contexts: it backs off to itself."""
    return blend(union, [model], _constant(1), max(union.trie.order - 1, 1))


def linear(union: Union, weights: Doubles) -> NormalisedTable:
    """Σ λᵢ Pᵢ(w|h) on every row."""
    merged = union.zeros(union.trie.order)
    for model, weight in zip(union.components, weights, strict=True):
        _add_models(merged, alone(union, model), [model], _constant(weight), union.trie.order)
    return merged


def complementary(union: Union, weights: Doubles, tau: float) -> NormalisedTable:
    """M for all the union's models."""
    histories = [alone(union, model).log_history() for model in union.components]
    return blend(union, union.components, history_weights(histories, weights, tau), union.trie.order)


def history_weights(histories: Sequence[Floats], weights: Doubles, tau: float) -> ContextWeights:
    """λᵢ(h) ∝ λᵢ · Pᵢ(h)^τ, given each ln Pᵢ(h). It stands in for the count that a model no longer has."""
    log_weights = np.log(weights).astype(np.float32)[:, None]

    def of_contexts(order: int, contexts: range) -> Floats:
        scores = log_weights + np.float32(tau) * np.stack(
            [h[contexts.start : contexts.stop] for h in histories]
        )
        scores = np.exp(scores - scores.max(axis=0))
        shares: Floats = scores / scores.sum(axis=0)
        return shares

    return of_contexts
