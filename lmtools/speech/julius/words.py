"""The tokens of a Japanese model, and the user's lists of readings and fillers."""

import re
from collections import defaultdict
from typing import NamedTuple

from lmtools.errors import FormatError
from lmtools.files.cells import from_spreadsheet_text, unquoted
from lmtools.files.reading import File, display_name
from lmtools.segmenting.normalising import normalise
from lmtools.speech.julius.kana import Phonemes, kana_to_phonemes
from lmtools.speech.transcripts import source_name
from lmtools.text.sources import text_lines
from lmtools.text.vocabulary import UNKNOWN_WORDS
from lmtools.text.word_lists import WordList, read_word_list

FILLERS = ("あー", "あのー", "うーん", "えー", "えーっと", "えーと", "えっと", "そのー", "んー")
UNK = UNKNOWN_WORDS[0]
ENCLOSING = r"""[「」『』()\[\]{}〈〉《》【】〔〕"'“”‘’〝〟]"""
"""Matches a bracket or quotation mark, which speech passes over."""

_WITH_READING = re.compile(r"(.+)\+([^+]*)\+([^+]+)")
_WITH_TAG = re.compile(r"(.+)\+([^\x00-\x7f][^+]*)")
_SEPARATOR = re.compile('[,;、]* +|[,;、]+(?=["ぁ-ー])')
"""What separates a word from its kana in a file of readings. A word can hold a comma, as 1,000 does."""


class Word(NamedTuple):
    surface: str
    reading: str = ""
    pos: str = ""

    @classmethod
    def of(cls, token: str) -> "Word":
        """Split `surface+reading+POS` or `surface+POS`. Any other token is a plain word."""
        if fields := _WITH_READING.fullmatch(token):
            return cls(*fields.groups())
        return cls(fields[1], "", fields[2]) if (fields := _WITH_TAG.fullmatch(token)) else cls(token)


class Member(NamedTuple):
    """Tokens that an entry of the n-gram model stands for. In a word model, each word is its own entry."""

    entry: str
    text: str
    log10_prob: float = 0.0

    @property
    def words(self) -> list[Word]:
        return list(map(Word.of, self.text.split(" ")))

    @property
    def surface(self) -> str:
        return "".join(word.surface for word in self.words)


def read_readings(file: File, encoding: str) -> dict[str, list[Phonemes]]:
    """Lines of a word or token and its pronunciations in kana. A word alone on a line is passed over."""
    readings = defaultdict(list)
    for number, line in enumerate(text_lines(file, encoding), 1):
        word, *pronunciations = map(_unescaped, _SEPARATOR.split(normalise(line).strip(" ,;")))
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


def _unescaped(cell: str) -> str:
    """Undo what a spreadsheet, or `table_cell`, does to a word."""
    return from_spreadsheet_text(unquoted(cell))


def read_fillers(source: WordList, encoding: str) -> set[str]:
    """The surfaces of a list of words or tokens, which must be in kana."""
    fillers = {Word.of(normalise(word).strip()).surface for word in read_word_list(source, encoding)} - {""}
    if unread := sorted(word for word in fillers if not kana_to_phonemes(word)):
        place = source_name(source, "the transparent words")
        raise FormatError(
            f"{place}: {unread[0][:60]!r} is not in kana; write a filler such as えー on each line"
        )
    return fillers
