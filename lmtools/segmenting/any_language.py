"""Sentences and words of any language, by Unicode's rules and ICU's dictionaries."""

import re

from icu4py.breakers import SentenceBreaker, WordBreaker
from icu4py.messageformat import MessageFormat

from lmtools.segmenting.normalising import around_markers
from lmtools.segmenting.tokenizer import Settings, Tokenizer
from lmtools.segmenting.word_cache import WordCache

MAX_RUN_CHARS = 2000
"""A longer run without a space is given to ICU in pieces of this size."""

_BREAK = "\x01"  # Marks where ICU ends a sentence. Normalised text has no control characters.
_ONE_SENTENCE = re.compile(r"[\w ,'-]*+\W?\s*")
_CHINESE_QUOTATION = re.compile("([。！？])([“‘])")
# These patterns start with the break and then look back, which is much faster than finding the word first.
_AFTER_INITIAL = re.compile(rf"{_BREAK}(?<=\b(\w)\. .)")
_AFTER_ORDINAL = re.compile(rf"{_BREAK}(?:(?<=(?<![\w.,])\d\. .)|(?<=(?<![\w.,])\d\d\. .))")
_AFTER_QUOTATION = re.compile(rf"""{_BREAK}(?<=["'“”«»)] .)(?=(\w))""")
_BEFORE_NO_WORD = re.compile(rf"{_BREAK}(?=[^\w\n{_BREAK}]*+(?:[\n{_BREAK}]|$))|{_BREAK}(?=[,;] |</s>)")
_DETACHED_STOP = re.compile(r" [.,。，](?: |$)")
_ATTACHED_STOP = re.compile(r"[.,](?<=\S.)(?: |$)|[。，](?<=\S.)")
_RUN = re.compile(rf"\S{{1,{MAX_RUN_CHARS}}}")


def icu_words(text: str, lang: str) -> str:
    """The words and punctuation marks of normalised text, separated by spaces."""
    return " ".join([" ".join(WordBreaker(run, lang)) for run in _RUN.findall(text)])


class IcuWords(Tokenizer):
    normalisation = "nfc"

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._words = WordCache(self._split_word)
        self._ordinals_have_stops = MessageFormat("{n,ordinal}", settings.lang).format({"n": 3}) == "3."
        self.is_own_output = lambda line: _DETACHED_STOP.search(line) and not _ATTACHED_STOP.search(line)

    def sentences(self, text: str) -> list[str]:
        if not _ONE_SENTENCE.fullmatch(text):  # Loading the abbreviations takes half a millisecond each time.
            text = _CHINESE_QUOTATION.sub("\\1\n\\2", text)  # ICU takes every quotation mark as closing.
            text = self._mend(_BREAK.join(SentenceBreaker(text, f"{self.settings.lang}@ss=standard")))
        return list(filter(str.strip, text.replace(_BREAK, "\n").split("\n")))

    def _mend(self, text: str) -> str:
        """Remove the breaks that ICU puts in `J. Smith`, `am 3. Mai` and `“Go!” she said`."""
        text = text.replace(f"\n{_BREAK}", "\n")
        text = text.replace(f" {_BREAK}» ", f" » {_BREAK}")  # French puts a space before a closing mark.
        text = _AFTER_INITIAL.sub(lambda match: "" if match[1].isupper() else _BREAK, text)
        text = _AFTER_QUOTATION.sub(lambda match: "" if match[1].islower() else _BREAK, text)
        if self._ordinals_have_stops:
            text = _AFTER_ORDINAL.sub("", text)
        return _BEFORE_NO_WORD.sub("", text)

    def tokenize(self, sentences: list[str]) -> list[str]:
        return self._words.rewrite(sentences)

    def _split_word(self, word: str) -> str:
        if word.isalpha() and max(word) < "\u0e00":  # The scripts that use no spaces all come after this.
            return word
        return around_markers(lambda text: icu_words(text, self.settings.lang), word)
