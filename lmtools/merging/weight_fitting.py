"""Fits mixture weights that depend on the context to held-out words, through every order of a back-off chain.

Each model offers some *parts*. At order n, a word's probability is pₙ = Σₖ πₖ(h) · (directₖ + carryₖ · pₙ₋₁), over the
parts k of all the models. The weight πₖ(h) is in proportion to exp(offset + coefficients · features of the context h).
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from lmtools.runtime.kernels import Doubles, Floats, Longs

MAX_EVALUATIONS = 200
MIN_GAIN = 1e-5
"""The search stops when a step lowers the cost by less than this share."""


class OrderTerms(NamedTuple):
    """The terms of the formula above at one order, for the held-out words whose history is a context there."""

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


def log_likelihood(coefficients: Doubles, orders: Sequence[OrderTerms]) -> tuple[Doubles, Doubles]:
    """ln p of each word, and the gradient of their sum. Coefficients are `[order, model, part, feature]`."""
    prob, derivatives = np.zeros(len(orders[0].words)), []
    for own, order in zip(coefficients, orders, strict=True):
        weights = part_weights(own, order.features, order.offset)
        carried = weights * order.carry
        terms = weights * order.direct + carried * prob[order.words].astype(np.float32)
        prob[order.words] = total = terms.sum(axis=(0, 1))
        derivatives.append((terms - weights * total, carried.sum(axis=(0, 1))))
    prob += 1e-30
    # By the chain rule, from the top order down. `slope` is the derivative of ln p by pₙ.
    slope, gradient = (1 / prob).astype(np.float32), np.zeros_like(coefficients)
    for n in reversed(range(len(orders))):
        (by_score, by_lower), words = derivatives[n], orders[n].words
        gradient[n] = (by_score * slope[words]) @ orders[n].features.transpose(0, 2, 1)
        slope[words] *= by_lower
    return np.log(prob), gradient


def fit(start: Doubles, spreads: Sequence[Doubles], orders: Sequence[OrderTerms]) -> tuple[Doubles, float]:
    """The likeliest coefficients under a Gaussian prior, and what the prior charges for them, in nats.

    The coefficients are `start` plus one term for each of `spreads`, which are standard deviations. A term is shared
    along each axis on which its spread has length one, so that little text can still move what is common to all.
    """
    import nlopt  # Not SciPy: once that is installed, NLTK takes a second longer to import.

    ends = np.cumsum([spread.size for spread in spreads])
    least_cost, best = np.inf, np.zeros(ends[-1])

    def coefficients_of(x: Doubles) -> Doubles:
        terms = zip(spreads, np.split(x, ends[:-1]), strict=True)
        return start + sum(spread * term.reshape(spread.shape) for spread, term in terms)

    def cost(x: Doubles, cost_gradient: Doubles) -> float:
        nonlocal least_cost, best
        log_prob, gradient = log_likelihood(coefficients_of(x), orders)
        by_term = [
            spread * gradient.sum(tuple(np.flatnonzero(np.array(spread.shape) == 1)), keepdims=True)
            for spread in spreads
        ]
        cost_gradient[:] = x - np.concatenate(by_term, axis=None)
        if (value := float(x @ x / 2 - log_prob.sum())) < least_cost:
            least_cost, best = value, x.copy()
        return value

    search = nlopt.opt(nlopt.LD_LBFGS, len(best))
    search.set_min_objective(cost)
    search.set_ftol_rel(MIN_GAIN)
    search.set_maxeval(MAX_EVALUATIONS)
    with suppress(nlopt.RoundoffLimited, nlopt.runtime_error):  # Rounding can defeat a last line search.
        search.optimize(best)
    return coefficients_of(best), float(best @ best / 2)
