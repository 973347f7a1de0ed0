"""Chooses the rows that a refitted model keeps."""

from collections.abc import Callable

import numpy as np

from lmtools.pruning.relative_entropy import costliest, protect_needed, row_costs
from lmtools.runtime.kernels import Flags, Floats, Rows, kernel
from lmtools.runtime.parallel import over_rows
from lmtools.table.frequencies import RAREST, Frequencies
from lmtools.table.refit import refit

STAGES = (2.2, 1.3)
"""The sizes on the way down, as multiples of the budget. More stages gain nothing."""

_FREQUENCY_POWER = np.float32(0.15)
"""Costs are weighted by this power of the row's frequency: what a model says of rare rows holds up less well."""


@kernel
def _add_listed(start: int, stop: int, first: Rows, joint: Floats, history: Floats) -> None:
    for context in range(start, stop):
        total = RAREST + history[context]
        for row in range(first[context], first[context + 1]):
            total += joint[row]
        history[context] = total


def _costs(frequencies: Frequencies, rounds: int, min_order: int) -> Floats:
    """Stolcke's costs in the refitted model, with the true frequency of each context."""
    trie, table, history = frequencies.trie, refit(frequencies, rounds), frequencies.leftover.copy()
    over_rows(_add_listed, range(trie.context_count), trie.first, frequencies.prob, history)
    cost = row_costs(table, np.log(history, out=history), min_order)
    del table, history
    cost[trie.starts[min_order] :] *= frequencies.prob[trie.starts[min_order] :] ** _FREQUENCY_POWER
    protect_needed(trie, cost, min_order)
    return cost


def first_cut_costs(frequencies: Frequencies, min_order: int) -> Floats:
    """The cost of each row as if no longer ones were left. These costs do not depend on the size that is wanted."""
    return _costs(frequencies, 0, min_order)


def shrink(
    frequencies: Frequencies,
    rows: int,
    min_order: int,
    first_costs: Callable[[Frequencies, int], Floats] = first_cut_costs,
) -> tuple[Frequencies, Flags]:
    """Come down to a smaller number of rows in stages, since dropping some changes what the others are worth.

    The first cut goes by `first_costs`, and the later cuts judge each row in the refitted model.
    Return the frequencies that remain, and which rows they are.
    """
    fixed, full = frequencies.trie.starts[min_order], frequencies.trie.size
    sizes = [fixed + int(factor * (rows - fixed)) for factor in STAGES]
    remaining = np.ones(full, bool)
    for stage, size in enumerate([*(size for size in sizes if rows < size < full), rows]):
        keep = costliest(
            _costs(frequencies, 1, min_order) if stage else first_costs(frequencies, min_order), size
        )
        frequencies = Frequencies(frequencies.select(keep))
        remaining[remaining] = keep
    return frequencies, remaining
