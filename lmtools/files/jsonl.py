"""JSON Lines: one object a line, with its text in a named field."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

from lmtools.errors import FormatError
from lmtools.files.records import (
    Columns,
    Damaged,
    Records,
    as_list,
    as_text,
    is_missing,
    is_numeric_array,
    no_such_field,
    not_text,
)

_DECODER = json.JSONDecoder(parse_int=lambda digits: int(digits) if len(digits) < 4000 else float(digits))
"""Python refuses to read longer integers."""
_ENCODER = json.JSONEncoder(
    ensure_ascii=False, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)
)
_UNSAFE = re.compile(r"[\x85\u2028\u2029\ud800-\udfff]")
_MEMBER = re.compile(r'\s*[{,]\s*("(?:[^"\\]|\\.)*+")\s*:\s*')
"""What comes before a value of an object. Its group is the name."""


class _Lines(NamedTuple):
    sources: list[bytes]
    """Each object as it was written."""
    texts: list[str]


class JsonRecords(Records):
    data: _Lines

    @cached_property
    def texts(self) -> list[str]:
        return self.data.texts

    def columns(self) -> dict[str, Sequence[Any]]:
        objects = [_DECODER.decode(line.decode()) for line in self.data.sources]
        names = dict.fromkeys(name for fields in objects for name in fields)
        return {name: [fields.get(name) for fields in objects] for name in names}

    def _data_at(self, rows: Sequence[int]) -> _Lines:
        return _Lines([self.data.sources[row] for row in rows], [self.data.texts[row] for row in rows])


def read_jsonl(blocks: Iterable[bytes], name: str, field: str, lenient: bool) -> Iterator[JsonRecords]:
    """The records of each block of lines."""
    import msgspec

    only_text = msgspec.defstruct("Record", [("text", str)], rename={"text": field}, gc=False)
    decode, text_of = msgspec.json.Decoder(only_text).decode, attrgetter("text")
    first = 1
    for block in blocks:
        lines = block.split(b"\n")[:-1]
        numbers = range(first, first := first + len(lines))
        try:
            texts = list(map(text_of, map(decode, lines)))
        except (msgspec.DecodeError, RecursionError):
            # The block has a blank line, a fault, or something that only Python's own JSON allows, such as NaN.
            yield _line_by_line(lines, numbers, name, field, lenient)
        else:
            yield JsonRecords(name, "jsonl", field, numbers, _Lines(list(map(bytes.strip, lines)), texts))


def _line_by_line(lines: list[bytes], numbers: range, name: str, field: str, lenient: bool) -> JsonRecords:
    kept, data, damaged = [], _Lines([], []), []
    for number, line in zip(numbers, lines, strict=True):
        if not (source := line.decode().strip().strip("\x1a")):
            continue
        try:
            data.texts.append(_text_of(source, field))
        except FormatError as error:
            if not lenient:
                raise FormatError(f"{name}:{number}: {error}") from None
            damaged.append(Damaged(number, source, str(error)))
        else:
            kept.append(number)
            data.sources.append(source.encode())
    return JsonRecords(name, "jsonl", field, kept, data, damaged)


def _text_of(line: str, field: str) -> str:
    try:
        fields = _DECODER.decode(line)
    except (ValueError, RecursionError) as error:
        cause = error.msg if isinstance(error, json.JSONDecodeError) else "too deeply nested"
        raise FormatError(f"this is not JSON Lines ({cause}); put one whole object on each line") from None
    if not isinstance(fields, dict):
        raise FormatError(f'expected one object on each line, as in {{"{field}": "..."}}')
    if field not in fields:
        raise FormatError(no_such_field(field, list(fields)))
    if (text := as_text(fields[field])) is None:
        raise FormatError(not_text(field))
    return text.encode(errors="replace").decode()  # An escape can spell half of a surrogate pair.


def starts_with_record(block: bytes) -> bool:
    """Whether the first line that is not blank is a JSON object."""
    with suppress(ValueError, RecursionError):
        line = re.match(rb'\s*(\{\s*"[^\n]*)', block)
        return bool(line and _DECODER.decode(line[1].decode()))
    return False


def format_json(value: Any) -> str:
    """A value as one line that UTF-8 can hold, and that no reader splits."""
    line = _ENCODER.encode(value)
    return line if line.isascii() else _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", line)


def jsonl_bytes(records: Records, added: Columns) -> bytes:
    """The records, with some fields replaced or added. Those that came as JSON otherwise stay as they were written."""
    if not isinstance(records, JsonRecords):
        columns = records.columns() | dict(added)
        template = b"{" + _members_template(columns)[2:] + b"}\n"
        return b"".join(map(template.__mod__, zip(*map(_json_values, columns.values()), strict=True)))
    sources = records.data.sources
    whole = b"".join(sources)
    if any(name == records.field or format_json(name).encode() in whole for name in added):
        rows = (dict(zip(added, row, strict=True)) for row in zip(*map(as_list, added.values()), strict=True))
        return "".join(map(_with_fields, map(bytes.decode, sources), rows)).encode()
    template = b"%s" + _members_template(added) + b"}\n"
    opened = [source[:-1] for source in sources]
    return b"".join(map(template.__mod__, zip(opened, *map(_json_values, added.values()), strict=True)))


def _members_template(names: Iterable[str]) -> bytes:
    return "".join(f", {format_json(str(name)).replace('%', '%%')}: %s" for name in names).encode()


def written_numbers(values: Any) -> bytes | None:
    """A numpy array of numbers with commas between them, many times faster than `repr`. None for other columns."""
    import msgspec

    is_numbers = len(values) and is_numeric_array(values)
    return msgspec.json.encode(values.tolist())[1:-1] if is_numbers else None


def _json_values(values: Sequence[Any]) -> list[bytes]:
    if numbers := written_numbers(values):
        return numbers.split(b",")
    if (kinds := set(map(type, cells := as_list(values)))) in ({str}, {int}):
        # Each value is written once, since a row for each word repeats its record many times.
        write = format_json if kinds == {str} else str
        written = {cell: write(cell).encode() for cell in set(cells)}
        return list(map(written.__getitem__, cells))
    return [format_json(None if is_missing(value) else value).encode() for value in cells]


def _with_fields(line: str, fields: dict[str, Any]) -> str:
    """An object's line, and its end, with some fields replaced or added."""
    pieces: list[str] = []
    new, done, stop = dict(fields), 0, 0
    while member := _MEMBER.match(line, stop):
        name, (value, stop) = _DECODER.decode(member[1]), _DECODER.raw_decode(line, member.end())
        new.pop(name, None)
        if name in fields and fields[name] != value:
            pieces += line[done : member.end()], format_json(fields[name])
            done = stop
    return "".join([*pieces, line[done:-1], f", {format_json(new)[1:]}" if new else "}", "\n"])
