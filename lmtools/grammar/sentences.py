"""Draws sentences from a Julian grammar, and checks sentences against it."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from lmtools.errors import LmtoolsError, UsageError
from lmtools.grammar.compiler import spoken_automaton
from lmtools.grammar.julian import Grammar
from lmtools.text.sources import Text, sentence_lines, with_layout

MAX_SENTENCE_WORDS = 100_000


@dataclass(frozen=True)
class Verdict:
    """Whether the grammar has a sentence."""

    sentence: str
    problem: str | None
    """Where the sentence leaves the grammar, or None if it does not."""

    @property
    def accepted(self) -> bool:
        return self.problem is None


def sample_grammar(grammar: Grammar, count: int = 10, *, seed: int = 0) -> Iterator[str]:
    """Random sentences, without silences and pauses.

    Each category that may come next is equally likely, as is the end where it may come. So is each word of
    a category.
    """
    if count < 0:
        raise UsageError("--count takes a number of sentences, as in --count 10")
    dfa = spoken_automaton(grammar)
    words = list(grammar.spoken_words.values())
    moves = [[*arcs.items(), *[None] * (state in dfa.accepting)] for state, arcs in enumerate(dfa.arcs)]
    choose = random.Random(seed).choice
    for _ in range(count):
        sentence, state = [], 0
        while move := choose(moves[state]):
            category, state = move
            sentence.append(choose(words[category]))
            if len(sentence) > MAX_SENTENCE_WORDS:
                raise endless(grammar)
        yield " ".join(sentence)


def endless(grammar: Grammar) -> LmtoolsError:
    return LmtoolsError(
        f"{grammar.name}: random sentences run past {MAX_SENTENCE_WORDS:,} words; give its loops more exits"
    )


def accept_sentences(
    grammar: Grammar,
    text: Text,
    *,
    field: str | None = None,
    input_format: str | None = None,
    encoding: str = "utf-8",
) -> Iterator[Verdict]:
    """A verdict on each line of words that is not blank. Silences and pauses may be written or left out."""
    text = with_layout(text, field, input_format)
    dfa = spoken_automaton(grammar)
    categories_of = defaultdict(list)
    for category, words in enumerate(grammar.spoken_words.values()):
        for word in words:
            categories_of[word].append(category)
    listed = {entry.word for entries in grammar.categories.values() for entry in entries}
    silent = (listed | {"<s>", "</s>"}) - categories_of.keys()

    @lru_cache(1 << 16)
    def follow(states: frozenset[int], word: str) -> frozenset[int]:
        """Where a word leads: to several states, since it can be in several categories."""
        return frozenset(
            dfa.arcs[state][category]
            for state in states
            for category in categories_of.get(word, ())
            if category in dfa.arcs[state]
        )

    def problem(words: list[str]) -> str | None:
        states, previous = frozenset({0}), None
        for word in words:
            if word in silent:
                continue
            if not (states := follow(states, word)):
                if word not in categories_of:
                    return f"{word} is not in the vocabulary"
                return f"{word} cannot follow {previous} here" if previous else f"{word} cannot come first"
            previous = word
        return "the sentence is unfinished" if dfa.accepting.isdisjoint(states) else None

    for line in sentence_lines(text, encoding):
        if words := line.split():
            yield Verdict(" ".join(words), problem(words))
