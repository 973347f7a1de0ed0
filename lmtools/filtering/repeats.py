"""Finds the lines that have been seen before, by a 64-bit hash of their tokens."""

import numpy as np

from lmtools.filtering.numbering import Numbering
from lmtools.runtime.kernels import Bytes, Flags, Longs, kernel
from lmtools.text.tokens import MIX, NEWLINE, padded, read_token


@kernel
def _hash_lines(data: Bytes, hashes: Longs) -> None:
    at = 0
    for line in range(len(hashes)):
        total, line_goes_on = 0, True
        while line_goes_on:
            key, end = read_token(data, at)
            if end > at:
                total = (total ^ (total >> 29) ^ key) * MIX
            at, line_goes_on = end + 1, data[end] != NEWLINE
        hashes[line] = total


class Repeats:
    """Remembers every line that it is shown."""

    def __init__(self) -> None:
        self._seen = Numbering()

    def among(self, block: bytes, considered: Flags) -> Flags:
        """For each line of the block: whether it is `considered`, and equals an earlier one that was."""
        hashes, before = np.empty(len(considered), np.int64), self._seen.size
        _hash_lines(padded(block), hashes)
        numbers = self._seen.add(hashes[considered])
        repeated = np.zeros_like(considered)
        # A new line gets a higher number than any before it.
        repeated[considered] = numbers <= np.maximum.accumulate(np.append(before - 1, numbers))[:-1]
        return repeated
