"""Takes stock of the input as it is read, and from that plans the vocabulary and the shards."""

import logging
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from lmtools.errors import FormatError
from lmtools.estimation.corpus import new_word_table
from lmtools.estimation.settings import Settings
from lmtools.estimation.shards.batches import BatchSummary, read_batch
from lmtools.estimation.shards.bounds import ShardBounds
from lmtools.estimation.shards.count_files import MAX_TOTAL
from lmtools.estimation.shards.counting import Plan
from lmtools.estimation.shards.inputs import Reader
from lmtools.estimation.shards.store import Runner
from lmtools.estimation.weighting import MILLION, refuse_fractions
from lmtools.runtime.kernels import Ids
from lmtools.text.tokens import scan
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import WordTable

log = logging.getLogger(__name__)

_SLACK = 1.25
"""The bounds come from a sample, so a shard may get more rows than planned."""


class InputTotals:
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

    def shard_bounds(self, new_ids: Ids, shard_count: int, word_count: int) -> ShardBounds:
        sizes = np.array([sample.shape[1] for sample in self.samples])
        weights = np.repeat(np.array(self.rows) / sizes.clip(1), sizes)
        return ShardBounds.of_sample(
            new_ids[np.hstack(self.samples)].clip(0), weights, shard_count, word_count
        )


def read_all(
    runner: Runner, readers: Iterable[Reader], settings: Settings, check: Callable[[WordTable], object]
) -> InputTotals:
    """Read the batches, and `check` the words after each."""
    totals = InputTotals()
    work = partial(read_batch, settings.order, settings.reverse, settings.rule.size is not None)
    for batch in runner.run(work, 0, enumerate(readers)):
        totals.add(batch)
        check(totals.words)
    return totals


def plan_shards(
    totals: InputTotals, settings: Settings, name: str, from_counts: bool, rows: int
) -> tuple[Vocabulary, Plan]:
    """The vocabulary, and a plan for shards of about `rows`."""
    if not sum(totals.rows):
        lacking = f"counts of order {settings.order} or lower" if from_counts else "words"
        raise FormatError(f"{name}: there are no {lacking} to train on")
    if totals.total > MAX_TOTAL:
        raise FormatError(f"{name}: the counts add up to over {MAX_TOTAL:,}; use smaller --weights")
    if not totals.is_whole:
        refuse_fractions(settings)
    if not from_counts:
        log.info(f"{totals.sentences:,} sentences, {sum(totals.rows) - 2 * totals.sentences:,} words")
    vocabulary, new_ids = settings.rule.apply(totals.words, lambda: totals.word_amounts.max(axis=0))
    return vocabulary, Plan(
        totals.shard_bounds(new_ids, -(-sum(totals.rows) // rows), len(vocabulary)),
        int(rows * _SLACK),
        1 if totals.is_whole else MILLION,
        from_counts,
        settings.rule.closed,
        vocabulary.bos,
        [-1, *settings.cutoffs],
        settings.smoothing.continuation_counts,
    )
