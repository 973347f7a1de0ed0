"""JSON Lines: one object a line, with its text in a named field."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from lmtools.errors import FormatError
from lmtools.text.reading import File, display_name, read_lines


@dataclass(frozen=True)
class Record:
    """An object, the number of its line from 1, and the value of its text field."""

    line: int
    fields: dict[str, Any]
    text: str


def parse_records(lines: Iterable[str], name: str, field: str = "text", first: int = 1) -> Iterator[Record]:
    """The record of each line that is not blank. `name` and `first`, a line number, are for messages."""
    for number, line in enumerate(lines, first):
        if not line.strip():
            continue
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else "too large or deeply nested"
            raise FormatError(
                f"{name}:{number}: this is not JSON Lines ({cause}); put one whole object on each line"
            ) from None
        if not isinstance(fields, dict):
            raise FormatError(f'{name}:{number}: expected one object, as in {{"{field}": "..."}}')
        if field not in fields:
            present = ", ".join(map(repr, list(fields)[:10])) or "none"
            raise FormatError(f"{name}:{number}: there is no field {field!r}; the fields are {present}")
        if not isinstance(fields[field], str):
            raise FormatError(f"{name}:{number}: the field {field!r} is not a string")
        # JSON can spell half of a surrogate pair, which UTF-8 cannot hold.
        yield Record(number, fields, fields[field].encode(errors="replace").decode())


def read_records(file: File, field: str = "text", encoding: str = "utf-8") -> Iterator[Record]:
    """The records of a JSON Lines file, in order."""
    return parse_records(read_lines(file, encoding), display_name(file), field)


def format_record(fields: dict[str, Any]) -> str:
    """An object as one line that UTF-8 can hold, and that no reader splits."""
    line = json.dumps(fields, ensure_ascii=False).encode(errors="backslashreplace").decode()
    return line.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
