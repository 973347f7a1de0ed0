"""Writes records as CSV or TSV."""

from collections.abc import Iterable, Sequence
from typing import IO, Any

from lmtools.errors import LmtoolsError
from lmtools.files.cells import as_spreadsheet_text, may_be_formulas, quoted
from lmtools.files.jsonl import format_json, written_numbers
from lmtools.files.reading import as_block
from lmtools.files.records import Columns, Records, as_list, is_missing


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return as_spreadsheet_text(value)
    return format_json(value) if isinstance(value, list | dict) else "" if is_missing(value) else str(value)


def _cells(values: Sequence[Any], delimiter: str) -> Sequence[str]:
    """A column as it is written. Quoting it here is faster than the csv module's writer."""
    if numbers := written_numbers(values):
        return numbers.decode().replace("null", "").split(",")
    cells = as_list(values)
    if not (kinds := set(map(type, cells))) - {int, float, type(None)}:
        return ["" if cell is None or cell != cell else str(cell) for cell in cells]
    # Each text is looked at once, since a row for each word repeats its record many times.
    texts = cells if kinds == {str} else list(map(_cell, cells))
    distinct = set(texts)
    formulas = distinct if kinds == {str} and may_be_formulas(distinct) else ()
    changed = {text: safe for text in formulas if (safe := as_spreadsheet_text(text)) != text}
    changed |= {
        text: quoted(changed.get(text, text))
        for text in distinct
        if delimiter in text or '"' in text or "\n" in text or "\r" in text
    }
    return list(map(changed.get, texts, texts)) if changed else texts


class SpreadsheetWriter:
    """Writes records under one row of titles. No text becomes a formula."""

    def __init__(self, stream: IO[bytes], name: str, delimiter: str) -> None:
        self._stream, self._name, self._delimiter = stream, name, delimiter
        self._titles: list[str] | None = None

    def write(self, records: Records, added: Columns) -> None:
        columns = records.columns() | dict(added)
        if self._titles is None:
            self._titles = list(columns)
            self._write_rows([_cells(self._titles, self._delimiter)])
        if new := [name for name in columns if name not in self._titles]:
            raise LmtoolsError(
                f"{self._name}: the field {new[0]!r} of {records.name} is not among those of the first records, "
                "which gave the table its columns; write .jsonl"
            )
        cells = (_cells(columns.get(name, [None] * len(records)), self._delimiter) for name in self._titles)
        self._write_rows(zip(*cells, strict=True))

    def _write_rows(self, rows: Iterable[Sequence[str]]) -> None:
        self._stream.write(as_block(map(self._delimiter.join, rows)))
