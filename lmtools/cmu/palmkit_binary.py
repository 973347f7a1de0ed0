"""Reads palmkit's `.binlm`: big-endian records of scaled logarithms and ids of 16 or 32 bits."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lmtools.cmu.counting import vocabulary_of
from lmtools.cmu.files import UNK
from lmtools.errors import FormatError
from lmtools.formats.damage import damaged
from lmtools.runtime.kernels import Floats
from lmtools.table.backoff_table import LOG10_ZERO, BackoffTable
from lmtools.table.building import NgramRows, build_table
from lmtools.table.trie import MAX_ORDER

MAGIC = b"Palmkit binary format"

_VERSION_2 = MAGIC + b" v.2"
_HEADER_BYTES = 510
_CLASS_TITLE = b"class".ljust(16)
_UNITS_PER_LOG10 = (2**31 - 1) / 1000


class PalmkitFile(NamedTuple):
    table: BackoffTable
    distance: int
    members: list[tuple[bytes, bytes, float]]
    """For a class model: each word's class, spelling and log10 probability."""


class _Cursor:
    """Raises ValueError at the end of the data."""

    def __init__(self, data: bytearray) -> None:
        self.data, self.position = data, _HEADER_BYTES

    def array(self, kind: DTypeLike, count: int) -> NDArray[Any]:
        values: NDArray[Any] = np.frombuffer(self.data, kind, count, self.position)
        self.position += values.nbytes
        return values

    def take(self, size: int) -> bytes:
        self.position += size
        if self.position > len(self.data):
            raise ValueError(size)
        return bytes(self.data[self.position - size : self.position])

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "big")

    def word(self) -> bytes:
        word = self.take(self.number(2))
        if min(word) <= ord(" "):
            raise ValueError(word)
        return word


def _log10(units: NDArray[Any]) -> Floats:
    log10: Floats = np.maximum(units / _UNITS_PER_LOG10, LOG10_ZERO).round(6).astype(np.float32)
    return log10


def _members(cursor: _Cursor, names: list[bytes], id_bytes: int) -> list[tuple[bytes, bytes, float]]:
    if cursor.take(len(_CLASS_TITLE)) != _CLASS_TITLE:
        raise ValueError(_CLASS_TITLE)
    last, members = cursor.number(4), []
    for word in range(cursor.number(id_bytes), last + 1):
        name, log10_prob = names[cursor.number(id_bytes)], float(_log10(cursor.array(">i4", 1))[0])
        members.append((name, cursor.word() if word else UNK, log10_prob))
    return members


def _read(cursor: _Cursor, id_bytes: int) -> PalmkitFile:
    distance, top = cursor.number(2), cursor.number(2)
    if not 1 <= top <= MAX_ORDER:
        raise ValueError(top)
    counts = [cursor.number(4) for _ in range(top)]
    words = [UNK, *(cursor.word() for _ in range(cursor.number(id_bytes)))]
    vocabulary, new_ids = vocabulary_of(words)
    # A word of probability zero is not listed among the unigrams.
    unlisted = np.full(len(words), LOG10_ZERO, np.float32)
    orders = [[NgramRows(new_ids[None], unlisted, unlisted * 0)], *([] for _ in counts[1:])]
    for order, count in enumerate(counts, 1):
        fields = [("prob", ">i4"), ("ids", f">u{id_bytes}", (order,)), ("backoff", ">i4")]
        rows = cursor.array(fields[: 2 + (order < top)], count)
        backoff = _log10(rows["backoff"]) if order < top else np.zeros(count, np.float32)
        ngrams = np.ascontiguousarray(new_ids[rows["ids"].T])
        orders[order - 1].append(NgramRows(ngrams, np.minimum(_log10(rows["prob"]), 0), backoff))
    members = _members(cursor, words, id_bytes) if cursor.position < len(cursor.data) else []
    return PalmkitFile(build_table(vocabulary, orders), distance, members)


def read_palmkit_binary(data: bytearray, name: str) -> PalmkitFile:
    """The file does not state the width of its ids, but only the right one reads to its end."""
    if not data.startswith(_VERSION_2):
        raise FormatError(f"{name}: only version 2 of palmkit's binary format is read; use idngram2lm -arpa")
    for id_bytes in (2, 4):
        try:
            return _read(_Cursor(data), id_bytes)
        except (ValueError, IndexError):
            continue
    raise damaged(name, "it is cut short, or its records are wrong")
