"""JSON Lines: one object a line, with its text in a named field."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from lmtools.errors import FormatError


@dataclass(frozen=True)
class Record:
    """An object, the number of its line from 1, and the value of its text field."""

    line: int
    fields: dict[str, Any]
    text: str
    source: str
    """The line as it was."""

    def with_fields(self, added: dict[str, Any]) -> str:
        """The line with more fields. The others stay as they were written, since parsing rounds long numbers."""
        if added.keys() & self.fields.keys():
            return format_record(self.fields | added)
        return f"{self.source.strip()[:-1]}, {format_record(added)[1:]}"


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
        yield Record(number, fields, fields[field].encode(errors="replace").decode(), line)


def refuse_json_lines(block: bytes, name: str) -> None:
    """Raise an error if the first block of a supposed text starts with a JSON object on a line of its own."""
    if block.startswith(b'{"'):
        with suppress(ValueError, RecursionError):
            json.loads(block[: block.index(b"\n")])
            raise FormatError(
                f"{name}: this is JSON Lines, where text was expected; `lmtools filter` writes its prose as text, "
                "`lmtools score` takes --jsonl FIELD, and --lang none takes it as it is"
            )


def format_record(fields: dict[str, Any]) -> str:
    """An object as one line that UTF-8 can hold, and that no reader splits."""
    line = json.dumps(fields, ensure_ascii=False).encode(errors="backslashreplace").decode()
    return line.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
