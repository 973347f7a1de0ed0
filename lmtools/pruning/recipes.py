"""Which frequencies a pruned model is fitted to. The best choice depends on how the model was smoothed."""

from dataclasses import dataclass

import numpy as np

from lmtools.pruning.frequencies import Frequencies, chain_rule, overshoot, stationary
from lmtools.pruning.recounting import as_kneser_ney, completeness, shows_counts
from lmtools.runtime.kernels import Floats, kernel
from lmtools.runtime.parallel import over_rows
from lmtools.table.normalised_table import NormalisedTable

_OVERSHOOTS = (0.002, 0.015, 0.03, 0.06)
"""From a model whose lower orders are plain estimates, through merges of both kinds, to Kneser-Ney."""

_COUNTED = (0.95, 0.5, 0.15, 0), (0.1, 0, 0, 0)
_REWEIGHTED = (0.5, 0.3, 0.1, 0), (0, 0, 0, 0)
_CUT = (0.5, 0.2, 0, 0), (0.55, 0.1, 0, 0)
"""For three kinds of model, the shares `recounted` and `chained` at each overshoot, chosen on held-out text."""


@dataclass(frozen=True)
class Recipe:
    """The default is plain refit: the frequencies of the model's own text."""

    recounted: float = 0
    """The share of the model that is replaced by a Kneser-Ney model of its counts."""
    chained: float = 0
    """The share of the frequencies that comes from the chain rule."""

    @classmethod
    def for_model(cls, masses: NormalisedTable) -> "Recipe":
        """The recipe of `auto`."""
        excess = overshoot(masses)
        if excess >= _OVERSHOOTS[-1]:
            return cls()
        shares = _CUT if completeness(masses) < 0.9 else _COUNTED if shows_counts(masses) else _REWEIGHTED
        return cls(*(round(float(np.interp(excess, _OVERSHOOTS, share)), 2) for share in shares))

    def frequencies(self, masses: NormalisedTable) -> Frequencies:
        frequencies = stationary(
            _blend(as_kneser_ney(masses), masses, self.recounted) if self.recounted else masses
        )
        if self.chained:
            _blend(frequencies, chain_rule(masses), 1 - self.chained)
        return frequencies

    def __str__(self) -> str:
        shares = {"recounted": self.recounted, "chain rule": self.chained}
        return ", ".join(["refit", *(f"{share:.0%} {name}" for name, share in shares.items() if share)])


ALTERNATIVES = (Recipe(), Recipe(0, 0.75), Recipe(0.5, 0), Recipe(1, 0), Recipe(0.8, 0.3))
"""What `--tune` tries as well."""


@kernel
def _weigh(start: int, stop: int, ours: Floats, theirs: Floats, share: float) -> None:
    for i in range(start, stop):
        ours[i] = share * ours[i] + (1 - share) * theirs[i]


def _blend(first: NormalisedTable, second: NormalisedTable, share: float) -> NormalisedTable:
    """`first`, changed in place to `share` of itself and the rest of `second`."""
    for ours, theirs in ((first.prob, second.prob), (first.leftover, second.leftover)):
        over_rows(_weigh, range(len(ours)), ours, theirs, float(share))
    return first
