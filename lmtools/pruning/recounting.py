"""A Kneser-Ney model of the counts that a model of another smoothing was made from.

Smoothing takes about the same mass from each word that is listed after a context. A row's *strength* is its own
probability divided by that mass, and grows with its count, whatever the context. It is the count itself under
Witten-Bell, and (count − D) / D under a discount D. In a merged model it is a weighted count.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lmtools.estimation.discounts import SMOOTHINGS
from lmtools.estimation.smoothing import counts_of_counts
from lmtools.runtime.kernels import Doubles, Floats, Rows, kernel, prefetch_ahead
from lmtools.runtime.parallel import over_rows
from lmtools.table.frequencies import Interpolated
from lmtools.table.normalised_table import NormalisedTable
from lmtools.table.refit import add_to_suffixes
from lmtools.table.trie import Trie
from lmtools.text.word_table import ABSENT

_MAX_COUNT = 1e9
_MAX_WEIGHT = 20
"""How far a row's count may be from the sum of the counts of the rows that extend it, as a factor."""

_LEAST_DISCOUNT = 0.3
_SAMPLE = 100_000


def completeness(table: NormalisedTable) -> float:
    """The share of the longest contexts, not starting a sentence, that are the suffix of a row.

    It is one if every n-gram of the training text is listed, and far less after cut-offs or pruning.
    """
    trie, bos = table.trie, table.vocabulary.bos
    extended = np.zeros(trie.context_count, bool)
    extended[trie.suffix[trie.span(trie.order)]] = True
    begin, end = (bos + 1, bos + 2) if bos != ABSENT else (1, 1)
    for _ in range(trie.order - 2):
        begin, end = trie.first[begin], trie.first[end]
    extended[begin:end] = True
    return float(extended[trie.span(trie.order - 1)].mean())


@kernel
def _divide(
    start: int, stop: int, first: Rows, own: Floats, shared: Floats, per_word: bool, strength: Floats
) -> None:
    for context in range(start, stop):
        words = max(first[context + 1] - first[context], 1) if per_word else 1
        unit = max(shared[context] / words, 1 / _MAX_COUNT)
        for row in range(first[context], first[context + 1]):
            strength[row] = max(own[row], 0) / unit


def _sample(values: NDArray[Any]) -> NDArray[Any]:
    return values[:: len(values) // _SAMPLE + 1]


def _discounts_each_word(trie: Trie, own: Floats, shared: Floats) -> bool:
    """False if a context leaves one count's mass however many words it lists, as when nothing could be discounted."""
    contexts = _sample(np.arange(*trie.starts[-3:-1], dtype=np.int32))
    words = trie.first[contexts + 1] - trie.first[contexts]
    counts = own[np.minimum(trie.first[contexts], trie.size - 1)] / np.maximum(
        shared[contexts], 1 / _MAX_COUNT
    )
    alone, among_several = counts[words == 1], counts[words >= 3]
    if min(len(alone), len(among_several)) == 0:
        return True
    return bool(np.quantile(among_several, 0.15) < 0.7 * np.quantile(alone, 0.15))


def _strengths(table: NormalisedTable) -> Floats:
    """The strength of each row of order 2 and up."""
    trie, model, longer = table.trie, Interpolated.of(table), slice(table.trie.starts[2], None)
    backs_off = np.mean(_sample(model.own[longer]) < -1e-3 * _sample(model.prob[longer])) > 1e-3
    own, shared = (model.prob, model.leftover) if backs_off else (model.own, model.backoff)
    per_word = _discounts_each_word(trie, own, shared)
    over_rows(_divide, range(1, trie.context_count), trie.first, own, shared, per_word, model.own)
    return model.own


def _singleton(strengths: Floats) -> tuple[float, bool]:
    """The strength of an n-gram that was seen once, as most were, and whether those n-grams agree on it."""
    low, typical = np.quantile(_sample(strengths), [0.15, 0.4])
    return float(typical), bool(low > 0.85 * typical)


def shows_counts(table: NormalisedTable) -> bool:
    """False for a model, such as a tuned merge, whose longest rows have been discounted each in its own way."""
    singleton, agreed = _singleton(_strengths(table)[table.trie.span(table.trie.order)])
    return agreed or singleton > 0.4


def _occurrences(table: NormalisedTable) -> Floats:
    """The count of each row, as nearly as it can be told."""
    trie, count = table.trie, _strengths(table)
    for order in range(2, trie.order + 1):
        strengths = count[trie.span(order)]
        singleton, agreed = _singleton(strengths)
        if agreed and singleton < 0.9:  # The model has a discount D, and `singleton` is (1 − D) / D.
            strengths += 1
            np.maximum(np.divide(strengths, 1 + singleton, out=strengths), 1, out=strengths)
    unigrams = table.prob[trie.span(1)]
    least = unigrams[unigrams > 0].min()
    # If few words are this rare, they are the unseen ones. Every word got that much from smoothing, not from counts.
    if np.mean(unigrams < 1.01 * least) < 0.05:
        unigrams = np.maximum(unigrams - least, 0)
    count[trie.span(1)] = unigrams / unigrams.sum() * count[trie.span(2)].sum()
    return count


def _to_continuations(trie: Trie, count: Floats, order: int) -> None:
    """Replace each count by the number of distinct words before the n-gram, keeping any weight from a merge."""
    rows, above = trie.span(order), trie.span(order + 1)
    longer, distinct = np.zeros(rows.stop), np.zeros(rows.stop)
    for values, totals in ((count[above], longer), (np.minimum(count[above], 1), distinct)):
        add_to_suffixes(0, len(values), trie.suffix[above], values, totals)
    extended = longer[rows] > 0
    weight = np.divide(count[rows], longer[rows], out=longer[rows], where=extended)
    np.multiply(
        distinct[rows], weight.clip(1 / _MAX_WEIGHT, _MAX_WEIGHT, weight), out=count[rows], where=extended
    )


def _discounts(count: Floats) -> Doubles:
    """Kneser-Ney's discounts for the counts from 0 to 4."""
    smoothing = SMOOTHINGS["kneser-ney"]
    statistics = counts_of_counts(np.maximum(np.rint(_sample(count)), 1).astype(np.int32))
    subtract = ((smoothing.rule and smoothing.rule(statistics)) or smoothing.fixed).subtract
    return np.array([0, *np.maximum(subtract[[1, 2, 3, 3]], _LEAST_DISCOUNT)])


@kernel
def _smooth(
    start: int, stop: int, first: Rows, suffix: Rows, discounts: Doubles, prob: Floats, leftover: Floats
) -> None:
    """Replace the counts in `prob` by probabilities. Between whole counts, the discount is interpolated."""
    for context in range(start, stop):
        total = shared = lower = 0.0
        for row in range(first[context], first[context + 1]):
            whole = int(min(prob[row], 3))
            fraction = min(prob[row] - whole, 1)
            discount = discounts[whole] + (discounts[whole + 1] - discounts[whole]) * fraction
            total += prob[row]
            shared += discount
            prob[row] = max(prob[row] - discount, 0)
        if total == 0:
            total = shared = 1.0
        for row in range(first[context], first[context + 1]):
            prefetch_ahead(prob, suffix, row)
            lower += prob[suffix[row]]
            prob[row] = (prob[row] + shared * prob[suffix[row]]) / total
        leftover[context] = shared / total * max(1 - lower, leftover[suffix[context]])


def as_kneser_ney(table: NormalisedTable) -> NormalisedTable:
    """The same rows, smoothed again. Words that follow no other, such as `<unk>`, keep their probability."""
    trie, count = table.trie, _occurrences(table)
    for order in range(1, trie.order):
        _to_continuations(trie, count, order)
    seen = np.zeros(trie.starts[2], bool)
    seen[trie.suffix[trie.span(2)]] = True
    old, new = table.prob[: len(seen)], count[: len(seen)]
    total = new[seen].sum()
    new[:] = np.where(seen, new * (old[seen].sum() / total), old) if total > 0 else old
    leftover = np.zeros(trie.context_count, np.float32)
    for order in range(1, trie.order):
        contexts, discounts = trie.rows(order), _discounts(count[trie.span(order + 1)])
        over_rows(_smooth, contexts, trie.first, trie.suffix, discounts, count, leftover, size=1 << 14)
    return NormalisedTable(table.vocabulary, trie, count, leftover)
