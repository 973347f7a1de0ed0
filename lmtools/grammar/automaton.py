"""Finite automata over integer labels: the subset construction, minimisation and reversal."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

MAX_STATES = 100_000
MAX_STEPS = 10_000_000
"""The most arcs that may be followed or copied, in all the automata that share a `Budget`."""


class TooLargeError(Exception):
    """An automaton passed the limit that the message names. The caller adds which grammar is to blame."""


@dataclass
class Budget:
    """Counts work, since an automaton with few states can still take long to find."""

    steps: int = 0

    def spend(self, steps: int, states: int = 0) -> None:
        self.steps += steps
        if states > MAX_STATES:
            raise TooLargeError(f"{MAX_STATES:,} states")
        if self.steps > MAX_STEPS:
            raise TooLargeError(f"{MAX_STEPS:,} steps of work")


@dataclass(frozen=True)
class Dfa:
    """A deterministic automaton. State 0 is the start, and `arcs[state][label]` is the next state."""

    arcs: list[dict[int, int]]
    accepting: frozenset[int]

    @property
    def arc_count(self) -> int:
        return sum(map(len, self.arcs))

    def reversed(self, erased: Collection[int] = (), optional: Collection[int] = ()) -> "Dfa":
        """The minimal automaton that reads the same strings backwards.

        The labels in `erased` are taken out of the strings, and those in `optional` may be left out.
        """
        nfa = Nfa(Budget())
        for _ in self.arcs:
            nfa.add_state()
        for source, arcs in enumerate(self.arcs):
            for label, target in arcs.items():
                if label not in erased:
                    nfa.arcs[target].append((label, source))
                if label in erased or label in optional:
                    nfa.skips[target].append(source)
        return nfa.minimal(self.accepting, final=0)


@dataclass
class Nfa:
    """A non-deterministic automaton. Each state has (label, target) `arcs`, and `skips` that read nothing."""

    budget: Budget
    arcs: list[list[tuple[int, int]]] = field(default_factory=list)
    skips: list[list[int]] = field(default_factory=list)

    def add_state(self) -> int:
        self.arcs.append([])
        self.skips.append([])
        return len(self.arcs) - 1

    def add_copy(self, part: Dfa, then: int) -> int:
        """Add states that read a string of `part` and go on to state `then`. Return the first."""
        self.budget.spend(len(part.arcs) + part.arc_count)
        first = len(self.arcs)
        for state, arcs in enumerate(part.arcs):
            self.arcs.append([(label, first + target) for label, target in arcs.items()])
            self.skips.append([then] if state in part.accepting else [])
        return first

    def minimal(self, starts: Iterable[int], final: int) -> Dfa:
        """The minimal automaton of the paths from `starts` to `final`. Every state must lead to `final`."""
        subsets = [self._closure(starts, final)]
        number = {subsets[0]: 0}
        table = []
        for subset in subsets:
            targets = defaultdict(list)
            for state in subset:
                for label, target in self.arcs[state]:
                    targets[label].append(target)
            arcs = {}
            for label, states in targets.items():
                reached = self._closure(states, final)
                arcs[label] = number.setdefault(reached, len(subsets))
                if arcs[label] == len(subsets):
                    subsets.append(reached)
                self.budget.spend(len(states), len(subsets))
            table.append(arcs)
        accepting = frozenset(state for state, subset in enumerate(subsets) if final in subset)
        return _minimised(Dfa(table, accepting))

    def _closure(self, states: Iterable[int], final: int) -> frozenset[int]:
        """The states that skips lead to from `states`. Those that read nothing are left out, except `final`."""
        seen = set(states)
        pending = list(seen)
        while pending:
            for target in self.skips[pending.pop()]:
                if target not in seen:
                    seen.add(target)
                    pending.append(target)
        self.budget.spend(len(seen))
        return frozenset(state for state in seen if self.arcs[state] or state == final)


def _equivalence_blocks(dfa: Dfa) -> list[int]:
    """For each state, a number shared by the states that accept the same strings (Hopcroft's algorithm)."""
    incoming: list[list[tuple[int, int]]] = [[] for _ in dfa.arcs]
    for source, arcs in enumerate(dfa.arcs):
        for label, target in arcs.items():
            incoming[target].append((label, source))
    states = range(len(dfa.arcs))
    block_of = [int(state in dfa.accepting) for state in states]
    blocks = [set(states) - dfa.accepting, set(dfa.accepting)]
    # The textbook starts from one block. Here arcs may be missing, so one block does not imply the other.
    splitters = [0, 1]
    while splitters:
        sources = defaultdict(list)
        for state in blocks[splitters.pop()]:
            for label, source in incoming[state]:
                sources[label].append(source)
        for leading_in in sources.values():
            touched = defaultdict(set)
            for state in leading_in:
                touched[block_of[state]].add(state)
            for block, part in touched.items():
                if len(part) == len(blocks[block]):
                    continue
                blocks[block] -= part
                if len(part) > len(blocks[block]):
                    part, blocks[block] = blocks[block], part
                for state in part:
                    block_of[state] = len(blocks)
                splitters.append(len(blocks))
                blocks.append(part)
    return block_of


def _minimised(dfa: Dfa) -> Dfa:
    """Merge equivalent states. They are numbered breadth first, so equal languages give equal automata."""
    block_of = _equivalence_blocks(dfa)
    number = {block_of[0]: 0}
    kept = [0]
    table = []
    for state in kept:
        arcs = {}
        for label, target in sorted(dfa.arcs[state].items()):
            arcs[label] = number.setdefault(block_of[target], len(kept))
            if arcs[label] == len(kept):
                kept.append(target)
        table.append(arcs)
    return Dfa(table, frozenset(number[block_of[state]] for state in dfa.accepting))
