"""What dropping each row would cost (Stolcke, 1998), and the choice of the rows to keep."""

import numpy as np

from lmtools.runtime.kernels import Flags, Floats, Rows, kernel, prefetch_ahead
from lmtools.runtime.parallel import over_rows
from lmtools.table.normalised_table import Level, NormalisedTable, listed_mass, lower_leftover
from lmtools.table.trie import Trie

_TINY = 1e-100


@kernel
def _costs(start: int, stop: int, level: Level, log_history: Floats, cost: Floats) -> None:
    """D = −P(h) · [p · ln(α′q / p) + β · ln(α′/α)], where α′ is the back-off weight without the row."""
    for context in range(start, stop):
        if level.first[context] == level.first[context + 1]:
            continue
        history = np.exp(np.float64(log_history[context]))
        leftover = max(level.leftover[context], _TINY)
        lower_left = max(lower_leftover(level, context, listed_mass(level, context)[1]), _TINY)
        backoff = leftover / lower_left
        for row in range(level.first[context], level.first[context + 1]):
            p, q = max(level.prob[row], _TINY), max(level.prob[level.suffix[row]], _TINY)
            new_backoff = (leftover + p) / (lower_left + q)
            change = p * np.log(new_backoff * q / p) + leftover * np.log(new_backoff / backoff)
            cost[row] = max(-history * change, 0.0)


@kernel
def _protect(start: int, stop: int, first: Rows, suffix: Rows, cost: Floats) -> None:
    """Raise the cost of each context, and of its rows' suffixes, to that of the rows that need them."""
    for context in range(start, stop):
        highest = cost[context]
        for row in range(first[context], first[context + 1]):
            prefetch_ahead(cost, suffix, row)
            highest = max(highest, cost[row])
            cost[suffix[row]] = max(cost[suffix[row]], cost[row])
        cost[context] = max(cost[context], highest)


def row_costs(table: NormalisedTable, log_history: Floats, min_order: int) -> Floats:
    """The relative entropy, in nats, that dropping each row alone would add. Infinite below `min_order`.

    `log_history` has ln P(h) for each context.
    """
    trie = table.trie
    cost = np.empty(trie.size, np.float32)
    cost[: trie.starts[min(min_order, trie.order + 1)]] = np.inf
    for order in range(min_order - 1, trie.order):
        over_rows(_costs, trie.rows(order), table.level(order), log_history, cost, size=1 << 14)
    return cost


def protect_needed(trie: Trie, cost: Floats, min_order: int) -> None:
    """Make every row cost at least as much as any row whose prefix or suffix it is."""
    for order in range(trie.order - 1, min_order - 1, -1):
        _protect(trie.starts[order], trie.starts[order + 1], trie.first, trie.suffix, cost)


def costliest(cost: Floats, count: int) -> Flags:
    """Flags for exactly `count` rows of the highest cost. Ties go to the earlier row."""
    bar = np.partition(cost, len(cost) - count)[len(cost) - count]
    keep: Flags = cost > bar
    keep[np.flatnonzero(cost == bar)[: count - np.count_nonzero(keep)]] = True
    return keep
