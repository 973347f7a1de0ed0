"""The names of the `kenlm` module, so that `import lmtools as kenlm` runs programs that were written for it."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from enum import IntEnum
from functools import total_ordering
from typing import NamedTuple


class LoadMethod(IntEnum):
    """KenLM's ways to load a binary file. Whichever is chosen, lmtools maps the file."""

    LAZY = 0
    POPULATE_OR_LAZY = 1
    POPULATE_OR_READ = 2
    READ = 3
    PARALLEL_READ = 4


class ARPALoadComplain(IntEnum):
    """When KenLM advises building a binary file. lmtools never does."""

    ALL = 0
    EXPENSIVE = 1
    NONE = 2


@dataclass
class Config:
    """KenLM's settings for loading. `Model` accepts them, and none of them changes a score."""

    load_method: int = LoadMethod.POPULATE_OR_READ
    show_progress: bool = True
    arpa_complain: int = ARPALoadComplain.ALL


class FullScoreReturn(NamedTuple):
    """A word's log10 probability, the order of the n-gram that matched, and whether the word is an OOV."""

    log_prob: float
    ngram_length: int
    oov: bool


@total_ordering
class State:
    """A history that `BaseScore` writes into. A new one is empty, and equal ones give later words equal scores."""

    __slots__ = ("value",)

    def __init__(self, value: Hashable = 0) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self.value == other.value

    def __lt__(self, other: "State") -> bool:
        return repr(self.value) < repr(other.value)

    def __hash__(self) -> int:
        return hash(self.value)


class KenlmMethods(ABC):
    """KenLM's methods for scoring a word at a time."""

    @abstractmethod
    def begin(self, bos: bool = True) -> Hashable: ...

    @abstractmethod
    def full_step(self, state: Hashable, word: str) -> tuple[float, int, Hashable]: ...

    @abstractmethod
    def __contains__(self, word: str | bytes) -> bool: ...

    def BeginSentenceWrite(self, state: State) -> None:
        """Make a state that of the start of a sentence."""
        state.value = self.begin()

    def NullContextWrite(self, state: State) -> None:
        """Make a state the empty history."""
        state.value = self.begin(bos=False)

    def BaseScore(self, in_state: State, word: str, out_state: State) -> float:
        """The log10 probability of a word in one state. The other becomes the state after it."""
        log10_prob, _, out_state.value = self.full_step(in_state.value, word)
        return log10_prob

    def BaseFullScore(self, in_state: State, word: str, out_state: State) -> FullScoreReturn:
        """`BaseScore`, with the matched order and whether the word is an OOV."""
        log10_prob, order, out_state.value = self.full_step(in_state.value, word)
        return FullScoreReturn(log10_prob, order, word not in self)
