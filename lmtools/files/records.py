"""Records: texts that come with other columns, such as an id, a condition or a URL."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any, NamedTuple, Self

from lmtools.errors import FormatError
from lmtools.files.reading import as_block, as_lines, count_lines

Columns = Mapping[str, Sequence[Any]]
"""A list of values for each name. All the lists are equally long."""

DEFAULT_FIELD = "text"
ID_COLUMNS = ("id", "utt", "utt_id", "utterance_id", "utterance", "key")
_RECORDING_COLUMNS = ("audio_filepath", "file_name", "path", "file")


class Damaged(NamedTuple):
    """A record that could not be read."""

    line: int
    source: str
    cause: str


@dataclass(frozen=True)
class Records:
    """Consecutive records of one input. Subclasses keep `data` as their format had it, to write it back whole."""

    name: str
    """Of the input, for messages."""
    layout: str
    field: str
    """The column that holds the text."""
    numbers: Sequence[int]
    """The line of the input on which each record starts or, in Parquet, its row. They count from 1."""
    data: Any
    damaged: Sequence[Damaged] = ()
    """What a lenient reader met among these records, and left out of them."""

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def texts(self) -> list[str]:
        """The text of each record. A missing one is empty."""
        return self._as_texts(self.data[self.field])

    def columns(self) -> dict[str, Sequence[Any]]:
        """All the columns, the text's among them."""
        return dict(self.data)

    def ids(self) -> list[str] | None:
        """The values of an id column, or else the recordings' names, as `recognize` gives them."""
        columns = {str(name).lower(): values for name, values in self.columns().items() if name != self.field}
        for name in (*ID_COLUMNS, "1"):  # In a table with no titles, the ids come first.
            if name in columns:
                return list(map(str, columns[name]))
        for name in _RECORDING_COLUMNS:
            if name in columns:
                return [PurePath(str(path)).stem for path in columns[name]]
        return None

    def take(self, rows: Sequence[int]) -> Self:
        """The records at some indexes, which may repeat."""
        return replace(self, numbers=[self.numbers[row] for row in rows], data=self._data_at(rows))

    def block(self, *, keep_lines: bool) -> bytes:
        """The texts as lines. With `keep_lines` each is one line, with `</s> <s>` where it had a line end."""
        block = as_block(self.texts)
        if b"\r" in block or (keep_lines and count_lines(block) != len(self)):
            return as_block(as_sentences(text, keep_lines) for text in self.texts)
        return block

    def _data_at(self, rows: Sequence[int]) -> Any:
        return {name: [values[row] for row in rows] for name, values in self.data.items()}

    def _as_texts(self, values: Sequence[Any]) -> list[str]:
        if set(map(type, values)) <= {str}:
            return list(values)
        texts = list(map(as_text, values))
        if None in texts:
            raise FormatError(f"{self.name}:{self.numbers[texts.index(None)]}: {not_text(self.field)}")
        return texts  # type: ignore[return-value]


class PlainLines(Records):
    """Lines of plain text. `data` is their block, which is split only if something asks for the lines."""

    @cached_property
    def texts(self) -> list[str]:
        return as_lines(self.data)

    def columns(self) -> dict[str, Sequence[Any]]:
        return {self.field: self.texts}

    def block(self, *, keep_lines: bool) -> bytes:
        return bytes(self.data)

    def _data_at(self, rows: Sequence[int]) -> bytes:
        return "".join(self.texts[row] + "\n" for row in rows).encode()


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def as_sentences(text: str, keep_lines: bool) -> str:
    """A record's text with LF between its lines or, with `keep_lines`, the markers that part two sentences."""
    return with_plain_line_ends(text).replace("\n", " </s> <s> " if keep_lines else "\n")


def as_list(values: Any) -> list[Any]:
    """A column as plain Python values, even if it is a numpy array."""
    return values.tolist() if hasattr(values, "tolist") else list(values)


def is_numeric_array(values: Any) -> bool:
    """Whether a column is a numpy array of integers or floats."""
    return getattr(getattr(values, "dtype", None), "kind", "O") in "if"


def is_missing(value: Any) -> bool:
    """Whether a value stands for an empty cell, as pandas's NaN, NA and NaT do."""
    return (
        value is None
        or (isinstance(value, float) and value != value)
        or type(value).__name__ in ("NAType", "NaTType")
    )


def as_text(value: Any) -> str | None:
    """A cell as text: a string, a list of tokens, or nothing at all. Any other value gives None."""
    if isinstance(value, str):
        return value
    if is_missing(value):
        return ""
    if isinstance(value, Mapping):
        return None
    try:
        return value.decode() if isinstance(value, bytes) else " ".join(value)
    except (TypeError, UnicodeDecodeError):
        return None


def not_text(field: str) -> str:
    return f"the field {field!r} is not a string; name the one with the text, as in --field sentence"


def no_such_field(field: str, names: Sequence[Any]) -> str:
    present = ", ".join(repr(name[:40] if isinstance(name, str) else name) for name in names[:12]) or "none"
    return f"there is no field {field!r}; the fields are {present}, and --field names the one with the text"
