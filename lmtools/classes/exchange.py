"""The exchange algorithm (Kneser and Ney, 1993): move words between classes while that helps the class bigram.

With f(x) = x ln x, the log likelihood is Σ f(N(c, d)) − 2 Σ f(N(c)) plus a constant. For a batch of words, all cores
*propose* moves against unchanging counts, by an estimate that vectorises. Then one core works out each proposal
exactly, in order, and makes the move if it helps. So the likelihood only rises, whatever the number of cores.
"""

from typing import NamedTuple

import numpy as np

from lmtools.runtime import progress
from lmtools.runtime.kernels import Doubles, Floats, Ids, Longs, inline, int64, kernel, uint32
from lmtools.runtime.parallel import job_count, map_all

GROWTH = 4
"""Words join in order of frequency, and each stage has this many times as many as the last."""

MAX_LAST_SWEEPS = 20
ENOUGH_NATS = 1e-3
"""A sweep that gains less than this, per word of the text, is the last."""

MIN_SPARE_CLASSES = 32
MAX_SPARE_CLASSES = 200
WORDS_PER_CLASS = 8
"""The spare classes are merged away once this many words for each class have joined."""

BATCHES = 16
_WORK_PER_THREAD = 1 << 21


class Graph(NamedTuple):
    """The pairs of adjacent words, which are numbered by falling count.

    The words seen before `w` are `neighbour[first[2w]:first[2w + 1]]`, and those seen after it come next.
    """

    first: Longs
    neighbour: Ids
    times: Ids
    occurrences: Longs

    @classmethod
    def of(cls, keys: Longs, times: Longs, occurrences: Longs) -> "Graph":
        """From the pairs `first << 32 | second` and their counts."""
        sides = [np.bincount(words, minlength=len(occurrences)) for words in (keys & 0xFFFFFFFF, keys >> 32)]
        first = np.append(0, np.cumsum(np.column_stack(sides)))
        graph = cls(first, np.empty(first[-1], np.int32), np.empty(first[-1], np.int32), occurrences)
        _link(keys, times, graph, first.copy())
        return graph


class Partition(NamedTuple):
    """The class of each word. Of the K classes, words may move into the first `free`."""

    class_of: Ids
    pairs: Ids
    """`[2K, K]`. Row `d` has N(d, c) for each c, and row `K + d` has N(c, d)."""
    total: Longs
    free: int

    @classmethod
    def of(cls, graph: Graph, class_of: Ids, free: int) -> "Partition":
        size = int(class_of.max()) + 1
        partition = cls(class_of, np.zeros((2 * size, size), np.int32), np.zeros(size, np.int64), free)
        _count_pairs(graph, partition)
        return partition


class Neighbours(NamedTuple):
    """How often each class comes before and after one word, by row of `Partition.pairs`. It is cleared after use."""

    times: Ids
    rows: Ids
    """The rows whose `times` are not zero."""

    @classmethod
    def empty(cls, partition: Partition) -> "Neighbours":
        return cls(*np.zeros((2, len(partition.pairs) + 1), np.int32))


@kernel
def _link(keys: Longs, times: Longs, graph: Graph, cursor: Longs) -> None:
    for i in range(len(keys)):
        left, right = keys[i] >> 32, keys[i] & 0xFFFFFFFF
        for side, neighbour in ((2 * right, left), (2 * left + 1, right)):
            graph.neighbour[cursor[side]], graph.times[cursor[side]] = neighbour, times[i]
            cursor[side] += 1


@inline
def _count_neighbours(
    graph: Graph, partition: Partition, word: int, neighbours: Neighbours
) -> tuple[int, int]:
    """Fill `neighbours`. Return its number of rows, and how often the word follows itself, which they leave out."""
    rows = repeats = 0
    for side in range(2):
        for k in range(uint32(graph.first[2 * word + side]), uint32(graph.first[2 * word + side + 1])):
            if graph.neighbour[k] == word:
                repeats = int64(graph.times[k])
                continue
            row = uint32(side * len(partition.total) + partition.class_of[uint32(graph.neighbour[k])])
            neighbours.rows[uint32(rows)] = row
            rows += neighbours.times[row] == 0
            neighbours.times[row] += graph.times[k]
    return rows, repeats


@inline
def _clear(neighbours: Neighbours, rows: int) -> None:
    for k in range(rows):
        neighbours.times[neighbours.rows[k]] = 0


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
    graph: Graph,
    partition: Partition,
    words: Ids,
    may_stay: bool,
    neighbours: Neighbours,
    gain: Floats,
    out: Ids,
) -> None:
    """The class that seems best for each word."""
    pairs, size = partition.pairs, len(partition.total)
    for i in range(len(words)):
        word = words[i]
        own, count = partition.class_of[word], graph.occurrences[word]
        rows, repeats = _count_neighbours(graph, partition, word, neighbours)
        for c in range(partition.free):
            gain[c] = np.float32(-2) * _rough_rise(partition.total[c], count)
        staying = np.float32(-2) * _rough_rise(partition.total[own] - count, count)
        for k in range(rows):
            row = neighbours.rows[k]
            times, cells = neighbours.times[row], pairs[row]
            for c in range(partition.free):
                gain[c] += _rough_rise(cells[c], times)
            staying += _rough_rise(cells[own] - times, times)
        best = own if own < partition.free else 0
        for c in range(partition.free if repeats else 0):
            inside = neighbours.times[c] + neighbours.times[size + c]
            gain[c] += _rough_rise(pairs[c, c] + inside, repeats)
        if own < partition.free:
            gain[own] = staying + _rough_rise(pairs[own, own] - repeats, repeats) if may_stay else -np.inf
        highest = gain[best]
        for c in range(partition.free):
            if gain[c] > highest:
                best, highest = c, gain[c]
        out[i] = best
        _clear(neighbours, rows)


@inline
def _rise(count: int, more: int) -> float:
    """f(count + more) − f(count)."""
    return float((count + more) * np.log(max(count + more, 1)) - count * np.log(max(count, 1)))


@inline
def _gain(partition: Partition, c: int, neighbours: Neighbours, rows: int, repeats: int, count: int) -> float:
    """What a word that is in no class adds to the likelihood by joining `c`."""
    size = len(partition.total)
    inside = int64(neighbours.times[c]) + neighbours.times[size + c] + repeats
    gain = _rise(partition.pairs[c, c], inside) - 2 * _rise(partition.total[c], count)
    for k in range(rows):
        row = neighbours.rows[k]
        if row != c and row != size + c:
            gain += _rise(partition.pairs[row, c], neighbours.times[row])
    return gain


@inline
def _count_in(
    partition: Partition, c: int, neighbours: Neighbours, rows: int, repeats: int, sign: int
) -> None:
    """Add a word's pairs to class `c`, or take them away."""
    size = len(partition.total)
    for k in range(rows):
        row = neighbours.rows[k]
        mirror, other = (size + c, int64(row)) if row < size else (c, row - size)
        partition.pairs[row, c] += sign * neighbours.times[row]
        partition.pairs[mirror, other] += sign * neighbours.times[row]
    partition.pairs[c, c] += sign * repeats
    partition.pairs[size + c, c] += sign * repeats


@kernel
def _move(
    graph: Graph, partition: Partition, words: Ids, proposed: Ids, neighbours: Neighbours, gains: Doubles
) -> None:
    """Note what each move gains, in nats. Make it if it helps and empties no class, or if the word is new."""
    for i in range(len(words)):
        word, new = words[i], int64(proposed[i])
        own, count = int64(partition.class_of[word]), graph.occurrences[word]
        if new == own:
            continue
        rows, repeats = _count_neighbours(graph, partition, word, neighbours)
        _count_in(partition, own, neighbours, rows, repeats, -1)
        partition.total[own] -= count
        if own < partition.free:
            gains[i] = _gain(partition, new, neighbours, rows, repeats, count)
            gains[i] -= _gain(partition, own, neighbours, rows, repeats, count)
            new = new if gains[i] > 1e-6 and partition.total[own] > 0 else own
        _count_in(partition, new, neighbours, rows, repeats, 1)
        partition.total[new] += count
        partition.class_of[word] = new
        _clear(neighbours, rows)


@kernel
def _count_pairs(graph: Graph, partition: Partition) -> None:
    for word in range(len(graph.occurrences)):
        c = partition.class_of[word]
        partition.total[c] += graph.occurrences[word]
        for k in range(graph.first[2 * word], graph.first[2 * word + 1]):
            d = partition.class_of[graph.neighbour[k]]
            partition.pairs[d, c] += graph.times[k]
            partition.pairs[len(partition.total) + c, d] += graph.times[k]


def _offer(graph: Graph, partition: Partition, words: Ids, *, may_stay: bool = True) -> tuple[Ids, Doubles]:
    """Offer each word a move. Return the classes offered, and the gains."""

    def propose(part: Ids) -> Ids:
        out, gain = np.empty_like(part), np.empty(partition.free, np.float32)
        _propose(graph, partition, part, may_stay, Neighbours.empty(partition), gain, out)
        return out

    work = int((graph.first[2 * words + 2] - graph.first[2 * words]).sum()) * partition.free
    threads = max(1, min(job_count(), work // _WORK_PER_THREAD))
    proposed, gains = np.empty_like(words), np.zeros(len(words))
    for thread, part in enumerate(map_all(propose, (words[k::threads].copy() for k in range(threads)))):
        proposed[thread::threads] = part
    _move(graph, partition, words, proposed, Neighbours.empty(partition), gains)
    return proposed, gains


def _sweep(graph: Graph, partition: Partition, word_count: int) -> float:
    """Offer a move to each of the commonest words. Return the gain in nats."""
    batches = (np.arange(k, word_count, BATCHES, dtype=np.int32) for k in range(min(BATCHES, word_count)))
    return sum(float(np.maximum(_offer(graph, partition, words)[1], 0).sum()) for words in batches)


def _merged(graph: Graph, partition: Partition, merges: int) -> Partition:
    """Merge up to so many pairs of classes, those that lose least, by treating each class as a word."""
    size, free = len(partition.total), partition.free
    left, right = np.nonzero(partition.pairs[:size])
    classes = Graph.of(
        left << 32 | right, partition.pairs[left, right].astype(np.int64), partition.total.copy()
    )
    new_class = np.arange(size, dtype=np.int32)
    partners, gains = _offer(
        classes, partition._replace(class_of=new_class), new_class[:free], may_stay=False
    )
    touched: set[int] = set()
    for own in np.argsort(-gains, kind="stable")[: 2 * merges].tolist():
        if len(touched) < 2 * merges and touched.isdisjoint(pair := (own, int(partners[own]))):
            touched.update(pair)
            new_class[own] = partners[own]
    new_class = np.unique(new_class, return_inverse=True)[1].astype(np.int32)
    return Partition.of(graph, new_class[partition.class_of], free - len(touched) // 2)


def exchange(graph: Graph, class_count: int, fixed: int) -> Ids:
    """A class below `class_count` for each word but the last `fixed`, which stand alone. No class is empty.

    Exchanges alone cannot mend two classes that should be one. So it starts with spare classes, and merges
    them away before the rare words join.
    """
    word_count = len(graph.occurrences) - fixed
    spare = min(max(class_count // 2, MIN_SPARE_CLASSES), MAX_SPARE_CLASSES)
    joined = min(class_count + spare, word_count)
    class_of = np.minimum(np.arange(word_count + fixed, dtype=np.int32), joined)
    class_of[word_count:] = joined + 1 + np.arange(fixed)
    partition = Partition.of(graph, class_of, joined)
    with progress.task("Clustering"):
        while joined < word_count or partition.free > class_count:
            joined = min(joined * GROWTH, word_count)
            _sweep(graph, partition, joined)
            while partition.free > class_count and joined >= min(WORDS_PER_CLASS * class_count, word_count):
                partition = _merged(graph, partition, (partition.free - class_count + 1) // 2)
                _sweep(graph, partition, joined)
        for _ in range(MAX_LAST_SWEEPS):
            if _sweep(graph, partition, word_count) < ENOUGH_NATS * graph.occurrences.sum():
                break
    return partition.class_of[:word_count]
