"""A model that stays where it was made, in temporary files or on a cluster, and is written from there."""

import threading
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lmtools.estimation.shards.on_disk import DiskRunner
from lmtools.estimation.shards.stages import Stages
from lmtools.estimation.shards.store import Content, ShardStore
from lmtools.formats.stored import StoredModel
from lmtools.model.ngram_model import Model
from lmtools.runtime.parallel import R
from lmtools.runtime.spilling import default_temp_dir
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.scorer import TableScorer
from lmtools.table.scoring import ScoringArrays
from lmtools.table.sorted_rows import (
    ROWS_PER_PIECE,
    Column,
    Piece,
    SortedRows,
    needed_backoffs,
    split_between_contexts,
)

_STORED_AS = {
    "word": (Content.NGRAMS, -1),
    "log10_prob": (Content.PROBS, 0),
    "suffix": (Content.PROBS, 1),
    "log10_backoff": (Content.BACKOFFS, 0),
    "first": (Content.BACKOFFS, 1),
}
"""Where a shard keeps each array of a table. In place of `first` it has each context's number of successors."""


def _pieces(top_order: int, size: int, store: ShardStore) -> Iterator[Piece]:
    ngrams, (prob, suffix, first_row) = store.read_one(Content.NGRAMS), store.read_one(Content.PROBS)
    backoff, successors = np.empty(0, np.float32), np.empty(0, np.int32)
    if store.order < top_order:
        backoff, successors = store.read_one(Content.BACKOFFS)
        backoff = needed_backoffs(store.order, backoff, successors == 0)
        successors = successors.astype(np.int32)
    for rows in split_between_contexts(range(len(prob)), size, lambda row: ngrams[:-1, row].tolist()):
        part = slice(rows.start, rows.stop)
        yield Piece(
            first_row + rows.start, ngrams[:, part], prob[part], backoff[part], suffix[part], successors[part]
        )


def _work_on(work: Callable[[Piece], R], piece: Piece) -> R:
    return work(piece._replace(ngrams=np.ascontiguousarray(piece.ngrams)))


def _chunks(content: Content, index: int, store: ShardStore) -> Iterable[NDArray[Any]]:
    return Column.of(store.read_one(content)[index]).chunks


class ShardRows(SortedRows):
    """The rows of a model, read from its shards as they are needed."""

    def __init__(self, stages: Stages) -> None:
        counts, self._runner = list(stages.smooth(stages.count())), stages.runner
        on_disk = isinstance(self._runner, DiskRunner)
        super().__init__(stages.vocabulary, counts, stages.settings.record, stages.jobs, on_disk)
        self.batch_rows = stages.plan.rows // 4
        self.temp_dir = self._runner.folder if isinstance(self._runner, DiskRunner) else default_temp_dir()

    def map_pieces(self, work: Callable[[Piece], R], order: int, size: int = ROWS_PER_PIECE) -> Iterator[R]:
        contents = [Content.NGRAMS, Content.PROBS, Content.BACKOFFS]
        return self._runner.export(
            partial(_pieces, self.order, size), partial(_work_on, work), range(order, order + 1), contents
        )

    def chunks(self, name: str, order: int) -> Iterator[NDArray[Any]]:
        (content, index), next_row = _STORED_AS[name], self.starts[order + 1]
        for chunk in self._runner.export(
            partial(_chunks, content, index), np.asarray, range(order, order + 1), [content]
        ):
            if name == "first":
                ends = next_row + np.cumsum(chunk, dtype=np.int64)
                chunk, next_row = ends - chunk.astype(np.int64), int(ends[-1])
            yield chunk


class _LoadingScorer(TableScorer):
    """Brings the rows into memory when they are first needed: once, however many threads ask."""

    def __init__(self, rows: ShardRows) -> None:
        self._rows, self._lock = rows, threading.Lock()
        self.vocabulary, self.counts, self.record = rows.vocabulary, list(rows.counts), rows.record

    @cached_property
    def arrays(self) -> ScoringArrays:
        return ScoringArrays.of(self.table())

    def table(self) -> BackoffTable:
        with self._lock:
            return self._loaded

    @cached_property
    def _loaded(self) -> BackoffTable:
        return self._rows.table()


class ShardedModel(Model):
    """`save` needs little memory. Any other use brings the model into memory first."""

    def __init__(self, stages: Stages) -> None:
        self._rows = ShardRows(stages)
        super().__init__(_LoadingScorer(self._rows))

    def stored(self) -> StoredModel:
        return StoredModel(self._rows)
