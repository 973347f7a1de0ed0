"""The weights of a linear mixture that make some words likeliest, by expectation maximisation."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]

MAX_ROUNDS = 1000
MIN_WEIGHT = 1e-6


def improving_weights(
    prob: Doubles, weights: Doubles, tags: NDArray[np.int32] | None = None, free: Any = True
) -> Iterator[tuple[Doubles, Doubles]]:
    """Yield `weights` and then ever better ones, each with the probability that it gives to every word.

    `prob` is `[model, word]` and `weights` is `[tag, model]`. A word is mixed by the weights of its tag, or by
    the first if there are no `tags`. Only the models that are `free` have their weights changed.
    """
    for _ in range(MAX_ROUNDS + 1):
        mixed = weights[0] @ prob if tags is None else np.einsum("wm,mw->w", weights[tags], prob)
        mixed = np.maximum(mixed, 1e-300)
        yield weights, mixed
        if tags is None:
            gains = prob @ (1 / mixed)
        else:
            gains = np.column_stack([np.bincount(tags, own / mixed, len(weights)) for own in prob])
        shares = weights * gains * free
        total, room = shares.sum(axis=1, keepdims=True), (weights * free).sum(axis=1, keepdims=True)
        weights = np.divide(shares * room, total, out=weights.copy(), where=free & (total > 0))


def likeliest_weights(prob: Doubles) -> Doubles:
    """A positive weight for each model, given the probabilities `[model, word]`."""
    rounds = improving_weights(np.maximum(prob, 1e-100), np.full((1, len(prob)), 1 / len(prob)))
    for (before, _), (weights, _) in pairwise(rounds):
        if np.abs(weights - before).max() < MIN_WEIGHT:
            break
    return positive_shares(weights[0])


def positive_shares(weights: Doubles) -> Doubles:
    """The weights, raised to at least `MIN_WEIGHT` so that no model's words are lost, and scaled to sum to one."""
    weights = np.maximum(weights, MIN_WEIGHT)
    return weights / math.fsum(weights)


def weights_flag(weights: Doubles) -> str:
    """Weights as `--weights` takes them."""
    return ",".join(f"{weight:.4g}" for weight in weights)
