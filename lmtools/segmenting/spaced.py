"""Text that has a sentence on each line already, and spaces between its words."""

from lmtools.segmenting.tokenizer import Tokenizer


class SpacedWords(Tokenizer):
    normalisation = "none"

    def sentences(self, text: str) -> list[str]:
        return list(filter(None, text.split("\n")))

    def tokenize(self, sentences: list[str]) -> list[str]:
        return sentences
