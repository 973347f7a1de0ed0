"""A text as records, for the jobs that keep its other columns."""

import os
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from typing import Any

from lmtools.errors import UsageError
from lmtools.files.layouts import OpenText
from lmtools.files.reading import count_lines
from lmtools.files.records import DEFAULT_FIELD, PlainLines, Records, is_missing
from lmtools.text.sources import (
    Text,
    column_names,
    column_values,
    is_lazy_frame,
    require_field,
    sentence_blocks,
    text_items,
    text_parts,
    with_layout,
)

_BATCH_ROWS = 1 << 12


def read_records(
    text: Text,
    encoding: str = "utf-8",
    field: str | None = None,
    input_format: str | None = None,
    *,
    lenient: bool = False,
    expects_ids: bool = False,
) -> Iterator[Records]:
    """The records of files in any layout, of a table or of dicts. A plain line or sentence is a record too.

    `OpenText` describes the keyword arguments.
    """
    if (names := column_names(text)) is not None:
        yield from _table_records(text, names, field or DEFAULT_FIELD)
        return
    for part in (parts := text_parts(text)):
        if isinstance(part, str | os.PathLike):
            file: Any = with_layout(part, field, input_format, is_one_of_several=len(parts) > 1)
            yield from OpenText(file, encoding, lenient=lenient, expects_ids=expects_ids).records()
        else:
            yield from _item_records(part, encoding, field, input_format)


def _cell(value: Any) -> Any:
    """pandas has NaN for an empty cell, and a numpy array for a list."""
    return None if is_missing(value) else value.tolist() if hasattr(value, "tolist") else value


def _table_records(table: Any, names: list[Any], field: str) -> Iterator[Records]:
    require_field(field, names)
    table = table.collect() if is_lazy_frame(table) else table
    columns, first = {name: map(_cell, column_values(table[name])) for name in names}, 1
    while (data := {name: list(islice(values, _BATCH_ROWS)) for name, values in columns.items()})[field]:
        yield Records("the text", "table", field, range(first, first := first + len(data[field])), data)


def _dict_records(items: Iterator[Any], field: str) -> Iterator[Records]:
    first = 1
    while rows := list(islice(items, _BATCH_ROWS)):
        if not all(isinstance(row, Mapping) for row in rows):
            raise UsageError("a list of dicts cannot hold other items; make each of them a dict")
        names = list(dict.fromkeys(chain.from_iterable(rows)))
        require_field(field, names)
        data = {name: [_cell(row.get(name)) for row in rows] for name in names}
        yield Records("the text", "table", field, range(first, first := first + len(rows)), data)


def _item_records(text: Any, encoding: str, field: str | None, input_format: str | None) -> Iterator[Records]:
    items = iter(text_items(text))
    head = list(islice(items, 1))
    if head and isinstance(head[0], Mapping):
        yield from _dict_records(chain(head, items), field or DEFAULT_FIELD)
        return
    # A list goes whole, since `sentence_blocks` then notices file names that were given as sentences.
    sentences = with_layout(
        text if isinstance(text, list | tuple) else chain(head, items), field, input_format
    )
    first = 1
    for block in sentence_blocks(sentences, encoding, keep_lines=True):
        yield PlainLines(
            "the text", "plain", "text", range(first, first := first + count_lines(block)), block
        )
