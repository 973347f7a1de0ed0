"""What every tokenizer provides, and the table of them."""

import pkgutil
import re
from dataclasses import dataclass
from typing import Protocol

from lmtools.files.reading import File

TOKENIZERS = {
    ("ja", "word"): "japanese:JapaneseWords",
    ("en", "word"): "english:EnglishWords",
    ("ja", "char"): "characters:JapaneseCharacters",
    ("en", "char"): "characters:EnglishCharacters",
}
"""The module and class for each language and unit. A module is imported only when it is used."""


@dataclass(frozen=True)
class Settings:
    """The user's choices, which `Segmenter` describes. Each tokenizer's class is called with them."""

    lang: str = "ja"
    unit: str = "word"
    format: str = "surface"
    dictionary: File | None = None
    user_dictionary: File | None = None


class Tokenizer(Protocol):
    """Splits text that has been normalised."""

    settings: Settings
    own_output: re.Pattern[str] | None = None
    """Matches a whole line of this tokenizer's output, if tokenising such a line again would spoil it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def sentences(self, text: str) -> list[str]:
        """The sentences of some lines. None is blank, and none spans two lines."""

    def tokenize(self, sentence: str) -> str:
        """The tokens of a sentence, separated by single spaces."""

    def record(self) -> dict[str, str]:
        """Whatever else decides the tokens, such as a dictionary, under the name of its flag."""
        return {}


def new_tokenizer(settings: Settings) -> Tokenizer:
    """The tokenizer that the table lists for some settings."""
    kind: type[Tokenizer] = pkgutil.resolve_name(f"{__package__}.{TOKENIZERS[settings.lang, settings.unit]}")
    return kind(settings)
