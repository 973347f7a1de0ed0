"""English sentences and words, with the parts of nltk that need no downloaded data."""

import re
from functools import cache, lru_cache
from typing import Any

from lmtools.segmenting.normalising import MARKER, around_markers
from lmtools.segmenting.tokenizer import Tokenizer

MAX_WORD_CHARS = 200
"""A longer run without a space stays one token, since some of nltk's patterns take quadratic time."""

_ABBREVIATIONS = (
    "mr mrs ms messrs dr prof rev hon sr jr st mt gen col capt lt sgt gov sen rep inc ltd co corp dept univ "
    "ave blvd rd jan feb apr jun jul aug sep sept oct nov dec vs etc e.g i.e cf al viz approx fig figs eq "
    "vol pp ch a.m p.m u.s u.k u.n u.s.a ph.d b.a m.a m.d d.c"
)
_STRAIGHT_QUOTES = [("‘", "'"), ("’", "'"), ("“", '"'), ("”", '"'), ("``", '"'), ("''", '"')]
_CLOSERS = "\"')]}"
# Where a sentence may end: a stop, any closing marks, and spaces. Group 1 is the word that follows.
_POSSIBLE_END = re.compile(r"""[.!?](?>(?:["')\]}]| ["')\]}](?![^ ]))*) +(?=([^ .!?]+\.?))""")
_ENDS_IN_STOP = re.compile(r"""\.(?:[ "')\]}]|</s>)*$""")


@cache
def _punkt() -> Any:
    from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

    parameters = PunktParameters()
    parameters.abbrev_types = set(_ABBREVIATIONS.split())
    return PunktSentenceTokenizer(parameters)


@cache
def _treebank() -> Any:
    from nltk.tokenize import NLTKWordTokenizer

    tokenizer = NLTKWordTokenizer()
    tokenizer.CONTRACTIONS2 = tokenizer.CONTRACTIONS3 = []  # "cannot" and "gonna" stay whole.
    return tokenizer


@lru_cache(maxsize=1 << 16)
def _ends_sentence(word: str, closed: bool, next_word: str) -> bool:
    """Whether a word that ends in a stop ends its sentence. `closed` means that a quote or bracket follows it."""
    if next_word.startswith(("</s>", ",", ";", ":")) or (closed and next_word[0].islower()):
        return False
    if len(word) == 1:  # The text is tokenised already, and a stop may have been left in mid-sentence.
        return next_word[0].isupper()
    return bool(_punkt().text_contains_sentbreak(f"{word} {next_word}"))


def split_sentences(text: str) -> list[str]:
    """Split at line ends and where Punkt does, but not after a quotation that the sentence goes on from."""
    for curly, straight in _STRAIGHT_QUOTES:
        text = text.replace(curly, straight)
    sentences = []
    for line in text.split("\n"):
        start = 0
        for stop in _POSSIBLE_END.finditer(line):
            word = line[line.rfind(" ", 0, stop.start()) + 1 : stop.start() + 1]
            closed = stop[0].rstrip()[-1] in _CLOSERS
            if _ends_sentence(word[-MAX_WORD_CHARS:], closed, stop[1][:MAX_WORD_CHARS]):
                sentences.append(line[start : stop.end()])
                start = stop.end()
        sentences.append(line[start:])
    return [sentence for sentence in sentences if sentence.strip()]


@lru_cache(maxsize=1 << 17)
def _split_word(word: str) -> str:
    """The tokens of a word in mid-sentence. Each is split in turn, so that segmenting again changes nothing."""
    if word.isalnum() or not 1 < len(word) <= MAX_WORD_CHARS:
        return word
    if MARKER.search(word):
        return around_markers(_split_word, word)
    # The added "x" keeps nltk from taking the word for the last of a sentence.
    tokens = ['"' if token in ("``", "''") else token for token in _treebank().tokenize(f"{word} x")[:-1]]
    return " ".join(map(_split_word, tokens)) if len(tokens) > 1 else word


class EnglishWords(Tokenizer):
    """Penn Treebank tokens."""

    normalisation = "nfkc"
    sentences = staticmethod(split_sentences)

    def tokenize(self, sentences: list[str]) -> list[str]:
        return list(map(self._tokenize, sentences))

    def _tokenize(self, sentence: str) -> str:
        # Only the last full stop depends on its neighbours, so the tokens of every other word can be cached.
        stop = _ENDS_IN_STOP.search(sentence)
        if stop and not sentence.endswith(".", 0, stop.start()):
            sentence = f"{sentence[: stop.start()]} . {sentence[stop.start() + 1 :]}"
        return " ".join(map(_split_word, sentence.split()))
