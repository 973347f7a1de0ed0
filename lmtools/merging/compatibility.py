"""Refuses to combine models whose words were prepared in different ways."""

from collections.abc import Mapping, Sequence
from itertools import product

from lmtools.errors import LmtoolsError
from lmtools.model.interface import Predictor
from lmtools.segmenting.segmenter import RECORD_KEYS, TOKENIZER_DATA_KEY, record_in_case
from lmtools.table.backoff_table import DIRECTION_KEY, BackoffTable
from lmtools.text.vocabulary import Vocabulary

_SAMPLE_WORDS = 2000


def common_record(models: Sequence[Predictor | BackoffTable], *, force: bool) -> dict[str, str]:
    """What the models agree on, with the segmenter of those that record one.

    Models of different directions are refused. Without `force`, so are those of different segmenters, cases or units.
    """
    records, vocabularies = [model.record for model in models], [model.vocabulary for model in models]
    if len({record.get(DIRECTION_KEY) for record in records}) > 1:
        raise LmtoolsError("a backward model cannot be combined with a forward one; train both the same way")
    segmenters = [{key: record[key] for key in RECORD_KEYS if key in record} for record in records]
    # A model that was only put in one case says nothing else of its text, and so suits any segmenter of that case.
    chosen, *others = sorted(filter(None, segmenters), key=lambda own: own == _only_case(own)) or [{}]
    if len(models) > 1 and not force:
        for other in others:
            if other not in (chosen, _only_case(chosen)):
                raise LmtoolsError(
                    f"the models' words were segmented differently ({_described(chosen)}; and {_described(other)}); "
                    "train them alike, or pass --force"
                )
        _check_case(vocabularies)
        _check_units(records, vocabularies)
    agreed = {key: value for key, value in records[0].items() if all(r.get(key) == value for r in records)}
    return chosen | agreed


def _only_case(segmenter: Mapping[str, str]) -> dict[str, str] | None:
    """What `convert --case` records for a model of unknown text, with this segmenter's case."""
    return record_in_case({}, segmenter["case"]) if "case" in segmenter else None


def _described(segmenter: Mapping[str, str]) -> str:
    shown = (
        key if value == "yes" else value for key, value in segmenter.items() if key != TOKENIZER_DATA_KEY
    )
    return ", ".join(shown)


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


def _check_units(records: Sequence[Mapping[str, str]], vocabularies: Sequence[Vocabulary]) -> None:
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


def _check_case(vocabularies: Sequence[Vocabulary]) -> None:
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
