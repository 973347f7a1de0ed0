"""What the API accepts as text: files, sentences, token lists and columns, all turned into blocks of lines."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, islice
from typing import Any

from lmtools.errors import UsageError
from lmtools.files.layouts import OpenText, TextFile
from lmtools.files.reading import BLOCK_BYTES, File, as_lines, display_name
from lmtools.files.records import DEFAULT_FIELD, as_sentences, as_text, no_such_field

Text = File | Iterable[os.PathLike[str] | str | Sequence[str] | Mapping[str, Any]]
"""One file; a table or a column; or an iterable of `Path`s, sentences, token lists and dicts.

In an iterable, a `str` is a sentence. Tables and columns are those of pandas, polars, Arrow and `datasets`.
"""

_FIRST_ITEMS = 256
_SLICE_ROWS = 1 << 12
_ITEM_BLOCK_BYTES = BLOCK_BYTES // 2
_TOKEN = re.compile(r"[^\x00-\x20]+")


def split_tokens(line: str) -> list[str]:
    """The one delimiter rule: tokens end at ASCII spaces and control characters, and nowhere else."""
    return _TOKEN.findall(line)


def column_names(table: Any) -> list[Any] | None:
    """The names of the columns of a DataFrame, an Arrow table, a dataset or a dict. None for anything else."""
    if isinstance(table, Mapping):
        return list(table)
    if is_lazy_frame(table):
        return list(table.collect_schema())
    if not hasattr(type(table), "__len__"):  # A dataset that streams gives its rows as dicts.
        return None
    names = next((name for name in ("column_names", "columns") if hasattr(type(table), name)), None)
    return list(getattr(table, names)) if names else None


def require_field(field: str, names: Sequence[Any]) -> None:
    """Refuse a table or a dict from Python that lacks the field with the text."""
    if field not in names:
        raise UsageError(f"the text: {no_such_field(field, names).replace('--field', 'field=')}")


def is_lazy_frame(table: Any) -> bool:
    """Whether this is a query of polars, which has no values until it is collected."""
    return type(table).__name__ == "LazyFrame"


def _field_of(record: Any, field: str) -> Any:
    require_field(field, column_names(record) or [])
    return record.select(field).collect()[field] if is_lazy_frame(record) else record[field]


def _is_column(value: Any) -> bool:
    library = type(value).__module__.partition(".")[0]
    return library in ("pandas", "pyarrow", "polars", "datasets") and hasattr(value, "__len__")


def column_values(column: Any) -> Iterable[Any]:
    """A column's values as Python's own. The libraries give them far faster a slice at a time."""
    if not _is_column(column):
        return [column] if isinstance(column, str) else column
    rows = getattr(column, "iloc", column)
    slices = (rows[start : start + _SLICE_ROWS] for start in range(0, len(column), _SLICE_ROWS))
    return chain.from_iterable(map(_as_list, slices))


def _as_list(values: Any) -> Any:
    method = getattr(values, "to_pylist", None) or getattr(values, "to_list", None)
    return method() if method else values


def text_items(text: Any) -> Iterable[Any]:
    """The items of a text that is not a file. Those of a table or a column come as records."""
    if column_names(text) is not None:
        text = _field_of(text, DEFAULT_FIELD)
    elif not (isinstance(text, Iterable) or hasattr(text, "__getitem__")):
        raise UsageError(f"text is a file, a table or an iterable of sentences, not {type(text).__name__}")
    elif not _is_column(text):
        return text  # type: ignore[no-any-return]
    return map(_record_text, column_values(text))


class _Lines(str):
    """A record's text that has line ends, each of which ends a sentence."""


def _record_text(value: Any) -> Any:
    return _Lines(value) if isinstance(value, str) and ("\n" in value or "\r" in value) else value


def with_layout(
    text: Text,
    field: str | None,
    input_format: str | None,
    *,
    is_side_text: bool = False,
    is_one_of_several: bool = False,
) -> Text:
    """The text, such that it is read as `field` and `input_format` say. See `TextFile` for the other arguments."""
    if field is None and input_format is None:
        return text
    is_one_of_several |= isinstance(text, list | tuple) and len(text) > 1

    def marked(item: Any) -> Any:
        if isinstance(item, os.PathLike):
            return TextFile(item, field, input_format, is_side_text, is_one_of_several)
        return {DEFAULT_FIELD: _field_of(item, field)} if field and isinstance(item, Mapping) else item

    if isinstance(text, str | os.PathLike):
        return TextFile(text, field, input_format, is_side_text, is_one_of_several)
    if column_names(text) is not None:
        return {DEFAULT_FIELD: _field_of(text, field)} if field else text
    if _is_column(text):
        return text
    return list(map(marked, text)) if isinstance(text, list | tuple) else map(marked, text)


def as_line(sentence: Any, keep_lines: bool = True) -> str:
    """A sentence, a token list or a dict with a "text" as one string. An empty cell is an empty one."""
    try:
        if type(sentence) in (str, list, tuple):  # The usual kinds, which must not pay for the checks below.
            return (sentence if isinstance(sentence, str) else " ".join(sentence)).replace("\n", " ")
    except TypeError:
        pass
    if isinstance(sentence, Mapping):
        sentence = _record_text(_field_of(sentence, DEFAULT_FIELD))
    if isinstance(sentence, _Lines):
        return as_sentences(sentence, keep_lines)
    if column_names(sentence) is not None:
        raise UsageError("a table cannot be an item of a list; join the tables into one")
    if (line := as_text(sentence)) is None:
        raise UsageError(f"a sentence is a string or a list of strings, not {sentence!r:.60}")
    return line.replace("\n", " ")


def _file_blocks(file: File, encoding: str, keep_lines: bool | None) -> Iterator[bytes]:
    text = OpenText(file, encoding)
    if (keep_lines is None and not text.is_parquet) or text.layout.name == "plain":
        return text.blocks
    return (records.block(keep_lines=bool(keep_lines)) for records in text.records(only_text=True) if records)


def _item_blocks(items: list[Any], encoding: str, keep_lines: bool | None) -> Iterator[bytes]:
    try:
        plain = "\n".join(items)
    except TypeError:
        plain = None
    if plain is not None and plain.count("\n") == len(items) - 1:
        yield (plain + "\n").encode(errors="replace")
        return
    for are_files, group in groupby(items, lambda item: isinstance(item, os.PathLike)):
        if are_files:
            for file in group:
                yield from _file_blocks(file, encoding, keep_lines)
        else:
            yield "".join(as_line(item, bool(keep_lines)) + "\n" for item in group).encode(errors="replace")


def _blocks(text: Text, encoding: str, keep_lines: bool | None) -> Iterator[bytes]:
    """`keep_lines` is as in `Records.block`. None takes a file's lines as they are, whatever its layout."""
    if isinstance(text, str | os.PathLike):
        yield from _file_blocks(text, encoding, keep_lines)
        return
    if isinstance(text, list | tuple) and text and _names_a_file(text[0]):
        raise UsageError(
            f"{text[0]!r} is a file, but strings in a list are sentences; pass Path({text[0]!r})"
        )
    items, count = iter(text_items(text)), _FIRST_ITEMS
    while batch := list(islice(items, count)):
        size = 1
        for block in _item_blocks(batch, encoding, keep_lines):
            size += len(block)
            yield block
        count = max(1, min(4 * count, count * _ITEM_BLOCK_BYTES // size))


def sentence_blocks(text: Text, encoding: str = "utf-8", *, keep_lines: bool = False) -> Iterator[bytes]:
    """The sentences of a text in any layout, as blocks of whole UTF-8 lines.

    A sentence or token list is exactly one line. With `keep_lines`, so is a record of a file.
    """
    return _blocks(text, encoding, keep_lines)


def sentence_lines(text: Text, encoding: str = "utf-8") -> Iterator[str]:
    """Every line of `sentence_blocks`, blank ones too, without its line end."""
    return chain.from_iterable(map(as_lines, sentence_blocks(text, encoding)))


def text_blocks(text: Text, encoding: str = "utf-8") -> Iterator[bytes]:
    """Like `sentence_blocks`, but a file's lines come as they are. This is for lists, lexicons and counts."""
    return _blocks(text, encoding, None)


def text_lines(text: Text, encoding: str = "utf-8") -> Iterator[str]:
    """Every line of `text_blocks`, blank ones too, without its line end."""
    return chain.from_iterable(map(as_lines, text_blocks(text, encoding)))


def _names_a_file(item: object) -> bool:
    return isinstance(item, str) and ("." in item or os.sep in item) and os.path.isfile(item)


def text_parts(text: Text) -> list[Text]:
    """Each file of a list of files on its own; any other text as it is."""
    are_files = isinstance(text, list | tuple) and all(isinstance(item, os.PathLike) for item in text)
    return list(text) if are_files else [text]  # type: ignore[arg-type]


def text_name(text: Text) -> str:
    """The name of a text in messages."""
    if isinstance(text, str | os.PathLike):
        return display_name(text)
    if isinstance(text, list | tuple) and text and isinstance(text[0], os.PathLike):
        return display_name(text[0]) + (" and the other files" if len(text) > 1 else "")
    return "the text"
