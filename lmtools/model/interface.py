"""What each kind of model must supply. None of it has a default, so a wrapper cannot forget a part."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import final

import numpy as np

from lmtools.errors import UsageError
from lmtools.model.entries import Entries, as_ids
from lmtools.runtime.kernels import Doubles, Ids
from lmtools.table.backoff_table import BACKWARD, DIRECTION_KEY
from lmtools.table.scoring import Scores, States
from lmtools.text.vocabulary import Vocabulary


class Predictor(ABC):
    """A distribution over the next word, in terms of ids. `LanguageModel` builds all that takes text on it."""

    vocabulary: Vocabulary
    order: int
    record: Mapping[str, str]
    """How the model was made."""
    entries: Entries
    """How tokens become the numbers that the methods take."""
    history_length: int
    """How many earlier words can matter, not counting transparent ones."""
    state_width: int
    """How many integers a state has. A state of zeros is the empty history."""

    @final
    def advance(self, states: States, words: Ids) -> tuple[Scores, States]:
        """Score each entry of `words` in its own state, and give the states after them.

        States are minimal: they hold only what can affect later words, so a decoder can join equal ones.
        """
        words, states = self.entries.checked(words), as_ids(states, 2)
        if states.shape != (len(words), self.state_width):
            raise UsageError(
                "give a state of this model for each word, as `start_states` and `advance` return them"
            )
        return self._advance(states, words)

    @final
    def score_ids(self, stream: Ids) -> Scores:
        """Score each entry of a stream after those before it."""
        return self._score_ids(self.entries.checked(stream))

    @final
    def distribution(self, history: Ids) -> Doubles:
        """The probability of each word of `vocabulary` after a stream. That of `<s>` is zero."""
        return self._distribution(self.entries.checked(history))

    @final
    def draw(self, histories: Ids, rng: np.random.Generator) -> Ids:
        """A random next word for each row of `histories`, which holds the last `history_length` entries."""
        histories = as_ids(histories, 2)
        self.entries.checked(histories.ravel())
        return self._draw(histories, rng)

    # Each kind of model supplies these four. Their arguments have been checked, so kernels can index with them.

    @abstractmethod
    def _advance(self, states: States, words: Ids) -> tuple[Scores, States]: ...

    @abstractmethod
    def _score_ids(self, stream: Ids) -> Scores: ...

    @abstractmethod
    def _distribution(self, history: Ids) -> Doubles: ...

    @abstractmethod
    def _draw(self, histories: Ids, rng: np.random.Generator) -> Ids: ...

    @cached_property
    def is_backward(self) -> bool:
        """Whether the record says that the model predicts each word from those after it."""
        return self.record.get(DIRECTION_KEY) == BACKWARD
