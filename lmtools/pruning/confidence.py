"""How sure a model is of the n-grams that it has seen, judging by its numbers alone."""

from typing import NamedTuple

import numpy as np

from lmtools.table.backoff_table import BackoffTable
from lmtools.table.normalised_table import NormalisedTable

_SAMPLE = 100_000
_LEAST_DOUBT = 1e-3


class Doubt(NamedTuple):
    """What a model holds back after the contexts that list only one word.

    Most such contexts were seen once, and in new text another word follows them about four times in five. The means
    are harmonic, which weighs each context by how often it was seen. So repeats lower them, even in a part of the text.
    """

    discounted: float
    """The mass given to the lower order: 0.6 to 0.9 under Kneser-Ney, 0.5 under Witten-Bell, far less for repeats."""
    leftover: float
    """The part of it that goes to the unlisted words."""

    @classmethod
    def of(cls, table: NormalisedTable, order: int) -> "Doubt":
        """For the contexts of an order."""
        trie, rows = table.trie, table.trie.rows(order)
        contexts = np.arange(rows.start, rows.stop, len(rows) // _SAMPLE + 1)
        contexts = contexts[trie.first[contexts + 1] - trie.first[contexts] == 1]
        if len(contexts) == 0:
            return cls(1.0, 1.0)
        listed, leftover = trie.first[contexts], table.leftover[contexts]
        prob, lower = table.prob[listed], table.prob[trie.suffix[listed]]
        backoff = leftover / np.maximum(1 - lower, 1e-6)
        # In an interpolated model the listed word gets a share of the lower order too, and is never below that share.
        interpolated = np.mean(prob < 0.999 * backoff * lower) < 1e-3
        masses = np.clip([backoff if interpolated else leftover, leftover], _LEAST_DOUBT, 1)
        return cls(*(1 / np.mean(1 / masses, axis=1)).tolist())


def density(table: NormalisedTable | BackoffTable) -> float:
    """The share of all pairs of words that are listed: far below 1% for words, and far above for a few classes."""
    return sum(table.trie.counts[1:2]) / len(table.vocabulary) ** 2


def unseen_rate(table: NormalisedTable) -> float:
    """Roughly the share of new text that is outside the vocabulary: the mass of its rarer half (Good, 1953)."""
    unigrams = np.sort(table.prob[table.trie.span(1)])
    return float(unigrams[: len(unigrams) // 2].sum())
