"""A hash table that numbers 64-bit keys in the order in which they first come."""

import numpy as np

from lmtools.runtime.kernels import Ids, Longs, inline, int64, kernel, uint32, uint64
from lmtools.text.tokens import MIX


@inline
def find_slot(key: int, slots: Ids, known: Longs) -> int:
    """The slot that holds one more than the key's number, or the empty one, with 0, where it would go."""
    mask = len(slots) - 1
    slot = uint64((key * MIX >> 32) & mask)
    # Both tests are made, so that a key that is absent takes the same branch as one that is present.
    while (slots[slot] != 0) & (known[uint32(max(slots[slot] - 1, 0))] != key):
        slot = uint64((int64(slot) + 1) & mask)
    return slot


@kernel
def _number(keys: Longs, start: int, slots: Ids, known: Longs, size: int, numbers: Ids) -> tuple[int, int]:
    """Number `keys[start:]` until `known` is full. Return where it stopped, and the new size."""
    for i in range(start, len(keys)):
        slot = find_slot(keys[i], slots, known)
        if not slots[slot]:
            if size == len(known):
                return i, size
            known[size] = keys[i]
            size += 1
            slots[slot] = size
        numbers[i] = slots[slot] - 1
    return len(keys), size


def index_keys(keys: Longs, slots_per_key: int) -> Ids:
    """The slots in which `find_slot` finds some distinct keys. More slots make it faster."""
    slots = np.zeros(1 << (slots_per_key * len(keys) - 1).bit_length(), np.int32)
    _number(keys, 0, slots, np.empty_like(keys), 0, np.empty(len(keys), np.int32))
    return slots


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
            self._slots = index_keys(self.keys, 4)
            self._known = np.pad(self.keys, (0, self.size))
