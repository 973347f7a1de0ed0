"""The text that `train --tune` fits on, which must be new to the models and long enough to tell them apart.

A dev text may be neither. So sentences are taken out of the inputs: those that the dev text shares with them, and
others to make up its length. They are left out while the weights are fitted, and put back for the final model.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from lmtools.merging.mixture_weights import likeliest_weights
from lmtools.runtime.kernels import Doubles

Sentences = list[str]
"""Tokens with one space between them. None is empty."""

ENOUGH_WORDS = 3000
_MOST_WORDS = 30_000
_MOST_OF_AN_INPUT = 0.15

_LONG_SENTENCE = 8
"""A sentence of this many words seldom recurs by chance."""

_PRIOR_WORDS = 30
"""The inputs' sizes count towards their weights as much as this many words of the dev text do."""


class Split(NamedTuple):
    inputs: list[Sentences]
    held_out: Sentences
    taken: int
    """How many of the held-out sentences come from the inputs."""


def word_count(sentences: Iterable[str]) -> int:
    return sum(sentence.count(" ") + 1 for sentence in sentences)


def _is_long(sentence: str) -> bool:
    return sentence.count(" ") + 1 >= _LONG_SENTENCE


def without_many_copies(dev: Sentences) -> Sentences:
    """The dev text, with no sentence over about a hundredth of it. Copies would pass for evidence."""
    copies = Counter(dev)
    return [sentence for sentence, count in copies.items() for _ in range(min(count, 1 + len(copies) // 100))]


def likeness(inputs: Sequence[Sentences], dev: Sentences) -> Doubles:
    """Each input's share in the mixture of their word frequencies that suits the dev text best."""
    sizes = np.array(list(map(word_count, inputs)))
    if len(inputs) == 1:
        return np.ones(1)
    words = " ".join(dev).split(" ")
    words = words[:: len(words) // (2 * ENOUGH_WORDS) + 1]
    counts = np.zeros((len(inputs), len(words)))
    for own, sentences in zip(counts, inputs, strict=True):
        found = Counter(chain.from_iterable(sentence.split(" ") for sentence in sentences))
        own[:] = [found[word] for word in words]
    weights = likeliest_weights(counts / sizes[:, None] + (counts.sum(axis=0) + 1) / sizes.sum() / 100)
    shares: Doubles = (len(words) * weights + _PRIOR_WORDS * sizes / sizes.sum()) / (
        len(words) + _PRIOR_WORDS
    )
    return shares


def _shared_sentences(inputs: Sequence[Sentences], dev: Sentences) -> set[str]:
    """The dev text's sentences that are in the inputs, unless they are few enough to be there by chance."""
    shared = set(dev).intersection(chain.from_iterable(inputs))
    found, words = [sentence for sentence in dev if sentence in shared], word_count(dev)
    return (
        shared if word_count(found) > words / 2 or word_count(filter(_is_long, found)) > words / 10 else set()
    )


def _spread(sentences: Sentences, places: Sequence[int], words: float) -> set[int]:
    """Some of the places, evenly spread, whose sentences have about so many words."""
    count = min(len(places), int(words * len(places) / max(word_count(sentences[i] for i in places), 1)))
    return {places[(2 * i + 1) * len(places) // (2 * count)] for i in range(count)}


def split_for_fitting(inputs: Sequence[Sentences], dev: Sentences, shares: Doubles) -> Split:
    """The inputs to train on and the text to fit on. A short dev text is made up from the inputs, by their `shares`."""
    shared = _shared_sentences(inputs, dev)
    lacking = ENOUGH_WORDS - word_count(dev)
    if not shared and lacking <= 0:
        return Split(list(inputs), dev, 0)
    remaining, taken = [], []
    for sentences, share in zip(inputs, shares, strict=True):
        room = min(_MOST_OF_AN_INPUT * word_count(sentences), _MOST_WORDS)
        first_places = {sentence: i for i, sentence in enumerate(sentences) if sentence in shared}
        places = _spread(sentences, sorted(first_places.values()), room)
        room -= word_count(sentences[i] for i in places)
        places |= _spread(sentences, range(len(sentences)), min(room, share * lacking))
        taken += [sentences[i] for i in sorted(places)]
        remaining.append([sentence for i, sentence in enumerate(sentences) if i not in places])
    # The copies of a long sentence go too, or it would not be new. An input that has nothing else keeps them.
    copied = set(filter(_is_long, taken))
    remaining = [[line for line in sentences if line not in copied] or sentences for sentences in remaining]
    return Split(remaining, [sentence for sentence in dev if sentence not in shared] + taken, len(taken))
