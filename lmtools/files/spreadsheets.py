"""Reads the records of CSV and TSV files, wherever their titles are and whatever parts their cells."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, repeat, zip_longest
from operator import itemgetter

from lmtools.errors import FormatError
from lmtools.files.cells import from_spreadsheet_text, may_be_formulas
from lmtools.files.reading import BLOCK_BYTES, as_lines
from lmtools.files.records import Damaged, Records, no_such_field
from lmtools.files.tables import Row, table_rows

_DELIMITERS = "\t,;|"
_ONE_COLUMN = "\x1f"
"""A delimiter that no text has."""
TITLE_LINES = 20
"""How far down the titles of the columns may be, below the title of the table."""
_TITLE = re.compile(r"[^\W\d][\w .\-/()#]{0,39}|")
_USUAL_TITLE = re.compile(
    r"(?i)(\w+[_ ])?(id|text|sentence|transcript(ion)?|item|label|condition|stimulus|url|path)s?"
)


def _titles(lines: Sequence[str], delimiter: str, filled: int = 2) -> Row | None:
    """The first row of several cells that has so many `filled`. Those above it are the heading of the table."""
    with suppress(FormatError):
        rows = table_rows(lines[:TITLE_LINES], "", delimiter)
        return next((row for row in rows if len(row.cells) > 1 and sum(map(bool, row.cells)) >= filled), None)
    return None


def place_of(field: str, titles: list[str]) -> int | None:
    """Where a column is. Case is ignored unless it tells two columns apart."""
    folded = [title.casefold() for title in titles]
    if field in titles or field.casefold() in folded:
        return titles.index(field) if field in titles else folded.index(field.casefold())
    return None


def looks_like_table(lines: Sequence[str]) -> bool:
    """Whether the lines are titles and then rows with as many cells. Prose with commas or tabs is not."""
    for delimiter in _DELIMITERS:
        if delimiter not in lines[0]:
            continue
        rows: list[list[str]] = []
        with suppress(FormatError):  # The lines may end inside a quoted cell.
            rows.extend(row.cells for row in table_rows(lines, "", delimiter))
        if (
            len(rows) < 2
            or {len(row) for row in rows} != {len(rows[0])}
            or not all(map(_TITLE.fullmatch, rows[0]))
        ):
            continue
        has_prose = any(" " in cell for row in rows[1:] for cell in row)
        usual = sum(bool(_USUAL_TITLE.fullmatch(title)) for title in rows[0])
        has_numbers = len(rows) > 2 and any(
            all(map(str.isdecimal, cells)) for cells in zip(*rows[1:], strict=True)
        )
        if f"{delimiter} " in lines[0] and not (has_numbers and usual):  # That is how prose is punctuated.
            continue
        if usual + has_prose + has_numbers + (len(rows) > 10 and " " not in lines[0]) >= 2:
            return True
    return False


def _find_columns(lines: list[str], name: str, field: str) -> tuple[str, Row, int]:
    """A table's delimiter, its titles, and the place of the field. Columns with no titles get their numbers."""
    found = {delimiter: titles for delimiter in _DELIMITERS if (titles := _titles(lines, delimiter))}
    top = next(
        (Row(n, [line.strip('"\t,; ')]) for n, line in enumerate(lines, 1) if line.strip()), Row(1, [])
    )
    delimiter, titles = min(found.items(), key=lambda pair: pair[1].line, default=(_ONE_COLUMN, top))
    if not field.isdecimal() or int(field) > len(titles.cells) > 1:  # A title may be a number, such as 2020.
        # Only one column may have a title, as when pandas saves its index beside it.
        sparse = [(mark, row) for mark in _DELIMITERS if (row := _titles(lines, mark, filled=1))]
        for mark, row in [*found.items(), *sparse, (_ONE_COLUMN, top)]:
            if (place := place_of(field, row.cells)) is not None:
                return mark, row, place
    elif field == "1" and not all(delimiter in line for line in lines if line.strip()):
        return _ONE_COLUMN, Row(0, ["1"]), 0
    elif 1 <= int(field) <= len(titles.cells):
        numbers = Row(0, [str(number + 1) for number in range(len(titles.cells))])
        has_titles = titles.cells[int(field) - 1] and looks_like_table(lines[titles.line - 1 :])
        return delimiter, titles if has_titles else numbers, int(field) - 1
    raise FormatError(
        f"{name}:{titles.line}: {no_such_field(field, titles.cells)}, by its title or else its number"
    )


def distinct_titles(titles: list[str]) -> list[str]:
    """The titles, with repeats numbered as pandas numbers them, and without the empty ones at the end."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for title in titles[: max(place for place, title in enumerate(titles) if title) + 1]:
        name = title
        while name in names:
            repeats[title] += 1
            name = f"{title}.{repeats[title]}"
        names[name] = None
    return list(names)


def read_spreadsheet(
    blocks: Iterable[bytes], name: str, field: str, lenient: bool, *, quotes: bool = True
) -> Iterator[Records]:
    """The records of a table. `field` is the title of a column, or its number from 1."""
    lines = chain.from_iterable(map(as_lines, blocks))
    if not any(top := list(islice(lines, TITLE_LINES))):
        return
    delimiter, (title_line, titles), place = _find_columns(top, name, field)
    names = distinct_titles(titles)
    field, layout = names[place], "tsv" if delimiter in "\t|" else "csv"
    body = chain([""] * title_line, top[title_line:], lines)
    # Other white space, such as U+3000, can be a token.
    rows = table_rows(
        body,
        name,
        delimiter,
        quotes=quotes and delimiter != "|",
        padding=" \t\n\x1a",
        other_remedy="pass --input-format unquoted-tsv",
    )
    count = 64
    while batch := list(islice(rows, count)):
        if title_line and len(titles) > 1:  # Files that were joined repeat the titles.
            batch = [row for row in batch if row.cells != titles]
        damaged = [
            Damaged(line, delimiter.join(cells), _too_many(cells, names, delimiter))
            for line, cells in batch
            if len(cells) > len(names) and any(cells[len(names) :])
        ]
        if damaged and not lenient:
            raise FormatError(f"{name}:{damaged[0].line}: {damaged[0].cause}")
        batch = [row for row in batch if not any(row.cells[len(names) :])] if damaged else batch
        columns = chain(zip_longest(*map(itemgetter(1), batch), fillvalue=""), repeat(("",) * len(batch)))
        data = {
            title: list(map(from_spreadsheet_text, cells)) if may_be_formulas(cells) else cells
            for title, cells in zip(names, columns, strict=False)
        }
        yield Records(name, layout, field, list(map(itemgetter(0), batch)), data, damaged)
        size = sum(len(cells) + sum(map(len, cells)) for cells in data.values())
        count = max(1, min(4 * count, count * BLOCK_BYTES // (size + 1)))


def _too_many(cells: list[str], titles: list[str], delimiter: str) -> str:
    return f"{len(cells)} cells under {len(titles)} column names; put a text with {delimiter!r} in quotes"
