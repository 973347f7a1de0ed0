"""Tables with tabs, commas or semicolons between their cells, as programs and spreadsheets save them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lmtools.errors import FormatError
from lmtools.files.cells import quoted
from lmtools.files.jobs import File
from lmtools.files.workbooks import WORKBOOK_SUFFIXES
from lmtools.files.writing import content_suffix

MAX_CELL_BYTES = 1 << 28


class Row(NamedTuple):
    line: int
    """The line on which the row starts, counted from 1."""
    cells: list[str]


def is_named_as_table(file: File) -> bool:
    """Whether a file's name says that a spreadsheet may have saved it."""
    return content_suffix(file) in (".csv", ".tsv", *WORKBOOK_SUFFIXES)


def delimiter_of(lines: Sequence[str]) -> str | None:
    """The first of tab, semicolon and comma that most of the lines have, other than at their ends."""
    filled = [line.rstrip(" \t") for line in lines if line.strip()]
    return next((mark for mark in "\t;," if 2 * sum(mark in line for line in filled) > len(filled)), None)


def table_rows(
    lines: Iterable[str],
    name: str,
    delimiter: str,
    *,
    quotes: bool = True,
    padding: str | None = None,
    other_remedy: str = "write each of its quotes twice and enclose it in quotes",
) -> Iterator[Row]:
    """The rows that are not blank, with their cells stripped of `padding`, by default any white space.

    Without `quotes`, a quotation mark is just text. `other_remedy` is the advice for a stray one between tabs.
    """
    # Quotation marks that enclose only the start of a cell, as in `"Small" wrench`, can only be part of its text.
    # The search is several times faster for starting with the mark, and only then looking at what is before it.
    partly_quoted = re.compile(rf'"(?<![^{delimiter}]")[^"{delimiter}]++"[^"{delimiter}][^{delimiter}]*')
    if quotes:
        lines = (
            partly_quoted.sub(lambda cell: quoted(cell[0].rstrip()), line) if '"' in line else line
            for line in lines
        )
    csv.field_size_limit(MAX_CELL_BYTES)
    reader = csv.reader(
        (line + "\n" for line in lines),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            if (
                reader.line_num > line
                and delimiter == "\t"
                and any("\t" in cell and "\n" in cell for cell in cells)
            ):
                raise csv.Error("it may have swallowed the rows below")
            if "".join(cells).strip(" \t\n"):
                yield Row(line, [cell.strip(padding) or cell.strip(" ") for cell in cells])
            line = reader.line_num + 1
    except csv.Error as error:
        remedy = other_remedy if delimiter == "\t" else "save it again as CSV"
        raise FormatError(
            f"{name}:{line}: a quoted cell does not end clearly ({error}); close its quotes, or {remedy}"
        ) from None
