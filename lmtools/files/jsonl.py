"""JSON Lines: one object a line, with its text in a named field."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from lmtools.errors import FormatError

_DECODER = json.JSONDecoder(parse_int=float)  # Python refuses very long integers, and no number is used.
_ENCODER = json.JSONEncoder(ensure_ascii=False)
_UNSAFE = re.compile(r"[\x85\u2028\u2029\ud800-\udfff]")
_MEMBER = re.compile(r'\s*[{,]\s*("(?:[^"\\]|\\.)*+")\s*:\s*')
"""What comes before a value of an object. Its group is the name."""


class Record(NamedTuple):
    """An object: the number of its line from 1, its fields' names, its text field, and the line as it was."""

    line: int
    names: tuple[str, ...]
    text: str
    source: str

    def with_fields(self, fields: dict[str, Any]) -> str:
        """The line with some fields replaced or added. All else stays as it was written."""
        pieces: list[str] = []
        done = 0
        if not fields.keys().isdisjoint(self.names):
            for name, value, start, stop in _members(self.source):
                if name in fields and fields[name] != value:
                    pieces += self.source[done:start], format_json(fields[name])
                    done = stop
        line = "".join([*pieces, self.source[done:]])
        added = {name: value for name, value in fields.items() if name not in self.names}
        return f"{line[:-1]}, {format_json(added)[1:]}" if added else line


def with_columns(records: Iterable[Record], columns: dict[str, list[str]]) -> Iterator[str]:
    """`Record.with_fields` for many records, and several times faster. The values are JSON already."""
    template = "%s" + "".join(f", {format_json(name).replace('%', '%%')}: %s" for name in columns) + "}"
    names = frozenset(columns)
    for record, values in zip(records, zip(*columns.values(), strict=True), strict=True):
        if names.isdisjoint(record.names):
            yield template % (record.source[:-1], *values)
        else:
            yield record.with_fields(dict(zip(columns, map(json.loads, values), strict=True)))


def _members(line: str) -> Iterator[tuple[str, Any, int, int]]:
    """The name and value of each member of a valid object, and where the value starts and stops."""
    stop = 0
    while member := _MEMBER.match(line, stop):
        value, stop = _DECODER.raw_decode(line, member.end())
        yield _DECODER.raw_decode(member[1])[0], value, member.end(), stop


def parse_records(lines: Iterable[str], name: str, field: str = "text", first: int = 1) -> Iterator[Record]:
    """The record of each line that is not blank. `name` and `first`, a line number, are for messages."""
    for number, line in enumerate(lines, first):
        if not (line := line.strip()):
            continue
        try:
            fields, end = _DECODER.raw_decode(line)
            if end < len(line):
                raise json.JSONDecodeError("Extra data", line, end)
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else "too deeply nested"
            raise FormatError(
                f"{name}:{number}: this is not JSON Lines ({cause}); put one whole object on each line"
            ) from None
        if not isinstance(fields, dict):
            raise FormatError(
                f'{name}:{number}: expected one object on each line, as in {{"{field}": "..."}}'
            )
        if field not in fields:
            present = ", ".join(map(repr, list(fields)[:10])) or "none"
            raise FormatError(f"{name}:{number}: there is no field {field!r}; the fields are {present}")
        if not isinstance(fields[field], str):
            raise FormatError(f"{name}:{number}: the field {field!r} is not a string")
        # An escape can spell half of a surrogate pair, which UTF-8 cannot hold.
        text = fields[field].encode(errors="replace").decode() if "\\u" in line else fields[field]
        yield Record(number, tuple(fields), text, line)


def starts_with_record(block: bytes) -> bool:
    """Whether a block starts with a JSON object on a line of its own."""
    with suppress(ValueError, RecursionError):
        return block.startswith(b'{"') and bool(json.loads(block[: block.index(b"\n")]))
    return False


def format_json(value: Any) -> str:
    """A value as one line that UTF-8 can hold, and that no reader splits."""
    line = _ENCODER.encode(value)
    return line if line.isascii() else _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", line)
