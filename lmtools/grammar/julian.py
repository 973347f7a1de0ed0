"""Reads a Julian grammar, the rules of NAME.grammar and the words of NAME.voca, and checks it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from lmtools.errors import FormatError, UsageError
from lmtools.files.jobs import note_input
from lmtools.files.reading import File, display_name
from lmtools.text.typed_text import typed_lines

SHORT_PAUSE = "sp"
SILENT_PHONES = frozenset({SHORT_PAUSE, "sil", "silB", "silE", "SIL"})

_NAME = re.compile(r"[A-Za-z0-9_]+")


@dataclass(frozen=True)
class Rule:
    left: str
    right: tuple[str, ...]
    place: str
    """The file and line that the rule is on."""

    def error(self, problem: str) -> FormatError:
        return FormatError(f"{self.place}: in '{self.left} : {' '.join(self.right)}', {problem}")


@dataclass(frozen=True)
class Entry:
    """One pronunciation of a word."""

    word: str
    phones: tuple[str, ...]

    @property
    def is_silent(self) -> bool:
        return self.word in ("<s>", "</s>") or SILENT_PHONES.issuperset(self.phones)


@dataclass(frozen=True)
class Grammar:
    """A grammar whose only recursion is left recursion, so that its language is regular."""

    name: str
    start: str
    rules: dict[str, list[Rule]]
    """The rules of each left side."""
    categories: dict[str, list[Entry]]
    """The words of each category. Julius numbers the categories in this order, which is the file's."""

    @cached_property
    def spoken_words(self) -> dict[str, list[str]]:
        """The distinct words of each category, without silences and pauses."""
        return {
            name: list(dict.fromkeys(entry.word for entry in entries if not entry.is_silent))
            for name, entries in self.categories.items()
        }

    @cached_property
    def skippable(self) -> frozenset[str]:
        """The categories that can pass with no word spoken."""
        return frozenset(
            name for name, entries in self.categories.items() if any(entry.is_silent for entry in entries)
        )

    @cached_property
    def groups(self) -> list[list[str]]:
        """The left sides that the start symbol uses, grouped by mutual recursion.

        A group comes after all those that it uses. This is Gabow's path-based search for strong components.
        """
        groups: list[list[str]] = []
        ungrouped = [self.start]
        position: dict[str, int | None] = {self.start: 0}
        boundaries = [0]
        path = [(0, self._used_by(self.start))]
        while path:
            here, uses = path[-1]
            symbol = next(uses, None)
            if symbol is None:
                path.pop()
                if boundaries[-1] == here:
                    groups.append(ungrouped[boundaries.pop() :])
                    del ungrouped[here:]
                    position.update(dict.fromkeys(groups[-1]))
            elif symbol not in position:
                position[symbol] = len(ungrouped)
                boundaries.append(len(ungrouped))
                path.append((len(ungrouped), self._used_by(symbol)))
                ungrouped.append(symbol)
            elif (earlier := position[symbol]) is not None:
                while boundaries[-1] > earlier:
                    boundaries.pop()
        return groups

    def rules_of(self, group: list[str]) -> list[Rule]:
        return [rule for left in group for rule in self.rules[left]]

    def _used_by(self, left: str) -> Iterator[str]:
        return (symbol for rule in self.rules[left] for symbol in rule.right if symbol in self.rules)


def read_grammar(file: File, *, voca: File | None = None, encoding: str = "utf-8") -> Grammar:
    """Read NAME.grammar, given with or without its suffix, and NAME.voca unless `voca` names another."""
    path = os.fspath(file)
    if path == "-" and voca is None:
        raise UsageError("a grammar on standard input needs its words named, as in --voca fruit.voca")
    prefix = grammar_prefix(path)
    if path == f"{prefix}.voca" or (path == prefix != "-" and not os.path.isfile(path)):
        path = f"{prefix}.grammar"
    note_input(voca := voca or f"{prefix}.voca")
    rules = _read_rules(path, encoding)
    start = "S" if "S" in rules else next(iter(rules))
    grammar = Grammar(display_name(path), start, rules, _read_categories(voca, encoding))
    _check_symbols(grammar, display_name(voca))
    _check_recursion(grammar)
    return grammar


def grammar_prefix(file: File) -> str:
    """The path that a grammar's files share."""
    return re.sub(r"\.(grammar|voca)$", "", os.fspath(file))


def _statements(file: File, encoding: str) -> Iterator[tuple[str, str]]:
    """The place and text of each line that holds more than a comment."""
    for number, line in enumerate(typed_lines(file, encoding), 1):
        if statement := line.partition("#")[0].strip():
            yield f"{display_name(file)}:{number}", statement


def _read_rules(file: File, encoding: str) -> dict[str, list[Rule]]:
    rules = defaultdict(list)
    for place, statement in _statements(file, encoding):
        left, _, right = statement.partition(":")
        rule = Rule(left.strip(), tuple(right.split()), place)
        if not rule.right or not all(map(_NAME.fullmatch, (rule.left, *rule.right))):
            raise FormatError(
                f"{place}: {statement[:60]!r} is not a rule; write one alternative a line, as in "
                "'S : NS_B FRUIT NS_E', with names of ASCII letters, digits and _"
            )
        rules[rule.left].append(rule)
    if not rules:
        raise FormatError(f"{display_name(file)}: no rules; start with one such as 'S : NS_B FRUIT NS_E'")
    return dict(rules)


def _read_categories(file: File, encoding: str) -> dict[str, list[Entry]]:
    categories: dict[str, list[Entry]] = {}
    places: dict[str, str] = {}
    name = None
    for place, statement in _statements(file, encoding):
        if statement.startswith(("%", "％")):
            name = statement[1:].strip()
            if not _NAME.fullmatch(name):
                raise FormatError(
                    f"{place}: name a category with ASCII letters, digits and _, as in '% FRUIT'"
                )
            if name in categories:
                raise FormatError(f"{place}: the category {name} is also at {places[name]}; join the two")
            categories[name], places[name] = [], place
            continue
        word, *phones = statement.split()
        if name is None:
            raise FormatError(f"{place}: {word[:60]!r} is in no category; put a line like '% FRUIT' above it")
        if not phones:
            raise FormatError(
                f"{place}: {word[:60]!r} has no phones; write them after it, as in 'はい h a i'"
            )
        categories[name].append(Entry(word, tuple(phones)))
    for name, entries in categories.items():
        if not entries:
            raise FormatError(f"{places[name]}: the category {name} is empty; give it a word or remove it")
    return categories


def _check_symbols(grammar: Grammar, voca_name: str) -> None:
    for rule in grammar.rules_of(list(grammar.rules)):
        if rule.left in grammar.categories:
            raise rule.error(f"{rule.left} is also a category of {voca_name}; rename one of them")
        for symbol in rule.right:
            if symbol not in grammar.rules and symbol not in grammar.categories:
                raise rule.error(f"{symbol} is undefined; give it a rule, or a category in {voca_name}")


def _check_recursion(grammar: Grammar) -> None:
    for group in grammar.groups:
        members, rules = set(group), grammar.rules_of(group)
        for rule in rules:
            for symbol in rule.right[1:]:
                if symbol in members:
                    raise rule.error(
                        f"{symbol} recurs after the first position, and Julian takes only left recursion; "
                        "write a loop as 'LOOP : LOOP WORD'"
                    )
        if all(rule.right[0] in members for rule in rules):
            raise rules[0].error(f"the recursion never ends; give {group[0]} a rule that does not recur")
