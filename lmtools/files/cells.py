"""Cells that a spreadsheet takes as text, and never as a formula."""

import re
from collections.abc import Iterable
from operator import itemgetter

FORMULA_STARTS = "=+-@"
_FORMULA_MARKS = frozenset(FORMULA_STARTS + "'")
_FORMULA = re.compile(rf"(?s)'*[{re.escape(FORMULA_STARTS)}].")
_QUOTED = re.compile(r'"(?:[^"]++|"")*+"')
_SIGNED_NUMBER = re.compile(r"[-+][\d.,]+(?:[eE][-+]?\d+)?%?")


def quoted(cell: str) -> str:
    """A cell in quotation marks, with its own ones doubled."""
    return '"' + cell.replace('"', '""') + '"'


def unquoted(cell: str) -> str:
    """The cell that `quoted` was given. One that is not in quotation marks stays as it is."""
    return cell[1:-1].replace('""', '"') if cell.startswith('"') and _QUOTED.fullmatch(cell) else cell


def as_spreadsheet_text(cell: str) -> str:
    """A cell with an apostrophe before it, if a spreadsheet would otherwise take it for a formula."""
    return "'" + cell if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell


def from_spreadsheet_text(cell: str) -> str:
    """The cell without the apostrophe that `as_spreadsheet_text` or `table_cell` put before it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def may_be_formulas(cells: Iterable[str]) -> bool:
    """A quick test of whether either of the two functions above could change any of the cells."""
    return not _FORMULA_MARKS.isdisjoint(map(itemgetter(slice(1)), cells))


def table_cell(token: str) -> str:
    """A token as a cell of a tab-separated table, such that a spreadsheet or CSV reader takes it as text."""
    if token.startswith('"'):
        return quoted(token)
    return "'" + token if len(token) > 1 and token[0] in FORMULA_STARTS else token
