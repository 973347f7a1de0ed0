"""Segments a text of any size on all cores."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from lmtools.files.reading import as_block
from lmtools.runtime.parallel import job_count, ordered_map
from lmtools.runtime.workers import ProcessPool
from lmtools.segmenting.segmenter import Segmenter
from lmtools.text.listing import first_few

log = logging.getLogger(__name__)

TASK_BYTES = 1 << 18
"""How much text a worker process takes at first. For less text than this, no process is started."""
MAX_TASK_BYTES = 1 << 20
QUICK_TASKS = 8
"""All tokenizers but MeCab get through this many tasks in about the time that processes take to start."""


def _break_huge_line(segmenter: Segmenter, block: bytes) -> bytes:
    """Give each sentence of a corpus on one line a line of its own, so that all cores can share it."""
    if len(block) > 16 * TASK_BYTES and block.count(b"\n") * TASK_BYTES < len(block):
        return as_block(segmenter.sentences(block.decode()))
    return block


def _tasks(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The blocks, cut at line ends. Tasks stay a small part of the whole, so that all cores finish together."""
    done = 0
    for block in blocks:
        start = 0
        while start < len(block):
            size = min(max(TASK_BYTES, done // (16 * job_count())), MAX_TASK_BYTES)
            stop = block.find(b"\n", start + size) + 1 or len(block)
            yield block[start:stop]
            done, start = done + stop - start, stop


def _results(
    tasks: Iterator[bytes], segmenter: Segmenter, split_sentences: bool
) -> Iterator[tuple[bytes, Counter[str]]]:
    work, done = partial(segmenter.segment_block, split_sentences=split_sentences), 0
    worth_processes = TASK_BYTES * (1 if segmenter.uses_mecab else QUICK_TASKS)
    held: list[bytes] = []
    for task in tasks:
        done += len(task)
        held.append(task)
        if done >= worth_processes and job_count() > 1:
            yield from ordered_map(work, chain(held, tasks), ProcessPool(job_count()))
            return
        # Full tasks wait, in case there are enough for processes. The few lines of a slow pipe do not.
        if len(task) < TASK_BYTES // 2 or job_count() == 1:
            yield from map(work, held)
            held.clear()
    yield from map(work, held)


def segment_blocks(
    blocks: Iterable[bytes], segmenter: Segmenter, *, split_sentences: bool = True
) -> Iterator[bytes]:
    """Segment blocks of whole UTF-8 lines on all cores, in order. No block that comes out is empty.

    Each sentence becomes a line. Without `split_sentences`, each line stays one line, even if blank,
    with `</s> <s>` between its sentences.
    """
    tasks = _tasks(map(partial(_break_huge_line, segmenter), blocks) if split_sentences else blocks)
    unspelt_words, lacking = 0, Counter[str]()
    for block, unspelt in _results(tasks, segmenter, split_sentences):
        for letters, count in unspelt.items():
            unspelt_words += count
            lacking.update(dict.fromkeys(letters, count))
        if block:
            yield block
    if unspelt_words:
        commonest = first_few(sorted(lacking, key=lambda letter: (-lacking[letter], letter)), 10)
        log.info(
            f"Words that the alphabet cannot spell, written as <unk>: {unspelt_words:,}; it lacks {commonest}"
        )
