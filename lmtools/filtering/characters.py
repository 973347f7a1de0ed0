"""Character trigram models that share an alphabet, and score lines together."""

import threading
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from lmtools.estimation.corpus import Corpus
from lmtools.estimation.from_ids import train_on_ids
from lmtools.files.reading import count_lines
from lmtools.filtering.numbering import Numbering
from lmtools.model.ngram_model import Model
from lmtools.runtime.kernels import Bytes, Doubles, Ids, Longs, inline, kernel
from lmtools.segmenting.lines import as_block
from lmtools.table.scoring import BREAK, START
from lmtools.text.tokens import NEWLINE, padded
from lmtools.text.vocabulary import Vocabulary

MIN_COUNT = 3
"""A character that is seen less often than this is modelled by its kind, such as "rare kanji"."""
MAX_REMEMBERED = 1 << 21
VARIETY_SPAN = 200
CODE_POINTS = 0x20001
"""How many code points are told apart. Higher ones are mostly rare kanji, and all count as the last."""

_SCALE = 1e6
"""Log probabilities are remembered as whole millionths, which add up faster."""
_BITS = 20
_MASK = (1 << _BITS) - 1
_SPACE, _IGNORED, _ZERO = ord(" "), 0xFEFF, ord("0")
_COMMON_KANJI, _RARE_KANJI, _HANGUL, _HIRAGANA, _KATAKANA, _BLOCKS = range(CODE_POINTS, CODE_POINTS + 6)
_NO_HISTORY = _MASK


def _folding() -> Ids:
    """Maps each code point to its plain form, so that widths, digits, quotes and spaces are each alike."""
    fold = np.arange(CODE_POINTS, dtype=np.int32)
    fold[0xFF01:0xFF5F] = fold[0x21:0x7F]
    fold[:_SPACE] = fold[0x2000:0x200B] = fold[[0xA0, 0x202F, 0x3000]] = _SPACE
    fold[0xFE00:0xFE10] = fold[[0xAD, 0x200B, 0x200C, 0x200D, 0x200E, 0x200F, 0x2060]] = _IGNORED
    fold[_ZERO : _ZERO + 10] = fold[0xFF10:0xFF1A] = _ZERO
    fold[code_points("‘’“”–―『』～〜")] = code_points("''\"\"——「」ーー")
    return fold


def _kinds() -> Ids:
    """Maps each code point to its kind. Kanji, kana and hangul go by script, and others by blocks of 128."""
    kind = _BLOCKS + np.arange(CODE_POINTS, dtype=np.int32) // 128
    kind[0x3400:0xA000], kind[-1], kind[0xAC00:0xD7A4] = _RARE_KANJI, _RARE_KANJI, _HANGUL
    kind[0x3041:0x30A0], kind[0x30A0:0x3100] = _HIRAGANA, _KATAKANA
    # The common kanji are the first level of JIS X 0208, which fills these rows of EUC-JP.
    first_level = b"".join(map(bytes, product(range(0xB0, 0xD0), range(0xA1, 0xFF))))
    kind[code_points(first_level.decode("euc-jp", "ignore"))] = _COMMON_KANJI
    return kind


def code_points(text: str) -> Ids:
    """The code points of a text, each below `CODE_POINTS`."""
    return np.minimum(np.frombuffer(text.encode("utf-32-le"), np.int32), CODE_POINTS - 1)


class Alphabet:
    """The vocabulary of a character model. Common characters have their own ids, and others share their kind's."""

    def __init__(self, lines: Iterable[str], min_count: int = MIN_COUNT) -> None:
        fold, symbol = _folding(), _kinds()
        counts = np.bincount(fold[code_points("".join(lines))], minlength=CODE_POINTS)
        counts[_SPACE:0x7F] = min_count
        own = np.flatnonzero(counts >= min_count)
        symbol[own] = own
        symbols = np.flatnonzero(np.bincount(symbol[counts > 0]))
        self.vocabulary = Vocabulary.of(["<s>", "</s>", "<unk>", *map("{:x}".format, symbols)])
        id_of_symbol = np.full(symbol.max() + 1, self.vocabulary.unk, np.int32)
        id_of_symbol[symbols] = self.vocabulary.ids([*map("{:x}".format, symbols)])
        self.ids: Ids = id_of_symbol[symbol][fold]
        self.ids[fold == _IGNORED] = -1

    def trigrams(self, block: bytes) -> tuple[Longs, Longs]:
        """The trigram that ends at each character and line end, as one integer; and the end of each line."""
        keys, ends = np.empty(len(block), np.int64), np.empty(count_lines(block), np.int64)
        _trigrams(padded(block), self.ids, self.vocabulary.bos, self.vocabulary.eos, keys, ends)
        return keys[: ends[-1] if block else 0], ends

    def train(self, lines: Sequence[str], order: int = 3) -> Model:
        """A model of some lines."""
        keys, ends = self.trigrams(as_block(lines))
        tokens = np.insert(keys & _MASK, np.append(0, ends[:-1]), self.vocabulary.bos)
        return train_on_ids(Corpus(self.vocabulary, tokens.astype(np.int32)), order)


@inline
def decode(data: Bytes, at: int) -> tuple[int, int]:
    """The code point that starts at `data[at]`, and where the next one starts. The UTF-8 must be valid."""
    code = np.int64(data[np.uint64(at)])
    if code < 0x80:
        return code, at + 1  # type: ignore[return-value]
    length = 2 + (code >= 0xE0) + (code >= 0xF0)
    code &= 0x7F >> length
    for k in range(1, length):
        code = code << 6 | data[np.uint64(at + k)] & 0x3F
    return min(code, CODE_POINTS - 1), at + length  # type: ignore[return-value]


@kernel
def _trigrams(data: Bytes, ids: Ids, bos: int, eos: int, keys: Longs, ends: Longs) -> None:
    """A run of spaces counts as one space. Spaces at either end of a line are left out."""
    space, opening = ids[_SPACE], _NO_HISTORY << _BITS | bos
    at = count = 0
    for line in range(len(ends)):
        key, after_space = opening, True
        while data[np.uint64(at)] != NEWLINE:
            code, at = decode(data, at)
            symbol = ids[np.uint64(code)]
            if symbol >= 0 and not (after_space & (symbol == space)):
                key = (key << _BITS | symbol) & ((1 << 3 * _BITS) - 1)
                keys[np.uint64(count)], after_space = key, symbol == space
                count += 1
        if after_space and key != opening:
            count -= 1
            key >>= _BITS
        keys[count] = (key << _BITS | eos) & ((1 << 3 * _BITS) - 1)
        at, count = at + 1, count + 1
        ends[line] = count


@kernel
def _sum_lines(numbers: Ids, ends: Longs, log10_prob: Ids, totals: Doubles) -> None:
    start = 0
    for line in range(len(ends)):
        for model in range(len(log10_prob)):
            row, total = log10_prob[model], 0
            for i in range(np.uint64(start), np.uint64(ends[line])):
                total += row[np.uint32(numbers[i])]
            totals[model, line] = total / _SCALE
        start = ends[line]


@kernel
def _count_distinct(numbers: Ids, ends: Longs, last_line: Ids, distinct: Longs) -> None:
    start = 0
    for line in range(len(ends)):
        count = 0
        for i in range(start, min(ends[line], start + VARIETY_SPAN)):
            number = np.uint32(numbers[np.uint64(i)])
            count += last_line[number] != line + 1
            last_line[number] = line + 1
        distinct[line], start = count, ends[line]


class LineTotals(NamedTuple):
    log10_prob: Doubles
    """A row for each model, and a column for each line."""
    tokens: Longs
    """The number of characters in each line, plus one for its end."""
    variety: Doubles
    """The share of each line's first `VARIETY_SPAN` trigrams that are distinct."""


class _SeenTrigrams(threading.local):
    """The trigrams that a thread has met, and their log probabilities under each model."""

    def __init__(self, models: int) -> None:
        self.trigrams = Numbering()
        self.log10_prob: Ids = np.empty((models, 0), np.int32)


class TrigramScorer:
    """Scores lines under several models. Text has few distinct trigrams, so each is looked up only once."""

    def __init__(self, alphabet: Alphabet, models: Sequence[Model]) -> None:
        self._alphabet = alphabet
        self._models = models
        self._seen = _SeenTrigrams(len(models))

    def score(self, block: bytes) -> LineTotals:
        """The log probability of each line of a block under each model."""
        keys, ends = self._alphabet.trigrams(block)
        seen = self._seen
        if seen.trigrams.size > MAX_REMEMBERED:
            seen.trigrams = Numbering()
        known = seen.trigrams.size
        numbers, size = seen.trigrams.add(keys), seen.trigrams.size
        if size > seen.log10_prob.shape[1]:
            seen.log10_prob = np.pad(seen.log10_prob[:, :known], [(0, 0), (0, 2 * size - known)])
        stream = self._stream(seen.trigrams.keys[known:])
        for row, model in zip(seen.log10_prob, self._models, strict=True):
            row[known:size] = np.rint(model.score_ids(stream).log10_prob[2::3] * _SCALE)
        totals = np.empty((len(self._models), len(ends)))
        _sum_lines(numbers, ends, seen.log10_prob, totals)
        tokens, distinct = np.diff(ends, prepend=0), np.empty_like(ends)
        _count_distinct(numbers, ends, np.zeros(size, np.int32), distinct)
        return LineTotals(totals, tokens, distinct / np.minimum(tokens, VARIETY_SPAN))

    def _stream(self, keys: Longs) -> Ids:
        """The trigrams as one stream of ids. Every third id then has just its own trigram as its context."""
        stream = (keys[:, None] >> [2 * _BITS, _BITS, 0] & _MASK).astype(np.int32).ravel()
        stream[stream == self._alphabet.vocabulary.bos] = START
        stream[stream == _NO_HISTORY] = BREAK
        return stream
