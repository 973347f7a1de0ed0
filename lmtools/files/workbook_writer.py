"""Writes records as an Excel workbook, by XlsxWriter. Unlike CSV, it tells Excel which cells are text."""

import datetime
import math
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import IO, Any

from lmtools.errors import LmtoolsError, require_extra
from lmtools.files.jsonl import format_json
from lmtools.files.records import Columns, Records, as_list, is_missing
from lmtools.files.sheets import SheetRecords
from lmtools.files.spreadsheet_writer import under_titles

MAX_ROWS, MAX_COLUMNS, MAX_CELL_CHARACTERS = 1 << 20, 1 << 14, 32_767
_EXACT_INTEGERS = 10**15
"""Excel keeps 15 digits of a number."""
_PLAIN_NUMBER = re.compile(r"(?=.{1,15}$)-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")
_TIME_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


@contextmanager
def workbook_writer(stream: IO[bytes], name: str) -> Iterator["WorkbookWriter"]:
    require_extra("writing Excel", "excel", "xlsxwriter")
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with tempfile.TemporaryDirectory() as folder:
        # With `constant_memory`, each row goes to a temporary file as soon as the next one starts.
        settings = {"constant_memory": True, "tmpdir": folder, "remove_timezone": True, "use_zip64": True}
        try:
            with Workbook(stream, settings) as book:
                yield WorkbookWriter(book, name)
        except FileCreateError as error:
            raise error.args[0] from None  # This is the `OSError`, such as a full disk.


def _typed_columns(records: Records) -> dict[str, Sequence[Any]]:
    """CSV has no types, so a cell that is plainly a number becomes one. Codes such as 007 stay text."""
    if isinstance(records, SheetRecords):
        return dict(records.data)
    columns = records.columns()
    for title in columns.keys() - {records.field} if records.layout in ("csv", "tsv") else ():
        columns[title] = [float(cell) if _PLAIN_NUMBER.fullmatch(cell) else cell for cell in columns[title]]
    return columns


class WorkbookWriter:
    """Writes records on one sheet, under one row of titles."""

    def __init__(self, book: Any, name: str) -> None:
        self._sheet, self._name = book.add_worksheet(), name
        self._sheet.freeze_panes(1, 0)
        self._time_styles = {
            kind: book.add_format({"num_format": form}) for kind, form in _TIME_FORMATS.items()
        }
        self._titles: list[str] = []
        self._row = 0

    def write(self, records: Records, added: Columns) -> None:
        columns = _typed_columns(records) | dict(added)
        if not self._titles:
            self._titles = list(columns)
            self._require(len(columns), MAX_COLUMNS, "a sheet", "columns")
            self._write_row(self._titles)
        self._require(self._row + len(records), MAX_ROWS, "a sheet", "rows")
        for row in zip(*map(as_list, under_titles(self._titles, columns, records, self._name)), strict=True):
            self._write_row(row)

    def _write_row(self, cells: Sequence[Any]) -> None:
        for column, cell in enumerate(cells):
            if isinstance(cell, str):
                self._write_text(column, cell)
            elif isinstance(cell, bool):
                self._sheet.write_boolean(self._row, column, cell)
            elif _is_exact_number(cell):
                self._sheet.write_number(self._row, column, cell)
            elif style := self._time_styles.get(type(cell)):
                self._sheet.write_datetime(self._row, column, cell, style)
            elif not is_missing(cell):
                self._write_text(column, format_json(cell) if isinstance(cell, list | dict) else str(cell))
        self._row += 1

    def _write_text(self, column: int, text: str) -> None:
        self._require(len(text), MAX_CELL_CHARACTERS, "a cell", "characters")
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take such a text for its own markup, unless it comes in pieces.
            self._sheet.write_rich_string(self._row, column, text[0], text[1], text[2:])
        elif text:
            self._sheet.write_string(self._row, column, text)

    def _require(self, count: int, limit: int, holder: str, things: str) -> None:
        if count > limit:
            raise LmtoolsError(
                f"{self._name}: {holder} of Excel holds at most {limit:,} {things}; write .csv or .parquet"
            )


def _is_exact_number(cell: Any) -> bool:
    if isinstance(cell, int):
        return abs(cell) < _EXACT_INTEGERS
    return isinstance(cell, float | Decimal) and math.isfinite(cell)
