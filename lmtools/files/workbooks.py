"""Excel workbooks, by python-calamine. The first sheet is read as if it had been saved as CSV."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO

from lmtools.errors import FormatError, MissingExtraError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_ROWS_PER_CHUNK = 1 << 12


def first_sheet_as_csv(stream: IO[bytes], name: str) -> Iterator[bytes]:
    """The sheet in UTF-8. Its byte order mark says so, whatever encoding the job's other files have."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise MissingExtraError("Excel", "excel") from None
    try:
        sheet = CalamineWorkbook.from_filelike(stream).get_sheet_by_index(0, load_merged_cells=False)
    except CalamineError as error:
        raise FormatError(f"{name}: not a workbook, or damaged ({error}); save it again") from None
    rows, start = iter(sheet.to_python(skip_empty_area=False)), "\ufeff"
    while part := list(islice(rows, _ROWS_PER_CHUNK)):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_as_shown, part))
        yield (start + text.getvalue()).encode()
        start = ""


def _as_shown(row: Sequence[object]) -> list[object]:
    """A workbook keeps all numbers as floats, and shows the whole ones without a point."""
    cells = [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
    return [] if cells == [""] else cells  # The csv module would write a lone empty cell as two quotes.
