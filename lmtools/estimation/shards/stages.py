"""The stages of a run, which are the same on one machine and on many."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from lmtools.estimation.discounts import CountsOfCounts
from lmtools.estimation.settings import Settings
from lmtools.estimation.shards.batches import send_batch
from lmtools.estimation.shards.counting import Plan, ShardSummary, count_shard
from lmtools.estimation.shards.smoothing import place_backoffs, smooth_shard
from lmtools.estimation.shards.store import Content, R, Runner, ShardStore
from lmtools.estimation.smoothing import choose_discount
from lmtools.runtime import progress
from lmtools.table.summary import log_kept
from lmtools.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Stages:
    """Counts and smooths a run whose input has been read and stored."""

    runner: Runner
    settings: Settings
    vocabulary: Vocabulary
    plan: Plan
    jobs: int
    """How many threads of this process fit in its memory."""

    def _run(
        self,
        description: str,
        work: Callable[[ShardStore, Any], R],
        order: int,
        takes: Sequence[Content],
        reads: Sequence[Content] = (),
        arguments: Mapping[int, Any] = {},
    ) -> list[R]:
        """Run `work` on each shard that holds the last of the contents that it takes or reads."""
        tasks = {shard: arguments.get(shard) for shard in self.runner.shards([*takes, *reads][-1], order)}
        results = []
        with progress.task(description, len(tasks)) as advance:
            for result in self.runner.run(work, order, tasks.items(), takes, reads):
                results.append(result)
                advance(1)
        return results

    def count(self) -> list[list[ShardSummary]]:
        """Count, and return the shards of each order from 1, without the empty orders at the top."""
        top = self.settings.order
        send = partial(send_batch, self.vocabulary, top, self.plan)
        self._run("Sharding", send, 0, [Content.TEXT])
        count = partial(count_shard, self.plan)
        orders = [self._run(f"Counting {n}-grams", count, n, [Content.TALLIES]) for n in range(top, 0, -1)]
        orders = [shards for shards in reversed(orders) if shards]
        log_kept(_kept(orders), [sum(shard.rows for shard in shards) for shards in orders])
        return orders

    def smooth(self, orders: Sequence[Sequence[ShardSummary]]) -> list[int]:
        """Estimate the model, and return how many n-grams of each order it has."""
        counts = _kept(orders)
        for order, shards in enumerate(orders[: len(counts)], 1):
            sums = np.sum([shard.statistics.n for shard in shards], axis=0)
            discount = choose_discount(self.settings.smoothing, order, CountsOfCounts(sums, sums[0]))
            first_rows = accumulate((shard.kept for shard in shards), initial=1 + sum(counts[: order - 1]))
            tasks = {shard.shard: first_row for shard, first_row in zip(shards, first_rows, strict=False)}
            work = partial(smooth_shard, self.plan, discount, len(counts))
            takes = [Content.COUNTS, Content.LOWER, Content.LINKS]
            self._run(f"Smoothing {order}-grams", work, order, takes, [Content.NGRAMS], tasks)
            if order > 1:
                self._run("Back-off weights", place_backoffs, order - 1, [Content.CONTEXTS], [Content.NGRAMS])
        return counts


def _kept(orders: Sequence[Sequence[ShardSummary]]) -> list[int]:
    return [kept for shards in orders if (kept := sum(shard.kept for shard in shards))]
