"""Counts one shard of one order. The orders go from the top down, each sending its suffixes to the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from lmtools.estimation.discounts import CountsOfCounts
from lmtools.estimation.shards.bounds import ShardBounds, shard_spans
from lmtools.estimation.shards.store import Content, ShardStore, StoreKey, narrowed
from lmtools.estimation.shards.tallies import AmountKind, Tally, add_up, context_bounds
from lmtools.estimation.smoothing import counts_of_counts
from lmtools.runtime.kernels import Flags, Ids, Longs, Rows, gather
from lmtools.runtime.parallel import grouped
from lmtools.table.sorting import sorted_by


@dataclass(frozen=True)
class Plan:
    """What every task knows."""

    bounds: ShardBounds
    rows: int
    """How many rows a task takes at a time."""
    unit: int
    """The amount of one occurrence: 1, or a million if any count is a fraction."""
    from_counts: bool
    """Whether the input is count files, not text."""
    closed: bool
    bos: int
    cutoffs: Sequence[int]
    """For each order from 1."""
    continuation_counts: bool


class ShardCounts(NamedTuple):
    """A shard's rows, with those that are cut off."""

    context_sizes: NDArray[Any]
    adjusted: NDArray[Any]
    kept: Flags
    suffix: Rows
    """For each row, its suffix's place among the n-grams that went to the order below."""
    link_rows: Rows | None
    """As `_receive` returns them."""


class ShardSummary(NamedTuple):
    shard: int
    rows: int
    kept: int
    statistics: CountsOfCounts


def send(store: ShardStore, bounds: ShardBounds, tally: Tally) -> Any:
    """Store n-grams for their shards. If the tally has a sender, return each one's place in the answers it will get."""
    merged = None
    if len(tally.ngrams) <= 2:  # Short n-grams repeat so often that one shard could get most of the input.
        total, (merged,) = add_up([tally])
        tally = total._replace(sender=tally.sender)
    shards, starts = bounds.assign(tally.ngrams)
    by_shard = partial(sorted_by, shards, starts)
    ngrams = by_shard(tally.ngrams)
    amounts = {kind: a if isinstance(a, int) else by_shard(narrowed(a)) for kind, a in tally.amounts.items()}
    for shard, span in shard_spans(starts):
        part = {kind: a if isinstance(a, int) else a[span] for kind, a in amounts.items()}
        item = Tally(np.ascontiguousarray(ngrams[:, span]), part, tally.sender)
        store.write_to(StoreKey(Content.TALLIES, len(ngrams), shard), item)
    if tally.sender is None:
        return None
    rows, places = np.arange(tally.size, dtype=np.int32), np.empty(tally.size, np.int32)
    places[by_shard(rows)] = rows
    return places if merged is None else gather(places, merged)


def _receive(store: ShardStore, rows: int) -> tuple[Tally, Rows | None]:
    """Add up a shard's tallies, in several rounds if they are many, and note which shard sent which n-gram.

    Each round renumbers the rows. So a sender's n-grams are noted as *links*, which number the n-grams in the order
    of their first arrival. Beside the sums, return the final row of each link, or None if links are rows.
    """
    total: list[Tally] = []
    link_rows = np.empty(0, np.int32)
    for group in grouped(store.read(Content.TALLIES), lambda tally: tally.size, lambda _: rows):
        added, places = add_up([*total, *group])
        if total:
            old_places = places.pop(0)
            link_rows = old_places[link_rows] if len(link_rows) else old_places
            is_new = np.ones(added.size, bool)
            is_new[link_rows] = False
            link_rows = np.append(link_rows, np.flatnonzero(is_new).astype(np.int32))
            link_of = np.empty_like(link_rows)
            link_of[link_rows] = np.arange(added.size)
            places = [link_of[part] for part in places]
        links = [(tally.sender, part) for tally, part in zip(group, places, strict=True)]
        store.write(Content.LINKS, [(sender, part) for sender, part in links if sender is not None])
        group.clear()
        total = [added]
    return total[0], link_rows if len(link_rows) else None


def _occurrences(total: Tally, from_counts: bool) -> Longs:
    """A count file need not list every order: an n-gram occurs at least as often as those that extend it."""
    occurrences = np.zeros(total.size, np.int64)
    for kind in (AmountKind.IN_INPUT, AmountKind.AS_SUFFIX, AmountKind.AS_PREFIX):
        if kind in total.amounts:
            (np.maximum if from_counts else np.add)(occurrences, total.amounts[kind], out=occurrences)
    return occurrences


def count_shard(plan: Plan, store: ShardStore, _: None) -> ShardSummary:
    """Turn a shard's `TALLIES` into `NGRAMS`, `COUNTS` and `LINKS`, and send its suffixes to the order below."""
    total, link_rows = _receive(store, plan.rows)
    ngrams, first = total.ngrams, context_bounds(total.ngrams)
    adjusted = occurrences = _occurrences(total, plan.from_counts)
    if plan.continuation_counts and AmountKind.AS_SUFFIX in total.amounts:
        adjusted = occurrences - total.amounts[AmountKind.AS_SUFFIX] + total.amounts[AmountKind.WORDS_BEFORE]
    total.amounts.clear()
    kept = occurrences > min(plan.cutoffs[store.order - 1] * plan.unit, np.iinfo(np.int64).max)
    store.write(Content.NGRAMS, ngrams if kept.all() else ngrams.compress(kept, axis=1))
    suffix = np.zeros(total.size, np.int32)
    if store.order > 1:
        suffixes = Tally(
            ngrams[1:], {AmountKind.AS_SUFFIX: occurrences, AmountKind.WORDS_BEFORE: 1}, store.shard
        )
        suffix = send(store, plan.bounds, suffixes)
    if store.order > 1 and plan.from_counts:
        sums = np.add.reduceat(occurrences, first[:-1])
        send(store, plan.bounds, Tally(ngrams[:-1].take(first[:-1], axis=1), {AmountKind.AS_PREFIX: sums}))
    store.write(
        Content.COUNTS, ShardCounts(narrowed(np.diff(first)), narrowed(adjusted), kept, suffix, link_rows)
    )
    if store.order == 1:
        adjusted[plan.bos] = 0  # It is never predicted.
    return ShardSummary(
        store.shard, total.size, int(np.count_nonzero(kept)), counts_of_counts(cast(Ids, adjusted))
    )
