"""Judges lines by their perplexity under a model that the user brings, of words or of characters."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import tee
from typing import Any

import numpy as np

from lmtools.errors import FormatError, UsageError
from lmtools.files.reading import as_block, as_lines, count_lines
from lmtools.filtering.judging.prose import TAIL_PERCENT, Assessment, ProseJudge
from lmtools.filtering.judging.reference_texts import clean_sample
from lmtools.filtering.judging.shapes import character_kinds, find_plain_faults
from lmtools.filtering.reasons import Reason
from lmtools.model.language_model import LanguageModel
from lmtools.model.text_scores import SentenceMarking, perplexity_of, score_block
from lmtools.runtime.kernels import Doubles
from lmtools.runtime.parallel import ordered_map
from lmtools.segmenting.characters import SPACE_TOKEN
from lmtools.segmenting.lines import regroup, sum_lines
from lmtools.segmenting.segmenter import Segmenter
from lmtools.segmenting.tokenised import Lang, choose_segmenter, tokenised
from lmtools.table.scoring import BREAK, LOG10_UNLISTED, START
from lmtools.text.markers import standard_markers
from lmtools.text.tokens import padded
from lmtools.text.word_table import ABSENT

log = logging.getLogger(__name__)

RANDOM_TOKENS = 50_000
SAMPLED_SENTENCES = 1000
MIN_CHECKED_TOKENS = 100


def segmenter_for(model: LanguageModel, lang: str | None, settings: dict[str, Any]) -> Lang:
    """The segmenter that the model records, or that `settings` name. Otherwise its vocabulary or `lang` decides."""
    if "segmenter" in model.record or "tokenizer" in settings:
        return choose_segmenter(settings, model.record)
    vocabulary = model.vocabulary
    markers = {"<s>", "</s>", vocabulary.unk_word}
    if all(len(word) == 1 or word in markers for word in vocabulary.words):
        return Segmenter("en" if SPACE_TOKEN in vocabulary else "ja", "char", **settings)
    return choose_segmenter(settings | {"lang": lang} if lang else settings)


def _as_written(characters: bytes) -> bytes:
    """Lines of character tokens, joined up again."""
    return characters.replace(b"</s> <s>", b"").replace(b" ", b"").replace(SPACE_TOKEN.encode(), b" ")


class ModelJudge:
    """An unknown word costs at least as much as the rarest known one, so that nonsense gains nothing."""

    def __init__(
        self, model: LanguageModel, segmenter: Lang, reference: Sequence[str] | None, *, calibrate: bool
    ) -> None:
        """If it is to `calibrate` its own limit, a character model's samples also train a `ProseJudge`."""
        self._model = model
        self._segmenter = segmenter
        vocabulary, has_tokenizer = model.vocabulary, isinstance(segmenter, Segmenter) and segmenter.tokenizer
        word_starts = 0 if has_tokenizer else bytes(vocabulary.spelling()).count(SPACE_TOKEN.encode())
        self._lacks_tokenizer = word_starts > max(1, len(vocabulary) / 10)
        self._prose = None
        if calibrate and isinstance(segmenter, Segmenter) and segmenter.unit == "char":
            drawn = as_lines(_as_written(as_block([*model.sample(SAMPLED_SENTENCES)])))
            with suppress(FormatError):  # A model of a few sentences cannot say enough.
                self._prose = ProseJudge.of_reference(clean_sample(drawn, "the model"))
        unigram = self._unigram()
        self._log10_oov = np.log10(unigram[unigram > 0].min(initial=1))
        if not calibrate:
            self.max_perplexity = np.inf
        elif reference:
            (clean,) = self.assess([as_block(reference)])
            perplexity = perplexity_of(clean.log10_prob, clean.tokens.astype(np.int32))
            self.max_perplexity = float(np.percentile(perplexity, 100 - TAIL_PERCENT))
        else:
            self.max_perplexity = self._limit_from_random_words(unigram / unigram.sum())

    def _unigram(self) -> Doubles:
        """The probability of each known word without a history."""
        vocabulary = self._model.vocabulary
        words = np.arange(len(vocabulary), dtype=np.int32)
        log10_prob = self._model.score_ids(np.insert(words, words, BREAK)).log10_prob[1::2].astype(float)
        known = (log10_prob > LOG10_UNLISTED / 2) & ~np.isin(words, [vocabulary.bos, vocabulary.unk])
        return np.where(known, 10**log10_prob, 0)

    def _limit_from_random_words(self, unigram: Doubles) -> float:
        """The perplexity halfway between those that the unigrams and the full model give to random words.

        The full model's is the higher, since it expects an order. Text in its language scores far below both.
        """
        drawn = np.random.default_rng(0).choice(len(unigram), RANDOM_TOKENS, p=unigram).astype(np.int32)
        in_context = np.maximum(self._model.score_ids(drawn).log10_prob, 2 * self._log10_oov)
        return float(perplexity_of(in_context.sum() + np.log10(unigram[drawn]).sum(), 2 * RANDOM_TOKENS))

    def _rows(self, tokens: bytes) -> Doubles:
        """For each line: its reason, its log probability, and its number of tokens."""
        scored = score_block(self._model, tokens, SentenceMarking())
        log10_prob, (ids, ends, _) = scored.scores.log10_prob, scored.sentences
        as_unknown = 0 if self._model.vocabulary.unk == ABSENT else log10_prob
        log10_prob = np.where(scored.oov, np.minimum(as_unknown, self._log10_oov), log10_prob)
        counts = sum_lines(ids > START, ends)
        faults = self._prose.assess_block(_as_written(tokens)).reasons if self._prose else Reason.KEPT
        reasons = np.where(counts, faults, Reason.BLANK)
        # A line that is one long unknown word must not be saved by its cheap `</s>`.
        unknown_share = sum_lines(scored.oov, ends) / np.maximum(counts - 1, 1)
        totals = np.minimum(sum_lines(log10_prob, ends), unknown_share * counts * self._log10_oov)
        return np.column_stack([reasons, totals, counts])

    def _checked(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """If the model knows few of the first tokens, the text is probably not prepared as its own was."""
        for tokens in blocks:
            self._require_pieces(tokens)
            scored = score_block(self._model, tokens, SentenceMarking(eos=False))
            words = np.count_nonzero(scored.sentences.ids > START)
            if words >= MIN_CHECKED_TOKENS and (share := scored.oov.sum() / words) > 0.5:
                log.warning(
                    f"the model lacks {share:.0%} of the first words; check --lang, --case and --tokenizer"
                )
            yield tokens
            if words:
                break
        yield from blocks

    def _require_pieces(self, tokens: bytes) -> None:
        if self._lacks_tokenizer and tokens.strip() and SPACE_TOKEN.encode() not in tokens:
            raise UsageError("the model is of sub-words; name their tokenizer, as in --tokenizer de.sp.model")

    def assess_block(self, block: bytes) -> Assessment:
        """Judge whole lines."""
        tokens = standard_markers(block)
        if tokens and isinstance(self._segmenter, Segmenter):
            tokens = self._segmenter.segment_block(tokens, split_sentences=False)[0]
        self._require_pieces(tokens)
        return _assessment(block, self._rows(tokens))

    def assess(self, blocks: Iterable[bytes]) -> Iterator[Assessment]:
        """Judge each block of whole lines, on all cores."""
        ahead, sized, behind = tee(blocks, 3)
        tokens = tokenised([("the input", ahead)], self._segmenter, keep_lines=True)
        rows = ordered_map(self._rows, self._checked(tokens))
        return map(_assessment, behind, regroup(rows, map(count_lines, sized), columns=3))


def _assessment(block: bytes, rows: Doubles) -> Assessment:
    """Plain faults are looked for in the raw text, since a tokenizer may hide them."""
    faults = np.empty(len(rows), np.uint8)
    find_plain_faults(padded(block), character_kinds(), faults)
    reasons = np.where(rows[:, 0], rows[:, 0].astype(np.uint8), faults)
    return Assessment(reasons, rows[:, 1].copy(), rows[:, 2].astype(np.int64))
