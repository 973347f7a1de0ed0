"""Japanese sentences, by rule, and words, by MeCab through fugashi. Both take normalised text."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import islice

from lmtools.segmenting.japanese import open_jtalk
from lmtools.segmenting.japanese.dictionaries import dictionary_name, user_dictionary_name
from lmtools.segmenting.japanese.mecab import Dictionary, full_width, open_mecab, pronunciation, split_node
from lmtools.segmenting.japanese.pronouncing import guess_pronunciation
from lmtools.segmenting.japanese.readings_in_context import DOUBT, ContextReader
from lmtools.segmenting.normalising import MARKER, around_markers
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
_ASCII = bytes(range(128))
_KANJI = re.compile("[一-鿿]+")
_KANA = re.compile("[ぁ-ゖァ-ヺｦ-ﾟ]")
_HAS_TAG = re.compile(rf"{_TAG}|\+[0-9]")
# Signs of several words: punctuation, a particle in mid-token, a polite ending, or sheer length.
_CLAUSE = re.compile(
    r"[ぁ-ゖ一-鿿][。、！？!?」]|[ァ-ー][。、]|.を.|[ァ-ー一-鿿][はがにでもへ][ァ-ー一-鿿].*[ぁ-ゖ]"
    r"|..(?:です|ます|ました|ません|ください)|^(?=.*[ぁ-ゖ]).{12}"
)
_PIECE = re.compile(rf".{{1,{MAX_PIECE_CHARS}}}(?:$|(?<=[ 、。]))|.{{{MAX_PIECE_CHARS}}}")


def split_sentences(text: str) -> list[str]:
    """Split at line ends, and after 。, ! and ? outside quotation marks and brackets."""
    return _SENTENCE.findall(text)


def is_foreign(text: str) -> bool:
    """Whether under a fiftieth of the letters are Japanese, as in English that quotes a few names, or in Chinese."""
    beyond_ascii = text.encode(errors="replace").translate(None, _ASCII).decode()
    kanji = "".join(_KANJI.findall(beyond_ascii))
    if 50 * len(_KANA.findall(beyond_ascii)) < len(kanji) and (
        len(kanji) >= 30 or b"?" in kanji.encode("cp932", "replace")
    ):
        return True  # Japanese cannot go so long without kana, and has no simplified characters.
    bar = 50 * sum(map(len, _JAPANESE.findall(beyond_ascii)))
    letters = (character for character in text if character.isalpha())
    return bar < len(text) and any(islice(letters, bar, None))


def is_unsegmented(tokens: Sequence[str]) -> bool:
    """Whether a third of the text, in bytes, is in tokens that cannot be single Japanese words."""
    size = len("".join(tokens).encode())
    clauses = [token for token in tokens if _CLAUSE.search(token) and not _HAS_TAG.search(token)]
    if 3 * len("".join(clauses).encode()) <= size:
        return False
    tagger = JapaneseWords(Settings())  # A few real words have those signs too, such as 間に合う.
    clauses = [token for token in clauses if " " in tagger.tokenize([token])[0]]
    return 3 * len("".join(clauses).encode()) > size


class JapaneseWords(Tokenizer):
    """MeCab's words, perhaps with their parts of speech and readings."""

    normalisation = "nfkc"
    sentences = staticmethod(split_sentences)

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.is_own_output = None if settings.format == "surface" else _TAGGED_LINE.fullmatch
        # MeCab's own "wakati" layout, words between spaces, is the fastest, but cannot show a space inside a word.
        self._wakati = settings.format == "surface" and not (settings.dictionary or settings.user_dictionary)
        self._reads_in_context = (settings.format, settings.readings) == ("julius", "spoken")
        self._tagged = lru_cache(maxsize=1 << 17)(self._tag)

    def record(self) -> dict[str, str]:
        record = {"dictionary": dictionary_name(self.settings.dictionary)}
        if self.settings.user_dictionary:
            record["user-dictionary"] = user_dictionary_name(self.settings.user_dictionary)
        return record | ({"readings": open_jtalk.RECORD} if self._reads_in_context else {})

    @cached_property
    def _parse(self) -> Callable[[str], str]:
        """MeCab itself. Unless the layout is wakati, it puts a tab after each word, and a \\v before its features."""
        node = r"%m\t" if self.settings.format == "surface" else r"%m\v%H\t"
        return open_mecab(self.settings, None if self._wakati else node)

    @cached_property
    def _context(self) -> ContextReader:
        return ContextReader(Dictionary(self.settings))

    def tokenize(self, sentences: list[str]) -> list[str]:
        if not (is_tagged := self.is_own_output):
            return list(map(self._words, sentences))
        # MeCab and Open JTalk each get all the sentences in turn, so that their dictionaries stay in the cache.
        lines = [" ".join(line.split()) if is_tagged(line) else self._words(line) for line in sentences]
        return list(map(self._reread, lines))

    def _tokenize(self, sentence: str) -> str:
        return self._reread(self._words(sentence))

    def _reread(self, tokens: str) -> str:
        return self._context.reread(tokens) if DOUBT in tokens else tokens

    def _words(self, sentence: str) -> str:
        """MeCab's tokens, perhaps marked with `DOUBT`. A space inside a dictionary's word becomes an underscore."""
        if ("<" in sentence or "[" in sentence) and MARKER.search(sentence):
            return around_markers(self._tokenize, sentence)
        if len(sentence) > MAX_PIECE_CHARS:
            return " ".join(filter(None, map(self._tokenize, _PIECE.findall(sentence))))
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
        word, features = split_node(node)
        tags = (
            [features[0]] if self.settings.format == "pos" else [self._reading(word, features), features[0]]
        )
        token = "+".join([word, *(tag.replace("+", "_") for tag in tags)]).replace(" ", "_")
        return DOUBT + token if self._reads_in_context and self._context.is_doubtful(word, tags[0]) else token

    def _reading(self, word: str, features: list[str]) -> str:
        """The pronunciation in katakana, or nothing if it is not known."""
        reading = pronunciation(features)
        if not reading and word.isascii() and word.isalpha() and len(word) > 1:
            nodes = self._parse(full_width(word))
            reading = "" if "\t" in nodes else pronunciation(split_node(nodes)[1])
        return reading or guess_pronunciation(word)
