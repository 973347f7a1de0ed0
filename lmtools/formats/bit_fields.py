"""Rows of fields that are packed bit against bit, lowest bit first, as in the tries of KenLM and Sphinx."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lmtools.runtime.kernels import Bytes, Longs, kernel, load8, store8
from lmtools.runtime.parallel import over_rows

Fields = NDArray[np.uint32]


@kernel
def _pack(fields: Fields, widths: Longs, first_bit: int, out: Bytes) -> None:
    position, pending, pending_bits = 0, 0, first_bit
    for row in range(fields.shape[1]):
        for field in range(len(widths)):
            pending |= (fields[field, row] & (1 << widths[field]) - 1) << pending_bits
            pending_bits += widths[field]
            store8(out, position, pending)
            position += pending_bits >> 3
            pending >>= pending_bits & ~7
            pending_bits &= 7


def pack_fields(fields: Sequence[NDArray[Any]], widths: Sequence[int], first_bit: int = 0) -> Bytes:
    """For each row, the lowest bits of each field in turn. A field has at most 32 bits.

    The first row starts `first_bit` bits, from 0 to 7, into the first byte.
    """
    size = (first_bit + len(fields[0]) * sum(widths) + 7) // 8
    out = np.zeros(size + 8, np.uint8)
    _pack(np.stack(fields, dtype=np.uint32, casting="unsafe"), np.array(widths, np.int64), first_bit, out)
    return out[:size]


@kernel
def _unpack(start: int, stop: int, data: Bytes, row_bits: int, offset: int, width: int, out: Fields) -> None:
    for row in range(start, stop):
        bit = row * row_bits + offset
        out[row] = load8(data, bit >> 3) >> (bit & 7) & (1 << width) - 1


def unpack_field(data: Bytes, count: int, row_bits: int, offset: int, width: int) -> Fields:
    """One field of `count` rows. It starts `offset` bits into each row. Eight spare bytes must follow the rows."""
    if count * row_bits // 8 + 8 > len(data):
        raise ValueError("the rows do not fit in the data")
    out = np.empty(count, np.uint32)
    over_rows(_unpack, range(count), data, row_bits, offset, width, out)
    return out
