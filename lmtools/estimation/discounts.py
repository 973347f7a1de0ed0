"""The smoothings. Each is a rule that turns one order's counts of counts into a `Discount`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmtools.errors import UsageError
from lmtools.runtime.kernels import Doubles

KATZ_RANGE = 7
"""Good-Turing discounts the counts up to this."""

BACK_OFF, INTERPOLATE, INTERPOLATE_ALL = range(3)
"""What listed words get of the lower order: nothing; the discounted mass; that and the mass that is cut off."""


class Discount(NamedTuple):
    """P(w|h) = (scale · c − subtract[c]) / (C + per_type · T), plus a share of P(w|h′) if `mode` says so.

    The last entry of `subtract` serves all larger counts.
    """

    subtract: Doubles
    scale: float = 1.0
    per_type: float = 0.0
    per_cut_type: float = 0.0
    """`per_type`, for the words that a cut-off drops."""
    mode: int = BACK_OFF


class CountsOfCounts(NamedTuple):
    n: Doubles
    """`n[r]` n-grams occur exactly `r` times, for `r` from 1 to `KATZ_RANGE + 1`."""
    total: float
    """The sum of all counts."""


def _subtract(*amounts: float) -> Doubles:
    return np.array([0.0, *amounts])


def _kneser_ney(counts: CountsOfCounts) -> Discount | None:
    """Chen and Goodman (1998), modified discounts."""
    n = counts.n
    if not n[1:4].all():
        return None
    y = n[1] / (n[1] + 2 * n[2])
    amounts = [r - (r + 1) * y * n[r + 1] / n[r] for r in (1, 2, 3)]
    return Discount(_subtract(*amounts), mode=INTERPOLATE_ALL) if min(amounts) > 0 else None


def good_turing(counts: CountsOfCounts, widest: int = KATZ_RANGE) -> Discount | None:
    """Katz (1987), with the widest range in which every count keeps a share in (0, 1]."""
    n = counts.n
    for limit in range(widest, 1, -1):
        r = np.arange(1, limit + 1)
        if n[r].all() and (common := (limit + 1) * n[limit + 1] / n[1]) < 1:
            share = ((r + 1) * n[r + 1] / (r * n[r]) - common) / (1 - common)
            if ((share > 0) & (share <= 1)).all():
                return Discount(_subtract(*(r * (1 - share)), 0.0))
    return None


def _absolute(counts: CountsOfCounts) -> Discount | None:
    """Ney, Essen and Kneser (1994)."""
    n = counts.n
    return Discount(_subtract(n[1] / (n[1] + 2 * n[2]))) if n[1] and n[2] else None


def _linear(counts: CountsOfCounts) -> Discount | None:
    singletons = counts.n[1]
    return Discount(_subtract(), float(1 - singletons / counts.total)) if singletons < counts.total else None


@dataclass(frozen=True)
class Smoothing:
    fixed: Discount
    """The discount where there is no rule, or where the rule finds none."""
    rule: Callable[[CountsOfCounts], Discount | None] | None = None
    fallback_text: str = ""
    """`fixed`, as the summary names it. If empty, the summary says nothing."""
    continuation_counts: bool = False
    """Whether the lower orders count the distinct words before an n-gram, rather than its occurrences."""


SMOOTHINGS = {
    "witten-bell": Smoothing(Discount(_subtract(), per_type=1.0, per_cut_type=1.0)),
    "witten-bell-interpolated": Smoothing(
        Discount(_subtract(), per_type=1.0, per_cut_type=1.0, mode=INTERPOLATE)
    ),
    "kneser-ney": Smoothing(
        Discount(_subtract(0.5, 1.0, 1.5), mode=INTERPOLATE_ALL), _kneser_ney, "0.5, 1 and 1.5", True
    ),
    "good-turing": Smoothing(Discount(_subtract(0.5)), good_turing, "0.5 off each count"),
    "absolute": Smoothing(Discount(_subtract(0.5)), _absolute, "0.5 off each count"),
    "linear": Smoothing(Discount(_subtract(), scale=0.5), _linear, "half of each count"),
}


def find_smoothing(name: str) -> Smoothing:
    if name not in SMOOTHINGS:
        raise UsageError(f"--smoothing takes one of {', '.join(SMOOTHINGS)}; not {name!r}")
    return SMOOTHINGS[name]
