"""What merging and mixing share: weights, one record, one vocabulary, one unknown word."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from lmtools.errors import LmtoolsError, UsageError
from lmtools.model.language_model import DIRECTION_KEY
from lmtools.runtime.kernels import Doubles, Ids
from lmtools.segmenting.segmenter import RECORD_KEYS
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


def common_record(records: Sequence[Mapping[str, str]], *, force: bool = False) -> dict[str, str]:
    """What the models agree on, with the segmenter of those that record one.

    Models of different directions are refused, and so, without `force`, are those of different segmenters.
    """
    if len({record.get(DIRECTION_KEY) for record in records}) > 1:
        raise LmtoolsError("a backward model cannot be combined with a forward one; train both the same way")
    segmenters = [{key: record[key] for key in RECORD_KEYS if key in record} for record in records]
    segmenters = [segmenter for segmenter in segmenters if segmenter] or [{}]
    for other in segmenters[1:]:
        if other != segmenters[0] and not force:
            first, second = (", ".join(segmenter.values()) for segmenter in (segmenters[0], other))
            raise LmtoolsError(
                f"the models' words were segmented differently ({first}; and {second}); "
                "train them alike, or pass --force"
            )
    agreed = {key: value for key, value in records[0].items() if all(r.get(key) == value for r in records)}
    return segmenters[0] | agreed


def common_unknown_word(vocabularies: Sequence[Vocabulary]) -> str | None:
    """The first model's spelling of the unknown word, unless another model has an ordinary word spelt so."""
    spellings = [vocabulary.unk_word for vocabulary in vocabularies if vocabulary.unk_word]
    for spelling in [*spellings, *UNKNOWN_WORDS] if spellings else ():
        if all(spelling not in vocabulary or spelling == vocabulary.unk_word for vocabulary in vocabularies):
            return spelling
    return None


def unknown_shares(vocabulary: Vocabulary, ids: Sequence[Ids], unigrams: Sequence[Doubles]) -> list[Doubles]:
    """How each model's unknown-word mass is shared among that word and the words that only the others know.

    `ids[i]` places model i's words in the common `vocabulary`, and `unigrams[i]` has their probabilities. The
    shares follow the other models' unigrams, sum to one, and are zero for a model's own words.
    """
    everyone = np.zeros(len(vocabulary))
    for own_ids, own in zip(ids, unigrams, strict=True):
        everyone[own_ids] += own
    shares = []
    for own_ids, own in zip(ids, unigrams, strict=True):
        share = everyone.copy()
        share[own_ids] = 0
        if vocabulary.unk != ABSENT:
            own_unk = own[own_ids == vocabulary.unk].sum()
            others_unk = everyone[vocabulary.unk] - own_unk
            share[vocabulary.unk] = others_unk if others_unk > 1e-9 * own_unk else max(own_unk, 1e-30)
        shares.append(share / (share.sum() or 1))
    return shares
