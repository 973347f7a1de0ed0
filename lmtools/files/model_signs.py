"""The first bytes by which the files of models are known, both to read them and to refuse them as text."""

import re

from lmtools.errors import FormatError

LMB_MAGIC = b"\x89LMB\r\n\x1a\n"
KENLM_MAGIC = b"mmap lm http"
SPHINX_TRIE_MAGIC = b"Trie Language Model"
SPHINX_MAGICS = (SPHINX_TRIE_MAGIC, b"\x11\0\0\0Darpa Trigram LM", b"\0\0\0\x11Darpa Trigram LM")
"""The trie, and the older DMP in either byte order."""
BINGRAM_MAGIC = b"julius_bingram"
FST_MAGIC = b"\xd6\xfd\xb2\x7e"

_MAGICS = (LMB_MAGIC, KENLM_MAGIC, *SPHINX_MAGICS, BINGRAM_MAGIC, FST_MAGIC)
# A model that holds its tokenizer has megabytes of that before its counts.
_ARPA_HEADER = re.compile(rb"^(?:[ \t]*\\data\\\s+ngram\s+1\s*=\s*\d|# tokenizer-data: )", re.MULTILINE)


def is_model(head: bytes) -> bool:
    """Whether the first bytes of a file are those of a language model."""
    return head.startswith(_MAGICS) or bool(_ARPA_HEADER.search(head, 0, 1 << 16))


def refuse_model(head: bytes, name: str) -> None:
    """Raise an error if the first bytes of a supposed text are those of a model."""
    if is_model(head):
        raise FormatError(f"{name}: this is a language model, where text was expected")
