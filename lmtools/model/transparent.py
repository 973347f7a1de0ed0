"""Transparent words, as in Julius: fillers are scored, but later words are predicted as if they were not there."""

import numpy as np

from lmtools.errors import UsageError
from lmtools.model.entries import Entries
from lmtools.model.language_model import LanguageModel
from lmtools.runtime.kernels import Doubles, Ids
from lmtools.segmenting.casing import in_recorded_case
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.scoring import BREAK, Scores, States
from lmtools.text.tokens import scan
from lmtools.text.vocabulary import BOS, EOS, Vocabulary
from lmtools.text.word_lists import WordList, read_word_list


class Transparent(LanguageModel):
    """A model with transparent words. One that the model lacks is still an OOV, and is still skipped."""

    def __init__(self, model: LanguageModel, words: WordList, *, encoding: str = "utf-8") -> None:
        listed = in_recorded_case(read_word_list(words, encoding), model.record)
        fillers, inner = Vocabulary.of(set(listed) - {BOS, EOS}), model.entries
        self._model, self.order, self.record = model, model.order, model.record
        self.history_length, self.state_width = model.history_length, model.state_width
        self.vocabulary, (self._own_ids, filler_ids) = Vocabulary.union(
            [model.vocabulary, fillers], model.vocabulary.unk_word
        )
        in_model = inner.of_tokens(scan(self.vocabulary.spelling()))
        unlisted = filler_ids[inner.is_oov(in_model[filler_ids])]
        self.entries = Entries(
            self.vocabulary,
            inner.tags,
            np.union1d(unlisted, self._own_ids[inner.unlisted]),
            np.union1d(filler_ids, self._own_ids[inner.transparent]),
        )
        self._to_model = self.entries.translation(inner, in_model)

    def __repr__(self) -> str:
        return f"<Transparent: {len(self.entries.transparent):,} fillers in {self._model!r}>"

    def _advance(self, states: States, words: Ids) -> tuple[Scores, States]:
        scores, after = self._model.advance(states, self._to_model[words])
        return scores, np.where(self.entries.is_context(words)[:, None], after, states)

    def _score_ids(self, stream: Ids) -> Scores:
        """Score the stream without its fillers, and then each filler after a copy of its history."""
        is_context, stream = self.entries.is_context(stream), self._to_model[stream]
        width = self.history_length + 1
        without_fillers = np.concatenate([np.full(width, BREAK, np.int32), stream[is_context]])
        histories = without_fillers[np.cumsum(is_context)[~is_context, None] + np.arange(width)]
        of_words = self._model.score_ids(without_fillers)
        of_fillers = self._model.score_ids(np.column_stack([histories, stream[~is_context]]).ravel())
        scores = Scores.empty(len(stream))
        scores.log10_prob[is_context] = of_words.log10_prob[width:]
        scores.matched_order[is_context] = of_words.matched_order[width:]
        scores.log10_prob[~is_context] = of_fillers.log10_prob[width :: width + 1]
        scores.matched_order[~is_context] = of_fillers.matched_order[width :: width + 1]
        return scores

    def _distribution(self, history: Ids) -> Doubles:
        prob, history = np.zeros(len(self.vocabulary)), history[self.entries.is_context(history)]
        prob[self._own_ids] = self._model.distribution(self._to_model[history])
        return prob

    def _draw(self, histories: Ids, rng: np.random.Generator) -> Ids:
        is_filler = np.isin(histories, self.entries.transparent)
        if is_filler.any():  # A mixture keeps the fillers that its other models need. They move to the front.
            to_front = np.argsort(~is_filler, kind="stable")
            histories = np.take_along_axis(np.where(is_filler, BREAK, histories), to_front, 1)
        return self._own_ids[self._model.draw(self._to_model[histories], rng)]

    def word_table(self) -> BackoffTable:
        raise UsageError("a model file cannot hold transparent words; use the model that they were added to")

    def with_table(self, table: BackoffTable) -> LanguageModel:
        return self._model.with_table(table)
