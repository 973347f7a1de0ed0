"""Compiles the kernels of the demo's later steps, in a process of its own, while the first steps compile theirs."""

import numpy as np

import lmtools
from lmtools.pruning.shrinking import shrink
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.frequencies import stationary
from lmtools.table.normalised_table import NormalisedTable
from lmtools.table.refit import refit
from lmtools.table.reversing import reversed_table
from lmtools.table.trie import Trie
from lmtools.text.tokens import PADDING
from lmtools.text.vocabulary import Vocabulary


def _toy_model() -> lmtools.Model:
    """The trigrams of "a" and "a a", laid out by hand, since reading or training them needs kernels too."""
    words = np.frombuffer(b"</s> <s> a " + PADDING, np.uint8).copy()
    word, suffix, first = (
        np.array(numbers, np.int32)
        for numbers in (
            [-1, 0, 1, 2, 2, 0, 2, 0, 2, 0],
            [0, 0, 0, 0, 3, 1, 3, 5, 6, 5],
            [1, 4, 4, 5, 7, 9, 9, 10],
        )
    )
    prob, backoff = np.full(10, -0.4, np.float32), np.full(7, -0.2, np.float32)
    trie = Trie((0, 1, 4, 7, 10), word, suffix, first)
    return lmtools.Model(BackoffTable(Vocabulary(words, np.array([0, 5, 9, 11])), trie, prob, backoff))


def compile_ahead() -> None:
    """Prune, score, merge and reverse a toy model. Only the kernels that this leaves in the cache matter."""
    toy = _toy_model()
    lmtools.prune(toy, keep=0.3, method="stolcke")
    lmtools.ppl(toy, ["a"])
    lmtools.merge([toy, toy])
    refit(shrink(stationary(NormalisedTable.of(toy.table)), rows=6, min_order=2)[0])
    reversed_table(toy.table)
