"""`mix`: a linear mixture at query time, of any kinds of model."""

import logging
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lmtools.errors import FormatError, UsageError
from lmtools.loading.loading import ModelSource, as_model
from lmtools.merging.combining import (
    common_record,
    common_unknown_word,
    normalised_weights,
    unknown_shares,
)
from lmtools.merging.mixture_weights import likeliest_weights, weights_flag
from lmtools.model.language_model import LanguageModel
from lmtools.model.ngram_model import Model
from lmtools.model.text_scores import SentenceMarking, blocks_for, encode_block
from lmtools.runtime.kernels import Doubles, Floats, Ids
from lmtools.runtime.parallel import ordered_map, using_jobs
from lmtools.segmenting.tokenised import Lang
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.scoring import BREAK, START, Scores, stream_map
from lmtools.text.sources import Text, text_name
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import ABSENT

log = logging.getLogger(__name__)


class _Part:
    """One model, seen through the mixture's vocabulary."""

    def __init__(self, model: LanguageModel, ids: Ids, share: Doubles, unk: int) -> None:
        self.model, self.ids, self.share = model, ids, share
        self.to_model = stream_map(ids, len(share))
        shared = np.append(self.to_model[: len(share)] == ABSENT, [False] * -BREAK)
        self.factor = np.where(shared, np.append(share, [0] * -BREAK), 1.0)
        """By stream entry: the share of the model's own probability that the word gets."""
        if unk != ABSENT:
            self.factor[[unk, ABSENT]] = share[unk]

    def score(self, stream: Ids) -> tuple[Doubles, Scores]:
        scores = self.model.score_ids(self.to_model[stream])
        return np.exp(scores.log10_prob * np.log(10)) * self.factor[stream], scores

    def distribution(self, history: Ids) -> Doubles:
        own, unk = self.model.distribution(self.to_model[history]), self.model.vocabulary.unk
        prob = np.zeros(len(self.share))
        prob[self.ids] = own
        if unk != ABSENT:
            prob[self.ids[unk]] = 0
            prob += own[unk] * self.share
        return prob

    def draw(self, histories: Ids, rng: np.random.Generator) -> Ids:
        own = self.model.draw(self.to_model[histories], rng)
        words, unknown = self.ids[own], own == self.model.vocabulary.unk
        if unknown.any():
            words[unknown] = rng.choice(len(self.share), np.count_nonzero(unknown), p=self.share)
        return words


class Mixture(LanguageModel):
    """P(w|h) = Σ `weights`ᵢ · Pᵢ(w|h). A model's unknown word also covers the words that only the others know."""

    def __init__(
        self, models: Sequence[LanguageModel], weights: Sequence[float] | None = None, *, force: bool = False
    ) -> None:
        self.models, self.weights = list(models), normalised_weights(weights, len(models))
        self.order = max(model.order for model in models)
        self.record = common_record([model.record for model in models], force=force)
        unk = common_unknown_word([model.vocabulary for model in models])
        self.vocabulary, ids = Vocabulary.union([model.vocabulary for model in models], unk, one_unknown=True)
        unigrams = [model.distribution(np.array([BREAK], np.int32)) for model in models]
        self._parts = [
            _Part(*part, self.vocabulary.unk)
            for part in zip(models, ids, unknown_shares(self.vocabulary, ids, unigrams), strict=True)
        ]

    @property
    def memory(self) -> int:
        return max(model.memory for model in self.models)

    def score_ids(self, stream: Ids) -> Scores:
        prob, matched = np.zeros(len(stream)), np.zeros(len(stream), np.uint8)
        for part, weight in zip(self._parts, self.weights, strict=True):
            part_prob, scores = part.score(stream)
            prob += weight * part_prob
            np.maximum(matched, scores.matched_order, out=matched)
        log10_prob: Floats = np.log10(np.maximum(prob, 1e-100)).astype(np.float32)
        log10_prob[stream <= START] = 0
        return Scores(log10_prob, matched)

    def distribution(self, history: Ids) -> Doubles:
        prob: Doubles = self.weights @ np.stack([part.distribution(history) for part in self._parts])
        return prob

    def draw(self, histories: Ids, rng: np.random.Generator) -> Ids:
        chosen, words = (
            rng.choice(len(self._parts), len(histories), p=self.weights),
            np.empty(len(histories), np.int32),
        )
        for index, part in enumerate(self._parts):
            words[chosen == index] = part.draw(histories[chosen == index], rng)
        return words

    def word_table(self) -> BackoffTable:
        return self._merged

    @cached_property
    def _merged(self) -> BackoffTable:
        from lmtools.merging.merging import merge  # Scoring with a mixture needs none of its kernels.

        return merge(self.models, method="linear", weights=self.weights.tolist(), force=True).table

    def with_table(self, table: BackoffTable) -> Model:
        return Model(table)

    def tune(self, text: Text, *, lang: Lang = None, encoding: str = "utf-8") -> None:
        """Set the weights that make a held-out text likeliest, leaving out its OOVs."""

        def probabilities(block: bytes) -> Doubles:
            stream = encode_block(self, block, SentenceMarking())[1].ids
            scored = (stream > START) & ~self.is_oov(stream)
            return np.stack([part.score(stream)[0][scored] for part in self._parts])

        blocks = ordered_map(probabilities, blocks_for(self, text, lang, encoding))
        prob = np.concatenate([np.empty((len(self._parts), 0)), *blocks], axis=1)
        if prob.size == 0:
            raise FormatError(f"{text_name(text)}: there are no words to tune on")
        self.weights = likeliest_weights(prob)


def mix(
    models: Sequence[ModelSource],
    *,
    weights: Sequence[float] | None = None,
    tune: Text | None = None,
    force: bool = False,
    lang: Lang = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> Mixture:
    """Mix two or more models, or model files, with given weights or with those that suit the text `tune`."""
    if not isinstance(models, list | tuple) or len(models) < 2:
        raise UsageError(
            "a mixture takes two or more models, as in: lmtools ppl a.arpa test.txt --mix b.arpa"
        )
    if weights is not None and tune is not None:
        raise UsageError("give --weights or --tune, not both")
    normalised_weights(weights, len(models))
    with using_jobs(jobs):
        mixture = Mixture([as_model(model, encoding) for model in models], weights, force=force)
        if tune is not None:
            mixture.tune(tune, lang=lang, encoding=encoding)
            log.info(f"tuned: --weights {weights_flag(mixture.weights)}")
    return mixture
