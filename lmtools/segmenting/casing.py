"""Upper and lower case, as each language writes them."""

import unicodedata
from collections.abc import Mapping
from dataclasses import replace

from lmtools.segmenting.normalising import MARKER
from lmtools.segmenting.tokenizer import Refinement, Settings

_DOTLESS_I_LANGUAGES = ("tr", "az", "tur", "aze", "crh", "gag")


def _lower(text: str, language: str) -> str:
    if language in _DOTLESS_I_LANGUAGES:
        text = text.replace("I\u0307", "i").replace("I", "ı")
    return text.replace("İ", "i").lower()  # Python would leave a combining dot on the i.


def _upper(text: str, language: str) -> str:
    if language in _DOTLESS_I_LANGUAGES:
        text = text.replace("i", "İ")
    if language == "el":  # Greek in capitals has no accents.
        return "".join(
            unicodedata.normalize("NFC", part.upper()) for part in _decomposed(text).split("\u0301")
        )
    return text.upper()


def _decomposed(text: str) -> str:
    return "".join(unicodedata.normalize("NFD", character) for character in text)


def change_case(text: str, case: str | None, language: str) -> str:
    """The text in "lower" or "upper" case. Sentence markers and the unknown word stay as they are."""
    if not case:
        return text
    convert = _lower if case == "lower" else _upper
    parts = MARKER.split(text) if "<" in text or "[" in text else [text]
    parts[::2] = [convert(part, language) for part in parts[::2]]
    return "".join(parts)


def change_cases(sentences: list[str], settings: Settings) -> list[str]:
    """`change_case` for many sentences at once."""
    if not settings.case or not sentences:
        return sentences
    return change_case("\n".join(sentences), settings.case, settings.language).split("\n")


def in_recorded_case(words: list[str], record: Mapping[str, str]) -> list[str]:
    """Listed words in the case that a model records for its text, since in another they could never occur."""
    if not words or "case" not in record or "tokenizer" in record:
        return words
    language = record.get("segmenter", "").partition(" ")[0].partition("-")[0]
    return list(dict.fromkeys(change_case("\n".join(words), record["case"], language).split("\n")))


class CasedWords(Refinement):
    """A language's words, in one case. It is changed last, since capitals help to find sentences and names."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, replace(settings, case=None))

    def tokenize(self, sentences: list[str]) -> list[str]:
        return change_cases(self.inner.tokenize(sentences), self.settings)
