"""Text as it is said: words alone, with numbers written out, and perhaps only in the letters of an alphabet."""

import re
import unicodedata
from dataclasses import replace

from lmtools.segmenting.casing import change_case
from lmtools.segmenting.normalising import around_markers
from lmtools.segmenting.numbers import NumberSpeller
from lmtools.segmenting.tokenizer import NO_LANGUAGE, UNSPELT, Refinement, Settings
from lmtools.segmenting.word_cache import WordCache
from lmtools.text.alphabet import Alphabet
from lmtools.text.vocabulary import UNKNOWN_WORDS

_ENGLISH_WORDS = {
    "&": "and",
    "Mr": "Mister",
    "Mrs": "Missus",
    "Dr": "Doctor",
    "Prof": "Professor",
    "Jr": "Junior",
    "vs": "versus",
    "etc": "et cetera",
}
_ENGLISH_SHORT_FORM = re.compile(rf"&|\b(?:{'|'.join(list(_ENGLISH_WORDS)[1:])})\b")
_LOOSE_APOSTROPHE = re.compile(r"(?<![^ ])'+|'+(?![^ ])|''+")
# Unicode does not say how these are spelt in plain letters.
_PLAIN_LETTERS = dict(
    zip("ßẞæÆœŒøØłŁđĐıʼ", [*"ss SS ae AE oe OE o O l L d D i".split(), "'"], strict=True)  # noqa: SIM905
)


def _is_said(character: str) -> bool:
    """Whether it is part of a word: a letter, a mark on one, a digit, an apostrophe, or a Persian joiner."""
    return unicodedata.category(character)[0] in "LMN" or character in "'\u200c\u200d"


class SpokenWords(Refinement):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, replace(settings, spoken=False, case=None, alphabet=None))
        if settings.lang == NO_LANGUAGE:
            self.normalisation = "nfc"
        self._numbers, self._words = NumberSpeller(settings.lang), WordCache(self._word)
        self._written = self._spelt if settings.alphabet else self._cased
        self._letters = settings.alphabet.letters if isinstance(settings.alphabet, Alphabet) else frozenset()

    def tokenize(self, sentences: list[str]) -> list[str]:
        sentences = list(map(self._numbers.rewrite, sentences))
        if self.settings.language != "en":  # English words would be split further, as in did n't.
            sentences = self.inner.tokenize(sentences)
        return self._words.rewrite(sentences)

    def _word(self, word: str) -> str:
        if word.isalpha() and word not in _ENGLISH_WORDS:
            return self._written(word)
        return around_markers(self._say, word)

    def _say(self, text: str) -> str:
        if self.settings.language == "en":
            text = _ENGLISH_SHORT_FORM.sub(lambda match: f" {_ENGLISH_WORDS[match[0]]} ", text)
        if not text.isalpha():
            text = "".join(letter if _is_said(letter) else " " for letter in text.replace("’", "'"))
            text = _LOOSE_APOSTROPHE.sub(" ", text)
        words = [word for word in text.split() if any(map(str.isalnum, word))]
        return " ".join(map(self._written, words))

    def _cased(self, word: str) -> str:
        return change_case(word, self.settings.case, self.settings.language)

    def _spelt(self, word: str) -> str:
        """The word in the alphabet's letters, or else the unknown word."""
        letters = self._letters
        # An alphabet of capitals may have a letter for ß, which would otherwise become SS.
        word = next(iter(sorted(letters & {"ß", "ẞ"})), self._cased("ß")).join(
            map(self._cased, word.split("ß"))
        )
        if letters.issuperset(word):
            return word
        parts = [self._nearest(letter, letters) for letter in word]
        missing = {letter for letter, part in zip(word, parts, strict=True) if not letters.issuperset(part)}
        return UNKNOWN_WORDS[0] + UNSPELT + "".join(missing) if missing else "".join(parts)

    def _nearest(self, letter: str, letters: frozenset[str]) -> str:
        """A letter as the alphabet would write it: in parts, or without its accents."""
        if letter in letters:
            return letter
        if letter == "'":
            return "’" if "’" in letters else ""
        parts = unicodedata.normalize("NFKD", _PLAIN_LETTERS.get(letter, letter))
        # The vowel signs of Indian scripts and Japanese voicing marks are not accents, and cannot be left out.
        optional = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u0652\u200c\u200d]")
        return self._cased("".join(part for part in parts if part in letters or not optional.match(part)))
