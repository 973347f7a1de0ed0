"""A merge whose weights depend on the order, and on what each model knows of the context.

M(w|h) = Σᵢ [ Σₛ πᵢₛ(h) · Qᵢₛ(w|h) + πᵢ(h) · M(w|h′) ]

The *parts* of model i are its shapes Qᵢₛ, which `listings` defines, and the merged lower order.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from lmtools.merging.complementary import CONTEXTS_PER_RANGE, add_model, alone
from lmtools.merging.held_out import Matches
from lmtools.merging.listings import SHAPES, Listed, Lister, Listing
from lmtools.merging.union import Union
from lmtools.merging.weight_fitting import OrderTerms, part_weights
from lmtools.runtime.kernels import Doubles, Floats, Rows, gather
from lmtools.runtime.parallel import map_all, split
from lmtools.table.normalised_table import Level, NormalisedTable

LOWER_ORDER, PARTS = SHAPES, SHAPES + 1
FEATURES = 7
BIAS, TRUST, COMMONNESS, UNSEEN, WORDS_LISTED, LOWER_MASS, OWN_MASS = range(FEATURES)
"""The features of a context in a model. The coefficient of `BIAS` is ln λᵢ, and that of `TRUST` is `TRUST_UNIT` · τ."""
TRUST_UNIT = 3

_START_SHARES = np.array([1, 0.1, 0.1], np.float32)[:, None]
"""Before fitting, the first shape has most of the weight, so that each model is nearly itself."""


def listers_of(union: Union) -> tuple[list[Lister], list[Floats]]:
    """For each model, backing off to itself: its lister, and its ln P(h) for every context."""
    listers, log_histories = [], []
    for model in union.components:
        own = alone(union, model)
        listers.append(Lister(union, model, own.prob))
        log_histories.append(own.log_history())
    return listers, log_histories


def _describe(
    log_histories: Sequence[Floats], listings: Sequence[Listing], order: int, contexts: Rows
) -> tuple[Floats, Floats]:
    """The features `[model, feature, context]` and offsets `[model, part, context]` of contexts of one order.

    The features are scaled to a spread of about one, and bounded, so that no unusual context gets a wild weight.
    """
    features = np.empty((len(listings), FEATURES, len(contexts)), np.float32)
    offsets = np.empty((len(listings), PARTS, len(contexts)), np.float32)
    log_history = np.stack([gather(own, contexts) for own in log_histories])
    likeliest = log_history.max(axis=0)
    for listing, history, feature, offset in zip(listings, log_history, features, offsets, strict=True):
        with np.errstate(divide="ignore"):
            offset[:SHAPES] = np.log(listing.shape_totals * _START_SHARES)
        offset[LOWER_ORDER] = np.log(np.maximum(1 - listing.shape_totals[0], 1e-4))
        feature[BIAS] = 1
        feature[TRUST] = np.maximum(history - likeliest, -15) / TRUST_UNIT
        feature[COMMONNESS] = np.clip((likeliest + 4) / 3 + order, -4, 4)
        feature[UNSEEN] = listing.size == 0
        feature[WORDS_LISTED] = np.log1p(listing.size, dtype=np.float32) / 2 - 0.7
        feature[LOWER_MASS] = np.maximum(offset[LOWER_ORDER], -5) + 0.5
        feature[OWN_MASS] = (listing.size > 0) * (np.maximum(offset[0], -5) + 1)
    return features, offsets


def _describe_root(model_count: int, repeats: int) -> tuple[Floats, Floats]:
    """At the root a model has one part, its unigrams, and one feature."""
    features = np.zeros((model_count, FEATURES, repeats), np.float32)
    offset = np.full((model_count, PARTS, repeats), -np.inf, np.float32)
    features[:, BIAS], offset[:, 0] = 1, 0
    return features, offset


def held_out_terms(
    log_histories: Sequence[Floats], unigrams: Floats, matches: Sequence[Matches], listed: list[list[Listed]]
) -> list[OrderTerms]:
    """Each order's terms for held-out words. `unigrams` is `[model, word]`, and `listed` is `[order][model]`."""
    direct = np.zeros((len(unigrams), PARTS, unigrams.shape[1]), np.float32)
    direct[:, 0] = unigrams
    carry = (np.arange(PARTS) == LOWER_ORDER).astype(np.float32)[:, None]
    orders = [OrderTerms(np.arange(unigrams.shape[1]), *_describe_root(*unigrams.shape), direct, carry)]
    for order, (match, models) in enumerate(zip(matches, listed, strict=True), 1):
        direct = np.zeros((len(models), PARTS, len(match.words)), np.float32)
        direct[:, :SHAPES] = [model.shapes for model in models]
        features, offset = _describe(log_histories, [own.listing for own in models], order, match.contexts)
        orders.append(OrderTerms(match.words, features, offset, direct, carry))
    return orders


def blend_by_context(
    union: Union, listers: Sequence[Lister], log_histories: Sequence[Floats], coefficients: Doubles
) -> NormalisedTable:
    """The merged model M, for coefficients `[order, model, part, feature]`."""
    trie, merged = union.trie, union.zeros(union.trie.order)
    root_weights = part_weights(coefficients[0], *_describe_root(len(listers), 1))[:, 0, 0]
    merged.prob[trie.span(1)] = root_weights @ np.stack([model.unigrams for model in union.components])
    empty_model = union.components[0]._replace(first=np.zeros(1, np.int32), leftover=np.zeros(1, np.float32))

    def add_parts(order: int, level: Level, contexts: range) -> None:
        rows = np.arange(contexts.start, contexts.stop, dtype=np.int32)
        listings = [lister.listing(rows) for lister in listers]
        weights = part_weights(coefficients[order], *_describe(log_histories, listings, order, rows))
        # A model that lists nothing adds just the merged lower order.
        lower = weights[:, LOWER_ORDER].sum(axis=0)
        add_model(contexts.start, contexts.stop, level, empty_model, lower, merged.prob, merged.leftover)
        for lister, listing, own_weights in zip(listers, listings, weights, strict=True):
            lister.add_shapes(listing, own_weights[:SHAPES], merged.prob)

    for order in range(1, trie.order):
        map_all(partial(add_parts, order, merged.level(order)), split(trie.rows(order), CONTEXTS_PER_RANGE))
    return merged
