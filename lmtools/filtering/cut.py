"""The cut by perplexity, of lines or of whole documents, and CCNet's buckets."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmtools.errors import UsageError
from lmtools.filtering.judging.prose import Assessment
from lmtools.filtering.reasons import Reason
from lmtools.runtime.kernels import Bytes, Doubles, Longs, inline, kernel

BUCKETS = ("head", "middle", "tail")
BUCKET_PERCENTILES = (30, 60)
"""Where CCNet ends the head and the middle."""


@dataclass(frozen=True)
class PerplexityCut:
    """Where perplexity is cut. With no upper limit, percentile or buckets, the judge says where."""

    max_perplexity: float | None = None
    min_perplexity: float | None = None
    percentile: float | None = None
    per: str = "line"
    buckets: bool | tuple[float, float] = False
    """Whether whole documents are ranked; or the perplexities at which the middle and the tail start."""
    as_ccnet: bool = False
    """Whether each document is scored as CCNet prepares it."""

    def __post_init__(self) -> None:
        if self.max_perplexity is not None and self.percentile is not None:
            raise UsageError("give --max-perplexity or --percentile, not both")
        if self.percentile is not None and not 0 < self.percentile <= 100:
            raise UsageError("--percentile takes a number above 0 and up to 100, as in --percentile 30")
        if not _rise_from_one(
            [limit for limit in (self.min_perplexity, self.max_perplexity) if limit is not None]
        ):
            raise UsageError("perplexities start at 1, as in --min-perplexity 2 --max-perplexity 500")
        if self.as_ccnet and not self.buckets:
            raise UsageError("--as-ccnet scores whole documents for their buckets; add --buckets")
        if self.per not in ("line", "document"):
            raise UsageError(f"--per takes line or document, not {self.per!r}")
        if not isinstance(self.buckets, bool) and not (
            len(self.buckets) == 2 and _rise_from_one([*self.buckets])
        ):
            raise UsageError("--bucket-limits takes two rising perplexities, as in --bucket-limits 340,650")

    @property
    def by_judge(self) -> bool:
        """Whether the upper limit is left to the judge."""
        return self.max_perplexity is None and self.percentile is None and not self.buckets

    @property
    def per_document(self) -> bool:
        return self.per == "document" or bool(self.buckets)


def _rise_from_one(limits: list[float]) -> bool:
    return all(low <= high for low, high in zip([1, *limits], limits, strict=False))


class Perplexities(NamedTuple):
    of_lines: Doubles
    """What each line was cut by: its own perplexity, or that of its document."""
    of_documents: Doubles
    """That of the lines which passed the other tests. It is NaN if none did."""


@inline
def _perplexity(log10_prob: float, tokens: int) -> float:
    return float(10.0 ** min(-log10_prob / max(tokens, 1), 300))


@kernel
def _cut(
    reasons: Bytes,
    log10_prob: Doubles,
    tokens: Longs,
    document_ends: Longs,
    per_document: bool,
    low: float,
    high: float,
    of_lines: Doubles,
    of_documents: Doubles,
) -> None:
    first = 0
    for document, last in enumerate(document_ends):
        total, count = 0.0, 0
        for line in range(first, last):
            if reasons[line] == Reason.KEPT.value:
                total, count = total + log10_prob[line], count + tokens[line]
        of_documents[document] = _perplexity(total, count) if count else np.nan
        for line in range(first, last):
            kept = reasons[line] == Reason.KEPT.value
            is_whole = kept and (per_document or last - first == 1)
            of_lines[line] = (
                of_documents[document] if is_whole else _perplexity(log10_prob[line], tokens[line])
            )
            if kept and not low <= of_lines[line] <= high:
                reasons[line] = (
                    Reason.LOW_PERPLEXITY.value if of_lines[line] < low else Reason.HIGH_PERPLEXITY.value
                )
        first = last


def cut_lines(
    assessment: Assessment, document_ends: Longs, per_document: bool, low: float | None, high: float | None
) -> Perplexities:
    """Drop the lines whose perplexity is out of bounds, by changing their reasons.

    `document_ends` holds the number of lines up to the end of each document.
    """
    found = Perplexities(np.empty(len(assessment.reasons)), np.empty(len(document_ends)))
    _cut(*assessment, document_ends, per_document, float(low or 0), float(high or np.inf), *found)
    return found
