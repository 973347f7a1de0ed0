"""Judges lines by their perplexity under a model that the user brings, of words or of characters."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import tee

import numpy as np

from lmtools.kernels import Doubles
from lmtools.model.language_model import LanguageModel
from lmtools.model.perplexity import perplexity_of
from lmtools.model.scoring import BREAK, LOG10_UNLISTED, START
from lmtools.model.text_scores import Framing, ScoredBlock, map_scores
from lmtools.text.lines import as_block, regroup, sum_lines, tokenised_lines
from lmtools.text.reading import count_lines
from lmtools.text.segmenter import SPACE_TOKEN, Segmenter
from lmtools.text.tokenised import Lang
from lmtools.web.characters import Alphabet, Panel
from lmtools.web.prose import BUILT_IN, TAIL_PERCENT, Assessment, plain_faults
from lmtools.web.reasons import Reason

SALAD_TOKENS = 50_000


def _segmenter(model: LanguageModel, lang: str | None) -> Lang:
    """The one that the model records. Failing that, its vocabulary shows whether it models characters."""
    if recorded := Segmenter.from_record(model.record):
        return recorded
    vocabulary = model.vocabulary
    markers = {"<s>", "</s>", vocabulary.unk_word}
    if all(len(word) == 1 or word in markers for word in vocabulary.words):
        return Segmenter("en" if SPACE_TOKEN in vocabulary else "ja", "char")
    return Segmenter(lang) if lang in BUILT_IN else lang and "none"


class ModelJudge:
    """An unknown word costs at least as much as the rarest known one, so that nonsense gains nothing."""

    def __init__(self, model: LanguageModel, lang: str | None, reference: Sequence[str] | None) -> None:
        self._model = model
        self._segmenter = _segmenter(model, lang)
        vocabulary = model.vocabulary
        self._variety = Panel(Alphabet(vocabulary.words, min_count=1), [])
        alone = np.full(2 * len(vocabulary), BREAK, np.int32)
        alone[1::2] = np.arange(len(vocabulary))
        log10_unigram = model.score_ids(alone).log10_prob[1::2].astype(float)
        predicted = log10_unigram > LOG10_UNLISTED / 2
        predicted &= ~np.isin(alone[1::2], [vocabulary.bos, vocabulary.unk])
        self._log10_oov = log10_unigram[predicted].min(initial=0)
        if reference:
            (clean,) = self.assess([as_block(reference)])
            self.max_perplexity = float(np.percentile(clean.perplexity, 100 - TAIL_PERCENT))
        else:
            self.max_perplexity = self._limit_from_salad(np.where(predicted, 10**log10_unigram, 0))

    def _limit_from_salad(self, unigram: Doubles) -> float:
        """Tokens drawn at random score between two perplexities: the unigrams' and the full model's, which is
        higher, since it expects order. Text that does no better than halfway is not the model's language.
        """
        unigram = unigram / unigram.sum()
        salad = np.random.default_rng(0).choice(len(unigram), SALAD_TOKENS, p=unigram).astype(np.int32)
        in_context = np.maximum(self._model.score_ids(salad).log10_prob, 2 * self._log10_oov)
        return perplexity_of(in_context.sum() + np.log10(unigram[salad]).sum(), 2 * SALAD_TOKENS)

    def _line_totals(self, block: ScoredBlock) -> Doubles:
        """A row for each line: its log probability, and its number of tokens."""
        log10_prob = block.scores.log10_prob
        if self._model.vocabulary.unk < 0:
            log10_prob = np.where(block.oov, 0, log10_prob)
        log10_prob = np.where(block.oov, np.minimum(log10_prob, self._log10_oov), log10_prob)
        ends = block.sentences.line_ends
        return np.column_stack([sum_lines(log10_prob, ends), sum_lines(block.sentences.ids > START, ends)])

    def assess(self, blocks: Iterable[bytes]) -> Iterator[Assessment]:
        """Judge each block of whole lines, on all cores."""
        to_score, to_count, to_check = tee(blocks, 3)
        totals = map_scores(
            self._line_totals, self._model, tokenised_lines(to_score, self._segmenter, "the input"), Framing()
        )
        for rows, block in zip(regroup(totals, map(count_lines, to_count)), to_check, strict=True):
            faults = plain_faults(self._variety.score(block))
            faults[rows[:, 1] == 0] = Reason.BLANK
            yield Assessment(faults, rows[:, 0], rows[:, 1].astype(np.int64))
