"""Japanese sentences, by rule, and words, by MeCab through fugashi. Both take normalised text."""

import csv
import os
import re
import shlex
from collections.abc import Callable
from functools import cached_property, lru_cache

from lmtools.errors import FormatError
from lmtools.segmenting.dictionaries import dictionary_folder, dictionary_name, user_dictionary_name
from lmtools.segmenting.normalising import MARKER, around_markers
from lmtools.segmenting.pronouncing import KATAKANA, guess_pronunciation, to_katakana
from lmtools.segmenting.tokenizer import Settings, Tokenizer

MAX_PIECE_CHARS = 1000
"""MeCab crashes on very long input, and takes quadratic time over a run of one kind of character."""

_LETTER = "ぁ-ゖァ-ヺー一-鿿"
_QUOTED = "|".join(
    rf"{left}(?:[^{left}{right}\n]++|{left}[^{left}{right}\n]*+{right})*{right}"
    for left, right in ["「」", "『』", (r"\(", r"\)"), "“”"]
)
# Every rule allows a space between any two characters, so that segmented text is split as its source was.
# `_GOES_ON` is what shows that a ! or ? is in mid-sentence, as in え!と思った.
_GOES_ON = r"[!? ]*+(?:っ *て|と *[思言い聞、]|[a-z0-9])"
_END = rf"(?:。|[!?](?!{_GOES_ON})|(?:(?<=[{_LETTER}])|(?<=[{_LETTER}] ))\.(?! *[.A-Za-z0-9]))"
_SENTENCE = re.compile(
    rf"(?=[^\n ])(?:[^。!?.「『(“\n]++|{_QUOTED}|(?!{_END})(?:[!?][!? ]*+|.))*(?:[。!?.」』)” ]|</s>)*"
)

_TAG = r"\+(?:[一-鿿]{1,4}[詞辞]|補助記号|記号|空白|フィラー|その他|特殊|未定義語)"
_TAGGED_LINE = re.compile(rf" *(?:(?:[^ ]+{_TAG}|{MARKER.pattern})(?: ++|$))+")
"""Matches the whole of a line of `word+POS` or `word+reading+POS` tokens."""

_JAPANESE = re.compile("[、-ヿ一-鿿！-ﾟ]+")  # With the full-width and half-width forms.
_HAS_TAG = re.compile(rf"{_TAG}|\+[0-9]")
# Signs of several words: punctuation, a particle in mid-token, a polite ending, or sheer length.
_CLAUSE = re.compile(
    r"[ぁ-ゖ一-鿿][。、！？!?」]|[ァ-ー][。、]|.を.|[ァ-ー一-鿿][はがにでもへ][ァ-ー一-鿿].*[ぁ-ゖ]"
    r"|..(?:です|ます|ました|ません|ください)|^(?=.*[ぁ-ゖ]).{12}"
)
_PIECE = re.compile(rf".{{1,{MAX_PIECE_CHARS}}}(?:$|(?<=[ 、。]))|.{{{MAX_PIECE_CHARS}}}")
_TO_FULL_WIDTH = {code: code + 0xFEE0 for code in range(ord("!"), ord("~") + 1)}
# The dictionary families differ in their number of features: JUMAN has 7, IPADIC 9, and UniDic 17 or more.
_PRONUNCIATION_FIELD = {7: 5, 9: 8, 10: 8, 11: 8}
_UNIDIC_PRONUNCIATION_FIELD = 9


def split_sentences(text: str) -> list[str]:
    """Split at line ends, and after 。, ! and ? outside quotation marks and brackets."""
    return _SENTENCE.findall(text)


def is_foreign(text: str) -> bool:
    """Whether under a fiftieth of the letters are Japanese, as in English that quotes a few names."""
    bar = 50 * sum(map(len, _JAPANESE.findall(text)))
    return bar < len(text) and bar < sum(map(str.isalpha, text))


def is_unsegmented(tokens: list[str]) -> bool:
    """Whether a third of the text, in bytes, is in tokens that cannot be single Japanese words."""
    size = len("".join(tokens).encode())
    clauses = [token for token in tokens if _CLAUSE.search(token) and not _HAS_TAG.search(token)]
    if 3 * len("".join(clauses).encode()) <= size:
        return False
    tagger = JapaneseWords(Settings())  # A few real words have those signs too, such as 間に合う.
    clauses = [token for token in clauses if " " in tagger.tokenize(token)]
    return 3 * len("".join(clauses).encode()) > size


class JapaneseWords(Tokenizer):
    """MeCab's words. It is asked only for text, since fugashi's nodes are slow, and change at the next call."""

    sentences = staticmethod(split_sentences)

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.own_output = None if settings.format == "surface" else _TAGGED_LINE
        # MeCab's own "wakati" layout, words between spaces, is the fastest, but cannot show a space inside a word.
        self._wakati = settings.format == "surface" and not (settings.dictionary or settings.user_dictionary)
        self._tagged = lru_cache(maxsize=1 << 15)(self._tag)

    def record(self) -> dict[str, str]:
        record = {"dictionary": dictionary_name(self.settings.dictionary)}
        if self.settings.user_dictionary:
            record["user-dictionary"] = user_dictionary_name(self.settings.user_dictionary)
        return record

    @cached_property
    def _parse(self) -> Callable[[str], str]:
        """MeCab itself. Unless the layout is wakati, it puts a tab after each word, and a \\v before its features."""
        import fugashi

        folder, user_dictionary = dictionary_folder(self.settings.dictionary), self.settings.user_dictionary
        node = r"%m\t" if self.settings.format == "surface" else r"%m\v%H\t"
        layout = ["-O", "wakati"] if self._wakati else ["-O", "", "-F", node, "-U", node, "-E", r"\n"]
        arguments = ["-r", os.devnull, "-d", str(folder), *layout]
        if user_dictionary:
            arguments += ["-u", '"{}"'.format(os.fspath(user_dictionary).replace('"', '""'))]  # A CSV field.
        try:
            return fugashi.GenericTagger(shlex.join(arguments)).parse  # type: ignore[no-any-return]
        except RuntimeError:
            if user_dictionary:
                raise FormatError(
                    f"{user_dictionary}: MeCab cannot load it; was it compiled for another --dictionary?"
                ) from None
            raise FormatError(f"{folder}: MeCab cannot load this --dictionary; is a file missing?") from None

    def tokenize(self, sentence: str) -> str:
        """A space inside a dictionary's word becomes an underscore."""
        if ("<" in sentence or "[" in sentence) and MARKER.search(sentence):
            return around_markers(self.tokenize, sentence)
        if len(sentence) > MAX_PIECE_CHARS:
            return " ".join(filter(None, map(self.tokenize, _PIECE.findall(sentence))))
        if self._wakati:
            return self._parse(sentence)
        if "_" in sentence:
            sentence = " ".join(map(self._restore_spaces, sentence.split(" ")))
        nodes = self._parse(sentence)
        if self.settings.format == "surface":
            return nodes.replace(" ", "_").replace("\t", " ")
        return " ".join(map(self._tagged, nodes.split("\t"))) if nodes else ""

    def _restore_spaces(self, token: str) -> str:
        """Undo the underscores of a dictionary word that was segmented before."""
        phrase = token.replace("_", " ")
        return phrase if "_" in token.strip("_") and "\t" not in self._parse(phrase) else token

    def _tag(self, node: str) -> str:
        word, features = _fields(node)
        tags = (
            [features[0]] if self.settings.format == "pos" else [self._reading(word, features), features[0]]
        )
        return "+".join([word, *(tag.replace("+", "_") for tag in tags)]).replace(" ", "_")

    def _reading(self, word: str, features: list[str]) -> str:
        """The pronunciation in katakana, or nothing if it is not known."""
        reading = _pronunciation(features)
        if not reading and word.isascii() and word.isalpha() and len(word) > 1:
            # Dictionaries list Latin words in full width.
            nodes = self._parse(word.translate(_TO_FULL_WIDTH))
            reading = "" if "\t" in nodes else _pronunciation(_fields(nodes)[1])
        return reading or guess_pronunciation(word)


def _fields(node: str) -> tuple[str, list[str]]:
    word, _, features = node.partition("\v")
    return word, next(csv.reader([features or "*"]))


def _pronunciation(features: list[str]) -> str:
    field = _PRONUNCIATION_FIELD.get(len(features), _UNIDIC_PRONUNCIATION_FIELD)
    reading = to_katakana(features[field]) if field < len(features) else ""
    return reading if KATAKANA.fullmatch(reading) else ""
