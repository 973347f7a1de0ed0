"""Text as people type it, in transcripts, lexicons, grammars and labels."""

import unicodedata
from collections.abc import Iterator

from lmtools.files.reading import File, as_lines
from lmtools.text.sources import text_blocks

CONTROLS_TO_SPACES = bytes(code if code in b"\t\n" else max(code, ord(" ")) for code in range(256))


def typed_lines(file: File, encoding: str) -> Iterator[str]:
    """A file's lines, with spaces for control characters, such as the Ctrl-Z that ends a DOS file."""
    for block in text_blocks(file, encoding):
        yield from as_lines(block.translate(CONTROLS_TO_SPACES))


def fold(text: str) -> str:
    """The form in which spellings are compared: composed, in lower case, with plain apostrophes."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", text).replace("İ", "i").casefold().replace("’", "'")


class _PunctuationToSpaces(dict[int, int]):
    """A table for `str.translate`, filled as characters are met."""

    def __missing__(self, code: int) -> int:
        parts_words = code < ord(" ") or (unicodedata.category(chr(code))[0] == "P" and chr(code) not in "'’")
        return self.setdefault(code, ord(" ") if parts_words else code)


_PUNCTUATION_TO_SPACES = _PunctuationToSpaces()


def strip_punctuation(text: str) -> str:
    """Put spaces for punctuation, except for apostrophes inside words."""
    words = text.translate(_PUNCTUATION_TO_SPACES).split()
    if "'" in text or "’" in text:
        words = [bare for word in words if (bare := word.strip("'’"))]
    return " ".join(words)
