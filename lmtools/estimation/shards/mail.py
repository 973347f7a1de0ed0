"""How tasks exchange data. Each shard of each order has boxes; a task reads its own and posts to any."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
R = TypeVar("R")


class Box(Enum):
    TEXT = auto()
    """A batch of the input. Its order is 0."""
    TALLIES = auto()
    """N-grams to be added up, from the input and from the order above."""
    LINKS = auto()
    """Which rows the order above has as suffixes."""
    NGRAMS = auto()
    """The words of the rows that are kept."""
    COUNTS = auto()
    LOWER = auto()
    """The probabilities of the rows' suffixes, from the order below."""
    PROBS = auto()
    CONTEXTS = auto()
    """Back-off weights from the order above, by the words of their contexts."""
    BACKOFFS = auto()
    """The same, by row."""


class Address(NamedTuple):
    box: Box
    order: int
    shard: int


@dataclass(frozen=True)
class Mail:
    """One task's view of the boxes. The letters in a box come in no particular order."""

    order: int
    shard: int
    letters: Callable[[Address], Iterator[Any]]
    post: Callable[[Address, Any], None]

    def read(self, box: Box) -> Iterator[Any]:
        return self.letters(Address(box, self.order, self.shard))

    def only(self, box: Box) -> Any:
        """The one letter of a box."""
        (letter,) = self.read(box)
        return letter

    def keep(self, box: Box, letter: Any) -> None:
        """Post to a later task of this shard."""
        self.post(Address(box, self.order, self.shard), letter)


class Runner(ABC):
    """Runs tasks and holds their mail: in turn and on disk, or at once and on a cluster."""

    @abstractmethod
    def run(
        self,
        work: Callable[[Mail, T], R],
        order: int,
        tasks: Iterable[tuple[int, T]],
        takes: Sequence[Box] = (),
        reads: Sequence[Box] = (),
    ) -> Iterator[R]:
        """Call `work` for each shard and its argument, and yield the small results in order.

        The boxes that a task `takes` are emptied; those that it `reads` are not.
        """

    @abstractmethod
    def export(
        self,
        pieces: Callable[[Mail], Iterable[T]],
        render: Callable[[T], R],
        orders: range,
        reads: Sequence[Box],
    ) -> Iterator[R]:
        """Render each piece of each shard with mail in `reads[0]`. Yield the results by order and shard."""

    @abstractmethod
    def addresses(self) -> Iterable[Address]:
        """The boxes that hold mail."""

    @abstractmethod
    def close(self) -> None:
        """Drop all mail."""

    def shards(self, box: Box, order: int) -> list[int]:
        """The shards that have mail in a box, in order."""
        return sorted(address.shard for address in self.addresses() if address[:2] == (box, order))


def narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """Numbers from zero up, in the smallest type that holds them."""
    return values.astype(np.min_scalar_type(values.max(initial=0)), copy=False)
