"""Starts a run on this machine or on a cluster: reads the input and plans the shards."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain

from lmtools.errors import LmtoolsError, UsageError
from lmtools.estimation.budget import FEWEST_ROWS, MOST_ROWS, Budget, row_bytes, shard_rows
from lmtools.estimation.corpus import EncodedBlock, Encoder
from lmtools.estimation.settings import Settings
from lmtools.estimation.shards import file_parts, inputs
from lmtools.estimation.shards.batches import Block
from lmtools.estimation.shards.file_parts import FileFacts
from lmtools.estimation.shards.inputs import InputFormat, Reader
from lmtools.estimation.shards.on_disk import DiskRunner
from lmtools.estimation.shards.planning import plan_shards, read_all
from lmtools.estimation.shards.stages import Stages
from lmtools.estimation.weighting import Source, refuse_fractions, weighted
from lmtools.files.layouts import TextFile
from lmtools.files.reading import File
from lmtools.runtime import progress
from lmtools.runtime.parallel import job_count, using_jobs
from lmtools.text.sources import Text, text_name, text_parts

log = logging.getLogger(__name__)

_CLUSTER_SHARDS = 256
"""Each pair of shards is a task for the scheduler, so there are more only if memory is short."""


@contextmanager
def _on_disk(
    runner: DiskRunner,
    readers: Callable[[int], Iterable[Reader]],
    name: str,
    from_counts: bool,
    settings: Settings,
    budget: Budget,
) -> Iterator[Stages]:
    with runner.closed_on_failure():
        jobs, most_rows = budget.share()
        with using_jobs(jobs):
            totals = read_all(runner, readers(most_rows), settings, budget.check_vocabulary)
        jobs, most_rows = budget.share(totals.words)
        planned = plan_shards(totals, settings, name, from_counts, shard_rows(most_rows, sum(totals.rows)))
        del totals
        with using_jobs(jobs):
            yield Stages(runner, settings, *planned, jobs)


def spill(
    encoder: Encoder,
    pieces: list[EncodedBlock],
    rest: Iterable[bytes],
    name: str,
    settings: Settings,
    budget: Budget,
) -> AbstractContextManager[Stages]:
    """Go on with a text that has proved too large, of which `pieces` have been encoded."""

    def readers(most_rows: int) -> Iterator[Reader]:
        later = inputs.stream_readers(map(Block, rest), InputFormat(settings.order), most_rows)
        return chain(inputs.encoded_readers(encoder, pieces, most_rows), later)

    runner = DiskRunner(settings.resources.temp_dir)
    log.info(f"The text may not fit in memory; keeping temporary files in {runner.folder}")
    return _on_disk(runner, readers, name, False, settings, budget)


def _paths(sources: Sequence[Source]) -> list[tuple[File, float]]:
    files: list[tuple[File, float]] = []
    for text, weight in sources:
        for part in text_parts(text):
            if not isinstance(part, str | os.PathLike) or os.fspath(part) == "-":
                raise UsageError(
                    "with --scheduler the workers read the text; name files that they can all see"
                )
            path = os.path.abspath(part)
            files.append((replace(part, path=path) if isinstance(part, TextFile) else path, weight))
    return files


def _agreed(answers: dict[str, list[FileFacts] | Exception], paths: Sequence[File]) -> list[FileFacts]:
    """What every worker sees of the files."""
    remedy = "put the text where every worker sees it under the same path"
    agreed: list[FileFacts] = []
    for worker, answer in answers.items():
        if isinstance(answer, Exception):
            raise LmtoolsError(f"{answer} (on the worker {worker}); {remedy}")
        for path, facts, others in zip(paths, answer, agreed, strict=False):
            if facts != others:
                raise LmtoolsError(f"{path}: the workers see different files by this name; {remedy}")
        agreed = answer
    return agreed


@contextmanager
def _on_cluster(
    sources: Sequence[Source], form: InputFormat, name: str, settings: Settings
) -> Iterator[Stages]:
    from lmtools.estimation.shards.on_cluster import ClusterRunner

    files = _paths(sources)
    paths = [path for path, _ in files]
    runner = ClusterRunner(str(settings.resources.scheduler))
    with runner.closed_on_failure():
        runner.check_workers()
        facts = _agreed(runner.ask_workers(partial(file_parts.examine, paths, form)), paths)
        most_rows = min(runner.bytes_per_thread // 3 // row_bytes(settings.order), MOST_ROWS)

        def task_rows(total: int) -> int:
            """Equal tasks, in a number that keeps every thread busy to the end."""
            wanted = max(4 * shard_rows(most_rows, total), total // _CLUSTER_SHARDS)
            waves = -(-total // (runner.threads * min(wanted, most_rows)))
            return max(FEWEST_ROWS, -(-total // (runner.threads * max(waves, 2))))

        total_bytes = sum(map(file_parts.text_bytes, facts))
        part_bytes = inputs.BYTES_PER_ROW * (task_rows(total_bytes // inputs.BYTES_PER_ROW) + 1)
        described = [(*file, known) for file, known in zip(files, facts, strict=True)]
        readers = file_parts.file_readers(described, form, part_bytes)
        with progress.task("Reading"):
            totals = read_all(runner, readers, settings, check=lambda words: None)
        planned = plan_shards(totals, settings, name, form.counts, task_rows(sum(totals.rows)))
        del totals
        yield Stages(runner, settings, *planned, job_count())


def start_blocks(
    blocks: Iterable[Block], form: InputFormat, name: str, settings: Settings
) -> AbstractContextManager[Stages]:
    """Like `start`, for an input that is in blocks already. It runs on this machine."""
    budget = Budget(settings)
    admitted = (block._replace(data=budget.admit(block.data)) for block in blocks)
    readers = partial(inputs.stream_readers, admitted, form)
    return _on_disk(DiskRunner(settings.resources.temp_dir), readers, name, form.counts, settings, budget)


def start(
    text: Text, weights: Sequence[float] | None, form: InputFormat, settings: Settings
) -> AbstractContextManager[Stages]:
    """Read the text. If the block fails, whatever the run has stored is dropped."""
    sources, name = weighted(text, weights), text_name(text)
    if not form.counts and any(source.weight % 1 for source in sources):
        refuse_fractions(settings)
    if settings.resources.scheduler is not None:
        return _on_cluster(sources, form, name, settings)
    return start_blocks(form.blocks(sources), form, name, settings)
