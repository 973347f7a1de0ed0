"""Confidence intervals of error rates, and the test of whether two systems differ.

Utterances with the same numbers of errors and words are interchangeable, so resampling draws how many there
are of each such kind. numpy is imported only to resample, since loading it takes longer than a usual test set does.
"""

import math
from collections import Counter
from collections.abc import Sequence

Interval = tuple[float, float]
Kinds = list[tuple[tuple[int, int], int]]
"""Each pair of errors and length that occurs, and how many utterances have it."""

RESAMPLES = 10_000
SIGNIFICANCE = 0.05
NORMAL_QUANTILE = 1.959964
"""The normal distribution's quantile at 1 - SIGNIFICANCE / 2."""
_FEWEST_SIGNIFICANT = 6
"""Two systems that differ on fewer utterances cannot differ significantly, or show by how much they may."""
BOOTSTRAP_FROM = 30
"""With fewer wrong utterances than this, resampling them gives too narrow an interval."""
NORMAL_FROM = 500
"""With this many wrong utterances, the normal approximation is used in place of resampling."""


def interval(errors: Sequence[int], lengths: Sequence[int], *, signed: bool = False) -> Interval | None:
    """The percentile bootstrap of Σ errors / Σ lengths over whole utterances (Bisani and Ney, 2004).

    If `signed`, the errors are those of one system less those of another.
    """
    if len(lengths) < 2:
        return None
    kinds = sorted(Counter(zip(errors, lengths, strict=True)).items())
    wrong_count = len(errors) - errors.count(0)
    if wrong_count >= NORMAL_FROM:
        rate = sum(errors) / sum(lengths)
        squares = sum(times * (wrong - rate * length) ** 2 for (wrong, length), times in kinds)
        margin = NORMAL_QUANTILE * math.sqrt(squares) / sum(lengths)
        return rate - margin, rate + margin
    if wrong_count < BOOTSTRAP_FROM:
        length, worst = sum(lengths) / len(lengths), float(max(map(abs, errors)))
        if not signed or wrong_count < _FEWEST_SIGNIFICANT:
            worst = max(worst, length)
        return _interval_of_few(kinds, -worst if signed else 0, worst, length)

    import numpy as np

    counts, times = map(np.array, zip(*kinds, strict=True))
    random = np.random.default_rng(0)
    draws = (random.multinomial(len(lengths), times / len(lengths), 100) for _ in range(RESAMPLES // 100))
    sums = np.concatenate([draw @ counts for draw in draws])
    sums = sums[sums[:, 1] > 0]
    low, high = np.quantile(sums[:, 0] / sums[:, 1], [SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2])
    return float(low), float(high)


def _interval_of_few(kinds: Kinds, fewest: float, most: float, length: float) -> Interval:
    """Gaffke's interval: the utterances get random weights, and so does one more with the `fewest` or `most` errors.

    For utterances that are either right or wholly wrong, it is the exact interval of Clopper and Pearson.
    """
    import numpy as np

    random, errors, lengths = np.random.default_rng(0), np.zeros(RESAMPLES), np.zeros(RESAMPLES)
    for (wrong, size), times in kinds:
        weight = random.gamma(times, size=RESAMPLES)
        errors += weight * wrong
        lengths += weight * size
    extra = random.exponential(size=RESAMPLES)
    low, high = ((errors + extra * edge) / (lengths + extra * length) for edge in (fewest, most))
    return float(np.quantile(low, SIGNIFICANCE / 2)), float(np.quantile(high, 1 - SIGNIFICANCE / 2))


def p_value(extra_errors: Sequence[int]) -> float:
    """A two-sided permutation test: the two systems' outputs are swapped at random in each utterance."""
    import numpy as np

    sizes, times = map(np.array, zip(*sorted(Counter(map(abs, extra_errors)).items()), strict=True))
    unswapped = np.random.default_rng(0).binomial(times, 0.5, (RESAMPLES, len(sizes)))
    as_extreme = np.count_nonzero(np.abs((2 * unswapped - times) @ sizes) >= abs(sum(extra_errors)))
    return (int(as_extreme) + 1) / (RESAMPLES + 1)
