"""The weights that join a language model to a speech model, and the search for the best ones."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

from lmtools.errors import UsageError
from lmtools.runtime import progress
from lmtools.speech.error_rates import wer

log = logging.getLogger(__name__)

_PULL = 0.3
"""Tuning counts this many errors for each squared step from its start, so that it does not chase chance."""


@dataclass(frozen=True)
class Weights:
    """A text scores ln P(speech) + `alpha` · ln P(text) + `beta` · its number of words."""

    alpha: float = 0.8
    beta: float = -3.5
    oov_rate: float = 0.02
    """The probability of all the words that the model lacks, which share it by their spellings."""

    def __post_init__(self) -> None:
        if not (0 <= self.alpha <= 1e4 and abs(self.beta) <= 1e6 and 0 <= self.oov_rate <= 1):
            raise UsageError(
                "--alpha runs from 0 to 10,000, --beta is a number and --oov-rate runs from 0 to 1, "
                "as in --alpha 0.8 --beta -3.5 --oov-rate 0.02"
            )

    @classmethod
    def usual(cls, is_unspaced: bool) -> "Weights":
        """The defaults. Where text has no spaces, a token is often one character, and needs no penalty."""
        return cls(beta=0.0) if is_unspaced else cls()

    @property
    def log_oov_rate(self) -> float:
        return math.log(self.oov_rate) if self.oov_rate else -1e4

    def with_given(self, given: Mapping[str, float | None]) -> "Weights":
        return replace(self, **{name: float(value) for name, value in given.items() if value is not None})

    def flags(self) -> str:
        return f"--alpha {self.alpha:g} --beta {self.beta:g} --oov-rate {self.oov_rate:g}"

    def moved(self, steps: tuple[int, ...]) -> "Weights":
        """Some steps away along each weight. The values are short, so that `flags` repeats them exactly."""
        alpha, oov_rate = self.alpha * 1.2 ** steps[0], self.oov_rate * 4.0 ** steps[2]
        values = min(alpha, 1e4), self.beta + self.alpha / Weights.alpha * steps[1], min(oov_rate, 1)
        return Weights(*(float(f"{value:.3g}") for value in values))


def check_tuning(tune: object, transcripts: object, example: str) -> None:
    if (tune is None) != (transcripts is None):
        raise UsageError(
            f"--tune and --transcripts go together, as in --tune {example} --transcripts dev.text"
        )


def fewest_errors(
    transcribe: Callable[[Weights], Mapping[str, str]],
    truth: Mapping[str, str],
    starts: Sequence[Weights],
    given: Mapping[str, float | None],
    *,
    by_character: bool,
) -> Weights:
    """Walk from the best of `starts` to the weights that make the fewest errors. Those that are `given` stay."""

    @cache
    def errors(weights: Weights) -> tuple[int, float]:
        result = wer(
            truth, transcribe(weights), unit="char" if by_character else "word", ignore_punctuation=True
        )
        advance(1)
        return result.errors, result.rate

    def weights_at(steps: tuple[int, ...]) -> Weights:
        return start.moved(steps).with_given(given)

    def cost(steps: tuple[int, ...]) -> float:
        return errors(weights_at(steps))[0] + _PULL * sum(step * step for step in steps)

    along_one = [
        tuple(size * (axis == moved) for axis in range(3)) for moved in range(3) for size in (-3, -1, 1, 3)
    ]
    moves = [(0, 0, 0), *along_one, *((alpha, beta, 0) for alpha, beta in product((-1, 1), repeat=2))]
    place, previous = moves[0], None
    with progress.task("Tuning") as advance:
        start = min(starts, key=lambda one: errors(one.moved(place).with_given(given)))
        while place != previous:
            nearby = [tuple(map(sum, zip(place, move, strict=True))) for move in moves]
            place, previous = min(nearby, key=cost), place
        best, (_, before) = weights_at(place), errors(starts[0].moved(moves[0]).with_given(given))
    log.info(f"tuned: {best.flags()} ({errors(best)[1]:.2%} errors, from {before:.2%})")
    return best
