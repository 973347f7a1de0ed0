"""Sentences and words of any language, by Unicode's rules and ICU's dictionaries."""

import re

from icu4py.breakers import SentenceBreaker, WordBreaker
from icu4py.messageformat import MessageFormat

from lmtools.segmenting.normalising import MARKER, around_markers, single_spaces
from lmtools.segmenting.tokenizer import Settings, Tokenizer
from lmtools.segmenting.word_cache import MAX_WORDS, WordCache

MAX_RUN_CHARS = 2000
"""A longer run without a space is given to ICU in pieces of this size."""
MAX_ABBREVIATION_CHARS = 6

_CHINESE_QUOTATION = re.compile("([。！？])([“‘])")
_CLOSERS = tuple(f"{mark} " for mark in "\"'“”«»)")
_HAS_WORD = re.compile(r"\w")
_TITLE = re.compile(r"[B-DF-HJ-NP-TV-XZ][b-df-hj-np-tv-xz]{1,2}\.")
"""Such as Dr., Hr. and Nr., in any language."""
_LONE_LETTER = re.compile(r"(?<![^ (\n])[^\W\d]\. $")
_RUSSIAN_BEFORE_NAME = re.compile(r"(?<![^ («\n])(?<![\d.IVX] )(?:[гдорс]|пос|дер|оз|пер|просп|св|тов)\. $")
"""As in г. Москва, which ICU does not list. After a number or another stop they may end a sentence: в 1990 г."""
_ATTACHED_STOP = re.compile(r"[.,](?<=\S.)(?: |$)|[。，](?<=\S.)")
_LONG_RUN = re.compile(rf"(?<!\S)\S{{{MAX_RUN_CHARS + 1},}}")
_MARKS = '.,;!?()"«»“”„-'
_SPARSE_SPACES = 12
"""With more characters than this for each space, the runs between spaces are not worth remembering."""


def icu_words(text: str, lang: str) -> str:
    """The words and punctuation marks of normalised lines, with one or more spaces between them."""
    if len(text) > MAX_RUN_CHARS:
        text = _LONG_RUN.sub(lambda run: " ".join(re.findall(f".{{1,{MAX_RUN_CHARS}}}", run[0])), text)
    return " ".join(WordBreaker(text, lang))


def _is_tokenised(line: str) -> bool:
    return (" ." in line or " ," in line or " 。" in line or " ，" in line) and not _ATTACHED_STOP.search(
        line
    )


def _goes_on(part: str, following: str) -> bool:
    """Whether a sentence goes on where ICU ends it, as in `“Go!” she said`, or with marks alone."""
    if following.startswith((",", ";", "</s>")) or not _HAS_WORD.search(following):
        return True
    if following[1:2] == "." and _LONE_LETTER.search(part[-4:]):  # As in the German z. B.
        return True
    if _RUSSIAN_BEFORE_NAME.search(part[-10:]):
        return True
    return following[0].islower() and part.endswith(_CLOSERS)


class IcuWords(Tokenizer):
    normalisation = "nfc"

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._words = WordCache(self._split_word)
        self._abbreviations: dict[str, bool] = {}
        self._ordinals_have_stops = MessageFormat("{n,ordinal}", settings.lang).format({"n": 3}) == "3."
        self.is_own_output = _is_tokenised

    def sentences(self, text: str) -> list[str]:
        text = _CHINESE_QUOTATION.sub("\\1\n\\2", text)  # ICU takes every quotation mark as closing.
        parts = list(SentenceBreaker(text, self.settings.lang))
        inside_lines = [index for index, part in enumerate(parts[:-1]) if part[-1] != "\n"]
        last_words = [parts[index].rstrip().rpartition(" ")[2].lstrip(_MARKS) for index in inside_lines]
        abbreviations = self._abbreviations_among(last_words)
        for index, word in zip(inside_lines, last_words, strict=True):
            # French spaces its closing mark.
            if parts[index + 1].startswith("» ") and parts[index][-1] == " ":
                parts[index], parts[index + 1] = parts[index] + "» ", parts[index + 1][2:] or " "
            if word not in abbreviations and not _goes_on(parts[index], parts[index + 1]):
                parts[index] += "\n"
        return list(filter(str.strip, "".join(parts).split("\n")))

    def _abbreviations_among(self, words: list[str]) -> set[str]:
        """The words whose full stop does not end a sentence: abbreviations, initials, and the 3. of `am 3. Mai`."""
        short = {word for word in words if len(word) <= MAX_ABBREVIATION_CHARS and word.endswith(".")}
        if len(self._abbreviations) > MAX_WORDS:
            self._abbreviations = {}
        known = self._abbreviations
        if new := short - known.keys():
            # ICU's list of abbreviations also matches the ends of longer words, as if weiter. were r.
            probe = "".join(f"X {word} X\nX {word[1:]} X\n" for word in new)
            listed = set(SentenceBreaker(probe, f"{self.settings.lang}@ss=standard"))
            for word in new:
                is_whole = f"X {word[1:]} X\n" not in listed or len(word) == 2
                is_initial = len(word) == 2 and word.isupper()
                is_ordinal = self._ordinals_have_stops and len(word) <= 3 and word[:-1].isdigit()
                is_listed = f"X {word} X\n" in listed and is_whole
                known[word] = is_listed or is_initial or is_ordinal or bool(_TITLE.fullmatch(word))
        return set(filter(known.__getitem__, short))

    def tokenize(self, sentences: list[str]) -> list[str]:
        text = "\n".join(sentences)
        if len(text) <= _SPARSE_SPACES * text.count(" ") or MARKER.search(text):
            return self._words.rewrite(sentences)
        return single_spaces(icu_words(text, self.settings.lang)).split("\n")

    def _split_word(self, word: str) -> str:
        # Most words are plain letters with a mark or two around them. The scripts without spaces follow U+0E00.
        core = word.strip(_MARKS)
        if (core.isalpha() or core.isdecimal()) and max(core) < "\u0e00":
            before, _, after = word.partition(core)
            return " ".join([*before, core, *after])
        return around_markers(lambda text: icu_words(text, self.settings.lang), word)
