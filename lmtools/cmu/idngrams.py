"""`.idngram` files: the counts of one order, sorted by word id. Nothing here needs numba."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lmtools.cmu.files import Dialect, ids_by_word, is_binary, line_blocks, open_input, write_blocks
from lmtools.cmu.tables import format_rows, parse_numbers
from lmtools.errors import FormatError, LmtoolsError, UsageError
from lmtools.files.model_signs import refuse_model
from lmtools.files.reading import File, display_name, joined
from lmtools.runtime.parallel import ordered_map, split

MAX_ORDER = 20  # That of a trie, whose module would import numba.
MAX_DISTANCE = 1000
MAX_COUNT = 2**31 - 1


def check_order(n: int) -> None:
    if not 1 <= n <= MAX_ORDER:
        raise UsageError(f"-n takes a number from 1 to {MAX_ORDER}, as in -n 3")


def check_distance(d: int, n: int) -> None:
    if d > MAX_DISTANCE or (d and n != 2):
        raise UsageError(f"-d takes a number up to {MAX_DISTANCE} and needs bigrams, as in -n 2 -d 1")


def ids_in(vocab: Sequence[bytes], words: Sequence[bytes]) -> NDArray[np.int32]:
    """The id of each word, or 0."""
    known = ids_by_word(vocab)
    return np.array([known.get(word, 0) for word in words], np.int32)


def checked_counts(counts: NDArray[Any]) -> NDArray[np.int32]:
    """Sums of counts, rounded up as palmkit rounds its mixtures."""
    if counts.max(initial=0) > MAX_COUNT:
        raise LmtoolsError(f"a count is over {MAX_COUNT:,}; scale the counts down with mixidngram")
    return (np.ceil(counts) if counts.dtype.kind == "f" else counts).astype(np.int32)


@dataclass(frozen=True, eq=False)
class IdNgrams:
    """Distinct n-grams in order of their ids, left to right."""

    ids: NDArray[np.int32]
    """As `[position in the n-gram, n-gram]`."""
    counts: NDArray[np.int32]

    @classmethod
    def summed(cls, ids: NDArray[np.int32], counts: NDArray[Any]) -> "IdNgrams":
        """From n-grams in any order, which may repeat."""
        bits = int(ids.max(initial=1)).bit_length()
        keys = []
        for group in split(range(len(ids)), 63 // bits):
            key = np.zeros(len(counts), np.int64)
            for position in group:
                key <<= bits
                key |= ids[position]
            keys.append(key)
        # Weighted counts are added in the order given, so that they round the same way on every machine.
        stable = len(keys) > 1 or counts.dtype.kind == "f"
        order = np.lexsort(keys[::-1]) if stable else np.argsort(keys[0])
        return cls._of_runs(ids.take(order, axis=1), counts[order])

    @classmethod
    def _of_runs(cls, ids: NDArray[np.int32], counts: NDArray[Any]) -> "IdNgrams":
        new = np.ones(len(counts), bool)
        new[1:] = (ids[:, 1:] != ids[:, :-1]).any(axis=0)
        starts = np.flatnonzero(new)
        sums = np.add.reduceat(counts, starts, dtype=np.result_type(counts, np.int64))
        return cls(ids.take(starts, axis=1), checked_counts(sums))

    def prefixes(self, order: int) -> "IdNgrams":
        """The counts summed over the trailing words."""
        return self._of_runs(self.ids[:order], self.counts)

    def all_orders(self) -> list["IdNgrams"]:
        """`prefixes` of each order from 1."""
        orders = [self]
        for order in range(len(self.ids) - 1, 0, -1):
            orders.insert(0, orders[0].prefixes(order))
        return orders

    def where(self, keep: NDArray[np.bool_]) -> "IdNgrams":
        return IdNgrams(self.ids.compress(keep, axis=1), self.counts[keep])

    def first_disorder(self) -> int:
        """The first n-gram that does not come after the one before it, or 0."""
        rising = np.zeros(len(self.counts[1:]), bool)
        for column in self.ids[::-1]:
            rising = (column[1:] > column[:-1]) | (rising & (column[1:] == column[:-1]))
        return 0 if rising.all() else int(np.argmin(rising)) + 1

    def write(self, file: File, as_text: bool, dialect: Dialect) -> None:
        """Write the file. Binary ids have 32 bits; in palmkit's dialect 16, if they all fit."""
        if as_text:
            return write_blocks(file, format_rows(None, self.ids, self.counts))
        kind = _record(len(self.ids), 2 if dialect == "palmkit" and self.ids.max(initial=0) < 1 << 16 else 4)

        def block(rows: range) -> bytes:
            records, part = np.empty(len(rows), kind), slice(rows.start, rows.stop)
            records["ids"], records["count"] = self.ids[:, part].T, self.counts[part]
            return records.tobytes()

        return write_blocks(file, ordered_map(block, split(range(len(self.counts)))), binary=True)


def _record(n: int, id_bytes: int) -> np.dtype[np.void]:
    return np.dtype([("ids", f">u{id_bytes}", (n,)), ("count", ">u4")])


def open_counts(file: File) -> tuple[bool, Iterator[bytes]]:
    """Whether a file of counts is text, and its blocks of lines or its bytes."""
    head, chunks = open_input(file)
    refuse_model(head, display_name(file))
    return (False, chunks) if is_binary(head) else (True, line_blocks(head, chunks, display_name(file)))


def _from_binary(data: bytearray, name: str, n: int, dialect: Dialect) -> IdNgrams:
    """The file states neither `n` nor the width of an id, but only the right ones give sorted records."""
    for id_bytes in (2, 4) if dialect == "palmkit" else (4, 2):
        if len(data) % _record(n, id_bytes).itemsize == 0:
            records = np.frombuffer(data, _record(n, id_bytes))
            ngrams = IdNgrams(records["ids"].T.astype(np.int32, order="C"), records["count"].astype(np.int32))
            if ngrams.ids.min() >= 0 and ngrams.counts.min() > 0 and not ngrams.first_disorder():
                return ngrams
    raise FormatError(f"{name}: these are not sorted binary {n}-gram counts; check -n, or was it cut short?")


def read_idngrams(file: File, n: int, dialect: Dialect, vocab_size: int | None = None) -> IdNgrams:
    """Read text, or binary with ids of 16 or 32 bits. Ids must be below `vocab_size`, which counts `<UNK>`."""
    check_order(n)
    name, (is_text, blocks) = display_name(file), open_counts(file)
    if is_text:
        rows = parse_numbers(blocks, name, n + 1, np.int32, f"{n} word ids and a count; check -n")
        ngrams = IdNgrams(np.ascontiguousarray(rows[:, :n].T), rows[:, n].copy())
        if row := ngrams.first_disorder():
            raise FormatError(
                f"{name}: {' '.join(map(str, ngrams.ids[:, row]))} is repeated or out of order; "
                "join files with mergeidngram"
            )
        ngrams = ngrams.where(ngrams.counts > 0)
        if len(ngrams.counts) == 0:
            raise FormatError(f"{name}: there are no counts in it; did the command that made it fail?")
    else:
        ngrams = _from_binary(joined(blocks), name, n, dialect)
    if vocab_size is not None and ngrams.ids.max(initial=0) >= vocab_size:
        raise FormatError(
            f"{name}: it has word id {ngrams.ids.max()}, and the vocabulary has {vocab_size - 1} words; "
            "give the vocabulary and the -n that it was counted with"
        )
    return ngrams


def weighted_files(arguments: Sequence[File | float]) -> tuple[list[float], list[File]]:
    """The weights and the files of palmkit's `weight file weight file …`."""
    files = [file for file in arguments[1::2] if isinstance(file, str | os.PathLike)]
    try:
        weights = [float(str(weight)) for weight in arguments[::2]]
    except ValueError:
        weights = []
    if not files or len(weights) != len(files) or not all(0 <= weight <= MAX_COUNT for weight in weights):
        raise UsageError(
            "put a weight that is not negative before each file, as in: 1.0 a.counts 2.5 b.counts"
        )
    return weights, files
