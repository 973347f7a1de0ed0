"""Lays several models over one trie that has the rows of them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmtools.merging.combining import place_words
from lmtools.runtime.kernels import Doubles, Floats, Ids, Rows, gather, inline, int64, kernel, prefetch_ahead
from lmtools.table.normalised_table import NormalisedTable
from lmtools.table.trie import Trie, check_size
from lmtools.text.vocabulary import Vocabulary

_NO_WORD = 2**31
"""Sorts after every word."""


class Component(NamedTuple):
    """One of the models, in its own row numbers."""

    first: Rows
    prob: Floats
    leftover: Floats
    union_row: Rows
    """Each row's place in the union. Both have their rows in the same order, so these numbers rise."""
    unigrams: Doubles
    """The probability of each word of the union. Words that the model lacks share its unknown word's."""


@dataclass(frozen=True, eq=False)
class Union:
    vocabulary: Vocabulary
    trie: Trie
    components: list[Component]

    def zeros(self, top_order: int) -> NormalisedTable:
        """Room for the values of the rows up to an order."""
        prob, leftover = (
            np.zeros(self.trie.starts[order], np.float32) for order in (top_order + 1, top_order)
        )
        return NormalisedTable(self.vocabulary, self.trie, prob, leftover)


class _Side(NamedTuple):
    """One of two tries that are being joined, or the result."""

    first: Rows
    word: Ids
    suffix: Rows
    union_row: Rows


@inline
def own_rows(first: Rows, union_row: Rows, own: int, context: int) -> tuple[int, int, int]:
    """The start and stop of a model's rows after a context of the union, and the next value of `own`.

    `own` is a cursor for walking through the contexts in order: the model's first that is not before `context`.
    """
    if own < len(first) - 1 and union_row[own] == context:
        return int64(first[own]), int64(first[own + 1]), own + 1
    return 0, 0, own


@inline
def _union_word(side: _Side, row: int, stop: int) -> int:
    return int(side.union_row[side.word[row] + 1] - 1) if row < stop else _NO_WORD


@kernel
def _join_order(start: int, stop: int, a: _Side, own_a: int, b: _Side, own_b: int, out: _Side) -> int:
    """Append the rows after the union's contexts from `start` to `stop`. Return the new number of rows."""
    end = stop
    for context in range(start, stop):
        row_a, stop_a, own_a = own_rows(a.first, a.union_row, own_a, context)
        row_b, stop_b, own_b = own_rows(b.first, b.union_row, own_b, context)
        while row_a < stop_a or row_b < stop_b:
            word_a, word_b = _union_word(a, row_a, stop_a), _union_word(b, row_b, stop_b)
            out.word[end] = min(word_a, word_b)
            if word_a <= word_b:
                prefetch_ahead(a.union_row, a.suffix, row_a)
                a.union_row[row_a], out.suffix[end] = end, a.union_row[a.suffix[row_a]]
                row_a += 1
            if word_b <= word_a:
                prefetch_ahead(b.union_row, b.suffix, row_b)
                b.union_row[row_b], out.suffix[end] = end, b.union_row[b.suffix[row_b]]
                row_b += 1
            end += 1
        out.first[context + 1] = end
    return end


def _side(trie: Trie, ids: Ids) -> _Side:
    union_row = np.zeros(trie.size, np.int32)
    union_row[trie.span(1)] = ids + 1
    return _Side(trie.first, trie.word, trie.suffix, union_row)


def _join(a: Trie, ids_a: Ids, b: Trie, ids_b: Ids, word_count: int) -> tuple[Trie, Rows, Rows]:
    """The union of two tries, and the place of each one's rows in it. The ids place their words, and rise."""
    room = a.size + b.size + word_count + 1
    check_size([room])
    side_a, side_b = _side(a, ids_a), _side(b, ids_b)
    out = _Side(*(np.zeros(size, np.int32) for size in (room, room, room, 0)))
    starts = [0, 1, word_count + 1]
    out.word[: starts[2]], out.first[:2] = np.arange(-1, word_count), starts[1:]
    for order in range(1, max(a.order, b.order)):
        own_a, own_b = (trie.starts[min(order, trie.order)] for trie in (a, b))
        starts.append(_join_order(starts[-2], starts[-1], side_a, own_a, side_b, own_b, out))
    trie = Trie(tuple(starts), out.word, out.suffix, out.first)
    return trie.truncated(trie.order), side_a.union_row, side_b.union_row


def union_of(models: Sequence[NormalisedTable], unk: str | None) -> Union:
    """The union of two or more models, which all spell their unknown word `unk` or have none."""
    vocabulary, ids = Vocabulary.union([model.vocabulary for model in models], unk)
    trie, trie_ids = models[0].trie, ids[0]
    union_rows: list[Rows] = []
    for model, model_ids in zip(models[1:], ids[1:], strict=True):
        trie, moved, added = _join(trie, trie_ids, model.trie, model_ids, len(vocabulary))
        union_rows = [*([gather(moved, rows) for rows in union_rows] or [moved]), added]
        trie_ids = np.arange(len(vocabulary), dtype=np.int32)
    unigrams = [model.prob[model.trie.span(1)].astype(np.float64) for model in models]
    placements = place_words(vocabulary, [model.vocabulary for model in models], ids, unigrams)
    components = [
        Component(model.trie.first, model.prob, model.leftover, rows, placement.spread(own))
        for model, rows, placement, own in zip(models, union_rows, placements, unigrams, strict=True)
    ]
    return Union(vocabulary, trie, components)
