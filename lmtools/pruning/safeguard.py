"""Checks a refitted model against Stolcke's, where the model may not describe its users' text well.

Refit trusts the model to say which contexts will occur. A model of little text, of repeated text or of a few classes
expects its own long contexts, and refit then spends the short ones on patching those. In new text the short ones are
most of what is used. So such a model is fitted to texts that are newer than it expects, and judged on them all.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lmtools.pruning.confidence import Doubt, density
from lmtools.runtime.kernels import Flags, kernel
from lmtools.runtime.parallel import over_rows
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.frequencies import Frequencies, Novelty, stationary
from lmtools.table.normalised_table import Level, NormalisedTable, listed_mass, lower_leftover

NOVELTIES = Novelty(0.02, 0.02), Novelty(0.1, 0.25), Novelty(0.25, 0.6), Novelty(0.6, 0.6)
"""From text like the model's own to text that has little in common with it."""

TOO_FEW_TO_FIT = 500
"""With fewer n-grams than this, chance decides which method is better, and the default changes no probability."""

FLATTENINGS = 0.15, 0.4
"""Shares of each context's mass that go to the lower order, in texts that are less predictable than the model says."""

_FEW_NGRAMS = 100_000
_DENSE = 0.02
_LEAST_DISCOUNTED_BY_RECOUNTED = (0.2, 0.45), (0.55, 0.3)
_TOLERATED_NATS = 0.002
_LEAST_GAIN_IF_DENSE = 0.01
"""Classes are learnt from the very text that their n-grams are counted in, so a small gain may be no gain."""


class Candidate(NamedTuple):
    name: str
    table: BackoffTable
    keep: Flags
    """Which rows of the full model it has."""


def is_small_or_dense(table: NormalisedTable | BackoffTable) -> bool:
    return table.trie.size < _FEW_NGRAMS or density(table) > _DENSE


def is_too_sure(table: NormalisedTable, recounted: float) -> bool:
    """Whether a model is too sure of its longest n-grams for its `recounted` share to mend that."""
    least = np.interp(recounted, *_LEAST_DISCOUNTED_BY_RECOUNTED)
    return bool(Doubt.of(table, table.trie.order - 1).discounted < least)


@kernel
def _flatten(start: int, stop: int, level: Level, share: float) -> None:
    for context in range(start, stop):
        lower_left = lower_leftover(level, context, listed_mass(level, context)[1])
        level.leftover[context] += share * (lower_left - level.leftover[context])
        for row in range(level.first[context], level.first[context + 1]):
            level.prob[row] += share * (level.prob[level.suffix[row]] - level.prob[row])


def less_predictable_text(table: NormalisedTable, share: float) -> Frequencies:
    """The frequencies if the model has learnt its text too closely, and the truth is nearer the lower orders."""
    flat = replace(table, prob=table.prob.copy(), leftover=table.leftover.copy())
    for order in range(1, flat.trie.order):
        over_rows(_flatten, flat.trie.rows(order), flat.level(order), share)
    return stationary(flat, novelty=NOVELTIES[2])


def cross_entropy(frequencies: Frequencies, candidate: Candidate) -> float:
    """The nats that a word costs under a candidate, in text of the full model's frequencies.

    Each n-gram that matches replaces its suffix's probability, and each context that fails adds its back-off weight.
    """
    kept, table = frequencies.select(candidate.keep), candidate.table
    gains = table.log10_prob - table.log10_prob[table.trie.suffix]
    log10 = np.sum(kept.prob * gains, dtype=np.float64) + np.sum(
        kept.leftover * table.log10_backoff, dtype=np.float64
    )
    return float(-log10 * np.log(10))


def safest(
    plain: Candidate, fitted: Iterable[Candidate], texts: Sequence[Frequencies], *, too_sure: bool
) -> Candidate:
    """Of the candidates that lose to `plain` in none of the texts, the one whose worst result is best.

    The texts run from the most like the model's own to the least. If it is `too_sure`, the last two count as well.
    """
    plain_costs = np.array([cross_entropy(text, plain) for text in texts])
    bar = -_LEAST_GAIN_IF_DENSE if density(texts[0]) > _DENSE else _TOLERATED_NATS
    best, least_loss = plain, np.inf
    for candidate in fitted:
        losses = np.array([cross_entropy(text, candidate) for text in texts]) - plain_costs
        loss = losses.max() + too_sure * losses[-2:].mean()
        if losses.max() < bar and loss < least_loss:
            best, least_loss = candidate, loss
    return best
