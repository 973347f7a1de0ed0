"""Reads the records of a workbook, from every sheet that has the column with the text."""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from lmtools.errors import FormatError
from lmtools.files.reading import BLOCK_BYTES, File, display_name
from lmtools.files.records import Records, no_such_field
from lmtools.files.spreadsheets import TITLE_LINES, distinct_titles, place_of
from lmtools.files.workbooks import as_shown, open_workbook
from lmtools.files.writing import content_suffix

log = logging.getLogger(__name__)

SHEET_COLUMN = "sheet"
"""Tells the records of several sheets apart."""
_PADDING = " \t\n"


class SheetRecords(Records):
    """`data` has the cells' own values, so that a workbook that is written from them keeps their types."""

    @cached_property
    def texts(self) -> list[str]:
        return _shown(self.data[self.field])

    def columns(self) -> dict[str, Sequence[Any]]:
        return {title: _shown(cells) for title, cells in self.data.items()}


class _Sheet(NamedTuple):
    name: str
    titles: list[str]
    rows: dict[int, list[Any]]
    """Those under the titles that are not blank, by their numbers."""


def read_sheets(file: File, field: str) -> Iterator[SheetRecords]:
    """The records of the visible sheets that have the field. All get the same columns."""
    name = display_name(file)
    sheets = _visible_sheets(file)
    chosen = [sheet for sheet in sheets if place_of(field, sheet.titles) is not None]
    if sheets and not chosen:
        titles = [title for sheet in sorted(sheets, key=lambda s: -len(s.titles)) for title in sheet.titles]
        raise FormatError(f"{name}: {no_such_field(field, list(dict.fromkeys(filter(None, titles))))}")
    if len(sheets) > 1:
        log.info("%s: the sheets with the column %r are %s", name, field, ", ".join(s.name for s in chosen))
    # A title is spelt as in the first sheet that has it, whatever its case in the others.
    columns: list[str] = []
    for sheet in chosen:
        columns += [title for title in sheet.titles if place_of(title, columns) is None]
    for sheet in chosen:
        yield from _records(sheet, name, field, columns, is_one_of_several=len(chosen) > 1)


def _visible_sheets(file: File) -> list[_Sheet]:
    """Those that are not empty."""
    with open(file, "rb") as stream, open_workbook(stream, display_name(file)) as book:
        from python_calamine import SheetTypeEnum, SheetVisibleEnum

        names = [
            sheet.name
            for sheet in book.sheets_metadata
            if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        ]
        knows_merges = content_suffix(file) != ".ods"  # calamine cannot read the merged cells of that format.
        found = [(name, _filled_rows(book, name, knows_merges)) for name in names]
    return [_titled(name, rows) for name, rows in found if rows]


def _filled_rows(book: Any, name: str, knows_merges: bool) -> dict[int, list[Any]]:
    """The rows that are not blank. A cell that is merged with those below it gives each of them its value."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=knows_merges)
    cells = sheet.to_python(skip_empty_area=False)
    rows = {number: row for number, row in enumerate(cells, 1) if any(_shown(row))}
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if knows_merges else ():
        for row in cells[top + 1 : bottom + 1]:
            row[left : left + 1] = cells[top][left : left + 1]
    return rows


def _titled(name: str, rows: dict[int, list[Any]]) -> _Sheet:
    """The titles are the first row with two cells, under any heading; or else the first row."""
    top = [number for number in rows if number <= TITLE_LINES]
    first = next((number for number in top if sum(map(bool, _shown(rows[number]))) > 1), min(rows))
    body = {number: row for number, row in rows.items() if number > first and row != rows[first]}
    titles = _shown(rows[first])
    for place, title in enumerate(titles):
        if not title and any(row[place] != "" for row in body.values()):
            titles[place] = str(place + 1)  # As in CSV, a column with no title is known by its number.
    filled = [place for place, title in enumerate(titles) if title]
    body = {number: [row[place] for place in filled] for number, row in body.items()}
    return _Sheet(name, distinct_titles([titles[place] for place in filled]), body)


def _records(
    sheet: _Sheet, file_name: str, field: str, columns: list[str], is_one_of_several: bool
) -> Iterator[SheetRecords]:
    places = {title: place_of(title, sheet.titles) for title in columns}
    text_title = columns[place_of(field, columns) or 0]
    sheet_title = distinct_titles([*columns, SHEET_COLUMN])[-1]
    name = f"{file_name}[{sheet.name}]" if is_one_of_several else file_name
    numbers, rows = list(sheet.rows), list(sheet.rows.values())
    count = 1 + BLOCK_BYTES * len(rows) // (1 + sum(len(str(cell)) + 1 for row in rows for cell in row))
    for start in range(0, len(rows), count):
        part = rows[start : start + count]
        data = {sheet_title: [sheet.name] * len(part)} if is_one_of_several else {}
        data |= {title: ["" if at is None else row[at] for row in part] for title, at in places.items()}
        yield SheetRecords(name, "csv", text_title, numbers[start : start + count], data)


def _shown(cells: Sequence[object]) -> list[str]:
    return [as_shown(cell).strip(_PADDING) for cell in cells]
