"""Decides which lines are kept. A line must pass a judge, be no repeat, and lie within the perplexity cut."""

import logging
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, tee
from typing import NamedTuple

import numpy as np

from lmtools.errors import UsageError
from lmtools.files.reading import File
from lmtools.files.spooling import spooled
from lmtools.filtering.batches import JAPANESE, Batch
from lmtools.filtering.model_judge import ModelJudge
from lmtools.filtering.prose import BUILT_IN, Assessment, ProseJudge, built_in_judge, clean_sample
from lmtools.filtering.reasons import Reason
from lmtools.filtering.repeats import Repeats
from lmtools.filtering.shapes import among_menus
from lmtools.loading.loading import as_model
from lmtools.model.language_model import LanguageModel
from lmtools.runtime.kernels import Bytes, Doubles, Flags, Longs
from lmtools.segmenting.lines import as_block, take_lines
from lmtools.text.sources import Text, text_lines, text_name

log = logging.getLogger(__name__)

LANGUAGE_SAMPLE_BYTES = 1 << 20


class JudgedBatch(NamedTuple):
    """A batch, and for each line its `Reason` and its perplexity, or that of its document."""

    batch: Batch
    reasons: Bytes
    perplexity: Doubles

    @property
    def kept(self) -> Flags:
        return self.reasons == Reason.KEPT  # type: ignore[no-any-return]


@dataclass(frozen=True)
class PerplexityCut:
    """Where perplexity is cut. With neither an upper limit nor a percentile, the judge says where."""

    max_perplexity: float | None = None
    min_perplexity: float | None = None
    percentile: float | None = None
    per: str = "line"

    def __post_init__(self) -> None:
        if self.max_perplexity is not None and self.percentile is not None:
            raise UsageError("give --max-perplexity or --percentile, not both")
        if self.percentile is not None and not 0 < self.percentile <= 100:
            raise UsageError("--percentile takes a number above 0 and up to 100, as in --percentile 30")
        limits = [1, *(limit for limit in (self.min_perplexity, self.max_perplexity) if limit is not None)]
        if limits != sorted(limits) or np.isnan(limits).any():
            raise UsageError("perplexities start at 1, as in --min-perplexity 2 --max-perplexity 500")
        if self.per not in ("line", "document"):
            raise UsageError(f"--per takes line or document, not {self.per!r}")


class Sieve:
    """All the tests of one run. A model or reference is read at once, so that a mistake in it shows early."""

    def __init__(
        self,
        lang: str | None = None,
        reference: Text | None = None,
        model: LanguageModel | File | None = None,
        cut: PerplexityCut = PerplexityCut(),
        *,
        keep_repeats: bool = False,
        encoding: str = "utf-8",
    ) -> None:
        if lang is not None and not re.fullmatch(r"[a-z]{2,12}(-[A-Za-z]{2,9}){0,2}", lang):
            raise UsageError(f"--lang takes a code such as ja, en or fr, not {lang!r}")
        self.lang = lang
        self.max_perplexity = cut.max_perplexity
        """The upper limit in force, once it is known."""
        self._cut = cut
        self._repeats = None if keep_repeats else Repeats()
        self._judge: ProseJudge | ModelJudge | None = None
        clean = None
        if reference is not None:
            clean = clean_sample(text_lines(reference, encoding), text_name(reference))
        if model is not None:
            calibrated = cut.max_perplexity is None and cut.percentile is None
            self._judge = ModelJudge(as_model(model), lang, clean, with_rivals=calibrated)
        elif clean:
            self._judge = ProseJudge.of_reference(clean)
        elif lang not in (None, *BUILT_IN):
            raise UsageError(
                f"only ja and en are built in; for {lang!r}, give clean text as --reference FILE"
            )

    def sift(self, batches: Iterable[Batch]) -> Iterator[JudgedBatch]:
        """Each batch with its verdicts. A percentile takes two passes, through a temporary file."""
        judge, batches = (self._judge, batches) if self._judge else self._built_in_judge(iter(batches))
        ahead, behind = tee(batches)
        judged = map(self._verdicts, judge.assess(batch.block for batch in ahead), behind)
        if self._cut.percentile is None:
            self.max_perplexity = self.max_perplexity or judge.max_perplexity
            yield from map(self._apply_cut, judged)
            return
        with spooled(judged) as spool:
            values = np.concatenate([[], *map(self._perplexities_left, spool)])
            if len(values):
                self.max_perplexity = float(
                    np.percentile(values, self._cut.percentile, method="inverted_cdf")
                )
            yield from map(self._apply_cut, spool)

    def _built_in_judge(self, batches: Iterator[Batch]) -> tuple[ProseJudge, Iterable[Batch]]:
        """The judge of the named language, or of the one in which the start of the input has more prose."""
        head, size = [], 0
        with ThreadPoolExecutor(1) as pool:  # The likely judge is made while the first pages are parsed.
            pool.submit(built_in_judge, self.lang or "en")
            while size < LANGUAGE_SAMPLE_BYTES // 2 and (batch := next(batches, None)):
                head.append(batch)
                size += len(batch.block)
        if not self.lang:
            self.lang = _likely_language(b"".join(batch.block for batch in head))
            log.info(f"taking the language to be {self.lang}; --lang chooses another")
        return built_in_judge(self.lang), chain(head, batches)

    def _verdicts(self, assessment: Assessment, batch: Batch) -> JudgedBatch:
        reasons, log10_prob, tokens = assessment
        if batch.has_documents:
            items = among_menus(batch.block, reasons, _documents(batch))
            reasons[items & (reasons == Reason.KEPT)] = Reason.MENU
        if self._repeats:
            reasons[self._repeats.among(batch.block, reasons == Reason.KEPT)] = Reason.REPEAT
        if self._cut.per == "line":
            return JudgedBatch(batch, reasons, assessment.perplexity)
        documents, counted = _documents(batch), reasons == Reason.KEPT
        sums = (np.bincount(documents, values * counted)[documents] for values in (log10_prob, tokens))
        whole = Assessment(reasons, *sums)  # type: ignore[arg-type]
        return JudgedBatch(batch, reasons, np.where(counted, whole.perplexity, assessment.perplexity))

    def _perplexities_left(self, judged: JudgedBatch) -> Doubles:
        """The perplexity of each line, or document, that is still in."""
        perplexity = judged.perplexity[judged.kept]
        if self._cut.per == "line":
            return perplexity
        return perplexity[np.unique(_documents(judged.batch)[judged.kept], return_index=True)[1]]

    def _apply_cut(self, judged: JudgedBatch) -> JudgedBatch:
        kept = judged.kept
        judged.reasons[kept & (judged.perplexity > (self.max_perplexity or np.inf))] = Reason.HIGH_PERPLEXITY
        judged.reasons[kept & (judged.perplexity < (self._cut.min_perplexity or 0))] = Reason.LOW_PERPLEXITY
        return judged


def _likely_language(block: bytes) -> str:
    text = block[:LANGUAGE_SAMPLE_BYTES].decode(errors="ignore")
    if not JAPANESE.search(text):
        return "en"
    sample = as_block([text])

    def prose_bytes(lang: str) -> int:
        return len(take_lines(sample, built_in_judge(lang).assess_block(sample).reasons == Reason.KEPT))

    return max("en", "ja", key=prose_bytes)


def _documents(batch: Batch) -> Longs:
    """The number of each line's document. In plain text, each line is one."""
    lines = np.array([origin.lines for origin in batch.origins], np.int64)
    return np.repeat(np.arange(len(lines)), lines) if batch.has_documents else np.arange(lines.sum())
