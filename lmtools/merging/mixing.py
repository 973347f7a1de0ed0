"""`mix`: a linear mixture at query time, of any kinds of model."""

import logging
from collections.abc import Iterable, Sequence

import numpy as np

from lmtools.errors import FormatError, UsageError
from lmtools.loading.loading import ModelSource, as_model
from lmtools.merging.combining import Placement, common_unknown_word, normalised_weights, place_words
from lmtools.merging.compatibility import common_record
from lmtools.merging.mixture_weights import likeliest_weights, weights_flag
from lmtools.model.entries import Entries
from lmtools.model.language_model import LanguageModel
from lmtools.model.ngram_model import Model
from lmtools.model.text_scores import SentenceMarking, blocks_for, encode_block
from lmtools.runtime.kernels import Doubles, Floats, Ids
from lmtools.runtime.parallel import ordered_map, using_jobs
from lmtools.segmenting.tokenised import Lang
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.scoring import BREAK, START, Scores, States
from lmtools.text.sources import Text, text_name, with_layout
from lmtools.text.vocabulary import Vocabulary
from lmtools.text.word_table import ABSENT

log = logging.getLogger(__name__)

_MAX_FILLERS = 32
"""How many fillers a history has room for, when they are transparent to only some of the models."""


class _Part:
    """One model, seen through the mixture's entries."""

    def __init__(self, model: LanguageModel, placement: Placement, entries: Entries) -> None:
        self.model, self._placement = model, placement
        words = np.full(len(entries.vocabulary), ABSENT, np.int32)
        words[placement.ids] = np.arange(len(placement.ids))
        self.to_model = entries.translation(model.entries, words)
        self._factor = np.ones(len(self.to_model))
        """For each entry, the part of the model's own probability that it gets."""
        lacking = np.flatnonzero(model.entries.is_oov(words))
        self._factor[lacking] = placement.share[lacking]
        if (unk := entries.vocabulary.unk) != ABSENT:
            every_entry = np.r_[: entries.size, BREAK:0]  # The negative ones index from the end.
            self._factor[entries.is_oov(every_entry)] = placement.share[unk]

    def prob(self, entries: Ids, own_scores: Scores) -> Doubles:
        prob: Doubles = np.exp(own_scores.log10_prob * np.log(10)) * self._factor[entries]
        return prob

    def score_ids(self, stream: Ids) -> Scores:
        return self.model.score_ids(self.to_model[stream])

    def distribution(self, history: Ids) -> Doubles:
        return self._placement.spread(self.model.distribution(self.to_model[history]))

    def draw(self, histories: Ids, rng: np.random.Generator) -> Ids:
        own, (ids, unk, share) = self.model.draw(self.to_model[histories], rng), self._placement
        words, unknown = ids[own], own == unk
        if unknown.any():
            words[unknown] = rng.choice(len(share), np.count_nonzero(unknown), p=share)
        return words


def _common_entries(vocabulary: Vocabulary, parts: Sequence[Entries], ids: Sequence[Ids]) -> Entries:
    """A word is unlisted if no model lists it, and transparent if every model skips it."""
    listed, skipped = np.zeros((2, len(vocabulary)), np.int32)
    for part, part_ids in zip(parts, ids, strict=True):
        listed[np.delete(part_ids, part.unlisted)] += 1
        skipped[part_ids[part.transparent]] += 1
    tag_sets = [part.tags for part in parts if part.tags]
    tags = (
        Vocabulary.union(tag_sets, common_unknown_word(tag_sets), one_unknown=True)[0] if tag_sets else None
    )
    words = np.arange(len(vocabulary), dtype=np.int32)
    return Entries(vocabulary, tags, words[listed == 0], words[skipped == len(parts)])


class Mixture(LanguageModel):
    """P(w|h) = Σ `weights`ᵢ · Pᵢ(w|h). A model's unknown word also covers the words that only the others know."""

    def __init__(
        self, models: Sequence[LanguageModel], weights: Sequence[float] | None = None, *, force: bool = False
    ) -> None:
        self.models, self.weights = list(models), normalised_weights(weights, len(models))
        self.order = max(model.order for model in models)
        vocabularies = [model.vocabulary for model in models]
        self.record = common_record(models, force=force)
        self.vocabulary, ids = Vocabulary.union(
            vocabularies, common_unknown_word(vocabularies), one_unknown=True
        )
        self.entries = _common_entries(self.vocabulary, [model.entries for model in models], ids)
        unigrams = [model.distribution(np.array([BREAK], np.int32)) for model in models]
        placements = place_words(self.vocabulary, vocabularies, ids, unigrams)
        self._parts = [_Part(*pair, self.entries) for pair in zip(models, placements, strict=True)]
        disagree = any(len(model.entries.transparent) > len(self.entries.transparent) for model in models)
        self.history_length = max(model.history_length for model in models) + _MAX_FILLERS * disagree
        self.state_width = sum(model.state_width for model in models)
        self._merged: tuple[list[float], BackoffTable] | None = None

    def __repr__(self) -> str:
        parts = (f"{weight:.3g} * {model!r}" for weight, model in zip(self.weights, self.models, strict=True))
        return f"<Mixture: {' + '.join(parts)}>"

    def _advance(self, states: States, words: Ids) -> tuple[Scores, States]:
        """A state is the models' states, side by side."""
        scores, after, start = [], np.empty_like(states), 0
        for part in self._parts:
            own = slice(start, start := start + part.model.state_width)
            own_scores, after[:, own] = part.model.advance(states[:, own], part.to_model[words])
            scores.append(own_scores)
        return self._mixed(words, scores), after

    def _score_ids(self, stream: Ids) -> Scores:
        return self._mixed(stream, (part.score_ids(stream) for part in self._parts))

    def _mixed(self, entries: Ids, of_parts: Iterable[Scores]) -> Scores:
        prob, matched = np.zeros(len(entries)), np.zeros(len(entries), np.uint8)
        for part, weight, scores in zip(self._parts, self.weights, of_parts, strict=True):
            prob += weight * part.prob(entries, scores)
            np.maximum(matched, scores.matched_order, out=matched)
        log10_prob: Floats = np.log10(np.maximum(prob, 1e-100)).astype(np.float32)
        log10_prob[entries <= START] = 0
        return Scores(log10_prob, matched)

    def _distribution(self, history: Ids) -> Doubles:
        prob: Doubles = self.weights @ np.stack([part.distribution(history) for part in self._parts])
        return prob

    def _draw(self, histories: Ids, rng: np.random.Generator) -> Ids:
        chosen = rng.choice(len(self._parts), len(histories), p=self.weights)
        words = np.empty(len(histories), np.int32)
        for index, part in enumerate(self._parts):
            words[chosen == index] = part.draw(histories[chosen == index], rng)
        return words

    def word_table(self) -> BackoffTable:
        from lmtools.merging.merging import merge  # Scoring with a mixture needs none of its kernels.

        weights = np.asarray(self.weights).tolist()
        if self._merged is None or self._merged[0] != weights:
            self._merged = weights, merge(self.models, method="linear", weights=weights, force=True).table
        return self._merged[1]

    def with_table(self, table: BackoffTable) -> Model:
        return Model(table)

    def tune(
        self,
        text: Text,
        *,
        lang: Lang = None,
        field: str | None = None,
        input_format: str | None = None,
        encoding: str = "utf-8",
    ) -> None:
        """Set the weights that make a held-out text likeliest, leaving out its OOVs."""
        text = with_layout(text, field, input_format)

        def probabilities(block: bytes) -> Doubles:
            stream = encode_block(self, block, SentenceMarking())[1].ids
            scored = (stream > START) & ~self.entries.is_oov(stream)
            return np.stack([part.prob(stream, part.score_ids(stream))[scored] for part in self._parts])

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
    field: str | None = None,
    input_format: str | None = None,
    encoding: str = "utf-8",
    jobs: int | None = None,
) -> Mixture:
    """Mix two or more models, or model files, with given weights or with those that suit the text `tune`."""
    tune = None if tune is None else with_layout(tune, field, input_format)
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
