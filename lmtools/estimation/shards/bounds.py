"""The one partition: a shard is a range of contexts, in the order in which models are written.

A context's rows so share a shard, and the commonest word spreads over as many shards as it needs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lmtools.runtime.kernels import Doubles, Ids, Rows, kernel, uint32


@kernel
def _find_shards(contexts: Ids, bounds: Ids, bounds_before: Ids, shards: Ids) -> None:
    """The number of bounds that are at most each context, as far as the context goes."""
    for row in range(len(shards)):
        word = uint32(contexts[0, row])
        low, high = bounds_before[word], bounds_before[word + uint32(1)]
        while low < high:
            middle, position = (low + high) >> 1, 1
            while position < len(contexts) and contexts[position, row] == bounds[position, middle]:
                position += 1
            if position < len(contexts) and contexts[position, row] < bounds[position, middle]:
                high = middle
            else:
                low = middle + 1
        shards[row] = low


@kernel
def _find_places(shards: Ids, cursor: Ids) -> None:
    """Replace each shard by the next free place in it."""
    for row in range(len(shards)):
        shard = uint32(shards[row])
        shards[row] = cursor[shard]
        cursor[shard] += 1


@kernel
def _scatter(values: Any, places: Rows, out: Any) -> None:
    for row in range(len(places)):
        out[uint32(places[row])] = values[row]


@dataclass(frozen=True)
class Deal:
    """Rows, grouped by shard and otherwise in their order."""

    places: Rows
    """Each row's new place."""
    starts: list[int]

    def spans(self) -> Iterator[tuple[int, slice]]:
        """Each shard that gets rows, and their new places."""
        return (
            (shard, slice(*span)) for shard, span in enumerate(pairwise(self.starts)) if span[0] < span[1]
        )

    def grouped(self, values: NDArray[Any]) -> NDArray[Any]:
        """An array whose last axis is the rows, with each row in its new place."""
        out = np.empty(values.shape, values.dtype)
        for line, out_line in zip(np.atleast_2d(values), np.atleast_2d(out), strict=True):
            _scatter(line, self.places, out_line)
        return out


@dataclass(frozen=True)
class ShardBounds:
    bounds: Ids
    """The first context of each shard but the first, as `[position, shard − 1]`. Lower orders use its start."""
    word_count: int

    @classmethod
    def of_sample(cls, sample: Ids, weights: Doubles, shard_count: int, word_count: int) -> "ShardBounds":
        """Shards with equal weights of some contexts, given as `[position, context]`."""
        by_context = np.lexsort(sample[::-1])
        shares = np.cumsum(weights[by_context]) / weights.sum()
        chosen = by_context[np.searchsorted(shares, np.arange(1, shard_count) / shard_count)]
        return cls(np.ascontiguousarray(sample[:, chosen]), word_count)

    def __len__(self) -> int:
        return int(self.bounds.shape[1]) + 1

    def deal(self, ngrams: Ids) -> Deal:
        """Group n-grams, as `[position in the n-gram, row]`, by shard. All unigrams are in the first."""
        places = np.zeros(ngrams.shape[1], np.int32)
        if len(ngrams) > 1:
            gaps = np.diff(self.bounds[0], prepend=-1, append=self.word_count)
            _find_shards(
                ngrams[:-1], self.bounds, np.repeat(np.arange(len(self), dtype=np.int32), gaps), places
            )
        starts = np.append(0, np.cumsum(np.bincount(places, minlength=len(self))))
        _find_places(places, starts.astype(np.int32))
        return Deal(places, starts.tolist())
