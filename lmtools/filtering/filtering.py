"""`filter`: from text, JSON Lines, HTML or WARC to prose."""

from __future__ import annotations

from contextlib import closing
from itertools import chain, islice
from typing import TYPE_CHECKING

from lmtools.files.jobs import job
from lmtools.files.reading import File
from lmtools.filtering.batches import batches
from lmtools.filtering.inputs import InputReader
from lmtools.filtering.pages import is_article_only
from lmtools.runtime.parallel import using_jobs
from lmtools.text.sources import Text

if TYPE_CHECKING:
    from lmtools.filtering.results import Report
    from lmtools.model.language_model import LanguageModel


@job(reads=["text", "reference", "model"], writes=["output", "rejects", "plot"])
def filter(
    text: Text,
    output: File | None = None,
    *,
    lang: str | None = None,
    reference: Text | None = None,
    model: LanguageModel | File | None = None,
    max_perplexity: float | None = None,
    min_perplexity: float | None = None,
    percentile: float | None = None,
    per: str = "line",
    keep_repeats: bool = False,
    input_format: str | None = None,
    jsonl: str | None = None,
    split_sentences: bool = False,
    extract: str = "all",
    format: str | None = None,
    rejects: File | None = None,
    plot: File | None = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> Report:
    """Keep the prose of a file, or of a list of `Path`s or lines. Without `output`, it is in the report.

    Japanese and English are built in. Other languages need a clean `reference` text or a `model`.
    `jsonl` names the text field of JSON Lines. The other arguments are the flags of `lmtools filter`.
    """
    reader = InputReader(input_format or (jsonl and "jsonl"), jsonl or "text", split_sentences, encoding)
    with (
        using_jobs(jobs),
        closing(batches(reader.read(text), article_only=is_article_only(extract))) as stream,
    ):
        first = [*islice(stream, 1)]  # Any worker processes start now, and get ready while numba loads.
        from lmtools.filtering.cut import PerplexityCut
        from lmtools.filtering.judges import choose_judge
        from lmtools.filtering.results import Outputs
        from lmtools.filtering.sieve import Sieve

        results = Outputs(output, format, rejects, plot, reader.field)
        cut = PerplexityCut(max_perplexity, min_perplexity, percentile, per)
        judge = choose_judge(lang, reference, model, cut, encoding)
        sieve = Sieve(judge, cut, keep_repeats=keep_repeats)
        return results.write(sieve.sift(chain(first, stream)), sieve)
