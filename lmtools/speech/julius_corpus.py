"""Raw Japanese text as the tokens of a dictation system, and the commonest that Julius's files can hold."""

import codecs
import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from lmtools.errors import FormatError
from lmtools.estimate.class_text import id_text
from lmtools.estimate.corpus import VocabularyRule
from lmtools.speech.julius_dictionary import ENCLOSING, UNK, Word
from lmtools.speech.listing import first_few
from lmtools.text.encoding import find_encoding
from lmtools.text.vocabulary import BOS, EOS
from lmtools.text.writing import open_output

log = logging.getLogger(__name__)

MAX_TOKEN_BYTES = 200
"""Keeps a dictionary line within Julius's 1,024 bytes."""
NGRAM_BYTES = 760
"""Room for the words of an n-gram, in the 800 bytes that Julius gives a line."""

# Looking behind only after the first character lets the search skip ahead to it.
_UNSPOKEN_TOKEN = re.compile(rf"{ENCLOSING}(?<![^ \n].){ENCLOSING}*\+[^ +\n]*\+[^ +\n]*(?=[ \n])")


@dataclass(frozen=True)
class TokenRule:
    """Which tokens the files can hold."""

    order: int
    encoding: str

    def allows(self, token: str) -> bool:
        codec = find_encoding(self.encoding).codec_info
        data = codec.encode(token, "replace")[0]
        fits = len(data) <= min(MAX_TOKEN_BYTES, NGRAM_BYTES // self.order - 1)
        # Decoding again also catches two characters with one code, which would make two words one.
        return fits and codec.decode(data)[0] == token

    @property
    def objection(self) -> str:
        return f"too long for Julius, or not in {self.encoding}"


def write_spoken(
    blocks: Iterable[bytes], name: str, file: Path, vocab_size: int, rule: TokenRule
) -> list[str]:
    """Write blocks of tokens without brackets and quotation marks. Return the vocabulary, commonest first."""
    with open_output(file) as stream, id_text(_spoken(blocks, stream), name, VocabularyRule()) as text:
        tokens, counts = text.types.words, text.counts
    counts[[text.types.bos, text.types.eos]] = 0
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


def _spoken(blocks: Iterable[bytes], copy: IO[bytes]) -> Iterator[bytes]:
    copy.write(codecs.BOM_UTF8)  # So that it is read as UTF-8 beside a class list in another encoding.
    for block in blocks:
        block = _UNSPOKEN_TOKEN.sub("", block.decode()).encode()
        copy.write(block)
        yield block
