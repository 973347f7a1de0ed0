"""The forward algorithm, for class models in which a sentence has several readings.

That is so if a word is in two classes, or a member has several words. A *reading* of the words so far is a context
of the class n-gram and a node of an automaton over the members, with its probability given those words.
"""

from typing import NamedTuple

import numpy as np

from lmtools.runtime.kernels import Doubles, Floats, Ids, Longs, Rows, inline, int64, kernel
from lmtools.table.members import Members
from lmtools.table.phrase_trie import NO_ARC, build_phrase_trie, find_arc
from lmtools.table.scoring import (
    BREAK,
    LOG10_UNLISTED,
    START,
    Scores,
    ScoringArrays,
    States,
    minimal_context,
    order_of,
    step,
)
from lmtools.table.trie import ROOT

BETWEEN = 0
"""The node between two members."""

ANYWHERE = 1
"""The node of a history that may begin inside a member. Like `BETWEEN`, its arcs enter a class."""

MAX_READINGS = 512
"""Past this many, the least likely are forgotten. The next word's probabilities still sum to one."""

STATE_READINGS = 64
"""How many of the likeliest readings a state keeps."""

STATE_WIDTH = 1 + 3 * STATE_READINGS
"""A state is the index of its last reading, and then each reading's context, node and log probability."""


class Arcs(NamedTuple):
    """The automaton over the members. Arcs are sorted by `key`, which is `node << 32 | word`."""

    key: Longs
    class_id: Ids
    target: Rows
    prob: Doubles


class Paths(NamedTuple):
    """A class model, as these kernels take it. Its table must be sound."""

    model: ScoringArrays
    arcs: Arcs


class Readings(NamedTuple):
    """Two sets of readings. Those before a word start at 0, and those after it at `MAX_READINGS`."""

    context: Rows
    node: Rows
    prob: Doubles

    @classmethod
    def empty(cls) -> "Readings":
        size = 2 * MAX_READINGS
        return cls(np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size))


def _phrase_arcs(members: Members, class_count: int, backward: bool) -> list[Arcs]:
    """The arcs of the members of several words. Each class's members share a trie, and end in `BETWEEN`."""
    lengths = np.diff(members.first)
    phrases = np.flatnonzero(lengths > 1)
    first, member = np.append(0, np.cumsum(lengths[phrases])), np.repeat(phrases, lengths[phrases])
    depth = np.arange(len(member)) - np.repeat(first[:-1], lengths[phrases])
    word = members.word[members.first[member + 1] - 1 - depth if backward else members.first[member] + depth]
    node_after = build_phrase_trie(first, word, members.class_id[phrases], class_count)[1] + ANYWHERE + 1
    is_last, prob = depth == lengths[member] - 1, members.prob[member]
    source, target = np.where(depth, np.roll(node_after, 1), BETWEEN), np.where(is_last, BETWEEN, node_after)
    _, places, arc_of = np.unique(2 * node_after + is_last, return_index=True, return_inverse=True)
    mass, places = np.bincount(arc_of, prob)[np.argsort(places)], np.sort(places)
    mass_into = np.bincount(target, prob, 1)
    mass_into[BETWEEN] = 1
    source, word = source[places].astype(np.int64), word[places].astype(np.int64)
    class_id, target = members.class_id[member[places]], target[places].astype(np.int32)
    # From anywhere, all the members of a class that end in the same word share one arc.
    leads_to = np.where(target == BETWEEN, class_id, class_count + target)
    _, alike, group = np.unique(word << 32 | leads_to, return_index=True, return_inverse=True)
    return [
        Arcs(source << 32 | word, class_id, target, mass / mass_into[source]),
        Arcs(
            ANYWHERE << 32 | word[alike],
            class_id[alike],
            target[alike],
            np.bincount(group, mass).astype(np.float64),
        ),
    ]


def member_arcs(members: Members, unknown_probs: Doubles, backward: bool) -> Arcs:
    """The automaton. `unknown_probs[c]` is the probability in class `c` of an unknown word that has it as its tag."""
    single = np.flatnonzero(np.diff(members.first) == 1)
    tags = np.arange(len(unknown_probs))
    word = np.concatenate([members.word[members.first[single]], len(members.vocabulary) + tags])
    class_id = np.concatenate([members.class_id[single], tags]).astype(np.int32)
    target, prob = np.full_like(class_id, BETWEEN), np.concatenate([members.prob[single], unknown_probs])
    parts = [Arcs(node << 32 | word, class_id, target, prob) for node in (BETWEEN, ANYWHERE)]
    arcs = Arcs(*map(np.concatenate, zip(*parts, *_phrase_arcs(members, len(tags), backward), strict=True)))
    by_key = np.argsort(arcs.key, kind="stable")
    return Arcs(arcs.key[by_key], arcs.class_id[by_key], arcs.target[by_key], arcs.prob[by_key])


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
    """Make this the only reading, and return their number."""
    readings.context[0], readings.node[0], readings.prob[0] = context, node, 1.0
    return 1


@inline
def _keep_second_set(readings: Readings, count: int) -> int:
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
def _enter_class(model: ScoringArrays, context: int, class_id: int) -> tuple[float, int, int]:
    """A class's log10 probability after a context, its matched order, and the next context."""
    log10_prob, row = step(model, context, class_id)
    return log10_prob, order_of(model, row), row if row < len(model.first) - 1 else int64(model.suffix[row])


@inline
def _read(
    paths: Paths, after_break: int, entry: int, readings: Readings, count: int
) -> tuple[float, int, int]:
    """Extend `count` readings by an entry. Return its log10 probability, its matched order, and the new count."""
    model, arcs = paths
    if entry == START:
        return 0.0, 0, _restart(readings, _enter_class(model, int64(ROOT), int64(START))[2], BETWEEN)
    if entry == BREAK:
        return 0.0, 0, _restart(readings, ROOT, after_break)
    total, best, best_order, found = 0.0, 0.0, 1, 0
    for k in range(count):
        arc = last_arc = find_arc(arcs.key, readings.node[k], entry)
        while arc != NO_ARC and arcs.key[arc] == arcs.key[last_arc]:
            log10_prob, order, context = 0.0, model.order, int64(readings.context[k])
            if readings.node[k] <= ANYWHERE:
                log10_prob, order, context = _enter_class(model, context, int64(arcs.class_id[arc]))
            prob = readings.prob[k] * arcs.prob[arc] * np.exp(log10_prob * np.log(10.0))
            found = _add_reading(readings, found, context, arcs.target[arc], prob)
            total += prob
            if prob > best:
                best, best_order = prob, order
            arc -= 1
    if total > 0:
        return np.log10(total), best_order, _keep_second_set(readings, found)
    return LOG10_UNLISTED, best_order, _restart(readings, ROOT, BETWEEN)


@kernel
def forward(paths: Paths, after_break: int, stream: Ids, scores: Scores, readings: Readings) -> int:
    """Score a stream, in which `ABSENT` has no class. Return the number of readings at its end.

    `BREAK` leads to the node `after_break`.
    """
    count = _restart(readings, ROOT, ANYWHERE)
    for i in range(len(stream)):
        scores.log10_prob[i], scores.matched_order[i], count = _read(
            paths, after_break, stream[i], readings, count
        )
    return count


@kernel
def advance_readings(
    paths: Paths, words: Ids, scores: Scores, readings: Readings, states: States, as_floats: Floats
) -> None:
    """Score each word in its state, and replace that by the next. `as_floats` is a view of `states`."""
    for i in range(len(words)):
        count = min(max(states[i, 0], 0), STATE_READINGS - 1) + 1
        for k in range(count):
            readings.context[k], readings.node[k] = states[i, 1 + 3 * k], states[i, 2 + 3 * k]
            readings.prob[k] = np.exp(as_floats[i, 3 + 3 * k])
        scores.log10_prob[i], scores.matched_order[i], count = _read(
            paths, BETWEEN, words[i], readings, count
        )
        distinct = 0
        for k in range(count):
            context = minimal_context(paths.model, int64(readings.context[k]))
            distinct = _add_reading(readings, distinct, context, readings.node[k], readings.prob[k])
        _keep_second_set(readings, distinct)
        states[i] = 0
        states[i, 0] = min(distinct, STATE_READINGS) - 1
        for k in range(states[i, 0] + 1):
            best = 0
            for other in range(distinct):
                best = other if readings.prob[other] > readings.prob[best] else best
            states[i, 1 + 3 * k], states[i, 2 + 3 * k] = readings.context[best], readings.node[best]
            as_floats[i, 3 + 3 * k], readings.prob[best] = np.log(readings.prob[best]), -1


@kernel
def choose_readings(
    paths: Paths, histories: Ids, points: Doubles, scores: Scores, readings: Readings, out: Rows
) -> None:
    """For each history, the context and the node of one reading, chosen by a random point in [0, 1)."""
    for i in range(len(histories)):
        k, left = forward(paths, int64(BETWEEN), histories[i], scores, readings) - 1, points[i]
        while k > 0 and left >= readings.prob[k]:
            left -= readings.prob[k]
            k -= 1
        out[0, i], out[1, i] = readings.context[k], readings.node[k]
