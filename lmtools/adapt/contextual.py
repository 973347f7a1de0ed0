"""A merge whose weights depend on the order, and on what each model knows of the context.

M(w|h) = Σᵢ [ Σₛ πᵢₛ(h) · Qᵢₛ(w|h) + πᵢ(h) · M(w|h′) ]

Each model offers the merged lower order, and three distributions Q over the words that it lists after h. With
p = Pᵢ(w|h), q = Pᵢ(w|h′) and the *excess* e = max(p − α(h) · q, 0), they are in proportion to e, p and √(e · q).
For an interpolated model, e is the discounted count; the other two let held-out text smooth it further.
"""

from collections.abc import Sequence

import numpy as np

from lmtools.adapt.complementary import CONTEXTS_PER_RANGE, add_model, alone
from lmtools.adapt.held_out import Matches
from lmtools.adapt.union import Component, Union
from lmtools.adapt.weight_fitting import Evidence, part_weights
from lmtools.kernels import Doubles, Floats, Longs, Rows, gather
from lmtools.model.masses import Level, Masses
from lmtools.parallel import map_all, split

SHAPES = 3
PARTS = SHAPES + 1
"""The shapes, and then the lower order."""
FEATURES = 7
BIAS, TRUST = 0, 1
"""The features whose coefficients are ln λᵢ and `TRUST_UNIT` · τ."""
TRUST_UNIT = 3

_START_SHARES = np.array([1, 0.1, 0.1], np.float32)[:, None]
_SMALLEST = np.float32(1e-4)


class Profile:
    """What one model knows. Its arrays have one more entry, which stands for whatever it does not list."""

    def __init__(self, union: Union, model: Component) -> None:
        own = alone(union, model, max(union.trie.order - 1, 1))
        self.model, self.log_history = model, own.log_history()
        context_count = len(model.leftover)
        self.size = np.append(np.diff(model.first), np.int32(0))
        """Per context, the number of words listed."""
        self.backoff = np.ones(context_count + 1, np.float32)
        self.mass = np.zeros((SHAPES, context_count + 1), np.float32)
        """Per context, the total of each shape before it is normalised."""
        self.shapes = np.zeros((SHAPES, len(model.prob) + 1), np.float32)

        def fill(contexts: range) -> None:
            part, rows = slice(contexts.start, contexts.stop), self.rows_after(contexts.start, contexts.stop)
            context = np.repeat(np.arange(len(contexts)), self.size[part])
            prob, lower = model.prob[rows], own.prob[union.trie.suffix[model.union_row[rows]]]
            lower_left = np.maximum(1 - np.bincount(context, lower, len(contexts)), 1e-6)
            self.backoff[part] = model.leftover[part] / lower_left
            excess = np.maximum(prob - self.backoff[part][context] * lower, 0)
            for shape, values in enumerate((excess, prob, np.sqrt(excess * lower))):
                self.mass[shape, part] = mass = np.bincount(context, values, len(contexts))
                self.shapes[shape, rows] = values / np.maximum(mass, 1e-300)[context]

        map_all(fill, split(range(1, context_count), CONTEXTS_PER_RANGE))

    def rows_after(self, start: int, stop: int) -> slice:
        """The rows of some of the model's own contexts."""
        return slice(self.model.first[start], self.model.first[stop])

    def own_contexts(self, contexts: Rows) -> Longs:
        """The model's numbers for contexts of the union, or -1."""
        return _places(self.model.union_row[: len(self.model.leftover)], contexts)

    def own_rows(self, rows: Rows) -> Longs:
        """The model's numbers for rows of the union, or -1. `ROOT` stays, and has no shapes."""
        return _places(self.model.union_row, rows)


def _places(rising: Rows, values: Rows) -> Longs:
    places = np.minimum(np.searchsorted(rising, values), len(rising) - 1)
    return np.where(rising[places] == values, places, -1)


def describe(profiles: Sequence[Profile], order: int, contexts: Rows) -> tuple[Floats, Floats]:
    """The features `[model, feature, context]` and offsets `[model, part, context]` of contexts of an order from 1.

    The features are scaled to a spread of about one, and bounded, so that no unusual context gets a wild weight.
    """
    features = np.empty((len(profiles), FEATURES, len(contexts)), np.float32)
    offset = np.empty((len(profiles), PARTS, len(contexts)), np.float32)
    log_history = np.stack([gather(profile.log_history, contexts) for profile in profiles])
    likeliest = log_history.max(axis=0)
    for i, profile in enumerate(profiles):
        own = profile.own_contexts(contexts)
        size, mass = profile.size[own], profile.mass[:, own]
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
        direct[:, :SHAPES] = [profile.shapes[:, profile.own_rows(rows)] for profile in profiles]
        orders.append(Evidence(words, *describe(profiles, order, contexts), direct, carry))
    return orders


def blend_by_context(union: Union, profiles: Sequence[Profile], coefficients: Doubles) -> Masses:
    """M, for coefficients `[order, model, part, feature]`."""
    trie = union.trie
    merged = union.zeros(trie.order)
    root_weights = part_weights(coefficients[0], *_describe_root(len(profiles), 1))[:, 0, 0]
    merged.prob[trie.span(1)] = root_weights @ np.stack([profile.model.unigrams for profile in profiles])
    nothing = union.components[0]._replace(first=np.zeros(1, np.int32), leftover=np.zeros(1, np.float32))
    for order in range(1, trie.order):
        level = merged.level(order)

        def add_parts(contexts: range, order: int = order, level: Level = level) -> None:
            rows = np.arange(contexts.start, contexts.stop, dtype=np.int32)
            weights = part_weights(coefficients[order], *describe(profiles, order, rows))
            # A model that lists nothing adds just the merged lower order.
            add_model(contexts.start, contexts.stop, level, nothing, weights[:, SHAPES].sum(axis=0))
            for profile, own_weights in zip(profiles, weights, strict=True):
                union_row = profile.model.union_row
                ends = np.array([contexts.start, contexts.stop], np.int32)
                start, stop = np.searchsorted(union_row[: len(profile.model.leftover)], ends)
                listed = profile.rows_after(start, stop)
                context = np.repeat(union_row[start:stop] - contexts.start, profile.size[start:stop])
                shares = own_weights[:SHAPES].take(context, axis=1) * profile.shapes[:, listed]
                merged.prob[union_row[listed]] += shares.sum(axis=0)

        map_all(add_parts, split(trie.rows(order), CONTEXTS_PER_RANGE))
    return merged
