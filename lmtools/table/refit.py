"""The probabilities that bring a set of rows nearest to given frequencies.

The objective is the KL divergence of Suresh, Roark, Riley and Schogol (2021).
"""

from typing import NamedTuple

import numpy as np

from lmtools.runtime.kernels import Doubles, Floats, Rows, kernel, prefetch_ahead, uint32
from lmtools.runtime.parallel import map_all
from lmtools.table.frequencies import Frequencies, at_or_zero
from lmtools.table.normalised_table import NormalisedTable

FINAL_ROUNDS = 12

_LEAST_USE = 0.01
"""The share of its frequency that a row keeps, however much the longer rows claim."""

_TINY = 1e-6


class _Fit(NamedTuple):
    """A model y that is being fitted. Backing off is seen as drawing again until an unlisted word comes up."""

    first: Rows
    suffix: Rows
    uses: Floats
    """C(g,w): how often the row is the longest that matches."""
    unlisted: Floats
    """Φ(g): how often the context backs off."""
    prob: Floats
    leftover: Floats
    redrawn: Doubles
    """Per context g: how many draws from it the longer contexts reject."""
    masked: Doubles
    """Per row (g,w): how many draws from g are made for a longer context that lists w, and so would reject it."""


@kernel
def add_to_suffixes(start: int, stop: int, suffix: Rows, values: Floats, totals: Doubles) -> None:
    """Add each row's value to its suffix's total."""
    for row in range(start, stop):
        prefetch_ahead(totals, suffix, row)
        totals[uint32(suffix[row])] += values[row]


@kernel
def _mask(start: int, stop: int, fit: _Fit) -> None:
    """Add to `redrawn` and `masked`. A context h makes Φ(h) / (1 − Σ y(v) over the v that it lists) draws."""
    for context in range(start, stop):
        begin, end = fit.first[context], fit.first[context + 1]
        if begin == end:
            continue
        lower = 0.0
        for row in range(begin, end):
            prefetch_ahead(fit.prob, fit.suffix, row)
            prefetch_ahead(fit.masked, fit.suffix, row)
            lower += fit.prob[uint32(fit.suffix[row])]
        shorter = uint32(fit.suffix[context])
        draws = fit.unlisted[context] / max(1 - lower, fit.leftover[shorter], _TINY)
        fit.redrawn[shorter] += draws - fit.unlisted[context]
        for row in range(begin, end):
            fit.masked[uint32(fit.suffix[row])] += draws


@kernel
def _estimate(start: int, stop: int, fit: _Fit) -> None:
    """y(w) ∝ C(g,w) / (the draws from g in which w could have come up)."""
    for context in range(start, stop):
        begin, end = uint32(fit.first[context]), uint32(fit.first[context + 1])
        used = float(fit.unlisted[context])
        for row in range(begin, end):
            used += fit.uses[row]
        if begin == end or used == 0:
            fit.leftover[context] = 1
            continue
        draws = used + at_or_zero(fit.redrawn, context)
        total = left = fit.unlisted[context] / draws
        for row in range(begin, end):
            open_draws = max(draws - at_or_zero(fit.masked, row), fit.uses[row], _TINY * used)
            fit.prob[row] = fit.uses[row] / open_draws
            total += fit.prob[row]
        for row in range(begin, end):
            fit.prob[row] /= total
        fit.leftover[context] = left / total


@kernel
def _uses(joint: Floats, claimed: Doubles, uses: Floats) -> None:
    for row in range(len(claimed)):
        uses[row] = max(joint[row] - claimed[row], _LEAST_USE * joint[row])
        claimed[row] = 0


def refit(frequencies: Frequencies, rounds: int = FINAL_ROUNDS) -> NormalisedTable:
    """The model with the same rows that best predicts text of these frequencies. Zero rounds give J(h,w) / H(h)."""
    trie = frequencies.trie
    fit = _Fit(
        trie.first,
        trie.suffix,
        uses=frequencies.prob.copy() if rounds else frequencies.prob,
        unlisted=frequencies.leftover,
        prob=np.zeros(trie.size, np.float32),
        leftover=np.empty(trie.context_count, np.float32),
        redrawn=np.zeros(trie.starts[-3]),
        masked=np.zeros(trie.context_count),
    )

    def fit_order(order: int) -> None:
        """Each order is a problem of its own, given the rows one longer."""
        contexts, rows = trie.rows(order - 1), trie.span(order)
        if order < trie.order and rounds:
            add_to_suffixes(rows.stop, trie.starts[order + 2], trie.suffix, frequencies.prob, fit.masked)
            _uses(frequencies.prob[rows], fit.masked[rows], fit.uses[rows])
        _estimate(contexts.start, contexts.stop, fit)
        for _ in range(rounds if order < trie.order else 0):
            fit.masked[rows] = fit.redrawn[trie.span(order - 1)] = 0
            _mask(rows.start, rows.stop, fit)
            _estimate(contexts.start, contexts.stop, fit)

    map_all(fit_order, range(trie.order, 0, -1))
    return NormalisedTable(frequencies.vocabulary, trie, fit.prob, fit.leftover)
