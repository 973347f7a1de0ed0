"""Aligns a lexicon's letters with its phones, by expectation maximisation.

A graphone is one letter with the phones that it stands for: none, one or two. Its number is
`letter * sound_count + sound`. The sound is 0 for none, a phone's number, or `first * base + second` for two,
where the phones are numbered from 1 and `base` is above them all.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from lmtools.runtime.kernels import Doubles, Longs

MAX_PHONES_OF_A_LETTER = 2
ITERATIONS = 8
FITTED_ENTRIES = 20_000
"""So many entries settle the probabilities as well as all of them would."""
_ENTRIES_AT_ONCE = 2000

Entry = tuple[Sequence[int], Sequence[int]]
"""The numbers of a word's letters, and of its phones."""

_SIZES = range(MAX_PHONES_OF_A_LETTER + 1)


def aligned(entries: Sequence[Entry], letter_count: int, base: int) -> Iterator[list[int]]:
    """The likeliest graphones of each entry, in no order. One with too many phones for its letters is left out."""
    entries = [entry for entry in entries if len(entry[1]) <= MAX_PHONES_OF_A_LETTER * len(entry[0])]
    sample = list(_lattices(entries[:: 1 + len(entries) // FITTED_ENTRIES], base))
    prob = np.ones(letter_count * base**2)
    for _ in range(ITERATIONS):
        counts = np.zeros(len(prob))
        for lattice in sample:
            np.add.at(counts, lattice.ravel(), _posteriors(prob[lattice]).ravel())
        prob = (counts + 1e-3) / (counts.sum() + 1)  # The entries outside the sample may need any graphone.
    for lattice in _lattices(entries, base):
        yield from _best_paths(lattice, prob[lattice]).tolist()


def _lattices(entries: Sequence[Entry], base: int) -> Iterator[Longs]:
    """For entries of one shape, the graphone at `[size, letter, end, entry]`, whose `size` phones stop at `end`."""
    by_shape = defaultdict(list)
    for letters, phones in entries:
        by_shape[len(letters), len(phones)].append([*letters, 0, 0, *phones])
    for (length, _), rows in by_shape.items():
        for start in range(0, len(rows), _ENTRIES_AT_ONCE):
            spelt, said = np.split(np.array(rows[start : start + _ENTRIES_AT_ONCE], np.int64).T, [length])
            sounds = np.stack([0 * said[1:], said[1:], said[:-1] * base + said[1:]])
            yield spelt[None, :, None] * base**2 + sounds[:, None]


def _posteriors(prob: Doubles) -> Doubles:
    """The share of each entry's alignments that use each step of its lattice."""
    _, length, ends, count = prob.shape
    forward, backward = np.zeros((2, length + 1, ends, count))
    forward[0, 0] = backward[length, -1] = 1
    for letter, size in np.ndindex(length, len(_SIZES)):
        forward[letter + 1, size:] += forward[letter, : ends - size] * prob[size, letter, size:]
        last = length - 1 - letter
        backward[last, : ends - size] += backward[last + 1, size:] * prob[size, last, size:]
    shares = np.zeros_like(prob)
    for size in _SIZES:
        shares[size, :, size:] = forward[:-1, : ends - size] * prob[size, :, size:] * backward[1:, size:]
    return shares / forward[length, -1]  # type: ignore[no-any-return]


def _best_paths(lattice: Longs, prob: Doubles) -> Longs:
    """A row of graphones for each entry."""
    _, length, ends, count = prob.shape
    best, sizes = np.zeros((ends, count)), []
    best[0] = 1
    for letter in range(length):
        ways = np.zeros((len(_SIZES), ends, count))
        for size in _SIZES:
            ways[size, size:] = best[: ends - size] * prob[size, letter, size:]
        best = ways.max(0)
        sizes.append(ways.argmax(0))
    paths, entry, end = np.empty((count, length), np.int64), np.arange(count), np.full(count, ends - 1)
    for letter in reversed(range(length)):
        taken = sizes[letter][end, entry]
        paths[:, letter] = lattice[taken, letter, end, entry]
        end = end - taken
    return paths
