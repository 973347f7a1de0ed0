"""Opens Excel workbooks, by python-calamine. Where lines are wanted, the first sheet is read as CSV."""

import csv
import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import IO, TYPE_CHECKING

from lmtools.errors import FormatError, MissingExtraError
from lmtools.files.jobs import File

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_ROWS_PER_CHUNK = 1 << 12


def is_workbook(file: File) -> bool:
    return os.fspath(file).lower().endswith(WORKBOOK_SUFFIXES)


@contextmanager
def open_workbook(stream: IO[bytes], name: str) -> Iterator["CalamineWorkbook"]:
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise MissingExtraError("Excel", "excel") from None
    try:
        yield CalamineWorkbook.from_filelike(stream)
    except CalamineError as error:
        raise FormatError(f"{name}: not a workbook, or damaged ({error}); save it again") from None


def first_sheet_as_csv(stream: IO[bytes], name: str) -> Iterator[bytes]:
    """The sheet in UTF-8. Its byte order mark says so, whatever encoding the job's other files have."""
    with open_workbook(stream, name) as book:
        sheet = book.get_sheet_by_index(0, load_merged_cells=False)
    rows, start = iter(sheet.to_python(skip_empty_area=False)), "\ufeff"
    while part := list(islice(rows, _ROWS_PER_CHUNK)):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_csv_row, part))
        yield (start + text.getvalue()).encode()
        start = ""


def as_shown(cell: object) -> str:
    """A workbook keeps all numbers as floats, and shows the whole ones without a point."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _csv_row(row: Sequence[object]) -> list[str]:
    cells = list(map(as_shown, row))
    return [] if cells == [""] else cells  # The csv module would write a lone empty cell as two quotes.
