"""`ppl`: how well a model predicts a text."""

import logging
from dataclasses import dataclass
from functools import partial

import numpy as np

from lmtools.errors import FormatError
from lmtools.loading.loading import ModelSource, as_model
from lmtools.model.language_model import LanguageModel
from lmtools.model.text_scores import ScoredBlock, SentenceMarking, blocks_for, map_scores, perplexity_of
from lmtools.runtime.kernels import Doubles, Flags, Ids, kernel
from lmtools.runtime.parallel import using_jobs
from lmtools.scoring.mismatch import mismatch
from lmtools.segmenting.tokenised import Lang
from lmtools.table.scoring import START, Scores
from lmtools.text.sources import Text, text_name, with_layout
from lmtools.text.word_table import ABSENT

log = logging.getLogger(__name__)

_SENTENCES, _ENDS, _OOVS, _LOG10_PROB, _OOV_LOG10_PROB, _HITS = range(6)
"""The places in an array of totals. From `_HITS` on, there is one for each order."""


@dataclass(frozen=True)
class Perplexity:
    """`log10_prob`, `perplexity` and `hits` count each `</s>` and leave out the OOVs."""

    sentences: int
    words: int
    """The count includes the words outside the vocabulary (OOVs), but not the sentence markers."""
    oovs: int
    oov_rate: float
    log10_prob: float
    perplexity: float
    perplexity_with_oovs: float | None
    """Here each OOV is scored as the unknown word. It is None if the model has no unknown word."""
    hits: list[int]
    """For each order, the number of words whose longest listed n-gram has that order."""


@kernel
def _add_up(stream: Ids, scores: Scores, oov: Flags, eos: int, totals: Doubles) -> None:
    log10_prob, ends = 0.0, 0
    for i in range(len(stream)):
        if oov[i]:
            totals[_OOVS] += 1
            totals[_OOV_LOG10_PROB] += scores.log10_prob[i]
        elif stream[i] <= START:
            totals[_SENTENCES] += 1
        else:
            log10_prob += scores.log10_prob[i]
            ends += stream[i] == eos
            totals[_HITS + scores.matched_order[i] - 1] += 1
    totals[_LOG10_PROB], totals[_ENDS] = log10_prob, ends


def _totals(model: LanguageModel, block: ScoredBlock) -> Doubles:
    totals = np.zeros(_HITS + model.order)
    _add_up(block.sentences.ids, block.scores, block.oov, model.vocabulary.eos, totals)
    return totals


def ppl(
    model: ModelSource,
    text: Text,
    *,
    lang: Lang = None,
    field: str | None = None,
    input_format: str | None = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> Perplexity:
    """The perplexity of a model, or a model file, on a text. Blank lines are skipped."""
    text = with_layout(text, field, input_format)
    with using_jobs(jobs):
        model = as_model(model, encoding)
        blocks = blocks_for(model, text, lang, encoding)
        totals = sum(
            map_scores(partial(_totals, model), model, blocks, SentenceMarking()),
            np.zeros(_HITS + model.order),
        )
    if totals[_SENTENCES] == 0:
        raise FormatError(f"{text_name(text)}: there are no words to score")
    hits = totals[_HITS:].astype(int).tolist()
    oovs, log10_prob = int(totals[_OOVS]), float(totals[_LOG10_PROB])
    words = sum(hits) + oovs - int(totals[_ENDS])
    with_oovs = float(perplexity_of(log10_prob + totals[_OOV_LOG10_PROB], sum(hits) + oovs))
    if warning := mismatch(model, oovs / words):
        log.warning(warning)
    return Perplexity(
        sentences=int(totals[_SENTENCES]),
        words=words,
        oovs=oovs,
        oov_rate=oovs / words,
        log10_prob=log10_prob,
        perplexity=float(perplexity_of(log10_prob, sum(hits))),
        perplexity_with_oovs=None if model.vocabulary.unk == ABSENT else with_oovs,
        hits=hits,
    )
