"""Draws next words from a back-off model, by rejection where it backs off."""

import numpy as np

from lmtools.kernels import Doubles, Floats, Ids, Longs, inline, int64, kernel
from lmtools.model.masses import Masses
from lmtools.model.scoring import Arrays, context_of
from lmtools.model.table import Table
from lmtools.model.trie import ROOT, find_child, last_at_most

_MAX_REJECTIONS = 1 << 20


@inline
def _uniform(seed: int) -> tuple[float, int]:
    """A number in [0, 1) and the next seed, by Knuth's MMIX generator."""
    seed = seed * 6364136223846793005 + 1442695040888963407
    return ((seed >> 11) & (2**53 - 1)) / 2**53, seed


@kernel
def _draw(
    model: Arrays, mass_before: Doubles, leftover: Floats, histories: Ids, seeds: Longs, out: Ids
) -> None:
    for i in range(len(out)):
        context, longer, seed = context_of(model, histories[i]), ROOT, seeds[i]
        for _ in range(_MAX_REJECTIONS):
            low, high = int64(model.first[context]), int64(model.first[context + 1])
            listed = mass_before[high] - mass_before[low]
            share, seed = _uniform(seed)
            share *= listed + leftover[context]
            if share >= listed and context != ROOT:
                longer, context = context, int64(model.suffix[context])
                continue
            out[i] = model.word[last_at_most(mass_before, low, high, mass_before[low] + share)]
            # A word that the longer context lists cannot come from backing off.
            if find_child(model.first, model.word, longer, out[i]) == ROOT:
                break


class Drawer:
    """`LanguageModel.draw` for a table, which is normalised first."""

    def __init__(self, table: Table) -> None:
        masses = Masses.of(table)
        trie = masses.trie
        self._model = Arrays.of(table)._replace(
            first=trie.first, word=trie.word, suffix=trie.suffix, order=trie.order
        )
        self._leftover = masses.leftover
        self._mass_before = np.zeros(trie.size + 1)
        np.cumsum(masses.prob, dtype=np.float64, out=self._mass_before[1:])

    def draw(self, histories: Ids, rng: np.random.Generator) -> Ids:
        words, seeds = np.empty(len(histories), np.int32), rng.integers(2**63, size=len(histories))
        _draw(self._model, self._mass_before, self._leftover, np.ascontiguousarray(histories), seeds, words)
        return words
