"""An n-gram model of a Julian grammar, from the counts that its random sentences would have on average."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import prod

import numpy as np

from lmtools.errors import LmtoolsError, UsageError
from lmtools.estimation.counting import Counts
from lmtools.estimation.discounts import find_smoothing
from lmtools.estimation.smoothing import smooth
from lmtools.grammar.automaton import Dfa
from lmtools.grammar.compiler import spoken_automaton
from lmtools.grammar.julian import Grammar
from lmtools.grammar.sentences import MAX_SENTENCE_WORDS, endless
from lmtools.model.ngram_model import Model
from lmtools.runtime.kernels import Floats, Ids
from lmtools.runtime.parallel import using_jobs
from lmtools.table.building import build_trie
from lmtools.table.sorting import distinct_ngrams
from lmtools.table.summary import log_kept
from lmtools.text.vocabulary import BOS, EOS, UNKNOWN_WORDS, Vocabulary
from lmtools.training.training import cutoffs_by_order

SMOOTHING = "witten-bell-interpolated"
MAX_NGRAMS = 20_000_000
"""Of one order."""
MAX_PATHS = 2_000_000
"""Pairs of a state and the categories that lead to it, of one order."""

_SMALLEST_COUNT = 1e-20
_BEGIN, _END = -2, -1
"""The categories of `<s>` and `</s>`, which follow the grammar's own in a list."""

CategoryCounts = dict[tuple[int, ...], float]
_Paths = dict[tuple[int, tuple[int, ...]], float]
"""The expected number of times that a state is reached with these categories just read."""


def grammar_model(
    grammar: Grammar, *, order: int = 3, sample_size: int = 100_000, jobs: int | None = None
) -> Model:
    """The model of the expected counts in `sample_size` draws of `sample_grammar`.

    Every n-gram of the grammar is listed. The more sentences, the less probability is left for others.
    """
    cutoffs = cutoffs_by_order(None, order)
    if not 1 <= sample_size <= 10**9:
        raise UsageError("--sample-size takes a number from 1 to 1000000000, as in --sample-size 100000")
    dfa = spoken_automaton(grammar)
    used = {category for arcs in dfa.arcs for category in arcs}
    words = [
        words if category in used else [] for category, words in enumerate(grammar.spoken_words.values())
    ]
    words += [[BOS], [EOS]]
    vocabulary = Vocabulary.of([UNKNOWN_WORDS[0], *(word for members in words for word in members)])
    ids = [vocabulary.ids(members) for members in words]
    by_order = list(_category_counts(grammar, dfa, order, [len(members) for members in ids]))
    with using_jobs(jobs):
        ngrams, amounts = zip(*(_word_counts(counts, ids, sample_size) for counts in by_order), strict=True)
        unigrams = np.zeros(len(vocabulary), np.float32)
        unigrams[ngrams[0][0]] = amounts[0]
        trie, (count,) = build_trie(len(vocabulary), ngrams[1:], [unigrams, *amounts[1:]])
        counts = Counts(vocabulary, trie, count)
        record = {"smoothing": SMOOTHING, "grammar": f"expected counts of {sample_size} sentences"}
        table = smooth(counts, find_smoothing(SMOOTHING), cutoffs, record)
    log_kept(table.trie.counts, table.trie.counts)
    return Model(table)


def _visits(grammar: Grammar, dfa: Dfa, share: list[float]) -> list[float]:
    """How often a random sentence is expected to be in each state."""
    visits = [0.0] * len(dfa.arcs)
    arcs_to = [Counter(arcs.values()) for arcs in dfa.arcs]
    present = {0: 1.0}
    steps = 0
    while present:
        following: dict[int, float] = defaultdict(float)
        for state, chance in present.items():
            visits[state] += chance
            if chance > 1e-12 * visits[state]:
                steps += len(arcs_to[state])
                for target, arcs in arcs_to[state].items():
                    following[target] += chance * share[state] * arcs
        present = following
        if steps > 200 * MAX_SENTENCE_WORDS:
            raise endless(grammar)
    return visits


def _category_counts(grammar: Grammar, dfa: Dfa, order: int, sizes: list[int]) -> Iterator[CategoryCounts]:
    """For each order, the expected count in one sentence of each sequence of categories."""
    finished = len(dfa.arcs)
    moves = [
        arcs | ({_END: finished} if state in dfa.accepting else {}) for state, arcs in enumerate(dfa.arcs)
    ]
    share = [1 / len(arcs) for arcs in moves]
    paths: _Paths = {(state, ()): visits for state, visits in enumerate(_visits(grammar, dfa, share))}
    for length in range(1, order + 1):
        longer: _Paths = defaultdict(float, {(0, (_BEGIN,)): 1.0} if length == 1 else {})
        for (state, categories), count in paths.items():
            for category, target in moves[state].items() if state != finished else ():
                longer[target, (*categories, category)] += count * share[state]
            if len(longer) > MAX_PATHS:
                raise _too_many(grammar, length, f"{MAX_PATHS:,} paths of {length} categories")
        paths = longer
        counts: CategoryCounts = defaultdict(float)
        for (_, categories), count in paths.items():
            counts[categories] += count
        if sum(prod(sizes[category] for category in categories) for categories in counts) > MAX_NGRAMS:
            raise _too_many(grammar, length, f"{MAX_NGRAMS:,} {length}-grams")
        if counts:
            yield counts


def _too_many(grammar: Grammar, length: int, limit: str) -> LmtoolsError:
    return LmtoolsError(f"{grammar.name}: it has more than the limit of {limit}; use --order {length - 1}")


def _word_counts(counts: CategoryCounts, ids: list[Ids], sentences: int) -> tuple[Ids, Floats]:
    """The n-grams of words, which share their categories' count equally."""
    members = np.concatenate(ids)
    sizes = np.array([len(words) for words in ids])
    starts = np.cumsum(sizes) - sizes
    sequences = np.array(list(counts))
    ngram_counts = sizes[sequences].prod(axis=1)
    sequence = np.repeat(np.arange(len(sequences)), ngram_counts)
    # An n-gram's rank within its sequence is a mixed-radix number, whose digits choose the words.
    rank = np.arange(len(sequence)) - (np.cumsum(ngram_counts) - ngram_counts)[sequence]
    ngrams = np.empty((sequences.shape[1], len(sequence)), np.int32)
    for position in reversed(range(len(ngrams))):
        categories = sequences[:, position]
        rank, digit = np.divmod(rank, sizes[categories][sequence])
        ngrams[position] = members[starts[categories][sequence] + digit]
    count = (np.array(list(counts.values())) * sentences / ngram_counts)[sequence]
    if len(np.unique(members)) < len(members):  # A word is in several categories, so n-grams may repeat.
        ngrams, places = distinct_ngrams(ngrams)
        count = np.bincount(places, count)
    return ngrams, np.maximum(count, _SMALLEST_COUNT).astype(np.float32)
