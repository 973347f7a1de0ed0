"""Confidence intervals of error rates, and the test of whether two systems differ.

Utterances with the same numbers of errors and words are interchangeable, so resampling draws how many there
are of each such kind. numpy is imported only to resample, since loading it takes longer than a usual test set does.
"""

import math
from collections import Counter
from collections.abc import Sequence

Interval = tuple[float, float]

RESAMPLES = 10_000
SIGNIFICANCE = 0.05
NORMAL_QUANTILE = 1.959964
"""The normal distribution's quantile at 1 - SIGNIFICANCE / 2."""
NORMAL_FROM = 500
"""With this many wrong utterances, the normal approximation is used in place of resampling."""


def interval(errors: Sequence[int], lengths: Sequence[int]) -> Interval | None:
    """The percentile bootstrap of Σ errors / Σ lengths over whole utterances (Bisani and Ney, 2004)."""
    if len(lengths) < 2:
        return None
    kinds = sorted(Counter(zip(errors, lengths, strict=True)).items())
    if len(errors) - errors.count(0) >= NORMAL_FROM:
        rate = sum(errors) / sum(lengths)
        squares = sum(times * (wrong - rate * length) ** 2 for (wrong, length), times in kinds)
        margin = NORMAL_QUANTILE * math.sqrt(squares) / sum(lengths)
        return rate - margin, rate + margin

    import numpy as np

    counts, times = map(np.array, zip(*kinds, strict=True))
    random = np.random.default_rng(0)
    draws = (random.multinomial(len(lengths), times / len(lengths), 100) for _ in range(RESAMPLES // 100))
    sums = np.concatenate([draw @ counts for draw in draws])
    sums = sums[sums[:, 1] > 0]
    low, high = np.quantile(sums[:, 0] / sums[:, 1], [SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2])
    return float(low), float(high)


def p_value(extra_errors: Sequence[int]) -> float:
    """A two-sided permutation test: the two systems' outputs are swapped at random in each utterance."""
    import numpy as np

    sizes, times = map(np.array, zip(*sorted(Counter(map(abs, extra_errors)).items()), strict=True))
    unswapped = np.random.default_rng(0).binomial(times, 0.5, (RESAMPLES, len(sizes)))
    as_extreme = np.count_nonzero(np.abs((2 * unswapped - times) @ sizes) >= abs(sum(extra_errors)))
    return (int(as_extreme) + 1) / (RESAMPLES + 1)
