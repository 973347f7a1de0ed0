"""The forward algorithm, for class models in which a sentence has several readings.

That is so if a word is in two classes, or a member has several words. A *reading* of the words so far is a context
of the class n-gram and a node of an automaton over the members, with its probability given those words.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from lmtools.runtime.kernels import Doubles, Ids, Longs, Rows, inline, int64, kernel
from lmtools.table.members import Members
from lmtools.table.scoring import BREAK, LOG10_UNLISTED, START, Scores, ScoringArrays, step
from lmtools.table.trie import ROOT, find_child, last_at_most

BETWEEN = 0
"""The node between two members."""

ANYWHERE = 1
"""The node of a history that may begin inside a member. Like `BETWEEN`, its arcs enter a class."""

MAX_READINGS = 512
"""Past this many, the least likely are forgotten. The next word's probabilities still sum to one."""


class Arcs(NamedTuple):
    """The automaton. Arcs are sorted by `key`, which is `node << 32 | word`."""

    key: Longs
    class_id: Ids
    target: Rows
    prob: Doubles


class Paths(NamedTuple):
    """A class model, as these kernels take it. Its table must be sound."""

    model: ScoringArrays
    starts: Rows
    """The first row of each order."""
    arcs: Arcs


class Readings(NamedTuple):
    context: Rows
    node: Rows
    prob: Doubles

    @classmethod
    def room(cls) -> "Readings":
        """Two sets: before a word, and after it."""
        size = 2 * MAX_READINGS
        return cls(np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size))


def _phrase_arcs(members: Members, backward: bool) -> list[tuple[int, int, int, float]]:
    """A trie of each class's members of several words."""
    nodes: dict[tuple[int, int, int], int] = {}
    passing: defaultdict[int, float] = defaultdict(float)
    masses: defaultdict[tuple[int, int, int, int], float] = defaultdict(float)
    first, all_words, probs = members.first.tolist(), members.word.tolist(), members.prob
    for member in np.flatnonzero(np.diff(members.first) > 1).tolist():
        words = all_words[first[member] : first[member + 1]][:: -1 if backward else 1]
        class_id, prob, node = int(members.class_id[member]), float(probs[member]), BETWEEN
        for word in words[:-1]:
            target = nodes.setdefault((class_id, node, word), len(nodes) + ANYWHERE + 1)
            masses[node, word, class_id, target] += prob
            passing[target] += prob
            node = target
        masses[node, words[-1], class_id, BETWEEN] += prob
    arcs = []
    for (node, word, class_id, target), mass in masses.items():
        arcs.append((node << 32 | word, class_id, target, mass / passing.get(node, 1)))
        arcs.append((ANYWHERE << 32 | word, class_id, target, mass))
    return arcs


def member_arcs(members: Members, unknown_probs: Doubles, backward: bool) -> Arcs:
    """The automaton. After the vocabulary comes a word for each of `unknown_probs`, in the class of its index."""
    single = np.flatnonzero(np.diff(members.first) == 1)
    tags = np.arange(len(unknown_probs))
    word = np.concatenate([members.word[members.first[single]], len(members.vocabulary) + tags])
    class_id = np.concatenate([members.class_id[single], tags])
    rest = class_id, np.full(len(word), BETWEEN), np.concatenate([members.prob[single], unknown_probs])
    parts: list[tuple[Any, ...]] = [(word, *rest), (ANYWHERE << 32 | word, *rest)]
    if phrases := _phrase_arcs(members, backward):
        parts.append(tuple(map(np.array, zip(*phrases, strict=True))))
    key, class_id, target, prob = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(key, kind="stable")
    return Arcs(key[order], class_id[order].astype(np.int32), target[order].astype(np.int32), prob[order])


@inline
def _add_reading(readings: Readings, count: int, context: int, node: int, prob: float) -> int:
    """Add to the second set, which has `count` readings. Return how many it has now."""
    least = MAX_READINGS
    for k in range(MAX_READINGS, MAX_READINGS + count):
        if readings.context[k] == context and readings.node[k] == node:
            readings.prob[k] += prob
            return count
        if readings.prob[k] < readings.prob[least]:
            least = k
    place = MAX_READINGS + count if count < MAX_READINGS else least
    if count < MAX_READINGS or prob > readings.prob[least]:
        readings.context[place], readings.node[place], readings.prob[place] = context, node, prob
    return min(count + 1, MAX_READINGS)


@inline
def _restart(readings: Readings, context: int, node: int) -> int:
    readings.context[0], readings.node[0], readings.prob[0] = context, node, 1.0
    return 1


@inline
def _advance(readings: Readings, count: int) -> int:
    """Make the second set the first, and let it sum to one."""
    total = 0.0
    for k in range(count):
        total += readings.prob[MAX_READINGS + k]
    for k in range(count):
        readings.context[k] = readings.context[MAX_READINGS + k]
        readings.node[k] = readings.node[MAX_READINGS + k]
        readings.prob[k] = readings.prob[MAX_READINGS + k] / total
    return count


@inline
def _matched_order(model: ScoringArrays, starts: Rows, context: int, class_id: int) -> int:
    while context != ROOT and find_child(model.first, model.word, context, class_id) == ROOT:
        context = int64(model.suffix[context])
    return last_at_most(starts, 0, len(starts), context) + 1


@kernel
def forward(paths: Paths, after_break: int, stream: Ids, scores: Scores, readings: Readings) -> int:
    """Score a stream, in which `ABSENT` has no class. Return the number of readings at its end.

    `BREAK` leads to the node `after_break`.
    """
    model, starts, arcs = paths
    count = _restart(readings, ROOT, ANYWHERE)
    for i in range(len(stream)):
        scores.log10_prob[i], scores.matched_order[i] = 0, 0
        if stream[i] == START:
            count = _restart(readings, step(model, int64(ROOT), int64(START))[1], BETWEEN)
        elif stream[i] == BREAK:
            count = _restart(readings, ROOT, after_break)
        if stream[i] <= START:
            continue
        total, best, matched, found = 0.0, 0.0, 1, 0
        for k in range(count):
            key = int64(readings.node[k]) << 32 | stream[i]
            arc = last_at_most(arcs.key, 0, len(arcs.key), key)  # type: ignore[arg-type]
            while arc >= 0 and arcs.key[arc] == key:
                before, class_id = int64(readings.context[k]), int64(arcs.class_id[arc])
                enters = readings.node[k] <= ANYWHERE
                log10_prob, context = step(model, before, class_id) if enters else (0.0, before)
                prob = readings.prob[k] * arcs.prob[arc] * np.exp(log10_prob * np.log(10.0))
                found = _add_reading(readings, found, context, arcs.target[arc], prob)
                total += prob
                if prob > best:
                    best = prob
                    matched = _matched_order(model, starts, before, class_id) if enters else model.order
                arc -= 1
        scores.log10_prob[i] = np.log10(total) if total > 0 else LOG10_UNLISTED
        scores.matched_order[i] = matched
        count = _advance(readings, found) if total > 0 else _restart(readings, ROOT, BETWEEN)
    return count


@kernel
def choose_readings(
    paths: Paths, histories: Ids, shares: Doubles, scores: Scores, readings: Readings, out: Rows
) -> None:
    """For each history, the context and node of the reading that its share, in [0, 1), falls on."""
    for i in range(len(histories)):
        k, left = forward(paths, int64(BETWEEN), histories[i], scores, readings) - 1, shares[i]
        while k > 0 and left >= readings.prob[k]:
            left -= readings.prob[k]
            k -= 1
        out[0, i], out[1, i] = readings.context[k], readings.node[k]
