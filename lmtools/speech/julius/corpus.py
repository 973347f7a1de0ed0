"""Chooses a dictation system's vocabulary: the commonest spoken tokens that Julius's files can hold."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lmtools.classes.text import id_text
from lmtools.errors import FormatError
from lmtools.estimation.corpus import VocabularyRule
from lmtools.files.encoding import find_encoding
from lmtools.segmenting.japanese import is_foreign
from lmtools.segmenting.normalising import normalise
from lmtools.speech.julius.dictionary import ENCLOSING, UNK, Word
from lmtools.text.listing import first_few
from lmtools.text.vocabulary import BOS, EOS

log = logging.getLogger(__name__)

MAX_TOKEN_BYTES = 200
"""Keeps a dictionary line within Julius's 1,024 bytes."""
NGRAM_BYTES = 760
"""Room for the words of an n-gram, in the 800 bytes that Julius gives a line."""

# Matches a whole token that is a bracket or quotation mark. The check that it starts a token comes after its
# first character, because a search is much faster when the pattern begins with a character.
_UNSPOKEN_TOKEN = re.compile(rf"{ENCLOSING}(?<![^ \n].){ENCLOSING}*\+[^ +\n]*\+[^ +\n]*(?=[ \n])")


@dataclass(frozen=True)
class TokenRule:
    """Which tokens the files can hold."""

    order: int
    encoding: str

    @cached_property
    def codec(self) -> str:
        return str(find_encoding(self.encoding).codec_info.name)

    def allows(self, token: str) -> bool:
        data = token.encode(self.codec, "replace")
        fits = len(data) <= min(MAX_TOKEN_BYTES, NGRAM_BYTES // self.order - 1)
        # Some encodings give two characters the same code, which would make two words one. Decoding shows it.
        decoded = data.decode(self.codec)
        return fits and token in (decoded, normalise(decoded))

    @property
    def objection(self) -> str:
        return f"too long for Julius, or not in {self.encoding}"


def spoken(block: bytes) -> bytes:
    """Lines of tokens without their brackets and quotation marks."""
    return _UNSPOKEN_TOKEN.sub("", block.decode()).encode()


def commonest_words(blocks: Iterable[bytes], name: str, vocab_size: int, rule: TokenRule) -> list[str]:
    """The vocabulary, commonest first. `name` is for messages."""
    with id_text(blocks, name, VocabularyRule()) as text:
        tokens, counts = text.types.words, text.counts
    counts[[text.types.bos, text.types.eos]] = 0
    if is_foreign("".join(Word.of(tokens[i]).surface for i in np.argsort(-counts)[:1000] if counts[i])):
        raise FormatError(f"{name}: this does not look Japanese, and `export julius` is for Japanese only")
    words: list[str] = []
    unfit: list[str] = []
    for word in np.argsort(-counts, kind="stable").tolist():
        if len(words) < vocab_size and tokens[word] not in (BOS, EOS, UNK):
            (words if rule.allows(tokens[word]) else unfit).append(tokens[word])
    if unfit:
        log.warning(
            f"counted as {UNK}, being {rule.objection}: {first_few([Word.of(t).surface[:20] for t in unfit])}"
        )
    if not words:
        raise FormatError(f"{name}: there are no words to train on")
    log.info(
        f"{len(words):,} words cover {counts[text.types.ids(words)].sum() / counts.sum():.1%} of the text"
    )
    return words
