"""Finds listed members in text, and decides between the classes of a member that has several."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from lmtools.classes.text import count_pairs
from lmtools.estimation.corpus import GAP
from lmtools.runtime.kernels import Doubles, Flags, Ids, Longs, kernel
from lmtools.table.phrase_trie import NO_ARC, build_phrase_trie, find_arc
from lmtools.text.tokens import scan
from lmtools.text.vocabulary import Vocabulary

_UNSEEN_PAIR = 0.01
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class Phrases(NamedTuple):
    """The members of several words, as a trie of word ids with one root."""

    starts_one: Flags
    """For each word, whether a phrase starts with it."""
    keys: Longs
    value: Ids
    """For each arc, the value of the phrase that ends with it, or `GAP`."""

    @classmethod
    def of(cls, values: Mapping[str, int], types: Vocabulary) -> "Phrases":
        """A phrase with a word outside `types` can never match, and is left out."""
        texts = [text for text in values if all(word in types for word in text.split(" "))]
        first = np.cumsum([0, *(text.count(" ") + 1 for text in texts)])
        words = types.look_up(scan(" ".join(texts).encode()))
        keys, node_after = build_phrase_trie(first, words, np.zeros(len(texts), np.int32), 1)
        value = np.full(len(keys), GAP, np.int32)
        value[node_after[first[1:] - 1] - 1] = [values[text] for text in texts]
        return cls(np.isin(np.arange(len(types)), keys), keys, value)


@kernel
def _match(stream: Ids, of_word: Ids, phrases: Phrases, out: Ids) -> int:
    count = start = 0
    while start < len(stream):
        out[count], node, end = of_word[stream[start]], 0, start + 1
        for position in range(start, len(stream) if phrases.starts_one[stream[start]] else start):
            arc = find_arc(phrases.keys, node, stream[position])
            if arc == NO_ARC:
                break
            node = arc + 1
            if phrases.value[arc] != GAP:
                out[count], end = phrases.value[arc], position + 1
        count, start = count + 1, end
    return count


def match(stream: Ids, of_word: Ids, phrases: Phrases) -> Ids:
    """Replace the longest phrase at each place, from the left, by its value, and other words by theirs."""
    out = np.empty_like(stream)
    return out[: _match(stream, of_word, phrases, out)]


class ClassChooser:
    """Gives each occurrence of an ambiguous member a class, by how often each class has the same neighbours.

    `rivals[i]` numbers the members that are spelt alike, and the first of them stands for all in the `streams`.
    Only neighbours whose own class is certain are counted.
    """

    def __init__(
        self, rivals: Sequence[Sequence[int]], class_id: Ids, share: Doubles, streams: Iterable[Ids]
    ) -> None:
        width = max(map(len, rivals))
        self._rivals = np.array([[*members, *[GAP] * (width - len(members))] for members in rivals], np.int32)
        self._index = np.full(len(class_id) + 1, GAP)
        self._index[self._rivals[:, 0]] = np.arange(len(rivals))
        self._class_id, self._share = np.append(class_id, GAP), np.append(share, 0)
        self._certain_class = np.where(self._index == GAP, self._class_id, GAP).astype(np.int32)
        contested = np.isin(np.arange(class_id.max() + 2), self._class_id[self._rivals])
        keys, times = count_pairs((self._certain_class[stream] for stream in streams), GAP, contested)
        self._keys, self._times = np.append(keys, np.iinfo(np.int64).max), np.append(times, 0)
        self._totals = np.bincount(keys >> 32, times, class_id.max() + 2)

    def _seen(self, left: Longs, right: Longs) -> Doubles:
        keys = left << 32 | right
        places = np.searchsorted(self._keys, keys)
        times: Doubles = self._times[places] * (self._keys[places] == keys) + _UNSEEN_PAIR
        return times

    def resolved(self, streams: Iterable[Ids]) -> Iterator[Ids]:
        """The streams with each class chosen. Choices follow the odds evenly, rather than at random."""
        done = 0
        for stream in streams:
            places = np.flatnonzero(self._index[stream] != GAP)
            rivals = self._rivals[self._index[stream[places]]]
            before, after = (
                self._certain_class[stream[places + step], None].astype(np.int64) for step in (-1, 1)
            )
            classes = self._class_id[rivals]
            odds = self._seen(before, classes) * self._seen(classes, after) / (self._totals[classes] + 1)
            odds = np.cumsum(odds * self._share[rivals], axis=1)
            point = (0.5 + _GOLDEN_RATIO * np.arange(done, done := done + len(places))) % 1
            chosen = np.count_nonzero(odds < point[:, None] * odds[:, -1:], axis=1)
            stream[places] = rivals[np.arange(len(places)), chosen]
            yield stream
