"""Gathers the input into batches of lines. Pages are turned into sentences here, on all cores."""

import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

from lmtools.files.jsonl import Record
from lmtools.files.reading import BLOCK_BYTES
from lmtools.filtering.extraction import PageError, Paragraph
from lmtools.filtering.pages import Page
from lmtools.runtime.parallel import job_count, ordered_map
from lmtools.runtime.workers import ProcessPool
from lmtools.segmenting.segmenter import Segmenter

JAPANESE = re.compile("[ぁ-ヿ一-鿿ｦ-ﾟ]")


class Document(NamedTuple):
    """A text of one or more lines. `split` asks for sentences, and `record` is the JSON object that held it."""

    source: str
    text: str
    split: bool = True
    record: Record | None = None


class Origin(NamedTuple):
    """Where the next `lines` lines of a batch came from. Only a piece of a text file has a `first_line`."""

    source: str
    lines: int
    record: Record | None = None
    first_line: int | None = None


@dataclass
class Batch:
    """A block of whole UTF-8 lines, and their origins. `skipped` counts the pages that gave none, by reason."""

    block: bytes
    origins: list[Origin]
    skipped: Counter[str] = field(default_factory=Counter)
    marks: bytes = b""
    """If any lines were dropped while they were read, a `Reason` for each line."""

    @property
    def has_documents(self) -> bool:
        """Whether each origin is a page or record, rather than a piece of a text file."""
        return not any(origin.first_line for origin in self.origins)


Item = Batch | Page | Document


def _sentences(text: str) -> list[str]:
    """Each paragraph is split by the rules of its own script, since the language is judged later."""
    runs = groupby(text.split("\n"), lambda paragraph: "ja" if JAPANESE.search(paragraph) else "en")
    return [sentence for lang, run in runs for sentence in Segmenter(lang).sentences("\n".join(run))]


def _page_lines(paragraphs: list[Paragraph]) -> tuple[list[str], bytearray]:
    """The sentences of the paragraphs that are to be judged, and the other paragraphs as they are."""
    lines, marks = [], bytearray()
    for reason, run in groupby(paragraphs, itemgetter(1)):
        texts = [text for text, _ in run]
        lines += (texts := texts if reason else _sentences("\n".join(texts)))
        marks += bytes([reason]) * len(texts)
    return lines, marks


def _batch(article_only: bool, items: list[Page | Document]) -> Batch:
    batch, lines, marks = Batch(b"", []), [], bytearray()
    for item in items:
        if isinstance(item, Page):
            try:
                own, own_marks = _page_lines(item.paragraphs(article_only=article_only))
            except PageError as error:
                batch.skipped[str(error)] += 1
                continue
        else:
            text = item.text.replace("\r\n", "\n").replace("\r", "\n")
            own = _sentences(text) if item.split else text.split("\n")
            own_marks = bytearray(len(own))
        if own:
            lines += own
            marks += own_marks
            batch.origins.append(
                Origin(item.source, len(own), None if isinstance(item, Page) else item.record)
            )
        else:
            batch.skipped["no text"] += 1
    batch.block, batch.marks = "\n".join([*lines, ""]).encode(errors="replace"), bytes(marks)
    return batch


def _tasks(items: Iterable[Any]) -> Iterator[list[Page | Document]]:
    task, size = [], 0
    for item in items:
        task.append(item)
        if isinstance(item, Page):
            size += 100 + len(item.body) // 2
        else:
            size += 100 + 2 * len(item.record.source if item.record else item.text)
        if size >= BLOCK_BYTES:
            yield task
            task, size = [], 0
    if task:
        yield task


def _work_needed(item: Item) -> str:
    if isinstance(item, Batch):
        return "none"
    return "light" if isinstance(item, Document) and not item.split else "heavy"


def batches(items: Iterable[Item], *, article_only: bool = False) -> Generator[Batch, None, None]:
    """The items as batches, in order. Parsing and splitting hold the GIL, so they run in worker processes.

    An empty batch is yielded as soon as the workers are started, so that the caller can get ready meanwhile.
    """
    gather = partial(_batch, article_only)
    for work, run in groupby(items, _work_needed):
        if work == "none":
            yield from run  # type: ignore[misc]
            continue
        tasks = _tasks(run)
        first = list(islice(tasks, job_count()))
        if work == "light" or len(first) < 2:
            yield from map(gather, chain(first, tasks))
            continue
        with ProcessPool(len(first)) as pool:
            for _ in first:
                pool.submit(_sentences, "Splitting loads nltk. That is slow.")
            yield Batch(b"", [])
            yield from ordered_map(gather, chain(first, tasks), pool)
