"""The rows that a judged batch gives: what was kept, with its other columns, and what was dropped."""

import re
from collections.abc import Sequence
from itertools import compress, pairwise
from typing import Any, NamedTuple

import numpy as np

from lmtools.files.reading import as_lines
from lmtools.files.records import Columns, Records
from lmtools.filtering.reasons import Reason
from lmtools.filtering.sieve import JudgedBatch
from lmtools.runtime.kernels import Flags, Longs
from lmtools.segmenting.lines import take_lines

_BLANK_LINES = re.compile(r"\n\s*\n")
_REASON_NAMES = [*map(str, Reason)]


class Rows(NamedTuple):
    """Records, and the columns to add to them or to put in the place of their own."""

    records: Records
    added: Columns


def _table(**columns: Sequence[Any]) -> Records:
    return Records("the output", "table", "text", range(len(columns["text"])), columns)


def _documents_of(judged: JudgedBatch, lines: Flags) -> Longs:
    return np.searchsorted(judged.document_ends, np.flatnonzero(lines), "right")


def _sources(judged: JudgedBatch, documents: Longs) -> list[str]:
    return [*map(judged.batch.source, documents.tolist())]


def rejoined(lines: list[str], reasons: Sequence[int]) -> str:
    """A document without its dropped lines. Where lines were dropped, a run of blank lines becomes one."""
    stays = [reason <= Reason.BLANK for reason in reasons]
    text = "\n".join(compress(lines, stays))
    return text if all(stays) else _BLANK_LINES.sub("\n\n", text).strip("\n")


def _document_texts(judged: JudgedBatch, documents: Longs) -> list[str]:
    lines, reasons = as_lines(judged.batch.block), judged.reasons.tolist()
    spans = [slice(*span) for span in pairwise([0, *judged.document_ends.tolist()])]
    return [rejoined(lines[spans[document]], reasons[spans[document]]) for document in documents.tolist()]


def kept_documents(judged: JudgedBatch) -> Longs:
    """The numbers of the documents of which a line was kept."""
    return np.flatnonzero(np.bincount(_documents_of(judged, judged.kept)))


def document_rows(judged: JudgedBatch, documents: Longs) -> Rows:
    """A row for each of some documents, without its dropped lines."""
    batch = judged.batch
    if batch.records is None or not batch.has_columns:
        return Rows(_table(text=_document_texts(judged, documents), source=_sources(judged, documents)), {})
    records = batch.records.take(documents.tolist())
    # Only a batch that was split into sentences has marks.
    changed = batch.marks or np.isin(_documents_of(judged, judged.reasons > Reason.BLANK), documents).any()
    return Rows(records, {records.field: _document_texts(judged, documents)} if changed else {})


def kept_rows(judged: JudgedBatch) -> Rows:
    """A record that came in goes out as one. Otherwise each kept line is a row, with its source."""
    if judged.batch.has_columns:
        return document_rows(judged, kept_documents(judged))
    lines = as_lines(take_lines(judged.batch.block, judged.kept))
    return Rows(_table(text=lines, source=_sources(judged, _documents_of(judged, judged.kept))), {})


def unread_records(judged: JudgedBatch) -> list[tuple[str, Reason, str]]:
    """The text, reason and source of each record that gave no line to judge."""
    batch, records = judged.batch, judged.batch.records
    if records is None or not batch.has_columns:
        return []
    filled = np.bincount(_documents_of(judged, judged.reasons != Reason.BLANK), minlength=len(records))
    empty = [("", Reason.NO_TEXT, source) for source in _sources(judged, np.flatnonzero(filled == 0))]
    return empty + [
        (text, Reason.DAMAGED_RECORD, f"{records.name}:{line}") for line, text, _ in records.damaged
    ]


def reject_rows(judged: JudgedBatch) -> Rows:
    """A row for each dropped line, and then for each record that could not be read."""
    dropped, unread = judged.reasons > Reason.BLANK, unread_records(judged)
    table = _table(
        text=as_lines(take_lines(judged.batch.block, dropped)) + [text for text, _, _ in unread],
        reason=[
            _REASON_NAMES[reason]
            for reason in judged.reasons[dropped].tolist() + [why for _, why, _ in unread]
        ],
        perplexity=judged.perplexities.of_lines[dropped].round(2).tolist() + [None] * len(unread),
        source=_sources(judged, _documents_of(judged, dropped)) + [source for _, _, source in unread],
    )
    return Rows(table, {})
