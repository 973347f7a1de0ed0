"""Pronunciation dictionaries: a word and its phones on each line, or SpeechDat's LEXICON.TBL."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from lmtools.errors import FormatError, require_extra
from lmtools.files.reading import File, display_name
from lmtools.files.tables import table_rows
from lmtools.text.typed_text import fold, strip_punctuation, typed_lines

Entries = dict[str, list[str]]

# Matches a word and what may stand between it and its phones: Sphinx's "(2)" for an alternative, the
# probabilities of Kaldi and the Montreal Forced Aligner, or Julius's printed form in brackets.
# A probability has a point or an exponent, unless another follows it, since SAMPA has digits for phones.
_NOT_PRONUNCIATION = re.compile(
    r"^[ \t]*(\S+?)(?:\(\d+\))?[ \t]+"
    r"(?:(?:(?:\d+[ \t]+)*\d+(?:\.\d+|(?:\.\d+)?[eE]-\d+)[ \t]+)+(?:[01][ \t]+(?=\S))*|1\t(?=\S)"
    r"|(?:\[\S*\]|\{\S+\})[ \t]+(?=\S))?"
)
_MAY_HAVE_MORE = re.compile(r"[(.\[{-]|1\t").search
_COLUMN_TITLE = re.compile(r"freq|count|pron|phon|sampa|transcr|variant|altern", re.I)
_FREQUENCY = re.compile(r'[\d\s.,"]*(?:(?<=\d)E\+\d+)?')
_SPREADSHEET_CELL = re.compile(r'".+"|.+[,;].*')
_SAMPA_PROSODY = {".", "-", "$", "#", "'"}


class Lexicon:
    """Each word's pronunciations, in the file's order. One is a string of phones with spaces between."""

    def __init__(self, entries: Mapping[str, Sequence[str]], name: str = "the dictionary") -> None:
        self.entries = entries
        self.name = name

    @cached_property
    def _folded(self) -> dict[str, str]:
        """Finds entries that are not in lower case by their lower-case spelling. The first entry wins."""
        return {
            fold(word): word
            for word in reversed(list(self.entries))
            if not (word.isascii() and word.islower())
        }

    def headword(self, word: str) -> str | None:
        """The entry for a word: as it is spelt or, failing that, in another case."""
        if word in self.entries:
            return word
        return folded if (folded := fold(word)) in self.entries else self._folded.get(folded)

    def pronunciations(self, word: str) -> Sequence[str]:
        """Those of the word's entry. Empty if it has none."""
        return self.entries.get(self.headword(word) or "", ())

    def spoken_words(self, text: str) -> list[str]:
        """The headwords of printed text, which may have capitals and punctuation. Unknown words stay."""
        words = []
        for token in text.split():
            parts = [token] if token.isalpha() or self.headword(token) else strip_punctuation(token).split()
            words += [self.headword(part) or part for part in parts]
        return words

    def kaldi_lines(self) -> Iterator[str]:
        """The lines of a lexicon.txt."""
        return (f"{word} {phones}" for word, own in self.entries.items() for phones in own)

    def sphinx_lines(self) -> Iterator[str]:
        """The lines of a pocketsphinx dictionary."""
        for word, pronunciations in self.entries.items():
            for number, phones in enumerate(pronunciations, 1):
                yield f"{word} {phones}" if number == 1 else f"{word}({number}) {phones}"


def read_lexicon(file: File | None = None, encoding: str = "utf-8") -> Lexicon:
    """Read a dictionary; by default pocketsphinx's English one. A .tbl file is a SpeechDat table."""
    name = "pocketsphinx's English dictionary" if file is None else display_name(file)
    if file is None:
        require_extra("the English dictionary", "speech", "pocketsphinx")
        from pocketsphinx import get_model_path

        file, encoding = get_model_path("en-us/cmudict-en-us.dict"), "utf-8"
    parse = _table_entries if ".tbl" in map(str.lower, Path(file).suffixes) else _line_entries
    if not (entries := parse(typed_lines(file, encoding), name)):
        raise FormatError(f"{name}: no pronunciations; expected lines like 'tea T IY'")
    return Lexicon(entries, name)


def _line_entries(lines: Iterable[str], name: str) -> Entries:
    """Alternatives repeat `word`, or are `word(2)`. Comments start with `;;` or `##`, or follow ` # `."""
    entries: Entries = {}
    for number, line in enumerate(lines, 1):
        if _MAY_HAVE_MORE(line):
            line = _NOT_PRONUNCIATION.sub(r"\1 ", line)
        fields = line.partition(" # ")[0].split()
        if not fields or fields[0].startswith((";;", "##")):
            continue
        if len(fields) == 1:
            raise FormatError(f"{name}:{number}: {fields[0][:40]!r} has no phones; write it like 'tea T IY'")
        entries.setdefault(fields[0], []).append(" ".join(fields[1:]))
    if len(entries) > 1 and all(map(_SPREADSHEET_CELL.fullmatch, entries)):
        raise FormatError(
            f"{name}: it has commas, semicolons or quotes between columns; write lines like 'tea T IY'"
        )
    return entries


def _table_entries(lines: Iterable[str], name: str) -> Entries:
    """Tab-separated: the word, perhaps its frequency, and its pronunciations in SAMPA. Stress is dropped."""
    rows = list(table_rows(lines, name, "\t", quotes=False))  # In SAMPA, a quotation mark is stress.
    titles = rows.pop(0)[1] if rows and any(map(_COLUMN_TITLE.search, rows[0][1][1:])) else [""]
    if _COLUMN_TITLE.search(titles[0]) and "orth" not in titles[0].lower():
        raise FormatError(f"{name}: the first column must hold the words, not {titles[0]!r}")
    if others := [title for title in titles[2:] if title.strip() and not _COLUMN_TITLE.search(title)]:
        raise FormatError(
            f"{name}: the column {others[0]!r} is not named as a pronunciation; remove it, or name it SAMPA"
        )
    # 2, 6 and 9 are SAMPA vowels, so one row cannot tell whether a number is a frequency.
    numbered = sum(len(row) > 2 and bool(_FREQUENCY.fullmatch(row[1])) for _, row in rows)
    first_column = 2 if 2 * numbered >= len(rows) else 1
    entries: Entries = {}
    for number, row in rows:
        cells = (cell.replace('"', "").replace("%", "").split() for cell in row[first_column:])
        pronunciations = [" ".join(phone for phone in cell if phone not in _SAMPA_PROSODY) for cell in cells]
        word = "_".join(row[0].strip('"').split())
        if not (word and any(pronunciations)):
            raise FormatError(f"{name}:{number}: expected a word, its frequency and its phones, between tabs")
        entries.setdefault(word, []).extend(filter(None, pronunciations))
    return entries
