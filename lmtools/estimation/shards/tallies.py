"""Adds up n-grams that come in any order."""

from collections import defaultdict
from collections.abc import Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lmtools.runtime.kernels import Ids, Rows
from lmtools.table.sorting import distinct_ngrams

Amounts = NDArray[Any] | int
"""A whole number for each n-gram, or one for them all."""


class AmountKind(Enum):
    """What an amount counts."""

    IN_INPUT = auto()
    """In text, the occurrences that no longer n-gram ends with. In a count file, its count."""
    AS_SUFFIX = auto()
    """The occurrences of the n-grams that are one word longer and end with this one."""
    AS_PREFIX = auto()
    """The same for those that start with it."""
    WORDS_BEFORE = auto()
    """The distinct n-grams that have this suffix."""


class Tally(NamedTuple):
    """Some n-grams of one order, with amounts to be added up."""

    ngrams: Ids
    """Word ids, as `[position in the n-gram, row]`."""
    amounts: dict[AmountKind, Amounts]
    sender: int | None = None
    """The shard of the order above that waits for the probabilities of these n-grams."""

    @property
    def size(self) -> int:
        return int(self.ngrams.shape[1])


def add_up(tallies: Sequence[Tally]) -> tuple[Tally, list[Rows]]:
    """The distinct n-grams in order, with their sums; and for each tally, the rows of its n-grams among them."""
    ngrams, inverse = distinct_ngrams(np.concatenate([tally.ngrams for tally in tallies], axis=1))
    places = np.split(inverse, np.cumsum([tally.size for tally in tallies[:-1]], dtype=np.int64))
    sums: dict[AmountKind, Any] = defaultdict(lambda: np.zeros(ngrams.shape[1], np.int64))
    for tally, rows in zip(tallies, places, strict=True):
        for kind, amounts in tally.amounts.items():
            np.add.at(sums[kind], rows, np.asarray(amounts, np.int64))
    return Tally(ngrams, dict(sums)), places


def context_bounds(ngrams: Ids) -> Rows:
    """Where each context starts among sorted n-grams, and then their number."""
    starts = np.zeros(ngrams.shape[1] + 1, bool)
    starts[[0, -1]] = True
    for words in ngrams[:-1]:
        starts[1:-1] |= words[1:] != words[:-1]
    return np.flatnonzero(starts).astype(np.int32)
