"""Decides which lines are kept. A line must pass a judge, be no repeat, and lie within the perplexity cut."""

from collections.abc import Iterable, Iterator
from itertools import tee
from typing import NamedTuple

import numpy as np

from lmtools.files.spooling import spooled
from lmtools.filtering.batches import Batch
from lmtools.filtering.ccnet import normalise_documents
from lmtools.filtering.cut import BUCKET_PERCENTILES, Perplexities, PerplexityCut, cut_lines
from lmtools.filtering.judging.judges import Judge, judge_of_input
from lmtools.filtering.judging.prose import Assessment
from lmtools.filtering.judging.shapes import character_kinds, drop_among_foreign, drop_among_menus
from lmtools.filtering.reasons import Reason
from lmtools.filtering.repeats import Repeats
from lmtools.runtime.kernels import Bytes, Doubles, Flags, Longs
from lmtools.text.tokens import padded


class JudgedBatch(NamedTuple):
    """A batch, with a `Reason` for each line."""

    batch: Batch
    reasons: Bytes
    document_ends: Longs
    perplexities: Perplexities

    @property
    def kept(self) -> Flags:
        return self.reasons == Reason.KEPT  # type: ignore[no-any-return]


def drop_by_neighbours(
    block: bytes, document_ends: Longs, reasons: Bytes, *, are_pages: bool = False
) -> None:
    """Drop the lines that only their neighbours show to be menu items, or to be foreign.

    A page is never foreign as a whole, since its menus and notices may outweigh a short post.
    """
    data = padded(block)
    drop_among_menus(data, character_kinds(), document_ends, reasons.copy(), reasons)
    if not are_pages:
        drop_among_foreign(data, document_ends, reasons)


def keep_whole(reasons: Bytes) -> None:
    """Undo the judge's verdicts, for documents that are only ranked."""
    reasons[reasons != Reason.BLANK] = Reason.KEPT


def _document_ends(batch: Batch) -> Longs:
    """The number of lines up to the end of each document."""
    if batch.sizes is None:
        return np.arange(1, len(batch.records or ()) + 1, dtype=np.int64)
    return np.cumsum(batch.sizes, dtype=np.int64)


class Sieve:
    """All the tests of one run. Without a judge, it takes the one that suits the input."""

    def __init__(self, judge: Judge | None, cut: PerplexityCut, *, keep_repeats: bool = False) -> None:
        self.cut = cut
        self.max_perplexity = cut.max_perplexity
        """The upper limit in force, once it is known."""
        self.bucket_limits = None if isinstance(cut.buckets, bool) else cut.buckets
        self._judge = judge
        self._repeats = None if keep_repeats or cut.buckets else Repeats()

    def sift(self, batches: Iterable[Batch]) -> Iterator[JudgedBatch]:
        """Each batch with its verdicts. Percentiles take two passes, through a temporary file."""
        judge, batches = (self._judge, batches) if self._judge else judge_of_input(iter(batches))
        if self.cut.by_judge:
            self.max_perplexity = judge.max_perplexity
        ahead, behind = tee(batches)
        assessed = map(self._in_context, judge.assess(map(self._text_to_score, ahead)), behind)
        if self.cut.percentile is None and self.cut.buckets is not True:
            yield from (self._cut(*pair) for pair in assessed)
            return
        with spooled(assessed) as spool:
            values = np.concatenate([[], *(self._perplexities(*pair) for pair in spool)])
            if len(values) and self.cut.percentile:
                self.max_perplexity = float(np.percentile(values, self.cut.percentile, method="inverted_cdf"))
            if len(values) and self.cut.buckets is True:
                head, middle = np.percentile(values, BUCKET_PERCENTILES).tolist()
                self.bucket_limits = head, middle
            yield from (self._cut(*pair) for pair in spool)

    def _text_to_score(self, batch: Batch) -> bytes:
        if self.cut.as_ccnet:
            return normalise_documents(batch.block, _document_ends(batch), batch.marks)
        return batch.block

    def _in_context(self, assessment: Assessment, batch: Batch) -> tuple[Assessment, Batch]:
        """Add what the judge cannot see: the page's markup, the neighbours of a line, and the lines before it."""
        reasons = assessment.reasons
        if self.cut.buckets:
            keep_whole(reasons)
        if batch.marks:
            marks = np.frombuffer(batch.marks, np.uint8)
            np.copyto(reasons, marks, where=marks != Reason.KEPT)
        if batch.sizes and not self.cut.buckets:
            drop_by_neighbours(batch.block, _document_ends(batch), reasons, are_pages=bool(batch.urls))
        if self._repeats:
            reasons[self._repeats.among(batch.block, reasons == Reason.KEPT)] = Reason.REPEAT
        return assessment, batch

    def _perplexities(self, assessment: Assessment, batch: Batch) -> Doubles:
        """The perplexity of each line, or document, that is still in."""
        of_lines, of_documents = cut_lines(assessment, _document_ends(batch), False, None, None)
        if self.cut.per_document:
            return of_documents[~np.isnan(of_documents)]
        return np.compress(assessment.reasons == Reason.KEPT, of_lines)

    def _cut(self, assessment: Assessment, batch: Batch) -> JudgedBatch:
        ends, limits = _document_ends(batch), (self.cut.min_perplexity, self.max_perplexity)
        perplexities = cut_lines(assessment, ends, self.cut.per_document, *limits)
        return JudgedBatch(batch, assessment.reasons, ends, perplexities)
