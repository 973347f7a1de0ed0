"""How `word+reading+POS` tokens are said, and their lines in a Julius dictionary."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lmtools.errors import FormatError
from lmtools.files.reading import File, display_name
from lmtools.grammar.julian import SHORT_PAUSE
from lmtools.segmenting.normalising import normalise
from lmtools.speech.julius.kana import kana_to_phonemes
from lmtools.speech.transcripts import source_name
from lmtools.text.sources import text_lines
from lmtools.text.vocabulary import BOS, EOS, UNKNOWN_WORDS
from lmtools.text.word_lists import WordList, read_word_list

FILLERS = ("あー", "あのー", "うーん", "えー", "えーっと", "えーと", "えっと", "そのー", "んー")

Phonemes = tuple[str, ...]

UNK = UNKNOWN_WORDS[0]
ENCLOSING = r"""[「」『』()\[\]{}〈〉《》【】〔〕"'“”‘’〝〟]"""
"""Matches a bracket or quotation mark, which speech passes over."""

_INTERJECTIONS = ("感動詞", "フィラー")
_PAUSE = re.compile("[、。,.!?・:;―—…‥]+")
_SILENT = re.compile(f"{ENCLOSING}+|{_PAUSE.pattern}")
_SEPARATOR = re.compile('[,;、]* +|[,;、]+(?=["ぁ-ー])')
"""What separates a word from its kana in a file of readings. A word can hold a comma, as 1,000 does."""


class Word(NamedTuple):
    surface: str
    reading: str = ""
    pos: str = ""

    @classmethod
    def of(cls, text: str) -> "Word":
        """Split a `surface+reading+POS` token. Several tokens with spaces between them become one word."""
        if " " not in text:
            fields = text.rsplit("+", 2)
            return cls(*fields) if len(fields) == 3 else cls(text)
        parts = list(map(cls.of, text.split(" ")))
        readings = [part.reading for part in parts if not _SILENT.fullmatch(part.surface)]
        return cls("".join(part.surface for part in parts), "".join(readings) if all(readings) else "")


class Member(NamedTuple):
    """Tokens that an entry of the n-gram model stands for. In a word model, each word is its own entry."""

    entry: str
    text: str
    log10_prob: float = 0.0


def read_readings(file: File, encoding: str) -> dict[str, list[Phonemes]]:
    """Lines of a word or token and its pronunciations in kana. A word alone on a line is passed over."""
    readings = defaultdict(list)
    for number, line in enumerate(text_lines(file, encoding), 1):
        word, *pronunciations = (cell.strip('"') for cell in _SEPARATOR.split(normalise(line).strip(" ,;")))
        for kana in filter(None, pronunciations):
            if not kana_to_phonemes(kana):
                raise FormatError(
                    f"{display_name(file)}:{number}: {kana[:60]!r} is not a pronunciation in kana; "
                    "write lines like '% パーセント'"
                )
            readings[word].append(kana_to_phonemes(kana))
    if not readings:
        raise FormatError(f"{display_name(file)}: no pronunciations; write lines like '% パーセント'")
    return dict(readings)


def read_fillers(source: WordList, encoding: str) -> set[str]:
    """The surfaces of a list of words or tokens, which must be in kana."""
    fillers = {Word.of(normalise(word).strip()).surface for word in read_word_list(source, encoding)} - {""}
    if unread := sorted(word for word in fillers if not kana_to_phonemes(word)):
        place = source_name(source, "the transparent words")
        raise FormatError(
            f"{place}: {unread[0][:60]!r} is not in kana; write a filler such as えー on each line"
        )
    return fillers


@dataclass(frozen=True)
class Pronouncer:
    """Says how tokens are pronounced. The user's `readings` replace those that the tokens carry.

    An interjection among the `fillers` is transparent: Julius scores it, but skips it as context.
    """

    readings: Mapping[str, list[Phonemes]]
    fillers: Collection[str]

    def pronunciations(self, text: str) -> list[Phonemes]:
        """The distinct ways to say some tokens; none if that is not known."""
        word = Word.of(text)
        if given := self.readings.get(text) or self.readings.get(word.surface):
            return list(dict.fromkeys(given))
        phonemes = (SHORT_PAUSE,) if _PAUSE.fullmatch(word.surface) else kana_to_phonemes(word.reading)
        return [phonemes] if phonemes else []

    def dictionary(self, members: Sequence[Member]) -> list[str]:
        """The lines of a dictionary: one for each pronunciation of each member."""
        lines = [f"{BOS}\t[]\tsilB", f"{EOS}\t[]\tsilE"]
        for entry, text, log10_prob in [*members, *self._missing_fillers(members)]:
            word = Word.of(text)
            fields = [f'"{entry}"' if entry.startswith('"') else entry]  # Julius unquotes the first field.
            if entry != text:
                fields += [f"@{log10_prob:.6f}", word.surface]
            fields.append(f"{{{word.surface}}}" if self._is_filler(word) else f"[{word.surface}]")
            lines += ["\t".join([*fields, " ".join(phonemes)]) for phonemes in self.pronunciations(text)]
        return lines

    def unread(self, members: Sequence[Member]) -> list[str]:
        """The members that have no pronunciation, as `read_readings` takes them."""
        texts = dict.fromkeys(text for _, text, _ in members if text not in (BOS, EOS, UNK))
        return [
            Word.of(text).surface if " " in text else text for text in texts if not self.pronunciations(text)
        ]

    def unused_readings(self, members: Sequence[Member]) -> list[str]:
        """The words that were given readings, but are not among the members."""
        known = {name for _, text, _ in members for name in (text, Word.of(text).surface)}
        return [word for word in self.readings if word not in known]

    def _is_filler(self, word: Word) -> bool:
        return word.pos in _INTERJECTIONS and word.surface in self.fillers

    def _missing_fillers(self, members: Sequence[Member]) -> list[Member]:
        """Members for the fillers that the text never had. They share the probability of an unknown word."""
        words = (Word.of(member.text) for member in members)
        missing = sorted(set(self.fillers) - {word.surface for word in words if self._is_filler(word)})
        unknown = [member for member in members if member.text == UNK]
        entry, _, log10_prob = max(unknown, key=lambda member: member.entry in _INTERJECTIONS)
        if missing and entry != UNK:  # Julius itself divides that entry among its words.
            log10_prob -= math.log10(len(missing))
        return [Member(entry, f"{word}+{word}+{_INTERJECTIONS[0]}", log10_prob) for word in missing]
