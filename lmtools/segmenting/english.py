"""English sentences and words, with the parts of nltk that need no downloaded data."""

import re
from functools import cache, lru_cache
from typing import Any

from lmtools.segmenting.normalising import MARKER, around_markers
from lmtools.segmenting.tokenizer import Settings, Tokenizer
from lmtools.segmenting.word_cache import WordCache

MAX_WORD_CHARS = 200
"""A longer run without a space stays one token, since some of nltk's patterns take quadratic time."""

_SHORT_FORMS = (
    "mr mrs ms messrs dr prof rev hon sr jr st mt gen col capt lt sgt gov sen rep inc ltd co corp dept univ "
    "ave blvd rd jan feb apr jun jul aug sep sept oct nov dec vs etc e.g i.e cf al viz approx fig figs eq "
    "vol pp ch a.m p.m u.s u.k u.n u.s.a ph.d b.a m.a m.d d.c"
)
_ABBREVIATIONS = frozenset(_SHORT_FORMS.split())
_STRAIGHT_QUOTES = [("‘", "'"), ("’", "'"), ("“", '"'), ("”", '"'), ("``", '"'), ("''", '"')]
_CLOSERS = "\"')]}"
# Where a sentence may end: a stop, any closing marks, and spaces. Group 1 is the word that follows.
_POSSIBLE_END = re.compile(r"""[.!?](?>(?:["')\]}]| ["')\]}](?![^ ]))*) +(?=([^ .!?]+\.?))""")
_ENDS_IN_STOP = re.compile(r"""\.(?:[ "')\]}]|</s>)*$""")
# nltk takes 50 µs for a word, so it is not asked about the usual ones: marks that it always splits off, around a word
# or number that it never splits.
_USUAL_WORD = re.compile(r"""(["(\[$]*)(\w+(?:[-./]\w+|[,:]\d\w*)*)('s)?([,;:?!%)\]"]*)""")


@cache
def _punkt() -> Any:
    from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

    parameters = PunktParameters()
    parameters.abbrev_types = set(_ABBREVIATIONS)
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
    if len(word) > 2 and word[:-1].isalpha() and word[:-1].lower() not in _ABBREVIATIONS:
        return True  # Punkt is slow, and has doubts only about abbreviations, initials and numbers.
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


def _split_word(word: str) -> str:
    """The tokens of a word in mid-sentence. Each is split in turn, so that segmenting again changes nothing."""
    if word.isalnum() or not 1 < len(word) <= MAX_WORD_CHARS:
        return word
    if MARKER.search(word):
        return around_markers(_split_word, word)
    if usual := _USUAL_WORD.fullmatch(word):
        before, core, possessive, after = usual.groups()
        return " ".join([*before, core, *filter(None, [possessive]), *after])
    # The added "x" keeps nltk from taking the word for the last of a sentence.
    tokens = ['"' if token in ("``", "''") else token for token in _treebank().tokenize(f"{word} x")[:-1]]
    return " ".join(map(_split_word, tokens)) if len(tokens) > 1 else word


def _with_last_stop_apart(sentence: str) -> str:
    stop = _ENDS_IN_STOP.search(sentence)
    if stop and not sentence.endswith(".", 0, stop.start()):
        return f"{sentence[: stop.start()]} . {sentence[stop.start() + 1 :]}"
    return sentence


class EnglishWords(Tokenizer):
    """Penn Treebank tokens."""

    normalisation = "nfkc"
    sentences = staticmethod(split_sentences)

    def __init__(self, settings: Settings) -> None:
        self.settings, self._words = settings, WordCache(_split_word)

    def tokenize(self, sentences: list[str]) -> list[str]:
        # Only the last full stop depends on its neighbours, so the tokens of every other word can be cached.
        return self._words.rewrite(list(map(_with_last_stop_apart, sentences)))
