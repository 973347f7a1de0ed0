"""Lists of words, such as a fixed vocabulary."""

import os
import re
from collections.abc import Iterable

from lmtools.errors import FormatError, UsageError
from lmtools.files.cells import unquoted
from lmtools.files.reading import File, display_name
from lmtools.files.tables import is_named_as_table
from lmtools.text.markers import MARKER_SPELLINGS
from lmtools.text.sources import split_tokens, text_lines

WordList = File | Iterable[str]
"""A file with a word at the start of each line, or the words themselves."""

_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
"""How a CMU lexicon marks a word's further pronunciations."""
_FST_SYMBOL = re.compile(
    r"(?i)<(?:eps|epsilon|blk|blank|pad|phi|rho|sigma|sos/eos)>|#(?:\d+|phi|eps|nonterm.*)"
)
_EPSILON = re.compile(r"(?i)<(?!unk>).+>|-|ε|eps|epsilon|@0@|@_EPSILON_SYMBOL_@")
"""An FST keeps the number 0 for the empty string, which has many names."""
_COLUMNS = re.compile(r'(?:"[^"]*"|[^"].*?)[,;]')


def check_words(words: Iterable[str]) -> None:
    """Refuse strings that are not each one token."""
    if bad := [word for word in words if split_tokens(word) != [word]]:
        raise UsageError(f"{bad[0]!r} is not a word: a word cannot be empty or hold white space")


def read_word_list(source: WordList, encoding: str = "utf-8") -> list[str]:
    """The distinct words of a list, in order.

    Only a line's first field counts, so a lexicon or a list of counts serves as well. A line that starts with
    `## ` or `;;; ` is a comment. An FST's symbol table loses the symbols that are not words.
    """
    if not isinstance(source, str | os.PathLike):
        words = list(source)
        check_words(words)
        return list(dict.fromkeys(words))
    rows = [fields for line in text_lines(source, encoding) if (fields := split_tokens(line))]
    rows = [fields for fields in rows if fields[0] not in ("##", ";;;")]
    if not rows:
        raise FormatError(f"{display_name(source)}: no words; put one word on each line")
    if fault := _fault(rows):
        raise FormatError(f"{display_name(source)}: {fault}; put one word at the start of each line")
    if is_named_as_table(source) or all(unquoted(fields[0]) != fields[0] for fields in rows):
        rows = [[word, *rest] for cell, *rest in rows if (word := unquoted(cell))]
    if _has_titles(rows):
        del rows[0]
    if _is_symbol_table(rows):
        rows = [
            [word]
            for word, number in rows
            if not _FST_SYMBOL.fullmatch(word) and not (number == "0" and _EPSILON.fullmatch(word))
        ]
    words = [_VARIANT.sub("", word) if rest else word for word, *rest in rows]
    return list(dict.fromkeys(MARKER_SPELLINGS.get(word, word) for word in words))


def is_kaldi_symbol_table(file: File, encoding: str = "utf-8") -> bool:
    """Whether a file is like Kaldi's words.txt. A pipe is not looked at, since it can be read only once."""
    lines = text_lines(file, encoding) if os.path.isfile(file) else ()
    rows = [fields for line in lines if (fields := split_tokens(line))]
    return _is_symbol_table(rows) and any(word == "#0" for word, _ in rows)


def _has_titles(rows: list[list[str]]) -> bool:
    """Whether a column of numbers has a word above it. The title of a lone column cannot be told from an entry."""
    seconds = [fields[1] for fields in rows if len(fields) > 1]
    return (
        len(seconds) == len(rows) > 2
        and not any(map(str.isdigit, seconds[0]))
        and all(map(str.isdigit, seconds[1:]))
    )


def _is_symbol_table(rows: list[list[str]]) -> bool:
    """Whether each word has a number of its own. Counts may differ too, but none is 0."""
    numbers = {fields[1] for fields in rows if len(fields) == 2 and fields[1].isdigit()}
    return len(numbers) == len(rows) and ("0" in numbers or any(word == "#0" for word, _ in rows))


def _fault(rows: list[list[str]]) -> str | None:
    """Why the first fields are probably not the words. The first row may be a header."""
    body = rows[1:] or rows
    if len(rows) == 1 and len(rows[0]) > 1:
        return "all its words are on one line"
    if all(len(fields) == 2 and fields[0].isdigit() for fields in body) and not body[0][1].isdigit():
        return "each line starts with a number"
    if all(_COLUMNS.match(fields[0]) for fields in body):
        return "it has columns separated by commas or semicolons"
    return None
