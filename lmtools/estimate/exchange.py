"""The exchange algorithm (Kneser and Ney, 1993): move words between classes while that helps the class bigram.

With f(x) = x ln x, the likelihood is Σ f(N(c, d)) − 2 Σ f(N(c)), and a constant. For a batch of words, all cores
*propose* moves against unchanging counts, by an estimate that vectorises. Then one core works out each proposal
exactly, in order, and makes the move if it helps. So the likelihood only rises, whatever the number of cores.
"""

from typing import NamedTuple

import numpy as np

from lmtools import progress
from lmtools.kernels import Floats, Ids, Longs, inline, int64, kernel, uint32
from lmtools.parallel import job_count, map_all

GROWTH = 2
"""Words join in order of frequency, and each stage has this many times as many as the last."""

SWEEPS_PER_STAGE = 2
MAX_LAST_SWEEPS = 20
ENOUGH_NATS = 5e-4
"""A sweep that gains less than this, per word of the text, is the last."""

BATCHES = 16
_WORK_PER_THREAD = 1 << 21


class Graph(NamedTuple):
    """Words by falling count. The neighbours of `w` are at `first[2w]:first[2w + 1]` (before it), and on (after)."""

    first: Longs
    neighbour: Ids
    times: Ids
    count: Longs


class Partition(NamedTuple):
    """There are K classes, and the first `free` of them take words."""

    class_of: Ids
    pairs: Ids
    """`[2K, K]`. Row `d` has N(d, c) for each c, and row `K + d` has N(c, d)."""
    total: Longs
    free: int


class Profile(NamedTuple):
    """How often a word meets each row of `Partition.pairs`. All zero between uses."""

    times: Ids
    rows: Ids
    """Those that it meets."""

    @classmethod
    def room(cls, partition: Partition) -> "Profile":
        return cls(*np.zeros((2, len(partition.pairs) + 1), np.int32))


@inline
def _take_profile(graph: Graph, partition: Partition, word: int, profile: Profile) -> tuple[int, int]:
    """Return the number of rows, and how often the word follows itself, which is left out of them."""
    rows = repeats = 0
    for side in range(2):
        for k in range(uint32(graph.first[2 * word + side]), uint32(graph.first[2 * word + side + 1])):
            if graph.neighbour[k] == word:
                repeats = int64(graph.times[k])
                continue
            row = uint32(side * len(partition.total) + partition.class_of[uint32(graph.neighbour[k])])
            profile.rows[uint32(rows)] = row
            rows += profile.times[row] == 0
            profile.times[row] += graph.times[k]
    return rows, repeats


@inline
def _clear(profile: Profile, rows: int) -> None:
    for k in range(rows):
        profile.times[profile.rows[k]] = 0


@inline
def _rough_log(x: np.float32) -> np.float32:
    """ln x, within 2e-5, in operations that vectorise."""
    bits = np.float32(x).view(np.int32)
    exponent = np.int32(np.int32(bits - np.int32(0x3F3504F3)) >> np.int32(23))
    mantissa = np.int32(bits - np.int32(exponent << np.int32(23))).view(np.float32)
    z = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    series = z * (np.float32(1.99989) + z * z * np.float32(0.68174))
    return np.float32(np.float32(exponent) * np.float32(np.log(2)) + series)


@inline
def _rough_rise(count: int, more: int) -> np.float32:
    """About 2 (f(a + n) − f(a) − n), which is n ln I², where I is the identric mean of a and a + n."""
    a, n = np.float32(count), np.float32(more)
    return n * _rough_log(a * (a + n) + np.float32(0.15) * n * n + np.float32(1e-9))


@kernel
def _propose(
    graph: Graph, partition: Partition, words: Ids, profile: Profile, gain: Floats, out: Ids
) -> None:
    """The class that seems best for each word."""
    pairs, size = partition.pairs, len(partition.total)
    for i in range(len(words)):
        word = words[i]
        own, count = partition.class_of[word], graph.count[word]
        rows, repeats = _take_profile(graph, partition, word, profile)
        for c in range(partition.free):
            gain[c] = np.float32(-2) * _rough_rise(partition.total[c], count)
        staying = np.float32(-2) * _rough_rise(partition.total[own] - count, count)
        for k in range(rows):
            row = profile.rows[k]
            times, cells = profile.times[row], pairs[row]
            for c in range(partition.free):
                gain[c] += _rough_rise(cells[c], times)
            staying += _rough_rise(cells[own] - times, times)
        best = own if own < partition.free else 0
        for c in range(partition.free if repeats else 0):
            inside = profile.times[c] + profile.times[size + c]
            gain[c] += _rough_rise(pairs[c, c] + inside, repeats)
        if own < partition.free:
            gain[own] = staying + _rough_rise(pairs[own, own] - repeats, repeats)
        highest = gain[best]
        for c in range(partition.free):
            if gain[c] > highest:
                best, highest = c, gain[c]
        out[i] = best
        _clear(profile, rows)


@inline
def _rise(count: int, more: int) -> float:
    """f(count + more) − f(count)."""
    return float((count + more) * np.log(max(count + more, 1)) - count * np.log(max(count, 1)))


@inline
def _gain(partition: Partition, c: int, profile: Profile, rows: int, repeats: int, count: int) -> float:
    """What a word that is in no class adds to the likelihood by joining `c`."""
    size = len(partition.total)
    inside = int64(profile.times[c]) + profile.times[size + c] + repeats
    gain = _rise(partition.pairs[c, c], inside) - 2 * _rise(partition.total[c], count)
    for k in range(rows):
        row = profile.rows[k]
        if row != c and row != size + c:
            gain += _rise(partition.pairs[row, c], profile.times[row])
    return gain


@inline
def _count_in(partition: Partition, c: int, profile: Profile, rows: int, repeats: int, sign: int) -> None:
    """Add a word's pairs to class `c`, or take them away."""
    size = len(partition.total)
    for k in range(rows):
        row = profile.rows[k]
        mirror, other = (size + c, int64(row)) if row < size else (c, row - size)
        partition.pairs[row, c] += sign * profile.times[row]
        partition.pairs[mirror, other] += sign * profile.times[row]
    partition.pairs[c, c] += sign * repeats
    partition.pairs[size + c, c] += sign * repeats


@kernel
def _move(graph: Graph, partition: Partition, words: Ids, proposed: Ids, profile: Profile) -> float:
    """Make the moves that help, and all those out of a class that is not free. Return the gain in nats."""
    gained = 0.0
    for i in range(len(words)):
        word, new = words[i], int64(proposed[i])
        own, count = int64(partition.class_of[word]), graph.count[word]
        if new == own or (own < partition.free and partition.total[own] == count):
            continue
        rows, repeats = _take_profile(graph, partition, word, profile)
        _count_in(partition, own, profile, rows, repeats, -1)
        partition.total[own] -= count
        if own < partition.free:
            gain = _gain(partition, new, profile, rows, repeats, count)
            gain -= _gain(partition, own, profile, rows, repeats, count)
            new = new if gain > 1e-6 else own
            gained += max(gain, 0)
        _count_in(partition, new, profile, rows, repeats, 1)
        partition.total[new] += count
        partition.class_of[word] = new
        _clear(profile, rows)
    return gained


@kernel
def _count_pairs(graph: Graph, partition: Partition) -> None:
    for word in range(len(graph.count)):
        c = partition.class_of[word]
        partition.total[c] += graph.count[word]
        for k in range(graph.first[2 * word], graph.first[2 * word + 1]):
            d = partition.class_of[graph.neighbour[k]]
            partition.pairs[d, c] += graph.times[k]
            partition.pairs[len(partition.total) + c, d] += graph.times[k]


def _sweep(graph: Graph, partition: Partition, word_count: int) -> float:
    """Offer a move to each of the commonest words. Return the gain in nats."""

    def propose(words: Ids) -> Ids:
        proposed, gain = np.empty(len(words), np.int32), np.empty(partition.free, np.float32)
        _propose(graph, partition, words, Profile.room(partition), gain, proposed)
        return proposed

    work = int(graph.first[2 * word_count]) * partition.free // BATCHES
    threads = max(1, min(job_count(), work // _WORK_PER_THREAD))
    gained, profile = 0.0, Profile.room(partition)
    for batch in range(min(BATCHES, word_count)):
        words = np.arange(batch, word_count, BATCHES, dtype=np.int32)
        proposed = np.empty_like(words)
        parts = map_all(propose, (words[thread::threads].copy() for thread in range(threads)))
        for thread, part in enumerate(parts):
            proposed[thread::threads] = part
        gained += _move(graph, partition, words, proposed, profile)
    return gained


def exchange(graph: Graph, class_count: int, fixed: int) -> Ids:
    """A class below `class_count` for each word but the last `fixed`, which stand alone. No class is empty."""
    word_count = len(graph.count) - fixed
    waiting = class_count + fixed
    class_of = np.full(len(graph.count), waiting, np.int32)
    class_of[:class_count], class_of[word_count:] = range(class_count), range(class_count, waiting)
    size = waiting + 1
    partition = Partition(
        class_of, np.zeros((2 * size, size), np.int32), np.zeros(size, np.int64), class_count
    )
    _count_pairs(graph, partition)
    stages, joined = [], class_count
    while joined < word_count:
        joined = min(joined * GROWTH, word_count)
        stages += [joined] * SWEEPS_PER_STAGE
    with progress.task("Clustering", len(stages) + MAX_LAST_SWEEPS) as advance:
        for joined in stages:
            _sweep(graph, partition, joined)
            advance(1)
        for _ in range(MAX_LAST_SWEEPS):
            if _sweep(graph, partition, word_count) < ENOUGH_NATS * graph.count.sum():
                break
            advance(1)
    return class_of[:word_count]
