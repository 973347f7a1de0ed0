"""Prepares a document as CCNet does before its tokenizer, so that its published models and limits apply."""

import re
import unicodedata
from functools import cache
from itertools import pairwise

from lmtools.files.reading import as_block, as_lines
from lmtools.runtime.kernels import Longs

_PLAIN_MARKS = {
    '"': "„”“«»」「《》",
    "'": "´’",
    ",": "，、",
    ":": "∶：",
    "-": "–━►",
    " - ": "—",
    ". ": "．",
    "...": "…",
    **dict(zip(".?!();~<>[]%", "。？！（）；～〈〉【】％", strict=True)),
}
_PLAIN_MARK = {mark: plain for plain, marks in _PLAIN_MARKS.items() for mark in marks}
_MAY_CHANGE = re.compile("[^ -0:-~]")


@cache
def _plain(character: str) -> str:
    """Accents and control characters go, digits become 0, and marks become ASCII."""
    category = unicodedata.category(character)
    return (
        "" if category in ("Mn", "Cc") else "0" if category == "Nd" else _PLAIN_MARK.get(character, character)
    )


def normalise_document(text: str) -> str:
    """The document as one line, in lower case. Line ends leave no space behind."""
    return _MAY_CHANGE.sub(lambda found: _plain(found[0]), unicodedata.normalize("NFD", text.strip().lower()))


def normalise_documents(block: bytes, document_ends: Longs, marks: bytes = b"") -> bytes:
    """A block with as many lines, in which each document is on its first line. Marked lines are left out."""
    lines = as_lines(block)
    prepared = [""] * len(lines)
    for first, last in pairwise([0, *document_ends.tolist()]):
        if own := [line for line in range(first, last) if not (marks and marks[line])]:
            prepared[own[0]] = normalise_document("\n".join(map(lines.__getitem__, own)))
    return as_block(prepared)
