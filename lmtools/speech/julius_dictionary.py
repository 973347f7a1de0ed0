"""How `word+reading+POS` tokens are said, and their lines in a Julius dictionary."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from lmtools.errors import FormatError, UsageError
from lmtools.speech.grammar import SHORT_PAUSE
from lmtools.speech.kana import kana_to_phonemes
from lmtools.text.normalising import normalise
from lmtools.text.pronouncing import to_katakana
from lmtools.text.reading import File, display_name, read_lines

FILLERS = ("あー", "あのー", "うーん", "えー", "えーっと", "えーと", "えっと", "そのー", "んー")

Phonemes = tuple[str, ...]

_INTERJECTIONS = ("感動詞", "フィラー")
_PAUSE = re.compile(r"[、。,.!?・:;―—…‥]+")
_ENCLOSING = re.compile(r"""[「」『』()\[\]{}〈〉《》【】〔〕"'“”‘’〝〟]+""")


class Word(NamedTuple):
    surface: str
    reading: str = ""
    pos: str = ""

    @classmethod
    def of(cls, token: str) -> "Word":
        """The fields of a token. Only the surface can hold a `+`."""
        fields = token.rsplit("+", 2)
        return cls(*fields) if len(fields) == 3 else cls(token)

    @property
    def is_unspoken(self) -> bool:
        """Whether it is a bracket or quotation mark, which speech passes over."""
        return bool(_ENCLOSING.fullmatch(self.surface))


class Member(NamedTuple):
    """A word's place in a class model."""

    word_class: str
    log10_prob: float


def read_readings(file: File, encoding: str) -> dict[str, list[Phonemes]]:
    """Lines of a word or token and its pronunciations in kana. A word alone on a line is passed over."""
    readings = defaultdict(list)
    for number, line in enumerate(read_lines(file, encoding), 1):
        word, *pronunciations = normalise(line).split() or [""]
        for kana in pronunciations:
            if not kana_to_phonemes(kana):
                raise FormatError(
                    f"{display_name(file)}:{number}: {kana[:60]!r} is not a pronunciation in kana; "
                    "write lines like '% パーセント'"
                )
            readings[word].append(kana_to_phonemes(kana))
    return dict(readings)


@dataclass(frozen=True)
class Pronouncer:
    """`readings` replace those of the tokens. An interjection among the `fillers` is transparent."""

    readings: Mapping[str, list[Phonemes]]
    fillers: Collection[str]

    def __post_init__(self) -> None:
        for filler in self.fillers:
            if not kana_to_phonemes(filler):
                raise UsageError(
                    f"--fillers takes words in kana, as in --fillers えー,あのー, not {filler!r}"
                )

    def pronunciations(self, token: str) -> list[Phonemes]:
        """The distinct ways to say a token; none if that is not known."""
        word = Word.of(token)
        if given := self.readings.get(token) or self.readings.get(word.surface):
            return list(dict.fromkeys(given))
        phonemes = (SHORT_PAUSE,) if _PAUSE.fullmatch(word.surface) else kana_to_phonemes(word.reading)
        return [phonemes] if phonemes else []

    def is_filler(self, word: Word) -> bool:
        return word.pos in _INTERJECTIONS and word.surface in self.fillers

    def missing_fillers(self, tokens: Iterable[str]) -> list[str]:
        """Tokens for the fillers that are not among `tokens`, as is usual in written text."""
        present = {word.surface for word in map(Word.of, tokens) if self.is_filler(word)}
        absent = sorted(set(self.fillers) - present)
        return [f"{filler}+{to_katakana(filler)}+{_INTERJECTIONS[0]}" for filler in absent]

    def lines(self, token: str, member: Member | None = None) -> Iterator[str]:
        """A dictionary line for each pronunciation."""
        word = Word.of(token)
        name = member.word_class if member else token
        fields = [f'"{name}"' if name.startswith('"') else name]  # Julius reads the first field as quoted.
        if member:
            fields += [f"@{member.log10_prob:.6f}", token]
        fields.append(f"{{{word.surface}}}" if self.is_filler(word) else f"[{word.surface}]")
        return ("\t".join([*fields, " ".join(phonemes)]) for phonemes in self.pronunciations(token))
