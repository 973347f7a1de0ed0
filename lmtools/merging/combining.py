"""What merging and mixing share: weights, one vocabulary and one unknown word."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lmtools.errors import UsageError
from lmtools.runtime.kernels import Doubles, Ids
from lmtools.text.vocabulary import UNKNOWN_WORDS, Vocabulary
from lmtools.text.word_table import ABSENT

MAX_MODELS = 100


def normalised_weights(weights: Sequence[float] | None, count: int) -> Doubles:
    """A positive weight for each model, scaled to sum to one. The default is equal weights."""
    if count > MAX_MODELS:
        raise UsageError(f"at most {MAX_MODELS} models can be combined at once; merge them in groups")
    weights = [1.0] * count if weights is None else weights
    if len(weights) != count or not all(0 < weight < 1e300 for weight in weights):
        example = "0.7,0.3" if count == 2 else ",".join(["2", *["1"] * (count - 1)])
        raise UsageError(
            f"--weights takes {count} positive numbers, one for each input, as in --weights {example}"
        )
    return np.array(weights, np.float64) / math.fsum(weights)


def common_unknown_word(vocabularies: Sequence[Vocabulary]) -> str | None:
    """The first model's spelling of the unknown word, unless another model has an ordinary word spelt so."""
    spellings = [vocabulary.unk_word for vocabulary in vocabularies if vocabulary.unk_word]
    for spelling in [*spellings, *UNKNOWN_WORDS] if spellings else ():
        if all(spelling not in vocabulary or spelling == vocabulary.unk_word for vocabulary in vocabularies):
            return spelling
    return None


class Placement(NamedTuple):
    """Where one model's words lie in a common vocabulary, and how its unknown word covers the rest."""

    ids: Ids
    unk: int
    """The unknown word's id in the model's own vocabulary."""
    share: Doubles
    """For each common word, its share of the unknown word's probability. The model's own words get none."""

    def spread(self, own_prob: Doubles) -> Doubles:
        """A distribution over the model's own words, as one over the common vocabulary."""
        prob = np.zeros(len(self.share))
        prob[self.ids] = own_prob
        if self.unk != ABSENT:
            prob[self.ids[self.unk]] = 0
            prob += self.share * own_prob[self.unk]
        return prob


def place_words(
    common: Vocabulary, vocabularies: Sequence[Vocabulary], ids: Sequence[Ids], unigrams: Sequence[Doubles]
) -> list[Placement]:
    """Share each model's unknown word among itself and the words that only the others know, by their unigrams.

    `ids[i]` places model i's words in the `common` vocabulary, and `unigrams[i]` has their probabilities.
    """
    everyone = np.zeros(len(common))
    for own_ids, own in zip(ids, unigrams, strict=True):
        everyone[own_ids] += own
    placements = []
    for vocabulary, own_ids, own in zip(vocabularies, ids, unigrams, strict=True):
        share = everyone.copy()
        share[own_ids] = 0
        if common.unk != ABSENT:
            own_unk = own[own_ids == common.unk].sum()
            others_unk = everyone[common.unk] - own_unk
            share[common.unk] = others_unk if others_unk > 1e-9 * own_unk else max(own_unk, 1e-30)
        placements.append(Placement(own_ids, vocabulary.unk, share / (share.sum() or 1)))
    return placements
