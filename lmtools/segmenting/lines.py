"""Work on the lines of a block, without a Python object for each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lmtools.segmenting.blocks import segment_blocks
from lmtools.segmenting.segmenter import Segmenter
from lmtools.segmenting.tokenised import Lang
from lmtools.segmenting.unspaced import refuse_unsegmented
from lmtools.text.markers import standard_markers

if TYPE_CHECKING:  # Readers use this module before numba is loaded.
    from lmtools.runtime.kernels import Doubles, Flags, Longs


def line_starts(block: bytes) -> Longs:
    """Where each line starts, and then where the last one ends."""
    return np.append(0, np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1)


def run_edges(starts: Longs, chosen: Flags) -> list[int]:
    """Where each run of chosen lines starts and stops, in turn."""
    return starts[np.flatnonzero(np.diff(chosen, prepend=False, append=False))].tolist()  # type: ignore[no-any-return]


def take_lines(block: bytes, keep: Flags) -> bytes:
    """The lines for which `keep` is true."""
    edges = run_edges(line_starts(block), keep)
    return b"".join(block[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True))


def sum_lines(values: NDArray[Any], ends: NDArray[Any]) -> Doubles:
    """The sum of each line's values, given where each line ends among them. A line may have none."""
    starts = np.append(0, ends)[:-1]
    sums, filled = np.zeros(len(ends)), starts < ends
    sums[filled] = np.add.reduceat(values, starts[filled], dtype=np.float64)
    return sums


def tokenised_lines(blocks: Iterable[bytes], lang: Lang, name: str) -> Iterator[bytes]:
    """Blocks of tokens whose lines match those of `blocks`. `lang` is as `choose_segmenter` returns it."""
    blocks = map(standard_markers, blocks)
    if isinstance(lang, Segmenter):
        yield from segment_blocks(blocks, lang, split_sentences=False)
        return
    for index, block in enumerate(blocks):
        if index == 0 and lang is None:
            refuse_unsegmented(block, name)
        yield block


def regroup(parts: Iterator[Doubles], sizes: Iterable[int], columns: int) -> Iterator[Doubles]:
    """The rows of some arrays, in groups of the given sizes. Segmenting keeps the lines, but cuts new blocks."""
    rest = np.empty((0, columns))
    for size in sizes:
        pieces = [rest]
        while sum(map(len, pieces)) < size:
            pieces.append(next(parts))
        group, rest = np.split(np.concatenate(pieces), [size])
        yield group
