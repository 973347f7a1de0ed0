"""The stages of a run, which are the same on one machine and on many."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import numpy as np

from lmtools import progress
from lmtools.errors import FormatError, UsageError
from lmtools.estimate.corpus import new_word_table
from lmtools.estimate.discounts import CountsOfCounts
from lmtools.estimate.settings import Settings
from lmtools.estimate.shards.batches import MILLION, BatchSummary, read_batch, send_batch
from lmtools.estimate.shards.count_files import MAX_TOTAL
from lmtools.estimate.shards.counting import Plan, ShardSummary, count_shard
from lmtools.estimate.shards.inputs import Reader
from lmtools.estimate.shards.mail import Box, Mail, R, Runner, T
from lmtools.estimate.shards.partition import Partition
from lmtools.estimate.shards.smoothing import place_backoffs, smooth_shard
from lmtools.estimate.smoothing import choose_discount
from lmtools.kernels import Ids
from lmtools.model.summary import log_kept
from lmtools.text.tokens import scan
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import WordTable

log = logging.getLogger(__name__)

_SLACK = 1.25
"""A sample puts the bounds, so a shard may get more rows than planned."""


class Census:
    """What the batches hold, taken together."""

    def __init__(self) -> None:
        self.words = new_word_table()
        self.word_amounts = np.zeros((1, 0), np.int64)
        self.samples: list[Ids] = []
        self.rows: list[int] = []
        self.sentences, self.total, self.is_whole = 0, 0.0, True

    def add(self, batch: BatchSummary) -> None:
        ids = self.words.add(scan(batch.words))
        if (amounts := batch.word_amounts) is not None:
            lacking = np.subtract((len(amounts), self.words.size), self.word_amounts.shape).clip(0)
            self.word_amounts = np.pad(self.word_amounts, [(0, more) for more in lacking])
            self.word_amounts[: len(amounts), ids] += amounts
        self.samples.append(ids[batch.sample])
        self.rows.append(batch.rows)
        self.sentences += batch.sentences
        self.total += batch.total
        self.is_whole &= batch.is_whole

    def partition(self, new_ids: Ids, shard_count: int, word_count: int) -> Partition:
        sizes = np.array([sample.shape[1] for sample in self.samples])
        weights = np.repeat(np.array(self.rows) / sizes.clip(1), sizes)
        return Partition.of_sample(new_ids[np.hstack(self.samples)].clip(0), weights, shard_count, word_count)


def read_all(
    runner: Runner, readers: Iterable[Reader], settings: Settings, check: Callable[[WordTable], object]
) -> Census:
    """Read the batches, and `check` the words after each."""
    census = Census()
    work = partial(read_batch, settings.order, settings.reverse, settings.rule.size is not None)
    for batch in runner.run(work, 0, enumerate(readers)):
        census.add(batch)
        check(census.words)
    return census


def refuse_fractions(settings: Settings) -> None:
    """Discounts come from how many n-grams occur once, twice and so on, which fractions do not tell."""
    if settings.smoothing.rule:
        raise UsageError(
            f"--smoothing {settings.record['smoothing']} needs whole counts; use whole weights, as in --weights 3,1, "
            "or --smoothing witten-bell-interpolated"
        )


def plan_shards(
    census: Census, settings: Settings, name: str, from_counts: bool, rows: int
) -> tuple[Vocabulary, Plan]:
    """The vocabulary, and a plan for shards of about `rows`."""
    if not sum(census.rows):
        lacking = f"counts of order {settings.order} or lower" if from_counts else "words"
        raise FormatError(f"{name}: there are no {lacking} to train on")
    if census.total > MAX_TOTAL:
        raise FormatError(f"{name}: the counts add up to over {MAX_TOTAL:,}; use smaller --weights")
    if not census.is_whole:
        refuse_fractions(settings)
    if not from_counts:
        log.info(f"{census.sentences:,} sentences, {sum(census.rows) - 2 * census.sentences:,} words")
    vocabulary, new_ids = settings.rule.apply(census.words, lambda: census.word_amounts.max(axis=0))
    return vocabulary, Plan(
        census.partition(new_ids, -(-sum(census.rows) // rows), len(vocabulary)),
        int(rows * _SLACK),
        1 if census.is_whole else MILLION,
        from_counts,
        settings.rule.closed,
        vocabulary.bos,
        [-1, *settings.cutoffs],
        settings.smoothing.continuation_counts,
    )


@dataclass(frozen=True)
class Stages:
    """A run whose batches have been read."""

    runner: Runner
    settings: Settings
    vocabulary: Vocabulary
    plan: Plan
    jobs: int
    """How many threads of this process fit in its memory."""

    def _run(
        self,
        description: str,
        work: Callable[[Mail, T], R],
        order: int,
        tasks: dict[int, T],
        takes: Sequence[Box],
        reads: Sequence[Box] = (),
    ) -> list[R]:
        results = []
        with progress.task(description, len(tasks)) as advance:
            for result in self.runner.run(work, order, tasks.items(), takes, reads):
                results.append(result)
                advance(1)
        return results

    def _with_mail(self, box: Box, order: int) -> dict[int, None]:
        return dict.fromkeys(self.runner.shards(box, order))

    def count(self) -> list[list[ShardSummary]]:
        """Count, and return the shards of each order from 1, without the empty orders at the top."""
        top = self.settings.order
        send = partial(send_batch, self.vocabulary, top, self.plan)
        self._run("Sharding", send, 0, self._with_mail(Box.TEXT, 0), [Box.TEXT])
        count = partial(count_shard, self.plan)
        orders = [
            self._run(
                f"Counting {order}-grams", count, order, self._with_mail(Box.TALLIES, order), [Box.TALLIES]
            )
            for order in range(top, 0, -1)
        ]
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
            self._run(
                f"Smoothing {order}-grams",
                work,
                order,
                tasks,
                [Box.COUNTS, Box.LOWER, Box.LINKS],
                [Box.NGRAMS],
            )
            if order > 1:
                below = self._with_mail(Box.NGRAMS, order - 1)
                self._run("Back-off weights", place_backoffs, order - 1, below, [Box.CONTEXTS], [Box.NGRAMS])
        return counts


def _kept(orders: Sequence[Sequence[ShardSummary]]) -> list[int]:
    return [kept for shards in orders if (kept := sum(shard.kept for shard in shards))]
