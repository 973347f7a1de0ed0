"""Adds up the probabilities of all the words after each context, to see whether a model is normalised."""

import numpy as np

from lmtools.runtime.kernels import Doubles, Floats, kernel
from lmtools.runtime.parallel import over_rows
from lmtools.table.backoff_table import BackoffTable, from_log10
from lmtools.table.normalised_table import Level, listed_mass
from lmtools.table.trie import ROOT
from lmtools.text.word_table import ABSENT


@kernel
def _split_totals(start: int, stop: int, level: Level) -> None:
    """Fill `level.listed`, and turn the back-off weights in `level.leftover` into the mass that they give."""
    for context in range(start, stop):
        level.listed[context], lower = listed_mass(level, context)
        shorter = level.suffix[context]
        level.leftover[context] *= max(level.listed[shorter] - lower, 0.0) + level.leftover[shorter]


def context_totals(table: BackoffTable, *, token_stream: bool = False) -> Doubles:
    """The total of each context. A model of a `token_stream` also predicts `<s>`, and words after `</s>`."""
    trie, vocabulary = table.trie, table.vocabulary
    prob: Floats = from_log10(table.log10_prob)
    if not token_stream and vocabulary.bos != ABSENT:
        prob[trie.word == vocabulary.bos] = 0
    level = Level(
        trie.first, trie.suffix, prob, from_log10(table.log10_backoff), np.empty(trie.context_count)
    )
    level.listed[ROOT], level.leftover[ROOT] = prob[trie.span(1)].sum(dtype=np.float64), 0
    for order in range(1, trie.order):
        over_rows(_split_totals, trie.rows(order), level)
    totals: Doubles = np.add(level.listed, level.leftover, out=level.listed)
    if not token_stream and vocabulary.eos != ABSENT:
        totals[trie.word[: trie.context_count] == vocabulary.eos] = 1
    return totals
