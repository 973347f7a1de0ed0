"""Writes a Julian grammar in the Java Speech Grammar Format, for pocketsphinx."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from lmtools.errors import LmtoolsError
from lmtools.grammar.compiler import backward_automaton
from lmtools.grammar.julian import Grammar

MAX_MUTUAL_RECURSION = 100
"""The most symbols that may recur through each other. Each pair of them needs a JSGF rule."""

_NEEDS_QUOTES = re.compile(r"""[=;|*+<>()\[\]{}/"\\]""")


def grammar_to_jsgf(grammar: Grammar) -> str:
    """The grammar's JSGF text, without silences and pauses, which decoders add."""
    backward_automaton(grammar)  # Refuses a grammar that would explode in the decoder.
    rules = [rule for group in reversed(grammar.groups) for rule in _group_rules(grammar, group)]
    used = {symbol for group in grammar.groups for rule in grammar.rules_of(group) for symbol in rule.right}
    rules += [
        _rule(_reference(name), map(jsgf_token, words))
        for name, words in grammar.spoken_words.items()
        if words and name in used
    ]
    return "#JSGF V1.0 UTF-8;\n\ngrammar julian;\n\npublic " + "\n".join(rules) + "\n"


def _group_rules(grammar: Grammar, group: list[str]) -> Iterator[str]:
    """The rules of symbols that recur through each other, turned from left recursion to JSGF's right recursion.

    A new rule, <A-after-B>, stands for whatever must follow a B to make an A of it.
    """
    if len(group) > MAX_MUTUAL_RECURSION:
        raise LmtoolsError(
            f"{grammar.rules[group[0]][0].place}: {group[0]} is one of over {MAX_MUTUAL_RECURSION} symbols "
            "that recur through each other, the limit for JSGF; use 'lmtools grammar arpa'"
        )
    bases = []
    recursive = defaultdict(list)
    for rule in grammar.rules_of(group):
        if rule.right[0] in group:
            recursive[rule.right[0]].append((rule.right[1:], rule.left))
        else:
            bases.append((rule.right, rule.left))
    for goal in group:
        after = {left: f"<{goal}-after-{left}>" if recursive else "" for left in group}
        yield _rule(_reference(goal), (_sequence(grammar, right, after[left]) for right, left in bases))
        for read, steps in recursive.items():
            onward = [_sequence(grammar, right, after[left]) for right, left in steps]
            yield _rule(after[read], ["<NULL>"] * (read == goal) + onward)


def _sequence(grammar: Grammar, symbols: Iterable[str], then: str) -> str:
    parts = [
        f"[{_reference(symbol)}]" if symbol in grammar.skippable else _reference(symbol)
        for symbol in symbols
        if symbol in grammar.rules or grammar.spoken_words[symbol]
    ]
    return " ".join([*parts, then]).strip() or "<NULL>"


def _rule(name: str, alternatives: Iterable[str]) -> str:
    return f"{name} = " + "\n    | ".join(dict.fromkeys(alternatives)) + ";"


def _reference(symbol: str) -> str:
    return f"<{symbol}-symbol>" if symbol in ("NULL", "VOID") else f"<{symbol}>"


def jsgf_token(word: str) -> str:
    """A word, quoted if JSGF would read it otherwise."""
    return '"' + re.sub(r'["\\]', r"\\\g<0>", word) + '"' if _NEEDS_QUOTES.search(word) else word
