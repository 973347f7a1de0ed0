"""Reading another program's binary model, in which no count, pointer or word id can be trusted."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lmtools.formats.damage import cut_short, damaged
from lmtools.formats.file_words import vocabulary_of
from lmtools.formats.mapping import mapped_bytes
from lmtools.formats.record import ENCODING_KEY, UNKNOWN_WORD_KEY, record_at_end
from lmtools.formats.stored import ModelInput, OpenedModel
from lmtools.runtime.kernels import Ids, Longs, Rows, gather
from lmtools.runtime.parallel import split
from lmtools.table.backoff_table import in_range
from lmtools.table.building import DuplicateNgramError, NgramRows, build_table
from lmtools.table.trie import MAX_ROWS
from lmtools.text.vocabulary import Vocabulary

_HIGHEST_LOG10_PROB = 1e-3
"""A log10 probability above this is damage, and not a rounded zero."""


class WordsAndRecord(NamedTuple):
    vocabulary: Vocabulary
    our_ids: Ids
    """For each of the file's ids."""
    record: dict[str, str]


class Unpacker:
    """A file's bytes, which are taken from front to back, and the checks that turn them into a model."""

    def __init__(self, source: ModelInput) -> None:
        self._source, self._data, self._place = source, mapped_bytes(source), 0
        self.byte_order: Literal["<", ">"] = "<"

    def require(self, condition: object, problem: str) -> None:
        if not condition:
            raise damaged(self._source.name, problem)

    def array(self, dtype: DTypeLike, count: int) -> NDArray[Any]:
        """The next `count` values, in this machine's byte order."""
        stored = np.dtype(dtype).newbyteorder(self.byte_order)
        if count * stored.itemsize > len(self._data) - self._place:
            raise cut_short(self._source.name)
        values = np.frombuffer(self._data, stored, count, self._place)
        self._place += values.nbytes
        return values.astype(stored.newbyteorder("="), copy=not values.flags.aligned or not stored.isnative)

    def number(self, dtype: DTypeLike = np.uint32) -> int:
        return int(self.array(dtype, 1)[0])

    def raw(self, count: int) -> bytes:
        return self.array(np.uint8, count).tobytes()

    def spellings(self, count: int) -> list[bytes]:
        """The next bytes hold their own number, and then `count` words that each end in a zero byte."""
        *words, rest = self.raw(self.number()).split(b"\0")
        self.require(len(words) == count > 0 and not rest, "its list of words is broken")
        return words

    def words_and_record(self, spellings: list[bytes]) -> WordsAndRecord:
        """Call this at the end of the format, after which only our record may follow."""
        rest = self._data[self._place :]
        record = record_at_end(rest, self._source.name)
        self.require(record or not len(rest), "it has stray bytes at its end")
        encoding = record.pop(ENCODING_KEY, "utf-8") if record else None
        vocabulary, ids = vocabulary_of(spellings, self._source, encoding, record.pop(UNKNOWN_WORD_KEY, None))
        self.require(len(vocabulary) == len(spellings), "it lists a word twice")
        return WordsAndRecord(vocabulary, ids, record)

    def parents(self, pointers: NDArray[Any], most: int) -> Rows:
        """The parent of each row of an order, given where each parent's rows start and where the last one's end."""
        sizes: Longs = np.subtract(pointers[1:], pointers[:-1], dtype=np.int64)
        in_order = pointers[0] == 0 and pointers[-1] <= min(most, MAX_ROWS) and sizes.min(initial=0) >= 0
        self.require(in_order, "its pointers are out of order")
        return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)

    def look_up(self, values: NDArray[Any], indices: NDArray[Any]) -> NDArray[Any]:
        """`values[indices]`, for unsigned indices from the file."""
        self.require(not len(indices) or indices.max() < len(values), "a number in it is out of range")
        return gather(values, indices.astype(np.int32))

    def model(self, words: WordsAndRecord, orders: Iterable[NgramRows]) -> OpenedModel:
        """The model of the rows of each order from 1, with the file's word ids and perhaps no back-off weights."""
        try:
            table = build_table(
                words.vocabulary, (list(self._pieces(rows, words.our_ids)) for rows in orders)
            )
        except DuplicateNgramError:
            raise damaged(self._source.name, "it lists an n-gram twice") from None
        return OpenedModel(replace(table, record=words.record))

    def _pieces(self, rows: NgramRows, new_ids: Ids) -> Iterator[NgramRows]:
        ngrams, prob, backoff = rows
        self.require(ngrams.view(np.uint32).max(initial=0) < len(new_ids), "a word's number is out of range")
        self.require(
            (prob < _HIGHEST_LOG10_PROB).all() and not np.isnan(backoff).any(), "a probability is impossible"
        )
        prob, backoff = in_range(prob, backoff if len(backoff) else np.zeros_like(prob))
        for part in (slice(part.start, part.stop) for part in split(range(len(prob)))):
            yield NgramRows(np.ascontiguousarray(new_ids[ngrams[:, part]]), prob[part], backoff[part])


def extended(shorter: Ids, parents: Rows, words: NDArray[Any]) -> Ids:
    """N-grams as `[position in the n-gram, row]`: each is one of the `shorter` ones and then a word."""
    ngrams = np.empty((len(shorter) + 1, len(parents)), np.int32)
    for position, earlier in enumerate(shorter):
        gather(earlier, parents, ngrams[position])
    ngrams[-1] = words
    return ngrams


def unigram_ids(count: int) -> Ids:
    """Every word, as `[position in the n-gram, row]`."""
    return np.arange(count, dtype=np.int32)[None]
