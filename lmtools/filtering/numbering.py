"""A hash table that numbers 64-bit keys in the order in which they first come."""

import numpy as np

from lmtools.runtime.kernels import Ids, Longs, kernel
from lmtools.text.tokens import MIX


@kernel
def _number(keys: Longs, start: int, slots: Ids, known: Longs, size: int, numbers: Ids) -> tuple[int, int]:
    """Number `keys[start:]` until `known` is full. Return where it stopped, and the new size."""
    mask = len(slots) - 1
    for i in range(start, len(keys)):
        slot = np.uint64((keys[i] * MIX >> 32) & mask)
        while slots[slot] and known[np.uint32(slots[slot] - 1)] != keys[i]:
            slot = np.uint64((np.int64(slot) + 1) & mask)
        if not slots[slot]:
            if size == len(known):
                return i, size
            known[size] = keys[i]
            size += 1
            slots[slot] = size
        numbers[i] = slots[slot] - 1
    return len(keys), size


class Numbering:
    """The table. It needs 16 to 32 bytes of memory for each distinct key."""

    def __init__(self) -> None:
        self.size = 0
        self._known: Longs = np.empty(1 << 15, np.int64)
        self._slots: Ids = np.zeros(2 * len(self._known), np.int32)

    @property
    def keys(self) -> Longs:
        """The distinct keys, by number."""
        return self._known[: self.size]

    def add(self, keys: Longs) -> Ids:
        """The number of each key, after adding the new ones."""
        numbers, done = np.empty(len(keys), np.int32), 0
        while True:
            done, self.size = _number(keys, done, self._slots, self._known, self.size, numbers)
            if done == len(keys):
                return numbers
            old, self._known = self.keys, np.empty(2 * self.size, np.int64)
            self._slots = np.zeros(2 * len(self._known), np.int32)
            _number(old, 0, self._slots, self._known, 0, np.empty(len(old), np.int32))
