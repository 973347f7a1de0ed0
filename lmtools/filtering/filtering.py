"""`filter`: from text, records, HTML or WARC to prose."""

from __future__ import annotations

from contextlib import closing
from itertools import chain, islice
from typing import TYPE_CHECKING

from lmtools.files.jobs import job
from lmtools.files.layouts import READABLE
from lmtools.files.reading import File
from lmtools.filtering.inputs import InputReader
from lmtools.runtime.parallel import using_jobs
from lmtools.text.sources import Text, text_parts, with_layout

if TYPE_CHECKING:
    from lmtools.filtering.report import Report
    from lmtools.model.language_model import LanguageModel


@job(reads=["text", "reference", "model"], writes=["output", "rejects", "plot"])
def filter(
    text: Text,
    output: File | None = None,
    *,
    lang: str | None = None,
    reference: Text | None = None,
    model: LanguageModel | File | None = None,
    tokenizer: File | None = None,
    case: str | None = None,
    max_perplexity: float | None = None,
    min_perplexity: float | None = None,
    percentile: float | None = None,
    per: str = "line",
    buckets: bool | tuple[float, float] = False,
    as_ccnet: bool = False,
    keep_repeats: bool = False,
    field: str | None = None,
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
    """Keep the prose of a file, a table, or a list of `Path`s or lines. Without `output`, it is in the report.

    Japanese and English are built in. Other languages need a clean `reference` text or a `model`. `buckets` is
    True, or the two limits. The other arguments are the flags of `lmtools filter`.
    """
    input_format, field = input_format or (jsonl and "jsonl"), field or jsonl
    has_several_texts = reference is not None or len(text_parts(text)) > 1
    reader = InputReader(input_format, field, encoding, split_sentences, extract, lang, has_several_texts)
    with using_jobs(jobs), closing(reader.batches(text)) as stream:
        first = [*islice(stream, 1)]  # Any worker processes start now, and get ready while numba loads.
        from lmtools.filtering.cut import PerplexityCut
        from lmtools.filtering.judging.judges import choose_judge
        from lmtools.filtering.outputs import Outputs
        from lmtools.filtering.sieve import Sieve

        outputs = Outputs(output, format, rejects, plot, buckets=bool(buckets))
        cut = PerplexityCut(max_perplexity, min_perplexity, percentile, per, buckets, as_ccnet)
        if reference is not None:
            layout = input_format if input_format in READABLE else None
            reference = with_layout(reference, field, layout, is_side_text=True)
        judge = choose_judge(lang, reference, model, cut, encoding, tokenizer, case)
        sieve = Sieve(judge, cut, keep_repeats=keep_repeats)
        return outputs.write(sieve.sift(chain(first, stream)), sieve)
