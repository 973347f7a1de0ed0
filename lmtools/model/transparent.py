"""Transparent words, as in Julius: fillers are scored, but later words are predicted as if they were not there."""

import numpy as np
from numpy.typing import NDArray

from lmtools.errors import UsageError
from lmtools.model.language_model import LanguageModel
from lmtools.runtime.kernels import Doubles, Flags, Ids, S
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.scoring import BREAK, Scores, stream_map
from lmtools.text.vocabulary import BOS, EOS, Vocabulary
from lmtools.text.word_lists import WordList, read_word_list


class Transparent(LanguageModel):
    """A model with transparent words. One that the model lacks is still an OOV, and is still skipped."""

    def __init__(self, model: LanguageModel, words: WordList, *, encoding: str = "utf-8") -> None:
        fillers = Vocabulary.of(set(read_word_list(words, encoding)) - {BOS, EOS})
        self._model, self.order, self.record = model, model.order, model.record
        self.vocabulary, (self._own_ids, filler_ids) = Vocabulary.union(
            [model.vocabulary, fillers], model.vocabulary.unk_word
        )
        self._to_model = stream_map(self._own_ids, len(self.vocabulary))
        self._is_context = np.ones(len(self._to_model), bool)
        self._is_context[filler_ids] = False

    @property
    def memory(self) -> int:
        return self._model.memory

    def is_context(self, stream: Ids) -> Flags:
        return self._is_context[stream]

    def is_oov(self, stream: Ids) -> Flags:
        return self._model.is_oov(self._to_model[stream])

    def score_ids(self, stream: Ids) -> Scores:
        """Score the stream without its fillers, and then each filler after a copy of its history."""
        solid, stream = self.is_context(stream), self._to_model[stream]
        width = self.memory + 1
        padded = np.concatenate([np.full(width, BREAK, np.int32), stream[solid]])
        windows = padded[np.cumsum(solid)[~solid, None] + np.arange(width)]
        windows = np.column_stack([windows, stream[~solid]])
        of_solid, of_windows = self._model.score_ids(padded), self._model.score_ids(windows.ravel())

        def together(solid_values: NDArray[S], window_values: NDArray[S]) -> NDArray[S]:
            values = np.empty(len(stream), solid_values.dtype)
            values[solid], values[~solid] = solid_values[width:], window_values[width :: width + 1]
            return values

        return Scores(together(of_solid[0], of_windows[0]), together(of_solid[1], of_windows[1]))

    def distribution(self, history: Ids) -> Doubles:
        prob = np.zeros(len(self.vocabulary))
        prob[self._own_ids] = self._model.distribution(self._to_model[history[self.is_context(history)]])
        return prob

    def draw(self, histories: Ids, rng: np.random.Generator) -> Ids:
        return self._own_ids[self._model.draw(self._to_model[histories], rng)]

    def word_table(self) -> BackoffTable:
        raise UsageError("a model file cannot hold transparent words; use the model that they were added to")

    def with_table(self, table: BackoffTable) -> LanguageModel:
        return self._model.with_table(table)
