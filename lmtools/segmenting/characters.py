"""Tokenizers that make each character a token."""

import re

from lmtools.segmenting import english, japanese
from lmtools.segmenting.normalising import MARKER, around_markers
from lmtools.segmenting.tokenizer import Tokenizer

SPACE_TOKEN = "▁"
"""Stands for the space between words."""


class JapaneseCharacters(Tokenizer):
    sentences = staticmethod(japanese.split_sentences)

    def tokenize(self, sentence: str) -> str:
        return around_markers(lambda text: " ".join("".join(text.split())), sentence)


class EnglishCharacters(Tokenizer):
    own_output = re.compile(rf" *(?:(?:{MARKER.pattern}|[^ ])(?: ++|$))+")
    sentences = staticmethod(english.split_sentences)

    def tokenize(self, sentence: str) -> str:
        return around_markers(lambda text: " ".join(SPACE_TOKEN.join(text.split())), sentence)
