"""Files that list classes: a class, a member and perhaps a weight on each line."""

import logging
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, NoReturn

from lmtools.errors import FormatError, UsageError
from lmtools.files.cells import from_spreadsheet_text, table_cell
from lmtools.files.reading import File, display_name
from lmtools.files.tables import Row, delimiter_of, table_rows
from lmtools.files.writing import write_lines
from lmtools.table.members import MAX_MEMBER_WORDS
from lmtools.text.sources import split_tokens, text_lines
from lmtools.text.vocabulary import BOS, EOS, UNKNOWN_WORDS

log = logging.getLogger(__name__)

ClassList = File | Mapping[str, Iterable[str] | Mapping[str, float]]
"""A file; or for each class its members, or their weights."""

MAX_CLASSES_OF_MEMBER = 100
"""Each occurrence of a member weighs all its classes."""

_TITLES = (
    re.compile(
        r"(class|category|cluster|tag|slot|type|label|group)([ _]?(name|id))?|クラス|カテゴリー?|分類"
    ),
    re.compile(r"(member|word|phrase|value|name|item|token)s?|entry|text|単語|語|表記"),
    re.compile(r"weights?|counts?|prob(ability)?|freq(uency)?|重み|頻度|確率"),
)
"""Of the columns: class, member, weight."""
_MAX_TITLE_LINE = 10
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d+)*\.?|\.\d+)(e[-+]?\d+)?%?", re.IGNORECASE)
_COMMENT = re.compile(r"\s*#(?![\t,;])|sep=.$")
_FORM = "write a class, one member and perhaps a weight on each line, with tabs or commas between them"


class Listed(NamedTuple):
    class_name: str
    text: str
    """Words, with single spaces between them."""
    weight: float | None


def _title_columns(cells: list[str]) -> list[int | None]:
    """Where the class, the member and the weight are, if these are column names."""
    return [
        next((i for i, cell in enumerate(cells) if title.fullmatch(cell.lower())), None) for title in _TITLES
    ]


class _Reader:
    """Works out the layout of one file. Each layout's method gives rows of three cells: class, member and weight."""

    def __init__(self, file: File, encoding: str) -> None:
        self.name = display_name(file)
        lines = [
            "" if _COMMENT.match(line) or not split_tokens(line) else line.rstrip(" \t")
            for line in text_lines(file, encoding)
        ]
        self.delimiter = delimiter_of(lines)
        if self.delimiter:
            self.rows = list(table_rows(lines, self.name, self.delimiter))
        else:
            self.rows = [Row(number, line.split()) for number, line in enumerate(lines, 1) if line.strip()]
        for line, cells in self.rows:
            while cells and not cells[-1]:
                cells.pop()
            if "\n" in "".join(cells):
                self.fail(line, "a quoted cell does not end on this line; put one member in each cell")

    def fail(self, line: int, message: str) -> NoReturn:
        raise FormatError(f"{self.name}:{line}: {message}")

    def title_row(self) -> int | None:
        """A row that names two columns, and whose first cell is not a class with other members."""
        for index, (line, cells) in enumerate(self.rows[:_MAX_TITLE_LINE]):
            columns = _title_columns(cells)
            if columns.count(None) < 2 and all(
                row.cells[0] != cells[0] or row.cells == cells for row in self.rows
            ):
                if None in columns[:2]:
                    self.fail(line, f"the columns need the titles class and member; {_FORM}")
                return index
        return None

    def read(self) -> list[Listed]:
        top = self.title_row()
        if top is None:
            rows = self.untitled(self.rows if self.delimiter else self.spaced(self.rows))
        elif self.delimiter or _title_columns(self.rows[top].cells)[0]:
            rows = self.titled(self.rows[top], self.rows[top + 1 :])
        else:
            rows = self.spaced(self.rows[top + 1 :])
        listed, class_name = [], ""
        spellings: dict[str, str] = {}
        for line, (cell, text, weight) in rows:
            class_name = "_".join(cell.split()) or class_name  # A merged cell is saved in its first row only.
            folded = unicodedata.normalize("NFKC", class_name).casefold().removesuffix(".")
            if (other := spellings.setdefault(folded, class_name)) != class_name:
                self.fail(line, f"is {class_name!r} the class {other!r}? Spell them alike, or further apart")
            text = from_spreadsheet_text(text)
            words = split_tokens(" ".join(text.split()) or text)
            listed.append(Listed(class_name, " ".join(words), self.weight(line, weight)))
            if problem := _problem(listed[-1]):
                self.fail(line, problem)
        if not listed:
            raise FormatError(f"{self.name}: it lists no classes; {_FORM}")
        return listed

    def titled(self, titles: Row, rows: list[Row]) -> list[Row]:
        """The columns may come in any order, and the titles may recur where files were joined."""
        columns = _title_columns(titles.cells)
        if unread := [title for i, title in enumerate(titles.cells) if title and i not in columns]:
            log.warning(f"{self.name}: only class, member and weight are read, and not {', '.join(unread)}")
        for line, cells in rows:
            if len(cells) > len(titles.cells):
                self.fail(line, f"{len(cells)} cells under {len(titles.cells)} column names; {_FORM}")
        return [
            Row(line, [cells[i] if i is not None and i < len(cells) else "" for i in columns])
            for line, cells in rows
            if cells != titles.cells
        ]

    def spaced(self, rows: list[Row]) -> list[Row]:
        """Without delimiters, a number beside the member is a weight if all the class's lines have one."""
        by_class: dict[str, list[Row]] = {}
        for row in rows:
            by_class.setdefault(row.cells[0], []).append(row)
        result = []
        for name, own in by_class.items():
            numbered = {
                place: [line for line, cells in own if len(cells) > 2 and _NUMBER.fullmatch(cells[place])]
                for place in (-1, 1)
            }
            places = [place for place, lines in numbered.items() if len(lines) == len(own)]
            if len(places) == 2 and all("." in cells[1] for _, cells in own):
                places = [1]
            if not places and (lines := numbered[-1] or numbered[1]):
                self.fail(lines[0], f"is the number a weight, or a word of the member? To tell, {_FORM}")
            for line, cells in own:
                weight = cells.pop(places[0]) if places else ""
                if len(cells) > 2 and any(cell.endswith((",", ";")) for cell in cells):
                    self.fail(line, f"this looks like several members; {_FORM}")
                result.append(Row(line, [name.removesuffix(":") or name, " ".join(cells[1:]), weight]))
        return sorted(result)

    def untitled(self, rows: list[Row]) -> list[Row]:
        """The class comes first, except in the files of other clusterers, which have a word and a class number."""
        for line, cells in rows:
            if not 2 <= len(cells) <= 3:
                self.fail(line, f"this line has {len(cells)} cell{'s' * (len(cells) > 1)}; {_FORM}")
        table = [[*cells, ""][:3] for _, cells in rows]
        numeric = [all(_NUMBER.fullmatch(cells[i]) for cells in table) for i in (1, 2)]
        if numeric == [True, False] and all(cells[2] for cells in table):
            table = [[name, text, weight] for name, weight, text in table]
        firsts, seconds = ({cells[i] for cells in table} for i in (0, 1))
        crowded = not self.delimiter and any(text.count(" ") > 1 for text in seconds)
        remedy = f"{_FORM}, under the titles class and member"
        if len(firsts) > len(seconds):
            if not all(name.isdecimal() for name in seconds):
                self.fail(
                    rows[0].line,
                    f"there are more classes than members, so are they swapped? To tell, {remedy}",
                )
            table = [[name, text, weight] for text, name, weight in table]
        elif len(firsts) == len(rows) and (crowded or len(rows) > 2):
            self.fail(rows[0].line, f"no class has two members; {remedy}")
        for row, (name, _, _) in zip(rows, table, strict=True):
            if " " in name:
                self.fail(row.line, f"a class name is one word, not {name[:40]!r}; {_FORM}")
        return [Row(row.line, cells) for row, cells in zip(rows, table, strict=True)]

    def weight(self, line: int, cell: str) -> float | None:
        """A number as a spreadsheet writes it in any country, unless it could be read in two ways."""
        if not cell:
            return None
        if re.fullmatch(rf"[1-9]\d{{0,2}}[,{'.' * (self.delimiter == ';')}]\d{{3}}", cell):
            self.fail(line, f"does the weight {cell} have decimals or thousands? Write it like 1200 or 1.2")
        grouped = re.fullmatch(r"\d{1,3}(,\d{3})+(\.\d+)?", cell) and not cell.startswith("0")
        number = cell.replace(",", "" if grouped else ".").removesuffix("%")
        if not _NUMBER.fullmatch(cell) or number.count(".") > 1:
            self.fail(line, f"the weight {cell[:40]!r} is not a plain number; {_FORM}")
        return float(number) / (100 if cell.endswith("%") else 1)


def _problem(entry: Listed) -> str | None:
    """Why an entry cannot be used, or None if it can."""
    words = entry.text.split(" ")
    if split_tokens(entry.class_name) != [entry.class_name] or entry.class_name in (BOS, EOS, *UNKNOWN_WORDS):
        return f"{entry.class_name!r} cannot name a class; choose another word"
    if not entry.text or len(words) > MAX_MEMBER_WORDS or BOS in words or EOS in words:
        return f"a member of {entry.class_name} needs 1 to {MAX_MEMBER_WORDS} words, and no sentence marker"
    if entry.weight is not None and not 1e-30 < entry.weight < 1e30:
        return f"the weight of {entry.text!r} must be a positive number; to drop a member, leave it out"
    return None


def _given(classes: Mapping[str, Iterable[str] | Mapping[str, float]]) -> Iterator[Listed]:
    for name, members in classes.items():
        for text in [members] if isinstance(members, str) else members:
            weight = members[text] if isinstance(members, Mapping) else None
            entry = Listed(name, " ".join(split_tokens(text)), weight)
            if problem := _problem(entry):
                raise UsageError(problem)
            yield entry


def read_class_list(source: ClassList, encoding: str = "utf-8") -> list[Listed]:
    """The members, in order."""
    listed = (
        _Reader(source, encoding).read() if isinstance(source, str | os.PathLike) else list(_given(source))
    )
    for text, classes in Counter(text for _, text in {entry[:2] for entry in listed}).most_common(1):
        if classes > MAX_CLASSES_OF_MEMBER:
            raise FormatError(
                f"{text!r} is a member of {classes:,} classes, and the limit is {MAX_CLASSES_OF_MEMBER}; "
                "are the columns swapped? Give them the titles class and member"
            )
    return listed


def write_class_list(file: File, classes: Mapping[str, Iterable[str]]) -> None:
    """Write a tab-separated file that `read_class_list` reads back."""
    lines = (
        f"{name}\t" + (table_cell(text) if from_spreadsheet_text(text) == text else "'" + text)
        for name, members in classes.items()
        for text in members
    )
    write_lines(file, ["class\tmember", *lines])
