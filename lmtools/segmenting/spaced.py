"""Text that has a sentence on each line already, and spaces between its words."""

import re

from lmtools.segmenting.tokenizer import Tokenizer
from lmtools.text.sources import split_tokens

_HAS_TOKEN = re.compile(r"[^\x00-\x20]")


class SpacedWords(Tokenizer):
    normalisation = "none"

    def sentences(self, text: str) -> list[str]:
        return list(filter(_HAS_TOKEN.search, text.split("\n")))

    def tokenize(self, sentences: list[str]) -> list[str]:
        # In printable text the only white space is the ASCII space, so `split` follows our rule, and is faster.
        return [" ".join(line.split() if line.isprintable() else split_tokens(line)) for line in sentences]
