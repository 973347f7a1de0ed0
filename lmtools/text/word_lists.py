"""Lists of words, such as a fixed vocabulary."""

import os
import re
from collections.abc import Iterable

from lmtools.errors import FormatError, UsageError
from lmtools.files.reading import File, display_name
from lmtools.text.sources import split_tokens, text_lines

WordList = File | Iterable[str]
"""A file with a word at the start of each line, or the words themselves."""

_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
"""How a CMU lexicon marks a word's further pronunciations."""
_KALDI_SYMBOL = re.compile(r"<eps>|#\d+|#nonterm.*")
_COLUMNS = re.compile(r".[,;]")


def read_word_list(source: WordList, encoding: str = "utf-8") -> list[str]:
    """The distinct words of a list, in order.

    Only a line's first field counts, so a lexicon or a list of counts serves as well. A line that starts with
    `## ` or `;;; ` is a comment. Kaldi's symbol table, known by its first line `<eps> 0`, loses its special symbols.
    """
    if not isinstance(source, str | os.PathLike):
        words = list(source)
        if bad := [word for word in words if split_tokens(word) != [word]]:
            raise UsageError(f"{bad[0]!r} is not a word: a word cannot be empty or hold white space")
        return list(dict.fromkeys(words))
    rows = [fields for line in text_lines(source, encoding) if (fields := split_tokens(line))]
    rows = [fields for fields in rows if fields[0] not in ("##", ";;;")]
    if not rows:
        raise FormatError(f"{display_name(source)}: no words; put one word on each line")
    if fault := _fault(rows):
        raise FormatError(f"{display_name(source)}: {fault}; put one word at the start of each line")
    if rows[0] == ["<eps>", "0"]:
        rows = [fields for fields in rows if not _KALDI_SYMBOL.fullmatch(fields[0])]
    words = [_VARIANT.sub("", word) if rest else word for word, *rest in rows]
    return list(dict.fromkeys(words))


def _fault(rows: list[list[str]]) -> str | None:
    """Why the first fields are probably not the words. The first row may be a header."""
    body = rows[1:] or rows
    if len(rows) == 1 and len(rows[0]) > 1:
        return "all its words are on one line"
    if all(len(fields) == 2 and fields[0].isdigit() for fields in body) and not body[0][1].isdigit():
        return "each line starts with a number"
    if all(_COLUMNS.search(fields[0]) for fields in body):
        return "it has columns separated by commas or semicolons"
    return None
