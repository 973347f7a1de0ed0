"""A back-off model as plain data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from lmtools.runtime.kernels import Flags, Floats, gather, inline, kernel
from lmtools.runtime.parallel import map_all, split
from lmtools.table.trie import ROOT, Trie
from lmtools.text.vocabulary import Vocabulary

LOG10_ZERO = -99.0
"""What ARPA files write for probability zero."""

SMALL_LOG10 = 0.01
"""Logarithms nearer to zero than this keep ten decimals, not six, so that 1 − p stays accurate."""

DIRECTION_KEY, BACKWARD = "direction", "backward"
"""The entry in the record of a model that predicts each word from those after it."""

_LOG10_E = math.log10(math.e)


@dataclass(frozen=True, eq=False)
class BackoffTable:
    """P(w|h) is the row (h, w) if it is listed, and otherwise backoff(h) · P(w|h without its first word)."""

    vocabulary: Vocabulary
    trie: Trie
    log10_prob: Floats
    """Per row."""
    log10_backoff: Floats
    """Per context. The root's is 0."""
    record: Mapping[str, str] = field(default_factory=dict)
    """How the model was made. ARPA files hold it as `# key: value` lines."""

    @classmethod
    def from_linear(
        cls, vocabulary: Vocabulary, trie: Trie, prob: Floats, backoff: Floats, record: Mapping[str, str]
    ) -> "BackoffTable":
        """A table of probabilities and back-off weights. It takes over both arrays."""
        prob, backoff = prob[: trie.size], backoff[: trie.context_count]
        prob[ROOT] = backoff[ROOT] = 1
        return cls(vocabulary, trie, to_log10(prob, ceiling=0), to_log10(backoff), record)

    @property
    def is_backward(self) -> bool:
        return self.record.get(DIRECTION_KEY) == BACKWARD

    def truncated(self, order: int) -> "BackoffTable":
        """The model of a lower order."""
        trie = self.trie.truncated(order)
        prob, backoff = self.log10_prob[: trie.size], self.log10_backoff[: trie.context_count]
        return replace(self, trie=trie, log10_prob=prob, log10_backoff=backoff)

    def select(self, keep: Flags) -> "BackoffTable":
        """The kept rows, as `Trie.select` takes them, with their values unchanged."""
        trie, old = self.trie.select(keep)
        prob, backoff = gather(self.log10_prob, old), gather(self.log10_backoff, old[: trie.context_count])
        return replace(self, trie=trie, log10_prob=prob, log10_backoff=backoff)


@inline
def _rounded(log10: float) -> float:
    scale = 1e6 if abs(log10) >= SMALL_LOG10 else 1e10
    return float(np.rint(log10 * scale) / scale + 0.0)


@kernel
def _natural_to_log10(values: Floats, ceiling: float) -> None:
    for i in range(len(values)):
        values[i] = _rounded(min(max(values[i] * _LOG10_E, LOG10_ZERO), ceiling))


def to_log10(values: Floats, ceiling: float = -LOG10_ZERO) -> Floats:
    """Take logarithms in place, rounded as ARPA files show them, so that saving a model loses nothing."""

    def convert(part: range) -> None:
        view = values[part.start : part.stop]
        with np.errstate(divide="ignore"):
            np.log(view, out=view)  # numpy vectorises log on more processors than log10.
        _natural_to_log10(view, float(ceiling))

    map_all(convert, split(range(len(values))))
    return values


def from_log10(values: Floats) -> Floats:
    """A new array of 10 ** values. `LOG10_ZERO` gives exactly zero."""
    linear = np.empty_like(values)

    def convert(part: range) -> None:
        view = linear[part.start : part.stop]
        np.multiply(np.minimum(values[part.start : part.stop], 38), np.float32(np.log(10)), out=view)
        np.exp(view, out=view)

    map_all(convert, split(range(len(values))))
    return linear


def in_range(log10_prob: Floats, log10_backoff: Floats) -> tuple[Floats, Floats]:
    """A file's values as a table holds them: within the usual limits, and with no negative zero."""
    zero = np.float32(0)
    return log10_prob.clip(LOG10_ZERO, 0) + zero, log10_backoff.clip(LOG10_ZERO, -LOG10_ZERO) + zero
