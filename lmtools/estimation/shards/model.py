"""A model that stays where it was made, in temporary files or on a cluster, and is written from there."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import chain
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from lmtools.errors import LmtoolsError
from lmtools.estimation.shards.on_disk import DiskRunner
from lmtools.estimation.shards.stages import Stages
from lmtools.estimation.shards.store import Content, ShardStore
from lmtools.formats.arpa.writer import END, ROWS_PER_PIECE, LineFormatter, header, section_title
from lmtools.formats.lmb.columns import vocabulary_columns
from lmtools.formats.lmb.container import Column
from lmtools.model.ngram_model import Model
from lmtools.runtime import progress
from lmtools.runtime.kernels import Bytes
from lmtools.runtime.memory import require_memory
from lmtools.runtime.parallel import job_count, split, using_jobs
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.rows import NgramRows
from lmtools.table.scoring import ScoringArrays
from lmtools.table.trie import MAX_ROWS, Trie

_BYTES_PER_ROW = 20


def _arpa_pieces(top_order: int, store: ShardStore) -> Iterator[NgramRows]:
    ngrams, prob = store.read_one(Content.NGRAMS), store.read_one(Content.PROBS).log10_prob
    backoff = np.empty(0, np.float32)
    if store.order < top_order:
        backoff, successors = store.read_one(Content.BACKOFFS)
        if store.order > 1:
            backoff = np.where(successors, backoff, np.float32("nan"))
    for rows in split(range(len(prob)), ROWS_PER_PIECE):
        part = slice(rows.start, rows.stop)
        yield NgramRows(ngrams[:, part], prob[part], backoff[part])


def _arpa_lines(formatter: LineFormatter, rows: NgramRows) -> tuple[tuple[int, ...], list[Bytes]]:
    """The order and the number of some rows, and their lines."""
    return rows.ngrams.shape, formatter.format(rows._replace(ngrams=np.ascontiguousarray(rows.ngrams)))


def _column_pieces(content: Content, index: int, store: ShardStore) -> Iterator[NDArray[Any]]:
    values = store.read_one(content)[index]
    return (values[rows.start : rows.stop] for rows in split(range(len(values))))


def _running_sums(start: int, chunks: Iterable[NDArray[Any]]) -> Iterator[NDArray[Any]]:
    for chunk in chunks:
        sums = start + np.cumsum(chunk, dtype=np.int64)
        start = int(sums[-1])
        yield sums


class ShardedModel(Model):
    """`save` needs little memory. Any other use brings the model into memory first."""

    def __init__(self, stages: Stages) -> None:
        self._counts = stages.smooth(stages.count())
        self._runner, self._jobs, self._mapped = stages.runner, stages.jobs, None
        self.vocabulary, self.record = stages.vocabulary, stages.settings.record
        self.order = len(self._counts)

    @property
    def counts(self) -> list[int]:
        return list(self._counts)

    @cached_property
    def table(self) -> BackoffTable:
        columns = self._columns()
        require_memory(
            _BYTES_PER_ROW * sum(self._counts), "using this model", "save it as .lmb and load that"
        )
        arrays = {name: np.empty(column.length, column.dtype) for name, column in columns.items()}
        for name, column in columns.items():
            end = 0
            for chunk in column.chunks:
                arrays[name][end : (end := end + len(chunk))] = chunk
        word, suffix, first, prob, backoff = arrays.values()
        starts = tuple(np.cumsum([0, 1, *self._counts]).tolist())
        return BackoffTable(self.vocabulary, Trie(starts, word, suffix, first), prob, backoff, self.record)

    @cached_property
    def _arrays(self) -> ScoringArrays:  # type: ignore[override]
        return ScoringArrays.of(self.table)

    def write_arpa(self, stream: IO[bytes]) -> None:
        formatter, contents = (
            LineFormatter(self.vocabulary),
            [Content.NGRAMS, Content.PROBS, Content.BACKOFFS],
        )
        pieces, render = partial(_arpa_pieces, self.order), partial(_arpa_lines, formatter)
        stream.write(header(self.vocabulary, self._counts, self.record))
        section = 0
        with (
            using_jobs(min(job_count(), self._jobs)),
            progress.task("Writing the model", sum(self._counts)) as advance,
        ):
            for (order, rows), lines in self._runner.export(
                pieces, render, range(1, self.order + 1), contents
            ):
                if order > section:
                    stream.write(section_title(section := order))
                if isinstance(self._runner, DiskRunner):
                    formatter.write(lines, stream)
                else:  # A worker made these lines, so the formatter here has no use for their memory.
                    stream.writelines(part.data for part in lines)
                advance(rows)
        stream.write(END)

    def binary_columns(self) -> dict[str, Column]:
        return vocabulary_columns(self.vocabulary) | self._columns()

    def _columns(self) -> dict[str, Column]:
        """The arrays of the `BackoffTable`. Each starts with the root's entry."""
        rows, contexts = 1 + sum(self._counts), 1 + sum(self._counts[:-1])
        if rows > MAX_ROWS:
            raise LmtoolsError(
                f"only an ARPA file holds over {MAX_ROWS:,} n-grams; save one, or use --cutoffs"
            )

        def chunks(content: Content, index: int) -> Iterator[NDArray[Any]]:
            orders = range(1, self.order + (content != Content.BACKOFFS))
            yield from self._runner.export(
                partial(_column_pieces, content, index), np.asarray, orders, [content]
            )

        def column(dtype: type, length: int, root: list[int], rest: Iterable[NDArray[Any]]) -> Column:
            return Column(np.dtype(dtype), length, chain([np.array(root, dtype)], rest))

        bigrams = 1 + self._counts[0]
        return {
            "word": column(np.int32, rows, [-1], chunks(Content.NGRAMS, -1)),
            "suffix": column(np.int32, rows, [0], chunks(Content.PROBS, 1)),
            "first": column(
                np.int32, contexts + 1, [1, bigrams], _running_sums(bigrams, chunks(Content.BACKOFFS, 1))
            ),
            "log10_prob": column(np.float32, rows, [0], chunks(Content.PROBS, 0)),
            "log10_backoff": column(np.float32, contexts, [0], chunks(Content.BACKOFFS, 0)),
        }
