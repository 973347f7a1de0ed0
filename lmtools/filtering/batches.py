"""Gathers the input into batches of lines. Pages are turned into sentences here, on all cores."""

import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

from lmtools.files.jsonl import Record
from lmtools.files.reading import BLOCK_BYTES
from lmtools.filtering.extraction import PageError
from lmtools.filtering.pages import read_page
from lmtools.runtime.parallel import job_count, ordered_map
from lmtools.runtime.workers import ProcessPool
from lmtools.segmenting.segmenter import Segmenter

JAPANESE = re.compile("[ぁ-ヿ一-鿿ｦ-ﾟ]")


class RawPage(NamedTuple):
    """A page as it was served."""

    source: str
    body: bytes
    content_type: str | None = None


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

    @property
    def has_documents(self) -> bool:
        """Whether each origin is a page or record, rather than a piece of a text file."""
        return not any(origin.first_line for origin in self.origins)


Item = Batch | RawPage | Document


def _sentences(text: str) -> list[str]:
    """Each paragraph is split by the rules of its own script, since the language is judged later."""
    runs = groupby(text.split("\n"), lambda paragraph: "ja" if JAPANESE.search(paragraph) else "en")
    return [sentence for lang, run in runs for sentence in Segmenter(lang).sentences("\n".join(run))]


def _batch(items: list[RawPage | Document]) -> Batch:
    batch, lines = Batch(b"", []), []
    for item in items:
        if isinstance(item, RawPage):
            try:
                item = Document(item.source, "\n".join(read_page(item.body, item.content_type).paragraphs))
            except PageError as error:
                batch.skipped[str(error)] += 1
                continue
        text = item.text.replace("\r\n", "\n").replace("\r", "\n")
        if own := _sentences(text) if item.split else text.split("\n"):
            lines += own
            batch.origins.append(Origin(item.source, len(own), item.record))
        else:
            batch.skipped["no text"] += 1
    batch.block = "\n".join([*lines, ""]).encode(errors="replace")
    return batch


def _tasks(items: Iterable[Any]) -> Iterator[list[RawPage | Document]]:
    task, size = [], 0
    for item in items:
        task.append(item)
        if isinstance(item, RawPage):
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


def batches(items: Iterable[Item]) -> Generator[Batch, None, None]:
    """The items as batches, in order. Parsing and splitting hold the GIL, so they run in worker processes.

    An empty batch is yielded as soon as the workers are started, so that the caller can get ready meanwhile.
    """
    for work, run in groupby(items, _work_needed):
        if work == "none":
            yield from run  # type: ignore[misc]
            continue
        tasks = _tasks(run)
        first = list(islice(tasks, job_count()))
        if work == "light" or len(first) < 2:
            yield from map(_batch, chain(first, tasks))
            continue
        with ProcessPool(len(first)) as pool:
            for _ in first:
                pool.submit(_sentences, "Splitting loads nltk. That is slow.")
            yield Batch(b"", [])
            yield from ordered_map(_batch, chain(first, tasks), pool)
