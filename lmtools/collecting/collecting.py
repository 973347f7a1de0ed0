"""`collect`: from keywords or URLs to a clean corpus."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from lmtools.collecting.harvesting import Harvest, read_urls
from lmtools.errors import UsageError
from lmtools.files.jobs import job
from lmtools.files.reading import File
from lmtools.files.spooling import spooled
from lmtools.filtering.batches import JAPANESE, batches
from lmtools.filtering.cut import PerplexityCut
from lmtools.filtering.judging.judges import choose_judge
from lmtools.filtering.outputs import Outputs
from lmtools.filtering.pages import is_article_only
from lmtools.filtering.reasons import Reason
from lmtools.filtering.report import Report
from lmtools.filtering.selection import Selector
from lmtools.filtering.sieve import JudgedBatch, Sieve
from lmtools.model.language_model import LanguageModel
from lmtools.runtime.parallel import using_jobs
from lmtools.segmenting.lines import take_lines
from lmtools.text.sources import Text, sentence_lines


@job(reads=["urls", "reference", "model", "like"], writes=["output", "rejects"])
def collect(
    keywords: str | Sequence[str] = (),
    output: File | None = None,
    *,
    urls: File | Iterable[str] | None = None,
    search: str = "wikipedia",
    search_url: str | None = None,
    results: int | None = None,
    depth: int = 0,
    same_site: bool = False,
    max_pages: int | None = None,
    delay_s: float | None = None,
    timeout_s: float = 30.0,
    contact: str | None = None,
    allow_private: bool = False,
    lang: str | None = None,
    reference: Text | None = None,
    model: LanguageModel | File | None = None,
    like: Text | None = None,
    keep: float | None = None,
    extract: str = "all",
    format: str | None = None,
    rejects: File | None = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> Report:
    """Search, fetch and filter, into a sentence a line. Without `output`, the sentences are in the report.

    `urls` is a file of URLs, or a list. After an interruption, the same call goes on where it stopped.
    The other arguments are the flags of `lmtools collect`.
    """
    query = " ".join((keywords if isinstance(keywords, str) else " ".join(keywords)).split())
    if query and lang is None and reference is None and model is None:
        lang = "ja" if JAPANESE.search(query) else "en"
    harvest = Harvest(
        query=query,
        urls=[] if urls is None else read_urls(urls, encoding),
        search=search,
        search_url=search_url,
        lang=lang,
        depth=depth,
        same_site=same_site,
        max_pages=max_pages,
        results=results,
        delay_s=delay_s,
        timeout_s=timeout_s,
        contact=contact,
        allow_private=allow_private,
    )
    if keep is not None and like is None:
        raise UsageError("--keep is a share of what is most --like a text; give both")
    outputs = Outputs(output, format, rejects, None)
    article_only, cut = is_article_only(extract), PerplexityCut()
    with using_jobs(jobs):
        selector = None if like is None else _selector(like, keep, lang, encoding)
        sieve = Sieve(choose_judge(lang, reference, model, cut, encoding), cut)
        with harvest.fetched(output or "-") as fetched:
            judged = sieve.sift(batches(fetched.pages, article_only=article_only, lang=lang))
            report = outputs.write(_on_topic(judged, selector) if selector else judged, sieve, must_keep=True)
            fetched.unfinished |= report.advice is not None
            return report


def _selector(like: Text, keep: float | None, lang: str | None, encoding: str) -> Selector:
    """Pages are raw text, so they and the example are segmented alike. With no `lang`, the example shows it."""
    lines = list(sentence_lines(like, encoding))
    if lang is None:
        japanese_lines = sum(bool(JAPANESE.search(line)) for line in lines)
        lang = "ja" if 2 * japanese_lines > sum(map(bool, lines)) else "en"
    return Selector(lines, keep=keep, lang=lang)


def _on_topic(stream: Iterable[JudgedBatch], selector: Selector) -> Iterator[JudgedBatch]:
    """Also drop the lines that the selector passes over."""
    with spooled(stream) as spool:
        chosen = np.empty(0, np.bool_)
        if any(judged.kept.any() for judged in spool):
            blocks = (take_lines(judged.batch.block, judged.kept) for judged in spool)
            chosen = selector.choose(blocks, "the harvest")[0]
        for judged in spool:
            kept = np.flatnonzero(judged.kept)
            own, chosen = np.split(chosen, [len(kept)])
            judged.reasons[kept[~own]] = Reason.OFF_TOPIC
            yield judged
