"""palmkit's distant bigram, which only evallm can use."""

import numpy as np

from lmtools.errors import LmtoolsError
from lmtools.formats.stored import StoredModel
from lmtools.model.language_model import LanguageModel
from lmtools.model.ngram_model import Model
from lmtools.runtime.kernels import Doubles, Ids
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.scoring import BREAK, Scores, States


class DistantBigram(LanguageModel):
    """Predicts each word from the one that stands `distance` + 1 places before it."""

    def __init__(self, table: BackoffTable, distance: int) -> None:
        self._bigram, self.distance = Model(table), distance
        self.vocabulary, self.order, self.record = table.vocabulary, distance + 2, table.record
        self.entries, self.history_length, self.state_width = self._bigram.entries, distance + 1, distance + 1

    def _advance(self, states: States, words: Ids) -> tuple[Scores, States]:
        """A state holds the bigram's state after each of the last words, the oldest first."""
        scores, newest = self._bigram.advance(states[:, :1], words)
        return scores, np.hstack([states[:, 1:], newest]) * (words != BREAK)[:, None]

    def _score_ids(self, stream: Ids) -> Scores:
        span, breaks = self.distance + 1, np.cumsum(stream == BREAK)
        triples = np.full((len(stream), 3), BREAK, np.int32)
        triples[span:, 1] = np.where(breaks[span:] == breaks[:-span], stream[:-span], BREAK)
        triples[:, 2] = stream
        log10_prob, matched_order = self._bigram.score_ids(triples.ravel())
        return Scores(log10_prob[2::3], matched_order[2::3])

    def _distribution(self, history: Ids) -> Doubles:
        window = np.append(np.full(self.order, BREAK, np.int32), history)[-self.distance - 1 :]
        return self._bigram.distribution(
            window[:1] if (window != BREAK).all() else np.array([BREAK], np.int32)
        )

    def _draw(self, histories: Ids, rng: np.random.Generator) -> Ids:
        return self._bigram.draw(histories[:, : max(histories.shape[1] - self.distance, 1)], rng)

    @property
    def table(self) -> BackoffTable:
        return self._bigram.table

    def with_table(self, table: BackoffTable) -> "DistantBigram":
        return DistantBigram(table, self.distance)

    def word_table(self) -> BackoffTable:
        raise LmtoolsError(
            "a distant bigram has no n-gram form; mix it in evallm, as in 'a.arpa*0.8,d.arpa*0.2'"
        )

    def stored(self) -> StoredModel:
        return StoredModel(self._bigram.stored().rows, distance=self.distance)
