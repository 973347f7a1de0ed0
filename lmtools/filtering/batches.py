"""Gathers the input into batches of lines. Pages are turned into sentences here, on all cores."""

import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, groupby, islice, tee
from operator import itemgetter
from typing import Any, NamedTuple

from lmtools.files.reading import BLOCK_BYTES, as_block
from lmtools.files.records import Records, with_plain_line_ends
from lmtools.filtering.extraction import PageError, Paragraph
from lmtools.filtering.pages import Page
from lmtools.filtering.reasons import Reason
from lmtools.runtime.parallel import job_count, ordered_map
from lmtools.runtime.workers import ProcessPool
from lmtools.segmenting.segmenter import Segmenter

JAPANESE = re.compile("[ぁ-ヿ一-鿿ｦ-ﾟ]")
_KANA = re.compile("[ぁ-ゖァ-ヺ]")
_OTHER_SCRIPT = re.compile("[\u0530-\u1cff\uac00-\ud7a3]")
"""Such as Arabic, Devanagari, Thai and Hangul. English rules would miss their stops and change their letters."""
_ANY_LANGUAGE = "und"


class ExtractedText(NamedTuple):
    """The text of a page, as a WET file holds it."""

    source: str
    text: str


Item = Records | Page | ExtractedText


@dataclass
class Batch:
    """The lines of some documents. A document is a page, a record, or a line of a text file."""

    block: bytes = b""
    sizes: list[int] | None = None
    """The number of lines in each document. None means that each line is one."""
    marks: bytes = b""
    """A `Reason` for each line, if some may have been dropped while they were read."""
    skipped: Counter[str] = field(default_factory=Counter)
    """The pages that gave no lines, by reason."""
    records: Records | None = None
    """The documents as they were read, unless they are pages."""
    urls: Sequence[str] = ()
    """Where each page came from."""

    @property
    def has_columns(self) -> bool:
        return self.records is not None and self.records.layout != "plain"

    def source(self, document: int) -> str:
        """A page's URL or file, or a record's file and line."""
        return (
            self.urls[document]
            if self.records is None
            else f"{self.records.name}:{self.records.numbers[document]}"
        )


def _sentences(text: str, lang: str | None) -> list[str]:
    """Each paragraph is normalised and split by the rules of its own script, since the language is judged later.

    Many languages share a script such as the Latin one. There, the rules are those of `lang`, or else of English.
    """
    from lmtools.segmenting.japanese.words import is_foreign  # Input that is not split need not load this.

    is_chinese = JAPANESE.search(text) and not _KANA.search(text) and is_foreign(text)
    code = (lang or "en").partition("-")[0]
    usual = (
        "en" if code == "ja" or len(code) > 3 else code
    )  # "none", or a wiki's name such as "simple", has no rules.

    def rules_for(paragraph: str) -> str:
        if paragraph.isascii():
            return usual
        if JAPANESE.search(paragraph):
            return _ANY_LANGUAGE if is_chinese else "ja"
        return _ANY_LANGUAGE if _OTHER_SCRIPT.search(paragraph) else usual

    runs = groupby(text.split("\n"), rules_for)
    return [sentence for rules, run in runs for sentence in Segmenter(rules).sentences("\n".join(run))]


def _split(article_only: bool, lang: str | None, documents: list[Page | str]) -> Batch:
    """The sentences of some documents. A paragraph that is dropped already stays whole."""
    lines: list[str] = []
    sizes, marks, skipped = [], bytearray(), Counter[str]()
    for document in documents:
        before, paragraphs, fault = len(lines), list[Paragraph](), "no text"
        try:
            if isinstance(document, Page):
                paragraphs = document.paragraphs(article_only=article_only)
            else:
                paragraphs = [(with_plain_line_ends(document), Reason.KEPT)]
        except PageError as error:
            fault = str(error)
        for reason, run in groupby(paragraphs, itemgetter(1)):
            texts = [text for text, _ in run]
            lines += texts if reason else _sentences("\n".join(texts), lang)
            marks += bytes([reason]) * (len(lines) - len(marks))
        if len(lines) == before and isinstance(document, Page):
            skipped[fault] += 1
        sizes.append(len(lines) - before)
    return Batch(as_block(lines), sizes, bytes(marks), skipped)


def _as_they_are(records: Records) -> Batch:
    block = records.block(keep_lines=False)
    if records.layout == "plain":
        return Batch(block, records=records)
    return Batch(
        block, [with_plain_line_ends(text).count("\n") + 1 for text in records.texts], records=records
    )


class _Task(NamedTuple):
    """Documents for a worker to split, and what stays behind: their records or their URLs."""

    documents: list[Page | str]
    records: Records | None = None
    urls: Sequence[str] = ()


def _tasks(items: Iterable[Item]) -> Iterator[_Task]:
    for are_records, run in groupby(items, lambda item: isinstance(item, Records)):
        group: Iterator[Any] = run
        if are_records:
            yield from (_Task(records.texts, records) for records in group)
            continue
        documents, urls, size = [], [], 0
        for page in group:
            documents.append(page if isinstance(page, Page) else page.text)
            urls.append(page.source)
            # This estimates the work. Markup is quicker to get through than text that is all to be split.
            size += 100 + (len(page.body) // 2 if isinstance(page, Page) else 2 * len(page.text))
            if size >= BLOCK_BYTES:
                yield _Task(documents, urls=urls)
                documents, urls, size = [], [], 0
        if documents:
            yield _Task(documents, urls=urls)


def _completed(batch: Batch, task: _Task) -> Batch:
    batch.records, batch.urls = task.records, task.urls
    return batch


def batches(
    items: Iterable[Item],
    *,
    split_sentences: bool = False,
    article_only: bool = False,
    lang: str | None = None,
) -> Generator[Batch, None, None]:
    """The items as batches, in order. Pages are always split into sentences, and records if `split_sentences`.

    Parsing and splitting hold the GIL, so they run in worker processes. An empty batch is yielded as soon as
    those are started, so that the caller can get ready meanwhile.
    """
    split = partial(_split, article_only, lang)
    for is_ready, run in groupby(items, lambda item: isinstance(item, Records) and not split_sentences):
        if is_ready:
            yield from map(_as_they_are, run)  # type: ignore[arg-type]
            continue
        first = list(islice(rest := _tasks(run), job_count()))
        ahead, tasks = tee(chain(first, rest))
        documents = (task.documents for task in ahead)
        if len(first) < 2:
            yield from map(_completed, map(split, documents), tasks)
            continue
        with ProcessPool(len(first)) as pool:
            for _ in first:
                pool.submit(_sentences, "Splitting loads nltk. That is slow.")
            yield Batch()
            yield from map(_completed, ordered_map(split, documents, pool), tasks)
