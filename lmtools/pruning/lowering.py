"""Lowers a model's order."""

import numpy as np

from lmtools.pruning.frequency_blend import FrequencyBlend
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.frequencies import Frequencies, overshoot
from lmtools.table.normalised_table import NormalisedTable
from lmtools.table.refit import refit

_PLAIN_OVERSHOOT = 0.002
"""Below this `overshoot`, each order of a model is an estimate in its own right, as under Witten-Bell."""


def lowered(table: BackoffTable, order: int) -> BackoffTable:
    """The model without its n-grams above `order`.

    The lower orders of a Kneser-Ney or pruned model were made for backing off, and predict badly on their own.
    They are refitted to the frequencies of the whole model. Those of other models stay as they are.
    """
    if order >= table.trie.order:
        return table
    whole = NormalisedTable.of(table)
    if order >= whole.trie.order or overshoot(whole) < _PLAIN_OVERSHOOT:
        return table.truncated(order)
    keep = np.zeros(whole.trie.size, bool)
    keep[: whole.trie.starts[order + 1]] = True
    frequencies = FrequencyBlend.for_model(whole).frequencies(whole)
    return refit(Frequencies(frequencies.select(keep))).into_table(table.record)
