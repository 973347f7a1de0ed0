"""How each toolkit turns counts of counts into discounts, and unigram counts into probabilities."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lmtools.cmu.files import Dialect
from lmtools.cmu.idngrams import MAX_COUNT, check_order
from lmtools.errors import UsageError
from lmtools.estimation.discounts import KATZ_RANGE, SMOOTHINGS, CountsOfCounts, Discount, good_turing
from lmtools.estimation.smoothing import choose_discount
from lmtools.runtime.kernels import Doubles, Flags, Ids

METHODS = ("good_turing", "witten_bell", "absolute", "linear", "no_discount")
MAX_RANGE = 1000

log = logging.getLogger(__name__)

_UNDISCOUNTED = Discount(np.zeros(1))


@dataclass(frozen=True)
class Settings:
    """idngram2lm's flags that decide the probabilities. None takes the dialect's default."""

    n: int = 3
    dialect: Dialect = "cmu"
    discount: str | None = None
    disc_ranges: Sequence[int] | None = None
    cutoffs: Sequence[int] | None = None
    vocab_type: int = 1
    oov_fraction: float | None = None
    min_unicount: int = 0
    zeroton_fraction: float = 1.0
    discount_tweak: float = 1.0

    def __post_init__(self) -> None:
        check_order(self.n)
        cutoffs, ranges = self.cutoffs, self.disc_ranges
        if self.method not in METHODS:
            raise UsageError(f"the discount is one of {', '.join(METHODS)}")
        if cutoffs is not None and (
            len(cutoffs) != self.n - 1 or any(a > b for a, b in pairwise([0, *cutoffs, MAX_COUNT]))
        ):
            raise UsageError(
                f"-cutoffs takes a count for each order from 2 to {self.n}, never decreasing, as in -n 3 -cutoffs 0 1"
            )
        if ranges is not None and (len(ranges) != self.n or min(ranges) < 0 or max(ranges) > MAX_RANGE):
            raise UsageError(
                f"-disc_ranges takes a count up to {MAX_RANGE} for each order from 1 to {self.n}, "
                "as in -n 3 -disc_ranges 1 7 7"
            )
        if self.vocab_type not in (0, 1, 2):
            raise UsageError("-vocab_type takes 0, 1 or 2")
        if not 0 <= (self.oov_fraction or 0) <= 1:
            raise UsageError("-oov_fraction takes a number from 0 to 1")
        if self.zeroton_fraction < 0:
            raise UsageError("-zeroton_fraction takes a number that is not negative")
        if not 0 < self.discount_tweak <= 1:
            raise UsageError("-discount_tweak takes a number above 0 and at most 1")
        has_unigram_flags = (self.min_unicount, self.zeroton_fraction, self.oov_fraction) != (0, 1, None)
        if has_unigram_flags and (self.dialect == "palmkit" or self.method == "no_discount"):
            raise UsageError(
                "-min_unicount, -zeroton_fraction and -oov_fraction are for CMU's unigrams; "
                "leave them out, or use --dialect cmu"
            )
        if ranges is not None and self.method != "good_turing":
            log.warning("-disc_ranges only has a meaning with -good_turing")
        if self.oov_fraction is not None and self.vocab_type != 2:
            log.warning("-oov_fraction only has a meaning with -vocab_type 2")

    @property
    def method(self) -> str:
        return self.discount or ("witten_bell" if self.dialect == "palmkit" else "good_turing")

    def cutoff(self, order: int) -> int:
        return self.cutoffs[order - 2] if self.cutoffs else 0

    def disc_range(self, order: int) -> int:
        """Good-Turing discounts the counts up to this, at most."""
        return self.disc_ranges[order - 1] if self.disc_ranges else KATZ_RANGE if order > 1 else 1


def _statistics(counts: Ids, widest: int, total: float) -> CountsOfCounts:
    size = max(widest, 2) + 3
    return CountsOfCounts(np.bincount(np.minimum(counts, size - 1), minlength=size).astype(np.float64), total)


def _palmkit_good_turing(n: Doubles, limit: int) -> Discount | None:
    """Katz's discounts, but with K·n_K/n_1 where he has (K+1)·n_{K+1}/n_1."""
    while limit > 1:
        r = np.arange(1, limit + 1)
        with np.errstate(all="ignore"):
            common = limit * n[limit] / n[1]
            share = ((r + 1) * n[r + 1] / (r * n[r]) - common) / (1 - common)
        unusable = np.flatnonzero(~((share > 0) & (share < 1)))
        if len(unusable) == 0:
            return Discount(np.array([0, *(r * (1 - share)), 0]))
        limit = 0 if share[0] >= 1 else min(int(unusable[-1]), limit - 1)
    return None


def find_discount(settings: Settings, order: int, counts: Ids, total: float) -> Discount:
    """The discount of an order with these counts, before cut-offs. `total` is the number of tokens."""
    if settings.method == "no_discount":
        # The least that stops the estimator from making room for an unseen word.
        return _UNDISCOUNTED._replace(per_type=1e-3 / MAX_COUNT**0.5)
    tweak, widest = settings.discount_tweak, settings.disc_range(order)
    statistics = _statistics(counts, widest, total)
    if settings.method != "good_turing":
        discount = choose_discount(SMOOTHINGS[settings.method.replace("_", "-")], order, statistics)
        per_cut_type = discount.per_cut_type if settings.dialect == "palmkit" else 0.0
        return Discount(discount.subtract * tweak, discount.scale * tweak, discount.per_type, per_cut_type)
    n = statistics.n
    found = (
        _palmkit_good_turing(n, widest) if settings.dialect == "palmkit" else good_turing(statistics, widest)
    )
    if found is None and order == 1 and widest and n[0] and n[1]:
        found = Discount(np.array([0, n[0] / (n[0] + n[1]), 0]))
    if found is None:
        if order > 1:
            log.info(
                f"{order}-grams: the counts give no Good-Turing discounts; -witten_bell suits a small text"
            )
        return _UNDISCOUNTED
    r = np.arange(len(found.subtract) - 1)
    return Discount(np.append(r - (r - found.subtract[:-1]) * tweak, 0.0))


def cmu_unigrams(settings: Settings, counts: Ids, is_cue: Flags, unk: int) -> Doubles:
    """Discounted counts. Unseen words share what is left, up to a limit; the rest goes to all, or to `<UNK>`."""
    counts = np.where(is_cue, 0, np.maximum(counts, settings.min_unicount))
    discount = find_discount(settings, 1, counts, float(counts.sum()))
    unit = 1 / (counts.sum() + discount.per_type * np.count_nonzero(counts))
    with_singleton = np.append(counts, 1)
    kept = discount.scale * with_singleton - discount.subtract.take(with_singleton, mode="clip")
    prob: Doubles = kept[:-1] * unit
    unseen = (counts == 0) & ~is_cue
    oov_fraction = 0.5 if settings.oov_fraction is None else settings.oov_fraction
    if unseen.any() and np.isclose(prob.sum(), 1, 0, 1e-10):
        # Nothing was discounted, as when no word occurs just once. The unseen words then share one more count.
        prob /= 1 + unit
    spare = max(1 - prob.sum(), 0)
    spare *= 1 - oov_fraction if settings.vocab_type == 2 else 1
    prob[unseen] = min(spare / max(unseen.sum(), 1), settings.zeroton_fraction * kept[-1] * unit)
    if settings.vocab_type == 2:
        prob[unk] += max(1 - prob.sum(), 0)
    prob /= prob.sum()
    return prob


def palmkit_shares(
    counts: Ids, groups: Ids, tweak: float | Doubles, fallback_tweak: float | Doubles
) -> Doubles:
    """P(word | its group): relative frequencies, less the singletons' share if a word of the group is unseen.

    `tweak` scales that share, and `fallback_tweak` the one for a group with no singletons, or nothing else.
    """
    total, unseen, once = (
        np.bincount(groups, values)[groups] for values in (counts, counts == 0, counts == 1)
    )
    unit = 1 / np.maximum(total, 1)
    fallback = np.where(once == 0, unit, 0.5) * fallback_tweak
    spare = np.where((once > 0) & (once < total), once * unit * tweak, fallback) * (unseen > 0)
    spare[total == 0] = 1
    shares: Doubles = np.where(counts > 0, (1 - spare) * counts * unit, spare / np.maximum(unseen, 1))
    return shares
