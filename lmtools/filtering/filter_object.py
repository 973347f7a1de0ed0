"""`Filter`: a judge and a cut, built once, for programs that go through texts on their own."""

import math
from bisect import bisect
from collections.abc import Iterable
from contextlib import closing
from itertools import accumulate, islice
from typing import Any, NamedTuple

import numpy as np

from lmtools.errors import UsageError
from lmtools.files.jobs import job
from lmtools.files.reading import File, as_block
from lmtools.files.records import with_plain_line_ends
from lmtools.filtering.ccnet import normalise_documents
from lmtools.filtering.cut import BUCKETS, PerplexityCut, cut_lines
from lmtools.filtering.inputs import InputReader
from lmtools.filtering.judging.judges import choose_judge
from lmtools.filtering.outputs import Outputs
from lmtools.filtering.reasons import Reason
from lmtools.filtering.report import Report
from lmtools.filtering.rows import rejoined
from lmtools.filtering.sieve import Sieve, drop_by_neighbours, keep_whole
from lmtools.loading.loading import ModelSource
from lmtools.runtime.parallel import using_jobs
from lmtools.text.sources import Text, as_line, column_values

TEXTS_AT_ONCE = 1000
_KEPT, _BLANK = int(Reason.KEPT), int(Reason.BLANK)


class Verdict(NamedTuple):
    """What a `Filter` makes of one text."""

    text: str
    """The text without its dropped lines. It is empty if none was kept."""
    perplexity: float | None
    """That of the lines which passed the other tests, if any did."""
    reason: str
    """Why its first line was dropped, or "kept" if any line was."""
    bucket: str | None


class Filter:
    """Judges texts as `lmtools filter` does. It pickles, and threads may share it.

    A text may have many lines. Each is judged alone, so only `run` finds repeats. `buckets` holds the two
    perplexities at which the middle and the tail start. The other arguments are the flags of `lmtools filter`.
    """

    def __init__(
        self,
        lang: str | None = None,
        *,
        reference: Text | None = None,
        model: ModelSource | None = None,
        tokenizer: File | None = None,
        case: str | None = None,
        max_perplexity: float | None = None,
        min_perplexity: float | None = None,
        per: str = "line",
        buckets: tuple[float, float] | None = None,
        as_ccnet: bool = False,
        encoding: str = "utf-8",
    ) -> None:
        if buckets is True:  # type: ignore[comparison-overlap]
            raise UsageError(
                "give the limits of the buckets, such as filter(sample, buckets=True).bucket_limits"
            )
        self._cut = PerplexityCut(max_perplexity, min_perplexity, None, per, buckets or False, as_ccnet)
        judge = choose_judge(lang, reference, model, self._cut, encoding, tokenizer, case)
        if judge is None:
            raise UsageError(
                "say what to keep, as in Filter('en'), Filter(reference=...) or Filter(model=...)"
            )
        self._judge, self._lang = judge, lang
        self.max_perplexity = judge.max_perplexity if self._cut.by_judge else max_perplexity

    def __repr__(self) -> str:
        return f"<Filter, with {type(self._judge).__name__} and max_perplexity={self.max_perplexity}>"

    def __call__(self, text: str | None) -> bool:
        """Whether any line of a text is kept."""
        return _KEPT in self._sift([_as_text(text)])[0]

    def judge(self, text: str | None) -> Verdict:
        """What is kept of a text, and why."""
        text = _as_text(text)
        reasons, [perplexity] = self._sift([text])
        return self._verdict(text, reasons, perplexity)

    def columns(self, texts: Iterable[str | None]) -> dict[str, list[Any]]:
        """The verdicts on many texts, as a list for each field. This is faster than `judge` for each."""
        plain, verdicts = map(_as_text, column_values(texts)), []
        while part := list(islice(plain, TEXTS_AT_ONCE)):
            reasons, perplexities = self._sift(part)
            first = 0
            for text, perplexity in zip(part, perplexities, strict=True):
                own = reasons[first : (first := first + text.count("\n") + 1)]
                verdicts.append(self._verdict(text, own, perplexity))
        names = Verdict._fields if self._cut.buckets else Verdict._fields[:-1]
        return {name: [verdict[place] for verdict in verdicts] for place, name in enumerate(names)}

    @job(reads=["text"], writes=["output", "rejects"])
    def run(
        self,
        text: Text,
        output: File | None = None,
        *,
        field: str | None = None,
        input_format: str | None = None,
        split_sentences: bool = False,
        extract: str = "all",
        keep_repeats: bool = False,
        format: str | None = None,
        rejects: File | None = None,
        encoding: str = "utf-8",
        jobs: int | None = None,
    ) -> Report:
        """Filter whole files, as `lmtools.filter` does."""
        outputs = Outputs(output, format, rejects, None, buckets=bool(self._cut.buckets))
        sieve = Sieve(self._judge, self._cut, keep_repeats=keep_repeats)
        reader = InputReader(input_format, field, encoding, split_sentences, extract, self._lang)
        with using_jobs(jobs), closing(reader.batches(text)) as stream:
            return outputs.write(sieve.sift(stream), sieve)

    def _sift(self, texts: list[str]) -> tuple[list[int], list[float]]:
        """The reason of each line, and the perplexity of each text."""
        block = as_block(texts)
        ends = np.array([*accumulate(text.count("\n") + 1 for text in texts)], np.int64)
        cut = self._cut
        assessment = self._judge.assess_block(normalise_documents(block, ends) if cut.as_ccnet else block)
        if cut.buckets:
            keep_whole(assessment.reasons)
        elif len(assessment.reasons) > len(texts):
            drop_by_neighbours(block, ends, assessment.reasons)
        perplexities = cut_lines(assessment, ends, cut.per_document, cut.min_perplexity, self.max_perplexity)
        return assessment.reasons.tolist(), perplexities.of_documents.tolist()

    def _verdict(self, text: str, reasons: list[int], perplexity: float) -> Verdict:
        known = None if math.isnan(perplexity) else perplexity
        if _KEPT not in reasons:
            return Verdict(
                "", known, str(Reason(next((why for why in reasons if why != _BLANK), Reason.NO_TEXT))), None
            )
        limits = self._cut.buckets
        bucket = None if isinstance(limits, bool) else BUCKETS[bisect(limits, perplexity)]
        return Verdict(
            text if max(reasons) <= _BLANK else rejoined(text.split("\n"), reasons), known, "kept", bucket
        )


def _as_text(text: Any) -> str:
    return with_plain_line_ends(text if isinstance(text, str) else as_line(text))
