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
    if (kinds := set(map(type, cells))) == {int}:
        return list(map(str, cells))
    if not kinds - {int, float, type(None)}:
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


def under_titles(
    titles: list[str], columns: Columns, records: Records, output_name: str
) -> list[Sequence[Any]]:
    """The columns of some records, in the order of the titles that have been written. A missing one is empty."""
    known = set(titles)
    if new := [name for name in columns if name not in known]:
        raise LmtoolsError(
            f"{output_name}: the field {new[0]!r} of {records.name} is not among those of the first records, "
            "which gave the table its columns; write .jsonl"
        )
    return [columns.get(name, [None] * len(records)) for name in titles]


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
        ordered = under_titles(self._titles, columns, records, self._name)
        self._write_rows(zip(*(_cells(values, self._delimiter) for values in ordered), strict=True))

    def _write_rows(self, rows: Iterable[Sequence[str]]) -> None:
        self._stream.write(as_block(map(self._delimiter.join, rows)))
