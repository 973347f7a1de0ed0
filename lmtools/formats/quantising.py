"""Chooses the few values that a quantised file can hold, by weighted k-means in one dimension.

The values of an order are first summed into a fine histogram, so memory does not grow with the model.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lmtools.runtime.kernels import Doubles, Floats, Ids, Longs, choose, kernel, uint32
from lmtools.table.sorted_rows import Piece, SortedRows

_BINS_PER_UNIT = 1 << 14
_FINE_RANGE = 12
"""Logarithms further than this from zero are rare, and their bins are `_COARSER` times as wide."""
_COARSER = 64
_MIDDLE_BIN = 14 * _BINS_PER_UNIT
_LEAST_LOG10_WEIGHT = -7
"""An n-gram that is almost impossible keeps this weight, so that it stays almost impossible."""
_SPLIT_SHARE = 0.15
"""The share of the clusters that are split at a time."""
_MOST_SPLITS, _MOST_ROUNDS, _MOST_MOVES = 200, 8, 4096
"""After each split come up to `_MOST_ROUNDS` of Lloyd's algorithm, and fewer when there are many bounds to move."""


@kernel
def _find_bins(values: Floats, bins: Ids) -> None:
    for i in range(len(values)):
        fine = min(max(values[i], np.float32(-_FINE_RANGE)), np.float32(_FINE_RANGE))
        bins[i] = np.int32(
            (fine + (values[i] - fine) / np.float32(_COARSER)) * np.float32(_BINS_PER_UNIT)
            + np.float32(_MIDDLE_BIN)
        )


def _bins_of(values: Floats) -> Ids:
    """The histogram's bin for each logarithm, which must be from -100 to 100."""
    bins = np.empty(len(values), np.int32)
    _find_bins(values, bins)
    return bins


@dataclass(frozen=True)
class Codebook:
    centres: Floats
    """They never fall. If there are fewer values than centres, the last is repeated."""
    code_of_bin: NDArray[np.uint32]

    def encode(self, values: Floats) -> NDArray[np.uint32]:
        """The index of the centre that stands for each value."""
        return self.code_of_bin.take(_bins_of(values), mode="clip")


class _Weighted(NamedTuple):
    values: Floats
    weights: Floats
    bins: Ids

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> "_Weighted":
        return cls(values, weights.astype(np.float32, copy=False), _bins_of(values))


@kernel
def _add(batch: _Weighted, histogram: Doubles) -> None:
    """Each bin has its total weight, and the weighted sum of its values."""
    for i in range(len(batch.bins)):
        place, weight = uint32(batch.bins[i]), np.float64(batch.weights[i])
        histogram[place, 0] += weight
        histogram[place, 1] += weight * batch.values[i]


@kernel
def _multiply_by_siblings(ngrams: Ids, weights: Floats, siblings: Floats) -> None:
    """Multiply each row's weight by the number of rows that have its context. `siblings` is room for as many."""
    siblings[:] = 1
    for position in range(len(ngrams) - 1):
        for i in range(1, len(weights)):
            siblings[i] *= ngrams[position, i] == ngrams[position, uint32(i - 1)]
    # Now it is 1 for a row with the same context as the one before. Count those forwards, and hand the totals back.
    count = np.float32(0)
    for i in range(len(weights)):
        siblings[i] = count = count * siblings[i] + np.float32(1)
    ends_context = True
    for i in range(len(weights) - 1, -1, -1):
        count = choose(ends_context, siblings[uint32(i)], count)
        ends_context = siblings[uint32(i)] == 1
        weights[uint32(i)] *= count


def _weigh(piece: Piece) -> tuple[_Weighted, _Weighted]:
    """The probabilities, and the back-off weights other than 0, each with how often it answers a query.

    A context's number of successors stands for how often it is met. That quantises as well as the model's true
    frequencies do, and is known from the piece alone, so the rows need never be in memory together.
    """
    weights = np.exp(np.float32(np.log(10)) * np.maximum(piece.log10_prob, _LEAST_LOG10_WEIGHT))
    _multiply_by_siblings(piece.ngrams, weights, np.empty_like(weights))
    used = np.flatnonzero(np.abs(piece.log10_backoff) > 0)
    return (
        _Weighted.of(piece.log10_prob, weights),
        _Weighted.of(piece.log10_backoff[used], piece.successors[used].clip(1)),
    )


def _cluster(values: Doubles, weights: Doubles, count: int) -> Longs:
    """Cut rising values into at most `count` runs with a small weighted squared error. Return the runs' bounds.

    The runs with the largest errors are split at their means, and Lloyd's algorithm moves the bounds, in turn.
    """
    if len(values) <= count:
        return np.arange(len(values) + 1)
    mass, moment, square = (np.append(0, np.cumsum(weights * values**power)) for power in range(3))

    def means(bounds: Longs) -> Doubles:
        mean = np.diff(moment[bounds]) / np.maximum(np.diff(mass[bounds]), 1e-300)
        return mean.clip(values[bounds[:-1]], values[bounds[1:] - 1])

    bounds = np.array([0, len(values)])
    for _ in range(_MOST_SPLITS):
        if (missing := count + 1 - len(bounds)) == 0:
            break
        mean = means(bounds)
        error = np.where(
            np.diff(bounds) > 1, np.diff(square[bounds]) - mean * np.diff(moment[bounds]), -np.inf
        )
        worst = np.argsort(-error, kind="stable")[: min(missing, int(_SPLIT_SHARE * len(bounds)) + 1)]
        bounds = np.union1d(
            bounds,
            np.searchsorted(values, mean[worst], "right").clip(bounds[worst] + 1, bounds[worst + 1] - 1),
        )
        for _ in range(min(_MOST_ROUNDS, _MOST_MOVES // len(bounds))):
            mean = means(bounds)
            bounds = np.union1d(bounds[[0, -1]], np.searchsorted(values, (mean[:-1] + mean[1:]) / 2))
    return bounds


def _codebook(histogram: Doubles, count: int) -> Codebook:
    bins = np.flatnonzero(histogram[:, 0])
    if len(bins) == 0:
        return Codebook(np.zeros(count, np.float32), np.zeros(1, np.uint32))
    weights, sums = histogram[bins].T
    starts = _cluster(sums / weights, weights, count)[:-1]
    centres = (np.add.reduceat(sums, starts) / np.add.reduceat(weights, starts)).astype(np.float32)
    # Values that were not weighed, such as a back-off weight of 0, get their nearest centre too.
    halfway = _bins_of((centres[:-1] + centres[1:]) / 2) + 1
    first_bins = halfway.clip(bins[starts[1:] - 1] + 1, bins[starts[1:]])
    codes = np.repeat(
        np.arange(len(centres), dtype=np.uint32), np.diff(first_bins, prepend=0, append=len(histogram))
    )
    return Codebook(np.pad(centres, (0, count - len(centres)), "edge"), codes)


def codebooks(rows: SortedRows, order: int, prob_count: int, backoff_count: int) -> tuple[Codebook, Codebook]:
    """The centres for the probabilities of an order above 1, and for those of its back-off weights that are not 0."""
    histograms = np.zeros((2, 2 * _MIDDLE_BIN, 2))
    for probs, backoffs in rows.map_pieces(_weigh, order, rows.batch_rows) if order <= rows.order else ():
        _add(probs, histograms[0])
        _add(backoffs, histograms[1])
    return _codebook(histograms[0], prob_count), _codebook(histograms[1], backoff_count)
