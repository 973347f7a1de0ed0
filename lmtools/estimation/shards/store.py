"""How tasks hand data to later tasks.

A task works on one shard of one order. It reads what earlier tasks stored for that shard, and can store items for
any shard of any order.
"""

import os
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
R = TypeVar("R")


class Content(Enum):
    """The kinds of data that are stored for a shard."""

    TEXT = auto()
    """A batch of the input. Its order is 0."""
    TALLIES = auto()
    """N-grams to be added up, from the input and from the order above."""
    LINKS = auto()
    """For each shard of the order above, which of this shard's n-grams it sent as suffixes."""
    NGRAMS = auto()
    """The words of the rows that are kept."""
    COUNTS = auto()
    LOWER = auto()
    """The probabilities of the rows' suffixes, from the order below."""
    PROBS = auto()
    CONTEXTS = auto()
    """Back-off weights from the order above, by the words of their contexts."""
    BACKOFFS = auto()
    """The same weights, by row."""


class StoreKey(NamedTuple):
    content: Content
    order: int
    shard: int


@dataclass(frozen=True)
class ShardStore:
    """One task's view of the stored data. The items under a key come in no particular order."""

    order: int
    shard: int
    read_from: Callable[[StoreKey], Iterator[Any]]
    write_to: Callable[[StoreKey, Any], None]

    def read(self, content: Content) -> Iterator[Any]:
        """The items of a kind that were stored for this shard."""
        return self.read_from(StoreKey(content, self.order, self.shard))

    def read_one(self, content: Content) -> Any:
        (item,) = self.read(content)
        return item

    def write(self, content: Content, item: Any) -> None:
        """Store an item for a later task of this shard."""
        self.write_to(StoreKey(content, self.order, self.shard), item)


class Runner(ABC):
    """Runs tasks and holds what they store: on this machine's disk, or in a cluster's memory."""

    _stored: dict[StoreKey, Any]
    """It has an entry for each key under which something is stored."""

    @abstractmethod
    def run(
        self,
        work: Callable[[ShardStore, T], R],
        order: int,
        tasks: Iterable[tuple[int, T]],
        takes: Sequence[Content] = (),
        reads: Sequence[Content] = (),
    ) -> Iterator[R]:
        """Call `work` for each shard and its argument, and yield the small results in order.

        What a task `takes` is deleted after it; what it `reads` stays.
        """

    @abstractmethod
    def export(
        self,
        pieces: Callable[[ShardStore], Iterable[T]],
        render: Callable[[T], R],
        orders: range,
        reads: Sequence[Content],
    ) -> Iterator[R]:
        """Render each piece of each shard that holds `reads[0]`. Yield the results by order and shard."""

    def on_close(self, clean_up: Callable[[], object]) -> None:
        """Name what deletes everything stored. It runs once, at the latest on exit, and never in a forked child."""
        owner = os.getpid()
        self._finalizer = weakref.finalize(self, lambda: os.getpid() == owner and clean_up())

    def close(self) -> None:
        self._finalizer()

    @contextmanager
    def closed_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise

    def shards(self, content: Content, order: int) -> list[int]:
        """The shards of an order that hold a kind of data, in order."""
        return sorted(key.shard for key in self._stored if key[:2] == (content, order))


def narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """Numbers from zero up, in the smallest type that holds them."""
    return values.astype(np.min_scalar_type(values.max(initial=0)), copy=False)
