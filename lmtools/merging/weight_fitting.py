"""Fits log-linear mixture weights, through every order of a back-off chain, to held-out words.

At each order, a word's probability is pₙ = Σₖ πₖ(h) · (directₖ + carryₖ · pₙ₋₁), over the parts k of all the models,
and ln πₖ(h) is an offset plus a linear function of the features of h in k's model, less a normaliser.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lmtools.runtime.kernels import Doubles, Floats, Longs

MAX_STEPS = 150
REMEMBERED_STEPS = 20
PATIENCE = 5
MIN_GAIN = 2e-5
"""The search stops when `PATIENCE` steps lower the cost by less than this share. One short step proves nothing."""


class Evidence(NamedTuple):
    """What one order says of the held-out words whose history it has."""

    words: Longs
    """Their places among all the words."""
    features: Floats
    """`[model, feature, word]`."""
    offset: Floats
    """`[model, part, word]`, like the next two."""
    direct: Floats
    carry: Floats


def part_weights(coefficients: Doubles, features: Floats, offset: Floats) -> Floats:
    """π as `[model, part, context]`, for one order's coefficients `[model, part, feature]`."""
    scores = coefficients.astype(np.float32) @ features + offset
    weights: Floats = np.exp(scores - scores.max(axis=(0, 1)))
    weights /= weights.sum(axis=(0, 1))
    return weights


def log_likelihood(coefficients: Doubles, orders: Sequence[Evidence]) -> tuple[Doubles, Doubles]:
    """ln p of each word, and the gradient of their sum. Coefficients are `[order, model, part, feature]`."""
    prob, steps = np.zeros(len(orders[0].words)), []
    for own, order in zip(coefficients, orders, strict=True):
        weights = part_weights(own, order.features, order.offset)
        carried = weights * order.carry
        terms = weights * order.direct + carried * prob[order.words].astype(np.float32)
        prob[order.words] = total = terms.sum(axis=(0, 1))
        steps.append((terms - weights * total, carried.sum(axis=(0, 1))))
    prob += 1e-30
    slope, gradient = (1 / prob).astype(np.float32), np.zeros_like(coefficients)
    for n in reversed(range(len(orders))):
        (by_score, by_lower), words = steps[n], orders[n].words
        gradient[n] = (by_score * slope[words]) @ orders[n].features.transpose(0, 2, 1)
        slope[words] *= by_lower
    return np.log(prob), gradient


def fit(start: Doubles, spreads: Sequence[Doubles], orders: Sequence[Evidence]) -> tuple[Doubles, float]:
    """The likeliest coefficients under a Gaussian prior, and their cost in nats.

    The coefficients are `start` plus one term for each of `spreads`, which are standard deviations. A term is shared
    along each axis on which its spread has length one, so that little text can still move what is common to all.
    """
    ends = np.cumsum([spread.size for spread in spreads])

    def coefficients_of(x: Doubles) -> Doubles:
        terms = zip(spreads, np.split(x, ends[:-1]), strict=True)
        return start + sum(spread * term.reshape(spread.shape) for spread, term in terms)

    def cost(x: Doubles) -> tuple[float, Doubles]:
        log_prob, gradient = log_likelihood(coefficients_of(x), orders)
        by_term = [
            spread * gradient.sum(tuple(np.flatnonzero(np.array(spread.shape) == 1)), keepdims=True)
            for spread in spreads
        ]
        return float(x @ x / 2 - log_prob.sum()), x - np.concatenate(by_term, axis=None)

    best, value = _minimise(cost, np.zeros(ends[-1]))
    return coefficients_of(best), value


def _minimise(cost: Callable[[Doubles], tuple[float, Doubles]], x: Doubles) -> tuple[Doubles, float]:
    """Limited-memory BFGS with a backtracking line search."""
    value, gradient = cost(x)
    history: list[tuple[Doubles, Doubles]] = []
    values = [value]
    for _ in range(MAX_STEPS):
        step = -_inverse_hessian_times(gradient, history)
        for _ in range(20):
            new_value, new_gradient = cost(x + step)
            if new_value <= value + 1e-4 * (gradient @ step):
                break
            step /= 3
        else:
            break
        if step @ (new_gradient - gradient) > 1e-12:
            history = [*history[1 - REMEMBERED_STEPS :], (step, new_gradient - gradient)]
        x, value, gradient = x + step, new_value, new_gradient
        values.append(value)
        if len(values) > PATIENCE and values[-1 - PATIENCE] - value <= MIN_GAIN * abs(value):
            break
    return x, value


def _inverse_hessian_times(gradient: Doubles, history: Sequence[tuple[Doubles, Doubles]]) -> Doubles:
    if not history:
        return gradient / max(float(np.linalg.norm(gradient)), 1.0)
    result, shares = gradient.copy(), []
    for step, change in reversed(history):
        shares.append(step @ result / (step @ change))
        result -= shares[-1] * change
    step, change = history[-1]
    result *= step @ change / (change @ change)
    for (step, change), share in zip(history, reversed(shares), strict=True):
        result += (share - change @ result / (step @ change)) * step
    return result
