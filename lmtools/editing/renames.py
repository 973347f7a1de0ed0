"""Lists of renames: an old word and its new spelling on each line."""

import re
from collections.abc import Mapping

from lmtools.errors import FormatError
from lmtools.files.reading import File, display_name
from lmtools.files.tables import delimiter_of, is_named_as_table, table_rows
from lmtools.text.sources import split_tokens, text_lines
from lmtools.text.word_lists import check_words

Renames = File | Mapping[str, str]
"""A file, or the new spelling of each old word."""

_TITLES = re.compile(
    r"(?i)from to|before after|source target|(old|original|word)([ _](word|spelling))? "
    r"(new|replacement|spelling)([ _](word|spelling))?"
)


def read_renames(source: Renames, encoding: str = "utf-8") -> dict[str, str]:
    """The new spelling of each old word. A file's columns are separated by white space, or as in a CSV file."""
    if isinstance(source, Mapping):
        check_words([*source, *source.values()])
        return dict(source)
    name, lines = display_name(source), list(text_lines(source, encoding))
    rows = [(number, fields) for number, line in enumerate(lines, 1) if (fields := split_tokens(line))]
    is_table = is_named_as_table(source) or any(len(fields) != 2 for _, fields in rows)
    if is_table and (delimiter := delimiter_of(lines)):
        rows = [(line, split_tokens(" ".join(cells))) for line, cells in table_rows(lines, name, delimiter)]
        rows = rows[1:] if rows and _TITLES.fullmatch(" ".join(rows[0][1])) else rows
    spellings: dict[str, str] = {}
    for number, fields in rows:
        if len(fields) != 2:
            raise FormatError(f"{name}:{number}: expected a word and its new spelling, as in 'colour color'")
        if spellings.setdefault(*fields) != fields[1]:
            raise FormatError(f"{name}:{number}: {fields[0]!r} is renamed twice; keep one of its lines")
    return spellings
