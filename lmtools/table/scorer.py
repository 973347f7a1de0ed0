"""What a word model needs from the place where its n-grams are kept."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Protocol

import numpy as np

from lmtools.runtime.kernels import Ids, bound
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.scoring import Scores, ScoringArrays, States, advance_contexts, minimal_step, score_ids
from lmtools.text.vocabulary import Vocabulary

ADVANCE_EXAMPLES = (
    np.empty((0, 1), np.int32),
    np.empty(0, np.int32),
    Scores.empty(0),
    np.empty((0, 1), np.int32),
)
"""The types of the states, words, scores and next states that a kernel for `advance` is called with."""


class Scorer(Protocol):
    """N-grams that can be scored where they lie, even if listing them is slow. `Predictor` describes the methods."""

    vocabulary: Vocabulary
    counts: list[int]
    record: Mapping[str, str]
    state_width: int

    def score_ids(self, stream: Ids) -> Scores: ...

    def advance(self, states: States, words: Ids) -> tuple[Scores, States]: ...

    @property
    def step(self) -> Callable[[int, int], tuple[float, int, int]]:
        """`advance` for one entry. A state is the integer whose bytes are a row of `States`."""

    def table(self) -> BackoffTable:
        """All the n-grams. Scoring never calls this."""


class TableScorer:
    """Scores with a table. A state is the row of a context."""

    state_width = 1

    def __init__(self, table: BackoffTable, verify: Callable[[], None] = lambda: None) -> None:
        """`verify` refuses a damaged table. Scoring is safe without it."""
        self._table, self._verify = table, verify
        self.vocabulary, self.counts, self.record = table.vocabulary, table.trie.counts, table.record

    @cached_property
    def arrays(self) -> ScoringArrays:
        return ScoringArrays.of(self._table)

    def score_ids(self, stream: Ids) -> Scores:
        return score_ids(self.arrays, stream)

    def advance(self, states: States, words: Ids) -> tuple[Scores, States]:
        scores, after = Scores.empty(len(words)), states.copy()
        self._advance(states, words, scores, after)
        return scores, after

    @cached_property
    def _advance(self) -> Callable[..., None]:
        return bound(advance_contexts, [self.arrays], ADVANCE_EXAMPLES)

    @cached_property
    def step(self) -> Callable[[int, int], tuple[float, int, int]]:
        return bound(minimal_step, [self.arrays], [0, 0])

    def table(self) -> BackoffTable:
        self._verify()
        return self._table
