"""Turns a class model into word n-grams, within a budget.

A *tuple* is a class n-gram with one member chosen for each class. Its *worth* is what the class n-gram gains over
backing off, times the members' shares of their classes. The tuples above a threshold give the word n-grams, and the
class model then scores those.

What is left out backs off, but the lower orders of the class model were not made to stand in for its own n-grams. So
if the budget cuts anything, the class model only gives the word n-grams' frequencies, and they are fitted to those.
"""

import logging
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from lmtools.classes.paths import ANYWHERE, BETWEEN
from lmtools.runtime import progress
from lmtools.runtime.kernels import Doubles, Ids, Longs, kernel
from lmtools.runtime.memory import require_memory
from lmtools.runtime.parallel import map_all, split
from lmtools.table.backoff_table import BackoffTable, from_log10
from lmtools.table.building import build_trie
from lmtools.table.frequencies import chain_rule, stationary
from lmtools.table.members import UNKNOWN_MEMBER_KEY, Members
from lmtools.table.normalised_table import SMALLEST_PROB, NormalisedTable
from lmtools.table.refit import refit
from lmtools.table.scoring import BREAK, START, Scores
from lmtools.table.sorting import distinct_ngrams
from lmtools.table.trie import MAX_ROWS, ROOT, Trie
from lmtools.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)

DEFAULT_NGRAMS = 5_000_000
"""The default budget, on top of twice the class n-grams."""

NEW_MEMBERS_KEY = "new members"
"""In the record: how many listed members the text lacked. If any, a context keeps all of a class or none."""

_CLASS_KEYS = ("classes", NEW_MEMBERS_KEY, UNKNOWN_MEMBER_KEY)
_BYTES_PER_NGRAM = 100
_BISECTIONS = 30
_ROWS_AT_ONCE = 1 << 13
_NO_HISTORY = 0.1
"""The share of new text that is taken to have no known history, as after an unknown word."""

ScoreIds = Callable[[Ids, int], Scores]
"""Scores a stream of words. The number is the node of `paths` that a `BREAK` leads to."""


class Ranking(NamedTuple):
    """The members of class `c` are `member[first[c]:first[c + 1]]`, the likeliest first."""

    first: Longs
    member: Ids
    log_share: Doubles
    """Each member's, less that of the likeliest in its class."""
    best_log_share: Doubles
    """For each class, that of its likeliest member."""


class ClassNgrams(NamedTuple):
    """The class n-grams of one order, as `[position, row]`, and the logarithm of their worth."""

    ngrams: Ids
    log_worth: Doubles


@kernel
def _tuples(
    classes: ClassNgrams,
    ranking: Ranking,
    threshold: float,
    limit: int,
    place: Longs,
    margin: Doubles,
    out: Ids,
) -> int:
    """Count the tuples whose log worth is over `threshold`, but not far past `limit`. Fill `out` if it has room.

    A choice of members is followed only if the best way to go on is over it, so the time follows the count.
    """
    count, last = 0, len(classes.ngrams) - 1
    for row in range(len(classes.log_worth)):
        depth, place[0] = 0, ranking.first[classes.ngrams[0, row]]
        margin[0] = classes.log_worth[row] - threshold
        for position in range(last + 1):
            best = ranking.best_log_share[classes.ngrams[position, row]]
            margin[0] += best
            depth -= best == -np.inf  # The class has no members.
        while depth >= 0 and count <= limit:
            if place[depth] == ranking.first[classes.ngrams[depth, row] + 1] or (
                margin[depth] + ranking.log_share[place[depth]] <= 0
            ):
                depth -= 1
                place[depth] += 1
            elif depth < last:
                margin[depth + 1] = margin[depth] + ranking.log_share[place[depth]]
                depth += 1
                place[depth] = ranking.first[classes.ngrams[depth, row]]
            else:
                for position in range(len(out)):
                    out[position, count] = ranking.member[place[position]]
                count += 1
                place[depth] += 1
    return count


def _count(
    classes: ClassNgrams, ranking: Ranking, threshold: float, limit: int, out: Ids | None = None
) -> int:
    """Call `_tuples`, with its scratch arrays."""
    room = len(classes.ngrams) + 1
    out = np.empty((0, 0), np.int32) if out is None else out
    return _tuples(classes, ranking, threshold, limit, np.zeros(room, np.int64), np.zeros(room), out)


def _ranking(members: Members, class_count: int, keep_whole: bool) -> Ranking:
    """With `keep_whole`, the members of a class rank alike, so that a threshold takes all of them or none."""
    sizes = np.bincount(members.class_id, minlength=class_count)
    log_share = -np.log(sizes[members.class_id]) if keep_whole else np.log(members.prob)
    member = np.lexsort((-log_share, members.class_id))
    best = np.full(class_count, -np.inf)
    np.maximum.at(best, members.class_id, log_share)
    below_best = (log_share - best[members.class_id])[member]
    return Ranking(np.append(0, np.cumsum(sizes)), member.astype(np.int32), below_best, best)


def _class_ngrams(table: BackoffTable) -> list[ClassNgrams]:
    """Each order of a normalised table. No row is worth more than its prefix or suffix."""
    trie, normalised = table.trie, NormalisedTable.of(table)
    log_history, backoff = normalised.log_history(), from_log10(table.log10_backoff)
    prob = np.maximum(normalised.prob, SMALLEST_PROB, dtype=np.float64)
    log_worth, orders = np.full(trie.size, -np.inf), []
    for order in range(trie.order, 0, -1):
        rows, prefixes = trie.span(order), trie.prefixes(trie.rows(order))
        p, q = prob[rows], np.maximum(backoff[prefixes] * prob[trie.suffix[rows]], SMALLEST_PROB)
        gain = np.maximum(p * np.log(p / q) - p + q, SMALLEST_PROB) if order > 1 else p
        log_worth[rows] = np.maximum(log_worth[rows], log_history[prefixes] + np.log(gain))
        for needed in (prefixes, trie.suffix[rows]):
            np.maximum.at(log_worth, needed, log_worth[rows] + 1e-9)
        orders.append(ClassNgrams(trie.ngrams(order), log_worth[rows]))
    return orders[::-1]


def _all_tuples(class_sizes: Longs, orders: Iterable[Ids]) -> float:
    """How many tuples some class n-grams stand for."""
    return float(sum(class_sizes[ngrams].prod(axis=0, dtype=np.float64).sum() for ngrams in orders))


def _threshold(orders: list[ClassNgrams], ranking: Ranking, limit: int) -> float:
    """About the lowest threshold that at most `limit` tuples are over; −∞ if they all fit."""

    def total(threshold: float) -> int:
        return sum(map_all(lambda classes: _count(classes, ranking, threshold, limit), orders))

    every = _all_tuples(np.diff(ranking.first), (classes.ngrams for classes in orders))
    require_memory(int(min(every, limit)) * _BYTES_PER_NGRAM, "expanding the classes", "lower --ngrams")
    if every <= limit:
        return -np.inf
    low, high = -100.0, 10.0
    for _ in range(_BISECTIONS):
        found = total(middle := (low + high) / 2)
        low, high = (low, middle) if found <= limit else (middle, high)
        if 0.999 * limit <= found <= limit:
            break
    return high


def _windows(tuples: Ids, members: Members, backward: bool, order: int) -> Ids:
    """The runs of `order` words that start in a tuple's first member and end in its last."""
    lengths = np.diff(members.first)[tuples]
    ends = np.cumsum(lengths, axis=0, dtype=np.int32)
    windows = [np.empty((order, 0), np.int32)]
    for start in range(lengths[0].max(initial=0)):
        stop = start + order
        fits = np.flatnonzero((start < ends[0]) & (ends[-1] - lengths[-1] < stop) & (stop <= ends[-1]))
        windows.append(np.empty((order, len(fits)), np.int32))
        for position in range(start, stop):
            part = np.count_nonzero(ends[:, fits] <= position, axis=0)
            member, left = tuples[part, fits], ends[part, fits] - position
            place = members.first[member] + left - 1 if backward else members.first[member + 1] - left
            windows[-1][position - start] = members.word[place]
    return np.concatenate(windows, axis=1)


def _word_ngrams(
    members: Members, backward: bool, orders: list[ClassNgrams], ranking: Ranking, threshold: float
) -> list[Ids]:
    """The word n-grams of each order from 2, which come from the tuples over the threshold."""

    def tuples_of(classes: ClassNgrams) -> Ids:
        tuples = np.empty((len(classes.ngrams), _count(classes, ranking, threshold, MAX_ROWS)), np.int32)
        _count(classes, ranking, threshold, MAX_ROWS, tuples)
        return tuples

    tuples = map_all(tuples_of, orders)
    if members.is_partition:
        return [members.word[part] for part in tuples[1:]]

    def ngrams_of(order: int) -> Ids:
        windows = [_windows(part, members, backward, order) for part in tuples[:order]]
        return distinct_ngrams(np.hstack(windows))[0]

    return map_all(ngrams_of, range(2, len(orders) + 1))


def _within(table: BackoffTable, members: Members, backward: bool, budget: int) -> tuple[list[Ids], bool]:
    """The word n-grams of each order from 2, `budget` at most, and whether they are all that there are."""
    orders, limit = _class_ngrams(table), budget
    ranking = _ranking(members, len(table.vocabulary), NEW_MEMBERS_KEY in table.record)
    # A tuple gives one n-gram, unless a member has several words: then even a tuple of one can give some.
    counted = orders if members.longest > 1 else orders[1:]
    while True:
        threshold = _threshold(counted, ranking, limit)
        size = sum(_count(rows, ranking, threshold, limit) for rows in counted)
        ngrams = _word_ngrams(members, backward, orders, ranking, threshold)
        if (found := sum(part.shape[1] for part in ngrams)) <= budget:
            return ngrams, threshold == -np.inf
        limit = int(0.99 * size * budget / found)


def _scored(trie: Trie, vocabulary: Vocabulary, score_ids: ScoreIds) -> NormalisedTable:
    """The rows of a trie, each with the probability of its last word after its other words."""
    prob = np.zeros(trie.size, np.float32)

    def score(part: tuple[int, range]) -> None:
        order, rows = part
        stream = np.vstack([np.full(len(rows), BREAK, np.int32), trie.ngrams(order, rows)]).T.ravel()
        stream[(stream == vocabulary.bos) & (stream >= 0)] = START
        scores = score_ids(stream, ANYWHERE if order > 1 else BETWEEN)
        prob[rows.start : rows.stop] = np.exp(scores.log10_prob[order :: order + 1] * np.log(10))

    orders = range(1, trie.order + 1)
    map_all(score, [(order, rows) for order in orders for rows in split(trie.rows(order), _ROWS_AT_ONCE)])
    prob[vocabulary.bos + 1] = 0
    prob[trie.span(1)] /= prob[trie.span(1)].sum(dtype=np.float64)
    listed = np.bincount(trie.prefixes(range(1, trie.size)), prob[1:], trie.context_count)
    leftover = np.maximum(1 - listed, 1e-7).astype(np.float32)
    leftover[ROOT] = 0
    return NormalisedTable(vocabulary, trie, prob, leftover)


def _fitted(words: NormalisedTable) -> NormalisedTable:
    """Rows that each have their true probability, refitted so that the shorter ones serve for backing off."""
    frequencies = chain_rule(words)
    frequencies.prob[words.trie.starts[2] :] *= 1 - _NO_HISTORY
    frequencies.leftover[1:] *= 1 - _NO_HISTORY
    return refit(frequencies, rounds=1)  # More rounds gain nothing on held-out text.


def expand_classes(
    table: BackoffTable,
    members: Members,
    backward: bool,
    scorer_of: Callable[[BackoffTable], ScoreIds],
    budget: int,
) -> BackoffTable:
    """A word model with all the words and at most `budget` longer n-grams, from the parts of a normalised model.

    `scorer_of` scores words with these members and a table of classes.
    """
    record = {key: text for key, text in table.record.items() if key not in _CLASS_KEYS}
    record["expanded"] = table.record.get("classes", "classes")
    with progress.task("Expanding the classes"):
        sizes = np.bincount(members.class_id, minlength=len(table.vocabulary))
        is_cut = _all_tuples(sizes, map(table.trie.ngrams, range(2, table.trie.order + 1))) > budget
        if is_cut:  # Make each order a model in its own right, so that the chain rule gives frequencies.
            table = refit(stationary(NormalisedTable.of(table)), rounds=0).into_table(table.record)
        ngrams, is_all = _within(table, members, backward, budget)
        words = _scored(build_trie(len(members.vocabulary), ngrams)[0], members.vocabulary, scorer_of(table))
        words = _fitted(words) if is_cut else words
    which = "all that there are" if is_all else "the most useful; convert --expand --ngrams N sets how many"
    found = sum(part.shape[1] for part in ngrams)
    log.info(f"Expanded the classes into {found:,} word n-grams above the unigrams: {which}")
    return words.into_table(record)
