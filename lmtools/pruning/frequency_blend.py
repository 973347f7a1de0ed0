"""Which frequencies a pruned model is fitted to. The best choice depends on how the model was smoothed."""

from dataclasses import dataclass

import numpy as np

from lmtools.pruning.confidence import density
from lmtools.pruning.recounting import as_kneser_ney, completeness, shows_counts
from lmtools.runtime.kernels import Floats, kernel
from lmtools.runtime.parallel import over_rows
from lmtools.table.frequencies import Frequencies, Novelty, chain_rule, overshoot, stationary
from lmtools.table.normalised_table import NormalisedTable

_OVERSHOOTS = (0.002, 0.015, 0.03, 0.06)
"""Typical values of `overshoot`. The first is for plain word frequencies, the last for Kneser-Ney, and merges of the
two lie between. The shares below are given at each of these values, and were chosen on held-out text."""

_PLAIN_COUNTS: dict[str, tuple[float, ...]] = {"recounted": (0.95, 0.5, 0.15, 0), "chained": (0.1, 0, 0, 0)}
_HIDDEN_COUNTS: dict[str, tuple[float, ...]] = {"recounted": (0.5, 0.3, 0.1, 0)}
_MISSING_NGRAMS: dict[str, tuple[float, ...]] = {"recounted": (0.5, 0.2, 0, 0), "chained": (0.55, 0.1, 0, 0)}

_RECOUNTING_BY_DENSITY = (0.02, 0.08), (1, 0)
"""Counts are told from the n-grams that were seen once. Where most pairs of words are listed, there are too few."""


@dataclass(frozen=True)
class FrequencyBlend:
    """How to blend three estimates of the frequencies. The default takes only those of text drawn from the model."""

    recounted: float = 0
    """The share of the model that is replaced by a Kneser-Ney model of its counts."""
    chained: float = 0
    """The share of the frequencies that comes from the chain rule."""

    @classmethod
    def for_model(cls, table: NormalisedTable) -> "FrequencyBlend":
        """The blend that suits a model, judging by its numbers alone."""
        excess = overshoot(table)
        if excess >= _OVERSHOOTS[-1]:
            return cls()
        complete = completeness(table) >= 0.9
        shares = _MISSING_NGRAMS if not complete else _PLAIN_COUNTS if shows_counts(table) else _HIDDEN_COUNTS
        blend = {key: float(np.interp(excess, _OVERSHOOTS, shares[key])) for key in shares}
        blend["recounted"] *= float(np.interp(density(table), *_RECOUNTING_BY_DENSITY))
        return cls(**{key: round(share, 2) for key, share in blend.items()})

    def smoothed(self, table: NormalisedTable) -> NormalisedTable:
        """The model, with its share of the recounted one."""
        return _blend(as_kneser_ney(table), table, self.recounted) if self.recounted else table

    def frequencies(self, table: NormalisedTable) -> Frequencies:
        return self.of_smoothed(table, self.smoothed(table))

    def of_smoothed(
        self, table: NormalisedTable, smoothed: NormalisedTable, novelty: Novelty | None = None
    ) -> Frequencies:
        """The frequencies, for a caller that has the `smoothed` model."""
        frequencies = stationary(smoothed, novelty=novelty)
        if self.chained:
            _blend(frequencies, chain_rule(table), 1 - self.chained)
        return frequencies

    def __str__(self) -> str:
        shares = {"recounted": self.recounted, "chain rule": self.chained}
        return ", ".join(["refit", *(f"{share:.0%} {name}" for name, share in shares.items() if share)])


ALTERNATIVES = [FrequencyBlend(*shares) for shares in ((0, 0), (0, 0.75), (0.5, 0), (1, 0), (0.8, 0.3))]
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
