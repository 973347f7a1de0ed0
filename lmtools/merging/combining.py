"""What merging and mixing share: weights, one record, one vocabulary, one unknown word."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from lmtools.errors import LmtoolsError, UsageError
from lmtools.runtime.kernels import Doubles, Ids
from lmtools.segmenting.segmenter import RECORD_KEYS, TOKENIZER_DATA_KEY, record_in_case
from lmtools.table.backoff_table import DIRECTION_KEY
from lmtools.text.vocabulary import UNKNOWN_WORDS, Vocabulary
from lmtools.text.word_table import ABSENT

MAX_MODELS = 100
_SAMPLE_WORDS = 2000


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


def _only_case(segmenter: Mapping[str, str]) -> dict[str, str] | None:
    """What `convert --case` records for a model of unknown text, with this segmenter's case."""
    return record_in_case({}, segmenter["case"]) if "case" in segmenter else None


def common_record(records: Sequence[Mapping[str, str]], *, force: bool = False) -> dict[str, str]:
    """What the models agree on, with the segmenter of those that record one.

    Models of different directions are refused, and so, without `force`, are those of different segmenters.
    """
    if len({record.get(DIRECTION_KEY) for record in records}) > 1:
        raise LmtoolsError("a backward model cannot be combined with a forward one; train both the same way")
    segmenters = [{key: record[key] for key in RECORD_KEYS if key in record} for record in records]
    segmenters = [segmenter for segmenter in segmenters if segmenter] or [{}]
    # A model that was only put in one case says nothing else of its text, and so suits any segmenter of that case.
    segmenters.sort(key=lambda segmenter: segmenter == _only_case(segmenter))
    for other in segmenters[1:]:
        if other not in (segmenters[0], _only_case(segmenters[0])) and not force:
            first, second = (
                ", ".join(
                    key if value == "yes" else value
                    for key, value in segmenter.items()
                    if key != TOKENIZER_DATA_KEY
                )
                for segmenter in (segmenters[0], other)
            )
            raise LmtoolsError(
                f"the models' words were segmented differently ({first}; and {second}); "
                "train them alike, or pass --force"
            )
    agreed = {key: value for key, value in records[0].items() if all(r.get(key) == value for r in records)}
    return segmenters[0] | agreed


def _sample_words(vocabulary: Vocabulary) -> list[str]:
    sample = [vocabulary[word] for word in range(0, len(vocabulary), len(vocabulary) // _SAMPLE_WORDS + 1)]
    return [word for word in sample if word[0] not in "<["]


def _unit(vocabulary: Vocabulary) -> str:
    """What the tokens look like. Tokenizers mark the pieces that start a word, or those that do not."""
    sample = _sample_words(vocabulary)
    if 10 * sum(len(word) == 1 for word in sample) >= 9 * len(sample):
        return "characters"
    marked = sum(word.startswith(("▁", "Ġ", "##")) for word in sample)
    return "sub-words" if 100 * marked > len(sample) else "words"


def check_units(records: Sequence[Mapping[str, str]], vocabularies: Sequence[Vocabulary]) -> None:
    """Refuse a model that records characters or sub-words beside one that plainly has whole words."""
    small, whole = {}, []
    for number, (record, vocabulary) in enumerate(zip(records, vocabularies, strict=True), 1):
        if "tokenizer" not in record and " char " not in record.get("segmenter", ""):
            whole.append((number, vocabulary))
        elif (unit := _unit(vocabulary)) != "words":
            small[number] = "sub-words" if "tokenizer" in record else unit
    for (number, unit), (other, vocabulary) in product(small.items(), whole):
        if _unit(vocabulary) == "words":
            raise LmtoolsError(
                f"model {number} is of {unit} and model {other} of whole words; train them alike, or pass --force"
            )


def check_case(vocabularies: Sequence[Vocabulary]) -> None:
    """Refuse a model in capitals beside one that has the same words in lower case. Each word would be there twice."""
    in_capitals = {}
    for number, vocabulary in enumerate(vocabularies, 1):
        sample = _sample_words(vocabulary)
        capitals = [word for word in sample if word.isupper()]
        if 2 * len(capitals) > len(sample):
            in_capitals[number] = capitals
    for (number, capitals), (other, vocabulary) in product(in_capitals.items(), enumerate(vocabularies, 1)):
        twice = [] if other in in_capitals else [word for word in capitals if word.lower() in vocabulary]
        if twice:
            word = max(twice[:20], key=len)
            raise LmtoolsError(
                f"model {number} is in capitals and model {other} is not, so {word!r} and {word.lower()!r} would be "
                "two words; give them one case with `lmtools convert --case lower` or `--case upper`, or pass --force"
            )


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
