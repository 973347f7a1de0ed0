"""Turns a class model into word n-grams, within a budget.

Each class n-gram stands for every choice of members, a *tuple*. A tuple is worth what its class n-gram adds to
backing off, times its members' shares. The worthiest give the word n-grams, and the class model scores those.
"""

import logging
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lmtools.classes.paths import ANYWHERE, BETWEEN
from lmtools.errors import UsageError
from lmtools.runtime import progress
from lmtools.runtime.kernels import Doubles, Floats, Ids, Longs, Rows, kernel
from lmtools.runtime.memory import require_memory
from lmtools.runtime.parallel import map_all, split
from lmtools.table.backoff_table import BackoffTable, from_log10
from lmtools.table.building import build_trie
from lmtools.table.members import UNKNOWN_MEMBER_KEY, Members
from lmtools.table.normalised_table import SMALLEST_PROB, NormalisedTable
from lmtools.table.scoring import BREAK, START
from lmtools.table.sorting import distinct_ngrams
from lmtools.table.trie import MAX_ROWS, Trie

if TYPE_CHECKING:
    from lmtools.classes.model import ClassModel

log = logging.getLogger(__name__)

DEFAULT_NGRAMS = 5_000_000
"""The default budget, on top of twice the class n-grams."""

NEW_MEMBERS_KEY = "new members"
"""In the record: how many listed members the text lacked. If any, a context keeps all of a class or none."""

_CLASS_KEYS = ("classes", NEW_MEMBERS_KEY, UNKNOWN_MEMBER_KEY)
_BYTES_PER_NGRAM = 100
_BISECTIONS = 30


class Ranking(NamedTuple):
    """Class `c` has the places from `first[c]` to just before `first[c + 1]`, by falling share."""

    first: Longs
    member: Ids
    log_share: Doubles


class Level(NamedTuple):
    """The class n-grams of one order, as `[position, row]`, and the logarithm of their worth."""

    ngrams: Ids
    log_worth: Doubles


@kernel
def _tuples(
    level: Level, ranking: Ranking, bar: float, limit: int, place: Longs, left: Doubles, out: Ids
) -> int:
    """Count the tuples whose log worth is over `bar`, but not far past `limit`. Fill `out` if it has room."""
    count, last = 0, len(level.ngrams) - 1
    for row in range(len(level.log_worth)):
        depth, left[0], place[0] = 0, level.log_worth[row] - bar, ranking.first[level.ngrams[0, row]]
        while depth >= 0 and count <= limit:
            if place[depth] == ranking.first[level.ngrams[depth, row] + 1] or (
                left[depth] + ranking.log_share[place[depth]] <= 0
            ):
                depth -= 1
                place[depth] += 1
            elif depth < last:
                left[depth + 1] = left[depth] + ranking.log_share[place[depth]]
                depth += 1
                place[depth] = ranking.first[level.ngrams[depth, row]]
            else:
                for position in range(len(out)):
                    out[position, count] = ranking.member[place[position]]
                count += 1
                place[depth] += 1
    return count


def _count(level: Level, ranking: Ranking, bar: float, limit: int, out: Ids | None = None) -> int:
    room = len(level.ngrams) + 1
    out = np.empty((0, 0), np.int32) if out is None else out
    return _tuples(level, ranking, bar, limit, np.zeros(room, np.int64), np.zeros(room), out)


def _ranking(members: Members, class_count: int, keep_whole: bool) -> Ranking:
    sizes = np.bincount(members.class_id, minlength=class_count)
    log_share = -np.log(sizes[members.class_id]) if keep_whole else np.log(members.prob)
    member = np.lexsort((-log_share, members.class_id))
    return Ranking(np.append(0, np.cumsum(sizes)), member.astype(np.int32), log_share[member])


def _levels(table: BackoffTable) -> list[Level]:
    """Each order of a normalised table. No row is worth more than its prefix or suffix."""
    trie, masses = table.trie, NormalisedTable.of(table)
    log_history, backoff = masses.log_history(), from_log10(table.log10_backoff)
    prob = np.maximum(masses.prob, SMALLEST_PROB, dtype=np.float64)
    log_worth, levels = np.full(trie.size, -np.inf), []
    for order in range(trie.order, 0, -1):
        rows, prefixes = trie.span(order), trie.prefixes(trie.rows(order))
        p, q = prob[rows], np.maximum(backoff[prefixes] * prob[trie.suffix[rows]], SMALLEST_PROB)
        gain = np.maximum(p * np.log(p / q) - p + q, SMALLEST_PROB) if order > 1 else p
        log_worth[rows] = np.maximum(log_worth[rows], log_history[prefixes] + np.log(gain))
        for needed in (prefixes, trie.suffix[rows]):
            np.maximum.at(log_worth, needed, log_worth[rows] + 1e-9)
        levels.append(Level(trie.ngrams(order), log_worth[rows]))
    return levels[::-1]


def _bar(levels: list[Level], ranking: Ranking, limit: int) -> float:
    """About the lowest bar that at most `limit` tuples are over; −∞ if they all fit."""

    def total(bar: float) -> int:
        return sum(map_all(lambda level: _count(level, ranking, bar, limit), levels))

    if total(-np.inf) <= limit:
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


def _word_ngrams(model: "ClassModel", levels: list[Level], ranking: Ranking, bar: float) -> list[Ids]:
    """Those of each order from 2."""

    def tuples_of(level: Level) -> Ids:
        tuples = np.empty((len(level.ngrams), _count(level, ranking, bar, MAX_ROWS)), np.int32)
        _count(level, ranking, bar, MAX_ROWS, tuples)
        return tuples

    members, tuples = model.members, map_all(tuples_of, levels)
    if members.is_partition:
        return [members.word[part] for part in tuples[1:]]

    def ngrams_of(order: int) -> Ids:
        windows = [_windows(part, members, model.is_backward, order) for part in tuples[:order]]
        return distinct_ngrams(np.hstack(windows))[0]

    return map_all(ngrams_of, range(2, model.order + 1))


def _scored(model: "ClassModel", trie: Trie) -> Floats:
    """The probability of each row's last word after its other words."""
    prob = np.zeros(trie.size, np.float32)

    def score(part: tuple[int, range]) -> None:
        order, rows = part
        stream = np.vstack([np.full(len(rows), BREAK, np.int32), trie.ngrams(order, rows)]).T.ravel()
        stream[(stream == model.vocabulary.bos) & (stream >= 0)] = START
        scores = model.score_ids(stream, ANYWHERE if order > 1 else BETWEEN)
        prob[rows.start : rows.stop] = np.exp(scores.log10_prob[order :: order + 1] * np.log(10))

    map_all(score, [(order, rows) for order in range(1, trie.order + 1) for rows in split(trie.rows(order))])
    prob[model.vocabulary.bos + 1] = 0
    prob[trie.span(1)] /= prob[trie.span(1)].sum(dtype=np.float64)
    return prob


def _masses(model: "ClassModel", trie: Trie) -> NormalisedTable:
    prob = _scored(model, trie)
    prefixes: Rows = trie.prefixes(range(1, trie.size))
    listed = np.bincount(prefixes, prob[1:], trie.context_count)
    leftover = np.maximum(1 - listed, 1e-7).astype(np.float32)
    leftover[0] = 0
    return NormalisedTable(model.vocabulary, trie, prob, leftover)


def _normalised(model: "ClassModel") -> "ClassModel":
    """The model as `merge` would mend it. A sentence marker's class keeps nothing but the marker."""
    members, names, words = model.members, model.classes.vocabulary, model.vocabulary
    leading = members.word[members.first[:-1]]
    kept = np.isin(members.class_id, (names.bos, names.eos)) == np.isin(leading, (words.bos, words.eos))
    if not kept.all():
        texts = [text for text, keep in zip(members.texts, kept, strict=True) if keep]
        members = Members.of(texts, members.class_id[kept], members.log10_prob[kept], words.unk_word)
    return model.normalised(members)


def _within(model: "ClassModel", budget: int) -> tuple[list[Ids], bool]:
    """The word n-grams of each order from 2, `budget` at most, and whether they are all that there are."""
    members, levels, limit = model.members, _levels(model.table), budget
    ranking = _ranking(members, len(model.classes.vocabulary), NEW_MEMBERS_KEY in model.record)
    # A tuple gives one n-gram, unless a member has several words: then even a tuple of one can give some.
    counted = levels if members.longest > 1 else levels[1:]
    while True:
        bar = _bar(counted, ranking, limit)
        size = sum(_count(level, ranking, bar, limit) for level in counted)
        require_memory(size * _BYTES_PER_NGRAM, "expanding the classes", "lower --ngrams")
        orders = _word_ngrams(model, levels, ranking, bar)
        if (found := sum(part.shape[1] for part in orders)) <= budget:
            return orders, bar == -np.inf
        limit = int(0.99 * size * budget / found)


def expand_classes(model: "ClassModel", ngrams: int | None = None) -> BackoffTable:
    """A normalised word model with all the words, and at most `ngrams` longer n-grams."""
    if ngrams is not None and not 0 <= ngrams <= MAX_ROWS // 2:
        raise UsageError(f"--ngrams takes a count up to {MAX_ROWS // 2:,}, as in --ngrams 1000000")
    record = {key: text for key, text in model.record.items() if key not in _CLASS_KEYS}
    record["expanded"] = model.record.get("classes", "classes")
    budget = DEFAULT_NGRAMS + 2 * sum(model.counts) if ngrams is None else ngrams
    with progress.task("Expanding the classes"):
        model = _normalised(model)
        orders, is_all = _within(model, budget)
        table = _masses(model, build_trie(len(model.vocabulary), orders)[0]).into_table(record)
    which = "all that there are" if is_all else "the most useful; convert --expand --ngrams N sets how many"
    found = sum(part.shape[1] for part in orders)
    log.info(f"Expanded the classes into {found:,} word n-grams above the unigrams: {which}")
    return table
