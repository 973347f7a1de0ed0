"""Takes words out of a model."""

from dataclasses import replace

import numpy as np

from lmtools.errors import UsageError
from lmtools.runtime.kernels import Doubles, Floats, Ids, Rows, gather, kernel
from lmtools.runtime.parallel import over_rows
from lmtools.table.backoff_table import LOG10_ZERO, BackoffTable
from lmtools.table.frequencies import stationary
from lmtools.table.normalised_table import NormalisedTable
from lmtools.table.totals import context_totals
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import ABSENT


def special_words(vocabulary: Vocabulary) -> list[int]:
    """The ids of the sentence markers and the unknown word, which every decoder needs."""
    return [word for word in (vocabulary.bos, vocabulary.eos, vocabulary.unk) if word != ABSENT]


def words_by_frequency(table: BackoffTable) -> Ids:
    """All word ids: the special words, and then the others from the likeliest down."""
    whole = NormalisedTable.of(table)
    frequency = (stationary(whole) if whole.trie.order > 1 else whole).prob[whole.trie.span(1)].copy()
    frequency[special_words(table.vocabulary)] = np.inf
    return np.argsort(-frequency, kind="stable").astype(np.int32)


@kernel
def _divide(
    start: int, stop: int, first: Rows, suffix: Rows, log10_total: Doubles, prob: Floats, backoff: Floats
) -> None:
    """Divide all that follows each context, listed or not, by the context's total."""
    for context in range(start, stop):
        backoff[context] += log10_total[suffix[context]] - log10_total[context]
        for row in range(first[context], first[context + 1]):
            if prob[row] > LOG10_ZERO:
                prob[row] -= log10_total[context]


def with_only(table: BackoffTable, words: Ids) -> BackoffTable:
    """The model without the n-grams of any word that is not among `words`.

    After every history, the words that stay keep their ratios to each other, and again sum to one.
    """
    old, kept_words = table.vocabulary, np.zeros(len(table.vocabulary), bool)
    kept_words[words] = True
    if kept_words.all():
        return table
    if np.count_nonzero(kept_words) <= np.count_nonzero(kept_words[special_words(old)]):
        raise UsageError("none of the model's words would be left; do the list and the model differ in case?")
    keep = np.ones(table.trie.size, bool)
    keep[table.trie.span(1)] = kept_words
    table.trie.drop_dependents(keep)
    rest = table.select(keep)
    new_ids = np.cumsum(kept_words, dtype=np.int32) - 1
    trie = replace(rest.trie, word=np.append(np.int32(ABSENT), gather(new_ids, rest.trie.word[1:])))
    vocabulary = Vocabulary(*old.spell(np.flatnonzero(kept_words).astype(np.int32)), old.unk_word)
    rest = replace(rest, trie=trie, vocabulary=vocabulary)

    log10_total = np.log10(np.maximum(context_totals(rest), 1e-30))
    arrays = trie.first, trie.suffix, log10_total, rest.log10_prob, rest.log10_backoff
    over_rows(_divide, range(trie.context_count), *arrays)
    return NormalisedTable.of(rest).into_table(table.record)
