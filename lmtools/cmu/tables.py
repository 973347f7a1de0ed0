"""Text files of many short rows, read and written without a Python object for each row."""

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from lmtools.cmu.files import split_lines, write_blocks
from lmtools.errors import FormatError
from lmtools.files.reading import File, count_lines
from lmtools.runtime.parallel import ordered_map, split

S = TypeVar("S", bound=np.generic)

_ROWS_PER_BLOCK = 1 << 15


def _parse(block: bytes, columns: int, kind: type[S]) -> NDArray[S] | None:
    if not block.strip():
        return np.empty((0, columns), kind)
    try:
        rows = np.loadtxt(io.BytesIO(block), kind, comments=None, ndmin=2, encoding="latin_1")
    except ValueError:
        return None
    return rows if rows.shape[1] == columns and ((rows >= 0) & np.isfinite(rows)).all() else None


def parse_numbers(blocks: Iterable[bytes], name: str, columns: int, kind: type[S], form: str) -> NDArray[S]:
    """Rows of numbers that are not negative, as `[row, column]`. `form` describes a row, for messages."""
    parts, lines = [np.empty((0, columns), kind)], 0
    for block in blocks:
        rows = _parse(block, columns, kind)
        if rows is None:
            fine = [_parse(b" ".join(fields), columns, kind) is not None for fields in split_lines(block)]
            raise FormatError(f"{name}:{lines + int(np.argmin(fine)) + 1}: expected {form}")
        parts.append(rows)
        lines += count_lines(block)
    return np.concatenate(parts)


def format_rows(words: Sequence[bytes] | None, ids: NDArray[Any], numbers: NDArray[Any]) -> Iterator[bytes]:
    """Blocks of lines: the words of `ids[:, row]`, or with no `words` the ids themselves, then `numbers[row]`."""
    if words is None:
        used = np.unique(ids) if ids.max(initial=0) > ids.size else np.arange(ids.max(initial=0) + 1)
        words = [b"%d" % number for number in used.tolist()]
        ids = ids if len(used) == ids.max(initial=0) + 1 else np.searchsorted(used, ids)
    values = np.unique(numbers)
    fields = [*(word + b" " for word in words), *(b"%d\n" % value for value in values.tolist())]
    data = np.frombuffer(b"".join(fields), np.uint8)
    lengths = np.fromiter(map(len, fields), np.int64, len(fields))
    ends, word_count = np.cumsum(lengths), len(words)

    def block(rows: range) -> bytes:
        part = slice(rows.start, rows.stop)
        chosen = np.vstack([ids[:, part], np.searchsorted(values, numbers[part]) + word_count]).T.ravel()
        sizes = lengths[chosen]
        places = np.repeat(ends[chosen] - np.cumsum(sizes), sizes)
        lines: bytes = data.take(places + np.arange(len(places))).tobytes()
        return lines

    return ordered_map(block, split(range(len(numbers)), _ROWS_PER_BLOCK))


def write_probabilities(file: File, prob: NDArray[np.float64]) -> None:
    """Write a `.fprobs` file."""
    parts = np.array_split(prob, len(prob) // 100_000 + 1)
    write_blocks(file, (b"%g\n" * len(part) % tuple(part.tolist()) for part in parts))
