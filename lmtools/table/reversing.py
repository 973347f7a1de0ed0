"""Turns a model round, so that it predicts each word from those after it. No text is needed.

A back-off model has an exact reverse: a back-off model of the same n-grams, read from right to left, that gives
every sentence the same probability. docs/methods/reversing.md derives it.
"""

import logging
from collections.abc import Mapping

import numpy as np

from lmtools.errors import LmtoolsError
from lmtools.runtime.kernels import Floats, Ids, Rows, gather
from lmtools.table.backoff_table import BACKWARD, DIRECTION_KEY, BackoffTable, from_log10
from lmtools.table.building import build_trie
from lmtools.table.frequencies import Interpolated, stationary
from lmtools.table.normalised_table import NormalisedTable
from lmtools.table.trie import ROOT, Trie
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import ABSENT

log = logging.getLogger(__name__)

_TOLERANCE = 1e-4
"""The reverse is exact only for exact frequencies, so they are found more precisely than for pruning."""


def reversed_table(table: BackoffTable) -> BackoffTable:
    """The model of the other direction. Like any backward model, it runs from `<s>` to `</s>`."""
    normalised, record = NormalisedTable.of(table), _other_direction(table.record)
    if normalised.trie.order == 1:
        return normalised.into_table(record)
    joint, backoff = _frequencies(normalised), Interpolated.of(normalised).backoff
    return _reverse(table.vocabulary, normalised.trie, joint, backoff).into_table(record)


def forward_table(table: BackoffTable) -> BackoffTable:
    """The model for a decoder that reads from left to right."""
    if table.is_backward:
        log.info("The model is a backward one, so it is reversed")
    return reversed_table(table) if table.is_backward else table


def opposite_bigram(table: BackoffTable, trained: BackoffTable | None = None) -> BackoffTable:
    """A bigram of the other direction, with the mirror image of each bigram and with the same unigrams.

    Julius needs exactly that for its first pass, since it keeps both directions in one set of rows. The
    probabilities are those of `trained`, a bigram of the other direction that has at least these rows, or
    else they are derived from the model.
    """
    if trained is None:
        normalised = NormalisedTable.of(table)
        trie = normalised.trie.truncated(2)
        # With weights of one, each order is a distribution in its own right, and not one for backing off to.
        bigram = _reverse(
            table.vocabulary, trie, _frequencies(normalised), np.ones(trie.context_count, np.float32)
        )
    else:
        keep = np.arange(trained.trie.size) < trained.trie.context_count
        keep[mirror_rows(table, trained)] = True
        bigram = NormalisedTable.of(trained).select(keep)
    bigram.prob[bigram.trie.span(1)] = from_log10(table.log10_prob[table.trie.span(1)])
    return bigram.into_table(_other_direction(table.record))


def opposite_ids(vocabulary: Vocabulary) -> Ids:
    """Each word's id in the other direction, where `<s>` and `</s>` change places."""
    opposite = np.arange(len(vocabulary), dtype=np.int32)
    if min(vocabulary.bos, vocabulary.eos) != ABSENT:
        opposite[[vocabulary.bos, vocabulary.eos]] = vocabulary.eos, vocabulary.bos
    return opposite


def mirror_rows(table: BackoffTable, other: BackoffTable) -> Rows:
    """For each bigram of a model, the row of its mirror image in a model of the other direction, or `ROOT`."""
    return other.trie.find(opposite_ids(table.vocabulary)[table.trie.ngrams(2)[::-1]])


def _other_direction(record: Mapping[str, str]) -> dict[str, str]:
    forward = {key: value for key, value in record.items() if key != DIRECTION_KEY}
    return forward if record.get(DIRECTION_KEY) == BACKWARD else forward | {DIRECTION_KEY: BACKWARD}


def _frequencies(table: NormalisedTable) -> Floats:
    """How often each n-gram occurs in endless text from the model. `<s>` occurs as often as `</s>`."""
    bos, eos = table.vocabulary.bos, table.vocabulary.eos
    if (bos == ABSENT) != (eos == ABSENT):
        raise LmtoolsError("a model with only one of <s> and </s> cannot be reversed; train it on sentences")
    joint = stationary(table, _TOLERANCE).prob
    if bos != ABSENT:
        joint[bos + 1] = joint[eos + 1]
    return joint


def _reverse(vocabulary: Vocabulary, trie: Trie, joint: Floats, backoff: Floats) -> NormalisedTable:
    """P(v | g follows) = A(vg) · backoff(vg) / A(g).

    A(g) is how often the n-gram g is reached as a context: either directly, because no listed n-gram extends it
    to the left there, or by backing off from one that does.
    """
    prob, leftover = np.zeros(trie.size, np.float32), np.zeros(trie.context_count, np.float32)
    passed_down = joint[trie.span(trie.order)].astype(np.float64)
    for order in range(trie.order, 1, -1):
        rows, shorter = trie.span(order), trie.span(order - 1)
        suffix, count = trie.suffix[rows] - shorter.start, shorter.stop - shorter.start
        directly = np.maximum(joint[shorter] - np.bincount(suffix, joint[rows], count), 0)
        reached = directly + np.bincount(suffix, passed_down, count)
        is_reached = reached > 0
        prob[rows] = passed_down / np.where(is_reached, reached, 1)[suffix]
        leftover[shorter] = np.divide(directly, reached, out=np.ones(count), where=is_reached)
        passed_down = reached * backoff[shorter]
    if vocabulary.eos != ABSENT:
        passed_down[vocabulary.eos] = 0  # It becomes <s>, which is never predicted.
    prob[trie.span(1)] = passed_down / passed_down.sum()

    opposite, orders = opposite_ids(vocabulary), range(2, trie.order + 1)
    # Each n-gram carries its old row through the sorting, so that its values can be fetched afterwards.
    numbers = [
        opposite + 1,
        *(np.arange(*trie.starts[order : order + 2], dtype=np.int32) for order in orders),
    ]
    mirrored = (opposite[trie.ngrams(order)[::-1]] for order in orders)
    new_trie, (old_rows,) = build_trie(len(vocabulary), mirrored, numbers)
    old_rows[ROOT] = ROOT
    leftover = gather(leftover, old_rows[: new_trie.context_count])
    return NormalisedTable(vocabulary, new_trie, gather(prob, old_rows), leftover)
