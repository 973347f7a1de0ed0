"""Draws random next words from a back-off model.

A draw takes one of the words listed after its context or, with the chance of the leftover, backs off. A word that
comes from backing off is rejected if the longer context lists it, and is then drawn again.
"""

from typing import NamedTuple

import numpy as np

from lmtools.runtime.kernels import (
    AHEAD,
    LANES,
    Doubles,
    Floats,
    Ids,
    Rows,
    inline,
    int64,
    kernel,
    prefetch,
    prefetch_ahead,
    stack_lanes,
)
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.normalised_table import NormalisedTable
from lmtools.table.scoring import ScoringArrays, contexts_of
from lmtools.table.trie import ROOT, find_children, search_lanes

_MAX_REJECTIONS = 1 << 20


class _RunningSums(NamedTuple):
    """A normalised trie. `before[row]` is the sum of the probabilities of all earlier rows."""

    first: Rows
    word: Ids
    suffix: Rows
    before: Doubles
    leftover: Floats


class _Draws(NamedTuple):
    """The draws that have no word yet."""

    place: Rows
    """Where in the result the word goes."""
    context: Rows
    longer: Rows
    """The context that it last backed off from, or `ROOT`."""
    word: Ids
    listed: Rows
    """The row of `word` after `longer`, or `ROOT`."""


@inline
def _uniform(seed: int) -> tuple[float, int]:
    """A number in [0, 1) and the next seed, by Knuth's MMIX generator."""
    seed = seed * 6364136223846793005 + 1442695040888963407
    return ((seed >> 11) & (2**53 - 1)) / 2**53, seed


@inline
def _propose(model: _RunningSums, draws: _Draws, base: int, lanes: int, points: Doubles, seed: int) -> int:
    """Propose a word for each of `lanes` draws from `base` on. Return the next seed."""
    low, size = stack_lanes(), stack_lanes()
    for lane in range(lanes):
        i = base + lane
        prefetch_ahead(model.first, draws.context, i)
        prefetch_ahead(model.leftover, draws.context, i)
        prefetch_ahead(model.suffix, draws.context, i)
        prefetch(model.before, model.first[draws.context[min(i + AHEAD // 2, len(points) - 1)]])
        while True:
            context = draws.context[i]
            begin, end = int64(model.first[context]), int64(model.first[context + 1])
            listed = model.before[end] - model.before[begin]
            share, seed = _uniform(seed)
            share *= listed + model.leftover[context]
            if share < listed or context == ROOT:
                break
            draws.longer[i], draws.context[i] = context, model.suffix[context]
        low[lane], size[lane], points[i] = begin, end - begin, model.before[begin] + share
    search_lanes(model.before, points, base, lanes, low, size)
    for lane in range(lanes):
        draws.word[base + lane] = model.word[low[lane]]
    return seed


@kernel
def _draw(model: _RunningSums, draws: _Draws, points: Doubles, seed: int, out: Ids) -> None:
    """All draws advance together, so that their cache misses overlap."""
    count = len(out)
    for _ in range(_MAX_REJECTIONS):
        for base in range(0, count, LANES):
            seed = _propose(model, draws, base, min(LANES, count - base), points, seed)
        # A word that the longer context lists cannot come from backing off, so it is drawn again.
        find_children(0, count, model.first, model.word, draws.longer, draws.word, draws.listed)
        proposed, count = count, 0
        for i in range(proposed):
            out[draws.place[i]] = draws.word[i]
            draws.place[count], draws.context[count] = draws.place[i], draws.context[i]
            draws.longer[count] = draws.longer[i]
            count += draws.listed[i] != ROOT
        if count == 0:
            break


class Drawer:
    """Draws next words from a table, which it normalises first."""

    def __init__(self, table: BackoffTable) -> None:
        normalised = NormalisedTable.of(table)
        trie, before = normalised.trie, np.zeros(normalised.trie.size + 1)
        np.cumsum(normalised.prob, dtype=np.float64, out=before[1:])
        self._sums = _RunningSums(trie.first, trie.word, trie.suffix, before, normalised.leftover)
        self._model = ScoringArrays.of(table)._replace(first=trie.first, word=trie.word, order=trie.order)

    def draw(self, histories: Ids, rng: np.random.Generator) -> Ids:
        count = len(histories)
        words, *scratch = np.zeros((4, count), np.int32)
        draws = _Draws(np.arange(count, dtype=np.int32), contexts_of(self._model, histories), *scratch)
        _draw(self._sums, draws, np.empty(count), int(rng.integers(2**63)), words)
        return words
