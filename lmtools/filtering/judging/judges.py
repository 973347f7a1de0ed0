"""Chooses the judge: the user's model, the user's reference, or a built-in language."""

import logging
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

from lmtools.errors import UsageError
from lmtools.files.reading import File, as_block
from lmtools.filtering.batches import JAPANESE, Batch
from lmtools.filtering.cut import PerplexityCut
from lmtools.filtering.judging.model_judge import ModelJudge, segmenter_for
from lmtools.filtering.judging.prose import ProseJudge, built_in_judge
from lmtools.filtering.judging.reference_texts import BUILT_IN, clean_sample
from lmtools.filtering.reasons import Reason
from lmtools.loading.loading import ModelSource, as_model
from lmtools.segmenting.lines import take_lines
from lmtools.text.sources import Text, sentence_lines, text_name

log = logging.getLogger(__name__)

LANGUAGE_SAMPLE_BYTES = 1 << 20

Judge = ProseJudge | ModelJudge


def choose_judge(
    lang: str | None,
    reference: Text | None,
    model: ModelSource | None,
    cut: PerplexityCut,
    encoding: str,
    tokenizer: File | None = None,
    case: str | None = None,
) -> Judge | None:
    """The judge that the user's choices name, or None if the input must show its language."""
    if lang is not None and not re.fullmatch(r"[a-z]{2,12}(-[A-Za-z]{2,9}){0,2}", lang):
        raise UsageError(f"--lang takes a code such as ja, en or fr, not {lang!r}")
    settings = {name: value for name, value in [("tokenizer", tokenizer), ("case", case)] if value}
    if model is None and (settings or cut.as_ccnet):
        raise UsageError("--tokenizer, --case and --as-ccnet prepare text for a model; add --model FILE")
    clean = (
        None if reference is None else clean_sample(sentence_lines(reference, encoding), text_name(reference))
    )
    if model is not None:
        opened = as_model(model)
        return ModelJudge(opened, segmenter_for(opened, lang, settings), clean, calibrate=cut.by_judge)
    if clean:
        return ProseJudge.of_reference(clean)
    if cut.buckets and not lang:
        raise UsageError("say what ranks the documents: --model FILE, --reference TEXT, or --lang ja or en")
    if lang and lang.partition("-")[0] not in BUILT_IN:
        raise UsageError(f"only ja and en are built in; for {lang!r}, give clean text as --reference FILE")
    return built_in_judge(lang.partition("-")[0]) if lang else None


def judge_of_input(batches: Iterator[Batch]) -> tuple[Judge, Iterable[Batch]]:
    """The judge of the built-in language in which the start of the input has more prose, and all the input."""
    head, size = [], 0
    with ThreadPoolExecutor(1) as pool:  # The likely judge is made while the first pages are parsed.
        pool.submit(built_in_judge, "en")
        while size < LANGUAGE_SAMPLE_BYTES // 2 and (batch := next(batches, None)):
            head.append(batch)
            size += len(batch.block)
    text = b"".join(batch.block for batch in head)[:LANGUAGE_SAMPLE_BYTES].decode(errors="ignore")
    sample = as_block([text])

    def prose_bytes(lang: str) -> int:
        return len(take_lines(sample, built_in_judge(lang).assess_block(sample).reasons == Reason.KEPT))

    lang = max("en", "ja", key=prose_bytes) if JAPANESE.search(text) else "en"
    log.info(f"taking the language to be {lang}; --lang chooses another")
    return built_in_judge(lang), chain(head, batches)
