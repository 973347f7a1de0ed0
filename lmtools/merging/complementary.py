"""Complementary back-off: where one model has not seen an n-gram, it backs off to the merged model M.

With h′ the context h without its oldest word, and βᵢ(h) the mass that model i leaves for unlisted words:

P̂ᵢ(w|h) = Pᵢ(w|h)                                    if model i lists w after h
        = βᵢ(h) · M(w|h′) / (1 − Σ M(v|h′))          otherwise, summing over the v that it lists
M(w|h)  = Σᵢ λᵢ(h) · P̂ᵢ(w|h)
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from lmtools.merging.union import Component, Union, own_rows
from lmtools.runtime.kernels import Doubles, Floats, kernel, prefetch_ahead
from lmtools.runtime.parallel import map_all, split
from lmtools.table.normalised_table import Level, NormalisedTable, backoff_weight, lower_leftover
from lmtools.table.trie import last_at_most

CONTEXTS_PER_RANGE = 1 << 15

ContextWeights = Callable[[range], Floats]
"""Gives λᵢ(h), as `[model, context]`, for a range of contexts."""


@kernel
def add_model(
    start: int, stop: int, merged: Level, model: Component, weights: Floats, prob: Floats, leftovers: Floats
) -> None:
    """Add λᵢ(h) · P̂ᵢ to `prob` and `leftovers`, for the union's contexts from `start` to `stop`."""
    own = last_at_most(model.union_row, 0, len(model.leftover), start - 1) + 1
    for context in range(start, stop):
        row, own_stop, next_own = own_rows(model.first, model.union_row, own, context)
        leftover = model.leftover[own] if row < own_stop else 1.0
        lower_listed = 0.0
        for listed in range(row, own_stop):
            lower_listed += merged.prob[merged.suffix[model.union_row[listed]]]
        lower_left = lower_leftover(merged, context, lower_listed)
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


def add_models(
    out: NormalisedTable, lower: NormalisedTable, models: Sequence[Component], weights: ContextWeights
) -> NormalisedTable:
    """Add the weighted models to `out`, from the unigrams up. They back off to `lower`, which may be `out`."""
    trie, root_weights = out.trie, weights(out.trie.rows(0))[:, 0]
    out.prob[trie.span(1)] += sum(w * model.unigrams for w, model in zip(root_weights, models, strict=True))

    def add(level: Level, contexts: range) -> None:
        for model, own_weights in zip(models, weights(contexts), strict=True):
            add_model(contexts.start, contexts.stop, level, model, own_weights, out.prob, out.leftover)

    for order in range(1, trie.order):
        if trie.rows(order).stop <= len(out.leftover):  # `out` may have no room for the top order.
            map_all(partial(add, lower.level(order)), split(trie.rows(order), CONTEXTS_PER_RANGE))
    return out


def _constant(weight: float) -> ContextWeights:
    return lambda contexts: np.full((1, len(contexts)), weight, np.float32)


def alone(union: Union, model: Component) -> NormalisedTable:
    """One model's own probabilities on the union's rows, without the top order. It backs off to itself."""
    own = union.zeros(max(union.trie.order - 1, 1))
    return add_models(own, own, [model], _constant(1))


def linear(union: Union, weights: Doubles) -> NormalisedTable:
    """Σ λᵢ Pᵢ(w|h) on every row."""
    merged = union.zeros(union.trie.order)
    for model, weight in zip(union.components, weights, strict=True):
        add_models(merged, alone(union, model), [model], _constant(weight))
    return merged


def history_weights(
    union: Union, weights: Doubles, tau: float, log_histories: Sequence[Floats] = ()
) -> ContextWeights:
    """λᵢ(h) ∝ λᵢ · Pᵢ(h)^τ, in which Pᵢ(h) stands in for the count that a model no longer has.

    A caller that has each model's ln Pᵢ(h) passes it in.
    """
    log_histories = log_histories or [alone(union, model).log_history() for model in union.components]
    log_weights = np.log(weights).astype(np.float32)[:, None]

    def of_contexts(contexts: range) -> Floats:
        log_history = np.stack([own[contexts.start : contexts.stop] for own in log_histories])
        scores = log_weights + np.float32(tau) * log_history
        shares: Floats = np.exp(scores - scores.max(axis=0))
        shares /= shares.sum(axis=0)
        return shares

    return of_contexts


def complementary(
    union: Union, weights: Doubles, tau: float, log_histories: Sequence[Floats] = (), order: int = 0
) -> NormalisedTable:
    """M with the `history_weights`. With an `order`, the longer rows get no values."""
    by_history = history_weights(union, weights, tau, log_histories)
    merged = union.zeros(order or union.trie.order)
    return add_models(merged, merged, union.components, by_history)
