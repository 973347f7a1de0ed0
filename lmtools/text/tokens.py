"""Finding the tokens in a block of bytes, eight bytes at a time.

A token ends at any byte up to 0x20, as in `split_tokens`. Below, `eight` is eight bytes read as one integer.
"""

import re
from typing import NamedTuple

import numpy as np

from lmtools.runtime.kernels import Bytes, Ids, Longs, inline, kernel, load8, trailing_zeros

SPACE = 0x20
NEWLINE = 0x0A
PADDING = bytes(16)
"""Follows the data, so that a wide read near its end stays inside the array."""

LINE_END_KEY = 0
MIX = 0x9E3779B97F4A7C15 - (1 << 64)  # The multiplier of Fibonacci hashing, as a signed number.
_LOW_BITS = 0x7F7F7F7F7F7F7F7F
_TOKEN = re.compile(rb"[^\x00-\x20]+")
_TOKEN_OR_LINE_END = re.compile(rb"[^\x00-\x20]+|\n")
_SIGN_BIT = -(1 << 63)


class Tokens(NamedTuple):
    """Places in `data` where tokens start, and their keys. A line end has `LINE_END_KEY`.

    The key of a token under eight bytes is those bytes. A longer token's is a negative hash.
    """

    data: Bytes
    start: Ids
    key: Longs

    def strings(self) -> list[str]:
        """All the tokens and line ends."""
        return [token.decode() for token in _TOKEN_OR_LINE_END.findall(self.data.data)]

    def text(self, index: int) -> str:
        """One token, or the first 200 bytes of a longer one."""
        start = int(self.start[index])
        token = _TOKEN.match(self.data.data, start, start + 200)
        return token[0].decode(errors="replace") if token else ""


def padded(block: bytes) -> Bytes:
    """A block as the read-only array that kernels take."""
    return np.frombuffer(block + PADDING, np.uint8)


@inline
def leading_token_bytes(eight: int) -> int:
    """How many of eight bytes come before the first delimiter."""
    # Adding 0x5F carries into a byte's top bit unless the byte is at most 0x20.
    delimiters = ~(((eight & _LOW_BITS) + 0x5F5F5F5F5F5F5F5F) | eight | _LOW_BITS)
    return int(trailing_zeros(delimiters)) >> 3


@inline
def low_bytes(eight: int, count: int) -> int:
    """The first `count` of eight bytes, for a count below eight."""
    return eight & ((1 << (8 * count)) - 1)


@inline
def read_token(data: Bytes, start: int) -> tuple[int, int]:
    """The key and the end of the token at `start`."""
    eight = load8(data, start)
    length = leading_token_bytes(eight)
    if length < 8:
        return low_bytes(eight, length), start + length
    key, end = 0, start
    while length == 8:
        key = (key ^ (key >> 29) ^ eight) * MIX
        end += 8
        eight = load8(data, end)
        length = leading_token_bytes(eight)
    return (key ^ (key >> 29) ^ low_bytes(eight, length)) * MIX | _SIGN_BIT, end + length


@inline
def same_token(data: Bytes, start: int, other: Bytes, other_start: int) -> bool:
    """Whether two tokens are equal. Neither is read past its end."""
    while True:
        eight, other_eight = load8(data, start), load8(other, other_start)
        length = leading_token_bytes(eight)
        if length < 8:
            same_length = leading_token_bytes(other_eight) == length
            return same_length and low_bytes(eight ^ other_eight, length) == 0
        if eight != other_eight:
            return False
        start += 8
        other_start += 8


@kernel
def scan_into(data: Bytes, starts: Ids, keys: Longs) -> int:
    """Do the work of `scan` in arrays that are large enough. Return the number of tokens."""
    count = position = 0
    while position < len(data) - len(PADDING):
        key, end = read_token(data, position)
        starts[count], keys[count] = position, key
        count += end > position
        if data[end] == NEWLINE:
            starts[count], keys[count] = end, LINE_END_KEY
            count += 1
        position = end + 1
    return count


def scan(block: bytes) -> Tokens:
    """The tokens and line ends of a block."""
    data = padded(block)
    starts, keys = np.empty(len(block) + 1, np.int32), np.empty(len(block) + 1, np.int64)
    count = scan_into(data, starts, keys)
    return Tokens(data, starts[:count], keys[:count])
