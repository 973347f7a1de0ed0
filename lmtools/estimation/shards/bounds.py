"""Which shard an n-gram belongs to.

A shard is a range of contexts, in the order in which models are written. So the rows of one context share a shard,
and the n-grams that start with the commonest word spread over as many shards as they need.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lmtools.runtime.kernels import Doubles, Ids, Rows, kernel, uint32
from lmtools.table.sorting import bucket_starts, sorted_rows


@kernel
def _find_shards(contexts: Ids, bounds: Ids, bounds_before: Ids, shards: Ids) -> None:
    """Count the bounds that do not come after each context. `bounds_before` narrows the search by first word."""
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


def shard_spans(starts: Rows) -> Iterator[tuple[int, slice]]:
    """Each shard that gets rows, and where they lie once the rows are sorted by shard."""
    return ((shard, slice(*span)) for shard, span in enumerate(pairwise(starts)) if span[0] < span[1])


@dataclass(frozen=True)
class ShardBounds:
    bounds: Ids
    """The first context of each shard but the first, as `[position, shard − 1]`. Lower orders use its start."""
    word_count: int

    @classmethod
    def of_sample(cls, sample: Ids, weights: Doubles, shard_count: int, word_count: int) -> "ShardBounds":
        """Shards with equal weights of some contexts, given as `[position, context]`."""
        by_context = sorted_rows(np.ascontiguousarray(sample))
        shares = np.cumsum(weights[by_context]) / weights.sum()
        chosen = by_context[np.searchsorted(shares, np.arange(1, shard_count) / shard_count)]
        return cls(np.ascontiguousarray(sample[:, chosen]), word_count)

    def __len__(self) -> int:
        return int(self.bounds.shape[1]) + 1

    def assign(self, ngrams: Ids) -> tuple[Ids, Rows]:
        """The shard of each n-gram, and the shards' `bucket_starts`. All unigrams are in the first shard."""
        shards = np.zeros(ngrams.shape[1], np.int32)
        if len(ngrams) > 1:
            gaps = np.diff(self.bounds[0], prepend=-1, append=self.word_count)
            bounds_before = np.repeat(np.arange(len(self), dtype=np.int32), gaps)
            _find_shards(ngrams[:-1], self.bounds, bounds_before, shards)
        return shards, bucket_starts(shards, len(self))
