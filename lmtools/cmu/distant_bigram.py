"""palmkit's distant bigram, which only evallm can use."""

import numpy as np

from lmtools.errors import LmtoolsError
from lmtools.formats.stored import StoredModel
from lmtools.model.ngram_model import Model
from lmtools.runtime.kernels import Doubles, Ids
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.scoring import BREAK, Scores


class DistantBigram(Model):
    """Predicts each word from the one that stands `distance` + 1 places before it."""

    def __init__(self, table: BackoffTable, distance: int) -> None:
        super().__init__(table)
        self.distance, self.order = distance, distance + 2

    def score_ids(self, stream: Ids) -> Scores:
        span, breaks = self.distance + 1, np.cumsum(stream == BREAK)
        triples = np.full((len(stream), 3), BREAK, np.int32)
        triples[span:, 1] = np.where(breaks[span:] == breaks[:-span], stream[:-span], BREAK)
        triples[:, 2] = stream
        log10_prob, matched_order = super().score_ids(triples.ravel())
        return Scores(log10_prob[2::3], matched_order[2::3])

    def distribution(self, history: Ids) -> Doubles:
        window = np.append(np.full(self.order, BREAK, np.int32), history)[-self.distance - 1 :]
        return super().distribution(window[:1] if (window != BREAK).all() else np.array([BREAK], np.int32))

    def draw(self, histories: Ids, rng: np.random.Generator) -> Ids:
        return super().draw(histories[:, : max(histories.shape[1] - self.distance, 1)], rng)

    def word_table(self) -> BackoffTable:
        raise LmtoolsError(
            "a distant bigram has no n-gram form; mix it in evallm, as in 'a.arpa*0.8,d.arpa*0.2'"
        )

    def stored(self) -> StoredModel:
        return StoredModel(super().stored().rows, distance=self.distance)
