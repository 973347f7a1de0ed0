"""Spells a model's words anew, and joins those that become one word.

Each context is first written as P(w|h) = own(h,w) + shared(h) · P(w|h′). The contexts that become one are then
averaged, each by how often it occurs, which is nearly what training on the rewritten text would give.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lmtools.runtime.kernels import Floats, Ids, Rows, gather, kernel
from lmtools.runtime.parallel import over_rows
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.building import respelled
from lmtools.table.normalised_table import Level, NormalisedTable, backoff_weight, listed_mass, lower_leftover
from lmtools.table.sorting import bucket_starts, distinct_ngrams
from lmtools.table.trie import Trie
from lmtools.text.vocabulary import Vocabulary

_LEAST_LOG_FREQUENCY = -60
"""Rarer contexts count as this frequent, so that their sums stay within the range of a float."""


def renamed(table: BackoffTable, spellings: Mapping[str, str]) -> BackoffTable:
    """The model with some words spelt anew. If no two words become one, every score stays as it is."""
    words, unk = [spellings.get(word, word) for word in table.vocabulary], table.vocabulary.unk_word
    vocabulary = Vocabulary.of(words, unk and spellings.get(unk, unk))
    if len(vocabulary) == len(words):
        return respelled(table, spellings)
    joined = _joined(NormalisedTable.of(table), vocabulary, vocabulary.ids(words))
    return NormalisedTable.of(joined).into_table(table.record)


def _joined_trie(old: Trie, new_ids: Ids) -> tuple[Trie, Rows]:
    """The trie of the rewritten n-grams, and the row in it of each old row."""
    new_row, starts = np.zeros(old.size, np.int32), [0, 1]
    prefixes, words = [], [np.array([-1], np.int32)]
    for order in range(1, old.order + 1):
        pairs = np.stack([gather(new_row, old.prefixes(old.rows(order))), new_ids[old.word[old.span(order)]]])
        (prefix, word), places = distinct_ngrams(pairs)
        new_row[old.span(order)] = places + starts[-1]
        starts.append(starts[-1] + len(word))
        prefixes.append(prefix)
        words.append(word)
    suffix = np.empty(starts[-1], np.int32)
    suffix[new_row] = gather(new_row, old.suffix)
    first = bucket_starts(np.concatenate(prefixes), starts[-2]) + np.int32(1)
    return Trie(tuple(starts), np.concatenate(words), suffix, first), new_row


class _Sums(NamedTuple):
    """Sums over the old contexts that become one, each weighted by its frequency."""

    own: Floats
    """Per new row."""
    shared: Floats
    frequency: Floats


@kernel
def _add_contexts(start: int, stop: int, old: Level, frequency: Floats, new_row: Rows, sums: _Sums) -> None:
    for context in range(start, stop):
        begin, end = old.first[context], old.first[context + 1]
        lower_left = lower_leftover(old, context, listed_mass(old, context)[1])
        shared = backoff_weight(old.leftover[context], lower_left)
        # In a model that is not interpolated, the whole back-off weight would make some `own` negative.
        for row in range(begin, end):
            if shared * old.prob[old.suffix[row]] > old.prob[row]:
                shared = old.prob[row] / old.prob[old.suffix[row]]
        for row in range(begin, end):
            sums.own[new_row[row]] += frequency[context] * (
                old.prob[row] - shared * old.prob[old.suffix[row]]
            )
        sums.shared[new_row[context]] += frequency[context] * shared
        sums.frequency[new_row[context]] += frequency[context]


@kernel
def _average(start: int, stop: int, first: Rows, suffix: Rows, sums: _Sums) -> None:
    """Turn `sums.own` into probabilities, and `sums.shared` into back-off weights."""
    for context in range(start, stop):
        sums.shared[context] /= sums.frequency[context]
        for row in range(first[context], first[context + 1]):
            own = max(sums.own[row] / sums.frequency[context], 0.0)
            sums.own[row] = own + sums.shared[context] * sums.own[suffix[row]]


def _joined(old: NormalisedTable, vocabulary: Vocabulary, new_ids: Ids) -> BackoffTable:
    """Its probabilities are final. Its back-off weights are too, if the model was interpolated."""
    trie, new_row = _joined_trie(old.trie, new_ids)
    sums = _Sums(
        *(np.zeros(size, np.float32) for size in (trie.size, trie.context_count, trie.context_count))
    )
    sums.own[trie.span(1)] = np.bincount(new_ids, old.prob[old.trie.span(1)])
    log_frequency = old.log_history()
    for order in range(1, trie.order):
        contexts = old.trie.rows(order)
        frequency = np.exp(np.maximum(log_frequency[: contexts.stop], _LEAST_LOG_FREQUENCY))
        _add_contexts(contexts.start, contexts.stop, old.level(order), frequency, new_row, sums)
        over_rows(_average, trie.rows(order), trie.first, trie.suffix, sums)
    return BackoffTable.from_linear(vocabulary, trie, sums.own, sums.shared, {})
