"""A merge whose weights depend on the order, and on what each model knows of the context.

M(w|h) = Σᵢ [ Σₛ πᵢₛ(h) · Qᵢₛ(w|h) + πᵢ(h) · M(w|h′) ]

Each model offers the merged lower order, and its shapes Q, which `profiles` defines.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from lmtools.merging.complementary import CONTEXTS_PER_RANGE, add_model
from lmtools.merging.held_out import Matches
from lmtools.merging.profiles import SHAPES, Listing, Profile
from lmtools.merging.union import Union
from lmtools.merging.weight_fitting import Evidence, part_weights
from lmtools.runtime.kernels import Doubles, Floats, Rows, gather
from lmtools.runtime.parallel import map_all, split
from lmtools.table.normalised_table import Level, NormalisedTable

PARTS = SHAPES + 1
"""The shapes, and then the lower order."""
FEATURES = 7
BIAS, TRUST = 0, 1
"""The features whose coefficients are ln λᵢ and `TRUST_UNIT` · τ."""
TRUST_UNIT = 3

_START_SHARES = np.array([1, 0.1, 0.1], np.float32)[:, None]
_SMALLEST = np.float32(1e-4)


def describe(
    profiles: Sequence[Profile], listings: Sequence[Listing], order: int, contexts: Rows
) -> tuple[Floats, Floats]:
    """The features `[model, feature, context]` and offsets `[model, part, context]` of contexts of an order from 1.

    The features are scaled to a spread of about one, and bounded, so that no unusual context gets a wild weight.
    """
    features = np.empty((len(profiles), FEATURES, len(contexts)), np.float32)
    offset = np.empty((len(profiles), PARTS, len(contexts)), np.float32)
    log_history = np.stack([gather(profile.log_history, contexts) for profile in profiles])
    likeliest = log_history.max(axis=0)
    for i, listing in enumerate(listings):
        size, mass = listing.size, listing.mass
        with np.errstate(divide="ignore"):
            offset[i, :SHAPES] = np.log(mass * _START_SHARES)
        offset[i, SHAPES] = np.log(np.maximum(1 - mass[0], _SMALLEST))
        features[i, BIAS] = 1
        features[i, TRUST] = np.maximum(log_history[i] - likeliest, -15) / TRUST_UNIT
        features[i, 2] = np.clip((likeliest + 4) / 3 + order, -4, 4)
        features[i, 3] = size == 0
        features[i, 4] = np.log1p(size, dtype=np.float32) / 2 - 0.7
        features[i, 5] = np.maximum(offset[i, SHAPES], -5) + 0.5
        features[i, 6] = (size > 0) * (np.maximum(offset[i, 0], -5) + 1)
    return features, offset


def _describe_root(model_count: int, repeats: int) -> tuple[Floats, Floats]:
    """At the root a model has one part, its unigrams, and one feature."""
    features = np.zeros((model_count, FEATURES, repeats), np.float32)
    offset = np.full((model_count, PARTS, repeats), -np.inf, np.float32)
    features[:, BIAS], offset[:, 0] = 1, 0
    return features, offset


def gather_evidence(
    profiles: Sequence[Profile], unigrams: Floats, matches: Sequence[Matches]
) -> list[Evidence]:
    """For each order, what the parts say of held-out words, whose `unigrams` are `[model, word]`."""
    direct = np.zeros((len(profiles), PARTS, unigrams.shape[1]), np.float32)
    direct[:, 0] = unigrams
    carry = (np.arange(PARTS) == SHAPES).astype(np.float32)[:, None]
    orders = [Evidence(np.arange(unigrams.shape[1]), *_describe_root(*unigrams.shape), direct, carry)]
    for order, (words, contexts, rows) in enumerate(matches, 1):
        direct = np.zeros((len(profiles), PARTS, len(words)), np.float32)
        listings = [profile.scattered_listing(contexts) for profile in profiles]
        direct[:, :SHAPES] = [
            profile.shapes(own, rows) for profile, own in zip(profiles, listings, strict=True)
        ]
        orders.append(Evidence(words, *describe(profiles, listings, order, contexts), direct, carry))
    return orders


def blend_by_context(union: Union, profiles: Sequence[Profile], coefficients: Doubles) -> NormalisedTable:
    """M, for coefficients `[order, model, part, feature]`."""
    trie = union.trie
    merged = union.zeros(trie.order)
    root_weights = part_weights(coefficients[0], *_describe_root(len(profiles), 1))[:, 0, 0]
    merged.prob[trie.span(1)] = root_weights @ np.stack([profile.model.unigrams for profile in profiles])
    nothing = union.components[0]._replace(first=np.zeros(1, np.int32), leftover=np.zeros(1, np.float32))

    def add_parts(order: int, level: Level, contexts: range) -> None:
        rows = np.arange(contexts.start, contexts.stop, dtype=np.int32)
        listings = [profile.listing(rows) for profile in profiles]
        weights = part_weights(coefficients[order], *describe(profiles, listings, order, rows))
        # A model that lists nothing adds just the merged lower order.
        lower_weights = weights[:, SHAPES].sum(axis=0)
        add_model(contexts.start, contexts.stop, level, nothing, lower_weights, merged.prob, merged.leftover)
        for profile, listing, own_weights in zip(profiles, listings, weights, strict=True):
            profile.add_shapes(listing, own_weights[:SHAPES], merged.prob)

    for order in range(1, trie.order):
        map_all(partial(add_parts, order, merged.level(order)), split(trie.rows(order), CONTEXTS_PER_RANGE))
    return merged
