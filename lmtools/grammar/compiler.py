"""Turns a Julian grammar into minimal automata over its categories, and into the files that Julius loads."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lmtools.errors import FormatError, LmtoolsError
from lmtools.files.reading import File
from lmtools.files.writing import write_lines
from lmtools.grammar.automaton import Budget, Dfa, Nfa, TooLargeError
from lmtools.grammar.julian import SHORT_PAUSE, Grammar
from lmtools.grammar.julius_encoding import julius_encoding

log = logging.getLogger(__name__)


@contextmanager
def within_limits(grammar: Grammar, symbol: str) -> Iterator[None]:
    """Blame a symbol of the grammar for an automaton that grows too large."""
    try:
        yield
    except TooLargeError as limit:
        raise LmtoolsError(
            f"{grammar.rules[symbol][0].place}: {symbol} expands past the limit of {limit}; "
            "write long repetitions as loops, or use an n-gram model"
        ) from None


def backward_automaton(grammar: Grammar) -> Dfa:
    """The minimal automaton that reads a sentence's category numbers from right to left.

    Each symbol is minimised before the rules that use it, so nesting alone does not multiply states.
    """
    automata = {
        name: Dfa([{number: 1}, {}], frozenset({1})) for number, name in enumerate(grammar.categories)
    }
    needed = {grammar.start}
    for group in grammar.groups:
        needed |= {symbol for rule in grammar.rules_of(group) for symbol in rule.right}.difference(group)
    budget = Budget()
    for group in grammar.groups:
        nfa = Nfa(budget)
        final = nfa.add_state()
        entry = {left: nfa.add_state() for left in group}
        copies: dict[tuple[str, int], int] = {}
        with within_limits(grammar, group[0]):
            for rule in grammar.rules_of(group):
                # Read backwards, a rule's first symbol comes last. If that symbol is in this group, the
                # rule is left-recursive, and it ends by jumping to where that symbol's rules start.
                is_recursive = rule.right[0] in entry
                state = entry[rule.right[0]] if is_recursive else final
                for symbol in rule.right[1:] if is_recursive else rule.right:
                    if (symbol, state) not in copies:
                        copies[symbol, state] = nfa.add_copy(automata[symbol], then=state)
                    state = copies[symbol, state]
                nfa.skips[entry[rule.left]].append(state)
            automata |= {left: nfa.minimal([entry[left]], final) for left in group if left in needed}
    return automata[grammar.start]


def spoken_automaton(grammar: Grammar) -> Dfa:
    """The minimal automaton that reads, from left to right, the categories of the words that are spoken."""
    names = list(enumerate(grammar.categories))
    silent = {number for number, name in names if not grammar.spoken_words[name]}
    skippable = {number for number, name in names if name in grammar.skippable}
    backward = backward_automaton(grammar)
    with within_limits(grammar, grammar.start):
        return backward.reversed(erased=silent, optional=skippable)


def compile_grammar(grammar: Grammar, prefix: File, *, output_encoding: str = "utf-8") -> Dfa:
    """Write PREFIX.dfa, .dfa.forward, .dict and .term for `julius -gram PREFIX`. Return the first."""
    encoding = julius_encoding(output_encoding)
    backward = backward_automaton(grammar)
    _check_pauses(grammar, backward)
    # Julius refuses a dictionary with a category above the automaton's highest.
    used = list(grammar.categories.values())[: 1 + max(max(arcs, default=0) for arcs in backward.arcs)]
    words = [
        f"{number}\t[{entry.word}]\t{' '.join(entry.phones)}"
        for number, entries in enumerate(used)
        for entry in entries
    ]
    write_lines(f"{prefix}.dict", words, encoding)
    write_lines(f"{prefix}.term", (f"{number}\t{name}" for number, name in enumerate(grammar.categories)))
    write_lines(f"{prefix}.dfa", _dfa_lines(backward))
    try:
        write_lines(f"{prefix}.dfa.forward", _dfa_lines(backward.reversed()))
    except TooLargeError as limit:
        Path(f"{prefix}.dfa.forward").unlink(missing_ok=True)  # Julius would load an outdated one.
        log.warning(f"no {prefix}.dfa.forward, which would pass {limit}; Julius works without it")
    log.info(
        f"{prefix}.dfa: {len(backward.arcs):,} states, {backward.arc_count:,} arcs, {len(words):,} words"
    )
    return backward


def _check_pauses(grammar: Grammar, backward: Dfa) -> None:
    """Julius may skip a category with a short pause, and so refuses one at an edge or after another."""
    pauses = {
        number: name
        for number, (name, entries) in enumerate(grammar.categories.items())
        if any(set(entry.phones) == {SHORT_PAUSE} for entry in entries)
    }
    for state, arcs in enumerate(backward.arcs):
        for pause in pauses.keys() & arcs.keys():
            if state == 0 or arcs[pause] in backward.accepting:
                fault = "can begin or end a sentence; put a silence, such as NS_B or NS_E, there"
            elif pauses.keys() & backward.arcs[arcs[pause]].keys():
                fault = "can follow another; keep one of the two"
            else:
                continue
            raise FormatError(
                f"{grammar.name}: Julius would not load this: the pause {pauses[pause]} {fault}"
            )


def _dfa_lines(dfa: Dfa) -> Iterator[str]:
    """Lines of `state category next accepting 0`."""
    table, accepting = dfa.arcs, dfa.accepting
    if any(arcs.get(0) == 0 for arcs in table):
        # Julius drops an arc of category 0 into state 0, so those arcs go to a twin of that state.
        twin = len(table)
        table = [arcs | {0: twin} if arcs.get(0) == 0 else arcs for arcs in [*table, table[0]]]
        accepting |= {twin} if 0 in accepting else set()
    for state, arcs in enumerate(table):
        for category, target in arcs.items() or [(-1, -1)]:
            yield f"{state} {category} {target} {int(state in accepting)} 0"
