"""Five character models in one table, so that a line is scored by all of them in one pass.

The table has a row for each n-gram that any of the models lists, and a character takes the row of the longest
n-gram that ends in it. To spare a second look-up for the back-off weight, each row is charged in advance with the
weights of the context that it leaves behind, and is refunded those of the context that it extends.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lmtools.estimation.corpus import Corpus
from lmtools.estimation.from_ids import train_on_ids
from lmtools.filtering.judging.characters import (
    INVISIBLE,
    UNSEEN,
    CharacterIds,
    code_points,
    decode,
    previous,
)
from lmtools.filtering.numbering import find_slot, index_keys
from lmtools.model.ngram_model import Model
from lmtools.runtime.kernels import Bytes, Ids, Longs, choose, inline, int64, uint32, uint64
from lmtools.table.scoring import BREAK, START

MODELS = 5
_SCALE = 1e6
"""Log probabilities are stored as whole millionths, which add up faster."""
_BITS = 20
_NO_WORD = (1 << _BITS) - 1
_NO_HISTORY = _NO_WORD << 2 * _BITS | _NO_WORD << _BITS

Scores = tuple[float, float, float, float, float]


class CharacterModel(NamedTuple):
    model: Model
    ngrams: Longs
    """The bigrams and trigrams that it lists, each as three ids packed into a key."""


class TrigramTable(NamedTuple):
    ids: Ids
    """As in `CharacterIds`."""
    slots: Ids
    keys: Longs
    """The n-gram of each row. The unigrams come first, in the order of their ids."""
    rows: Ids
    """A column for each model. The row of `<s>` holds what a line is charged at its start."""
    bos: int
    eos: int


def train_characters(alphabet: CharacterIds, lines: Sequence[str], order: int = 3) -> CharacterModel:
    """A model of some lines, read as `score_line` reads them."""
    vocabulary, space = alphabet.vocabulary, alphabet.ids[0, ord(" ")]
    codes = code_points("\n".join(["", *lines, ""]))
    ids = np.where(codes == ord("\n"), vocabulary.eos, alphabet.ids[0, codes]).astype(np.int32)
    ids = ids[ids != INVISIBLE]
    ids = ids[(ids != space) | ~np.isin(np.roll(ids, 1), [space, vocabulary.eos])]
    ids = ids[(ids != space) | (np.roll(ids, -1) != vocabulary.eos)]
    ids = np.insert(ids, np.flatnonzero(ids == vocabulary.eos)[:-1] + 1, vocabulary.bos)[1:]
    wide = ids.astype(np.int64)
    first = np.where(np.roll(ids, 1) == vocabulary.bos, _NO_WORD, np.roll(wide, 2))
    keys = first << 2 * _BITS | np.roll(wide, 1) << _BITS | wide
    trigrams = _distinct(keys[ids != vocabulary.bos]) if order > 1 else keys[:0]
    ngrams = np.append(trigrams, trigrams | _NO_WORD << 2 * _BITS)
    return CharacterModel(train_on_ids(Corpus(vocabulary, ids), order), ngrams)


def _distinct(keys: Longs) -> Longs:
    keys = np.sort(keys)
    return np.compress(np.diff(keys, prepend=-1) != 0, keys)


def build_table(alphabet: CharacterIds, models: Sequence[CharacterModel]) -> TrigramTable:
    """The table of `MODELS` models."""
    vocabulary = alphabet.vocabulary
    unigrams = _NO_HISTORY | np.arange(len(vocabulary))
    keys = np.append(unigrams, _distinct(np.concatenate([ngrams for _, ngrams in models])))
    a, b, c = (keys >> shift & _NO_WORD for shift in (2 * _BITS, _BITS, 0))
    unseen = np.full_like(a, vocabulary.ids([UNSEEN])[0])
    nothing = np.full_like(a, _NO_WORD)
    # Each question is three ids of one stream, so that the last of them has just the other two as its context.
    questions = np.array([[a, b, c], [a, b, unseen], [b, c, unseen]], np.int32).transpose(0, 2, 1).ravel()
    questions = np.append(questions, [nothing[0], nothing[0], unseen[0]])
    stream = np.select([questions == vocabulary.bos, questions == _NO_WORD], [START, BREAK], questions)
    rows = np.empty((len(keys), MODELS), np.int32)
    for column, (model, _) in zip(rows.T, models, strict=True):
        answers = model.score_ids(stream.astype(np.int32)).log10_prob[2::3].astype(np.float64)
        own, refunded, charged = answers[:-1].reshape(3, -1)
        charged[c == vocabulary.eos] = answers[-1]
        column[:] = np.rint((own - refunded + charged) * _SCALE)
    return TrigramTable(alphabet.ids, index_keys(keys, 8), keys, rows, vocabulary.bos, vocabulary.eos)


@inline
def _add_row(table: TrigramTable, key: int, sums: tuple[int, ...]) -> tuple[int, int, int, int, int]:
    """Add the row of the longest n-gram that a trigram ends with."""
    found = int64(table.slots[find_slot(key, table.slots, table.keys)])
    if not found:
        bigram = int64(table.slots[find_slot(key | _NO_WORD << 2 * _BITS, table.slots, table.keys)])
        found = choose(bigram != 0, bigram, (key & _NO_WORD) + 1)
    row = table.rows[uint32(found - 1)]
    return sums[0] + row[0], sums[1] + row[1], sums[2] + row[2], sums[3] + row[3], sums[4] + row[4]


@inline
def score_line(table: TrigramTable, data: Bytes, start: int, end: int, lower: bool) -> tuple[Scores, int]:
    """A line's log10 probability under each model, and its number of characters plus one for its end.

    A run of spaces counts as one space, and spaces at either end are left out. `lower` reads it in lower case.
    """
    ids = table.ids[int(lower)]
    space, last_two = int64(ids[ord(" ")]), (1 << 2 * _BITS) - 1
    while end > start and int64(ids[decode(data, previous(data, end))[0]]) in (space, INVISIBLE):
        end = previous(data, end)
    sums = _add_row(table, _NO_HISTORY | table.bos, (0, 0, 0, 0, 0))
    key, at, tokens, after_space = _NO_HISTORY | table.bos, start, 1, True
    while at < end:
        code, at = decode(data, at)
        symbol = int64(ids[uint64(code)])
        if (symbol != INVISIBLE) & ~(after_space & (symbol == space)):
            key = (key & last_two) << _BITS | symbol
            sums = _add_row(table, key, sums)
            tokens, after_space = tokens + 1, symbol == space
    a, b, c, d, e = _add_row(table, (key & last_two) << _BITS | table.eos, sums)
    return (a / _SCALE, b / _SCALE, c / _SCALE, d / _SCALE, e / _SCALE), tokens
