"""Work on the lines of a block, without a Python object for each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:  # Readers use this module before numba is loaded.
    from lmtools.runtime.kernels import Doubles, Flags, Longs


def line_starts(block: bytes) -> Longs:
    """Where each line starts, and then where the last one ends."""
    return np.append(0, np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1)


def take_lines(block: bytes, keep: Flags) -> bytes:
    """The lines for which `keep` is true."""
    # Each run of kept lines is copied at once. These are the places where runs start and stop, in turn.
    edges = line_starts(block)[np.flatnonzero(np.diff(keep, prepend=False, append=False))].tolist()
    return b"".join(block[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True))


def sum_lines(values: NDArray[Any], ends: NDArray[Any]) -> Doubles:
    """The sum of each line's values, given where each line ends among them. A line may have none."""
    starts = np.append(0, ends)[:-1]
    sums, filled = np.zeros(len(ends)), starts < ends
    sums[filled] = np.add.reduceat(values, starts[filled], dtype=np.float64)
    return sums


def regroup(parts: Iterator[Doubles], sizes: Iterable[int], columns: int) -> Iterator[Doubles]:
    """The rows of some arrays, in groups of the given sizes. Segmenting keeps the lines, but cuts new blocks."""
    rest = np.empty((0, columns))
    for size in sizes:
        pieces = [rest]
        while sum(map(len, pieces)) < size:
            pieces.append(next(parts))
        group, rest = np.split(np.concatenate(pieces), [size])
        yield group
