"""What every tokenizer provides, and the table of them."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from lmtools.files.reading import File
from lmtools.text.alphabet import AlphabetSource

NO_LANGUAGE = "none"
"""As a language: each line is a sentence, and white space separates its words."""
UNSPELT = "\x02"
"""Follows `<unk>`, with the letters that the alphabet lacks, until the summary has counted them."""

TOKENIZERS = {
    "ja": "japanese.words:JapaneseWords",
    "en": "english:EnglishWords",
    NO_LANGUAGE: "spaced:SpacedWords",
    "other language": "any_language:IcuWords",
    "case": "casing:CasedWords",
    "spoken": "spoken:SpokenWords",
    "char": "characters:Characters",
    "pieces": "pieces:Pieces",
}
"""The module and class of each tokenizer. A module is imported only when it is used."""


@dataclass(frozen=True)
class Settings:
    """The user's choices, which `Segmenter` describes. Each tokenizer's class is called with them."""

    lang: str = ""
    unit: str = "word"
    format: str = "surface"
    dictionary: File | None = None
    user_dictionary: File | None = None
    tokenizer: File | bytes | None = field(default=None, repr=False)
    case: str | None = None
    spoken: bool = False
    alphabet: AlphabetSource | None = None
    readings: str = "spoken"

    @property
    def language(self) -> str:
        """`lang` without its script or region, as "pt" for "pt-BR"."""
        return self.lang.partition("-")[0]


class Tokenizer(Protocol):
    """Normalises text, splits it into sentences, and splits those into tokens."""

    settings: Settings
    normalisation: str
    """One of `normalising.NORMALISATIONS`. The methods get text to which it has been applied."""
    is_own_output: Callable[[str], object] | None = None
    """Tells the lines that this tokenizer wrote, if splitting them into sentences again would spoil them."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def sentences(self, text: str) -> list[str]:
        """The sentences of some lines. None is blank, and none spans two lines."""

    def tokenize(self, sentences: list[str]) -> list[str]:
        """The tokens of each sentence, separated by single spaces. A sentence may have none."""

    def record(self) -> dict[str, str]:
        """Whatever else decides the tokens, such as a dictionary, under the name of its flag."""
        return {}


def new_tokenizer(settings: Settings) -> Tokenizer:
    """The tokenizer for some settings. All but those of a language build on another, with fewer settings."""
    if settings.tokenizer or settings.unit == "char":
        name = "pieces" if settings.tokenizer else "char"
    elif settings.spoken or settings.case:
        name = "spoken" if settings.spoken else "case"
    else:
        name = settings.language if settings.language in ("ja", "en", NO_LANGUAGE) else "other language"
    kind: type[Tokenizer] = pkgutil.resolve_name(f"{__package__}.{TOKENIZERS[name]}")
    return kind(settings)


class Refinement(Tokenizer):
    """A tokenizer that takes its sentences from a simpler one."""

    def __init__(self, settings: Settings, simpler: Settings) -> None:
        self.settings, self.inner = settings, new_tokenizer(simpler)
        self.normalisation, self.is_own_output = self.inner.normalisation, self.inner.is_own_output

    def sentences(self, text: str) -> list[str]:
        return self.inner.sentences(text)

    def record(self) -> dict[str, str]:
        return self.inner.record()
