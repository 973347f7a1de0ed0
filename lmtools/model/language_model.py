"""What every kind of model can do, given that it can score a stream of word ids."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from lmtools.kernels import Ids
from lmtools.model.scoring import Scores
from lmtools.text.vocabulary import Vocabulary

DIRECTION_KEY = "direction"
BACKWARD = "backward"


class LanguageModel(ABC):
    """A distribution over the next word."""

    vocabulary: Vocabulary
    order: int
    record: Mapping[str, str]
    """How the model was made."""

    @abstractmethod
    def score_ids(self, stream: Ids) -> Scores:
        """Score a stream of ids in `vocabulary`, `ABSENT` for other words, and `START` and `BREAK`."""

    @property
    def is_backward(self) -> bool:
        """Whether the model predicts each word from those after it."""
        return self.record.get(DIRECTION_KEY) == BACKWARD
