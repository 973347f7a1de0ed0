"""Finds listed members in text, and decides between the classes of a member that has several."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lmtools.classes.text import count_pairs
from lmtools.estimation.corpus import GAP
from lmtools.runtime.kernels import Doubles, Flags, Ids, Longs, int64, kernel
from lmtools.table.trie import last_at_most
from lmtools.text.vocabulary import Vocabulary

_UNSEEN_PAIR = 0.01
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class Phrases(NamedTuple):
    """A trie over word ids. Arc `k` has the rising key `node << 32 | word`, and leads to `target[k]`."""

    starts_one: Flags
    """Per word."""
    key: Longs
    target: Ids
    value: Ids
    """Per node: that of the phrase that ends there, or `GAP`."""

    @classmethod
    def of(cls, values: Mapping[str, int], types: Vocabulary) -> "Phrases":
        """Those with a word outside `types` can never match, and are left out."""
        ids = {word: index for index, word in enumerate(types)} if values else {}
        arcs: dict[int, int] = {}
        ends: dict[int, int] = {}
        for text, value in values.items():
            if all(word in ids for word in text.split(" ")):
                node = 0
                for word in text.split(" "):
                    node = arcs.setdefault(node << 32 | ids[word], len(arcs) + 1)
                ends[node] = value
        key = np.array(sorted(arcs), np.int64)
        return cls(
            np.isin(np.arange(len(types)), key),
            key,
            np.array([arcs[k] for k in key.tolist()], np.int32),
            np.array([ends.get(node, GAP) for node in range(len(arcs) + 1)], np.int32),
        )


@kernel
def _match(stream: Ids, of_word: Ids, phrases: Phrases, out: Ids) -> int:
    count = start = 0
    while start < len(stream):
        out[count], node, end = of_word[stream[start]], 0, start + 1
        for position in range(start, len(stream) * phrases.starts_one[stream[start]]):
            key = node << 32 | stream[position]
            arc = last_at_most(phrases.key, 0, len(phrases.key), key)  # type: ignore[arg-type]
            if phrases.key[arc] != key:
                break
            node = int64(phrases.target[arc])
            if phrases.value[node] != GAP:
                out[count], end = phrases.value[node], position + 1
        count, start = count + 1, end
    return count


def match(stream: Ids, of_word: Ids, phrases: Phrases) -> Ids:
    """Replace the longest phrase at each place, from the left, by its value, and other words by theirs."""
    out = np.empty_like(stream)
    return out[: _match(stream, of_word, phrases, out)]


class Chooser:
    """Gives each occurrence of an ambiguous member a class, by how often each class has the same neighbours.

    Streams hold members, and the first of `rivals[i]` stands for them all. Only other members are evidence.
    """

    def __init__(
        self, rivals: Sequence[Sequence[int]], class_id: Ids, share: Doubles, streams: Iterable[Ids]
    ) -> None:
        width = max(map(len, rivals))
        self._rivals = np.array([[*members, *[GAP] * (width - len(members))] for members in rivals], np.int32)
        self._index = np.full(len(class_id) + 1, GAP)
        self._index[self._rivals[:, 0]] = np.arange(len(rivals))
        self._class_id, self._share = np.append(class_id, GAP), np.append(share, 0)
        self._evidence = np.where(self._index == GAP, self._class_id, GAP).astype(np.int32)
        contested = np.isin(np.arange(class_id.max() + 2), self._class_id[self._rivals])
        keys, times = count_pairs((self._evidence[stream] for stream in streams), GAP, contested)
        self._keys, self._times = np.append(keys, np.iinfo(np.int64).max), np.append(times, 0)
        self._totals = np.bincount(keys >> 32, times, class_id.max() + 2)

    def _seen(self, left: Longs, right: Longs) -> Doubles:
        keys = left << 32 | right
        places = np.searchsorted(self._keys, keys)
        times: Doubles = self._times[places] * (self._keys[places] == keys) + _UNSEEN_PAIR
        return times

    def resolved(self, streams: Iterable[Ids]) -> Iterator[Ids]:
        """The occurrences are shared out in proportion to the odds, evenly rather than at random."""
        done = 0
        for stream in streams:
            places = np.flatnonzero(self._index[stream] != GAP)
            rivals = self._rivals[self._index[stream[places]]]
            before, after = (self._evidence[stream[places + step], None].astype(np.int64) for step in (-1, 1))
            classes = self._class_id[rivals]
            odds = self._seen(before, classes) * self._seen(classes, after) / (self._totals[classes] + 1)
            odds = np.cumsum(odds * self._share[rivals], axis=1)
            point = (0.5 + _GOLDEN_RATIO * np.arange(done, done := done + len(places))) % 1
            chosen = np.count_nonzero(odds < point[:, None] * odds[:, -1:], axis=1)
            stream[places] = rivals[np.arange(len(places)), chosen]
            yield stream
