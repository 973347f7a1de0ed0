"""The `.lmb` container: named arrays that are mapped into memory as they lie."""

import json
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from zlib_ng import zlib_ng

from lmtools.errors import FormatError
from lmtools.files.model_signs import LMB_MAGIC
from lmtools.formats.damage import cut_short, damaged
from lmtools.runtime import progress
from lmtools.runtime.parallel import ordered_map, split
from lmtools.table.sorted_rows import Column

VERSION = 1
_PREAMBLE = struct.Struct("<8sIII")
"""Magic, version, the header's length and its CRC-32."""
_CHECKSUM = struct.Struct("<I")
_ALIGNMENT = 64
_DTYPES = ("u1", "i4", "i8", "f4", "f8")
_BYTES_PER_CHECK = 1 << 25


def _header(facts: Mapping[str, Any], columns: Mapping[str, Column]) -> bytes:
    layout = [[name, column.dtype.str[1:], column.length] for name, column in columns.items()]
    return json.dumps({**facts, "arrays": layout}, ensure_ascii=False).encode(errors="replace")


def binary_size(facts: Mapping[str, Any], columns: Mapping[str, Column]) -> int:
    """How many bytes `write_binary` would write."""
    size = _PREAMBLE.size + len(_header(facts, columns))
    for column in columns.values():
        size += -size % _ALIGNMENT + column.length * column.dtype.itemsize
    return size + _CHECKSUM.size


def write_binary(stream: IO[bytes], facts: Mapping[str, Any], columns: Mapping[str, Column]) -> None:
    """Write JSON-compatible `facts` and the arrays."""
    header = _header(facts, columns)
    checksum = size = 0

    def write(data: bytes | memoryview) -> None:
        nonlocal checksum, size
        checksum, size = zlib_ng.crc32(data, checksum), size + len(data)
        stream.write(data)

    write(_PREAMBLE.pack(LMB_MAGIC, VERSION, len(header), zlib_ng.crc32(header)) + header)
    for column in columns.values():
        write(bytes(-size % _ALIGNMENT))
        for chunk in column.chunks:
            write(np.ascontiguousarray(chunk, column.dtype).view(np.uint8).data)
    stream.write(_CHECKSUM.pack(checksum))


@dataclass(frozen=True, eq=False)
class BinaryFile:
    """An open `.lmb` file. Its lengths and its checksum are right."""

    name: str
    facts: dict[str, Any]
    arrays: dict[str, NDArray[Any]]
    checksum: int

    @classmethod
    def parse(cls, data: memoryview, name: str) -> "BinaryFile":
        if len(data) < _PREAMBLE.size:
            raise cut_short(name)
        _, version, header_size, header_checksum = _PREAMBLE.unpack_from(data)
        if version != VERSION:
            raise FormatError(
                f"{name}: this is format version {version}, and lmtools reads {VERSION}; upgrade it"
            )
        position = _PREAMBLE.size + header_size
        if position > len(data):
            raise cut_short(name)
        arrays = {}
        try:
            if zlib_ng.crc32(header := bytes(data[_PREAMBLE.size : position])) != header_checksum:
                raise ValueError
            facts = dict(json.loads(header))
            for array_name, dtype, length in facts.pop("arrays"):
                if dtype not in _DTYPES or length < 0:
                    raise ValueError
                start = position + -position % _ALIGNMENT
                position = start + length * np.dtype(dtype).itemsize
                if position + _CHECKSUM.size > len(data):
                    raise cut_short(name)
                arrays[array_name] = np.frombuffer(data, dtype, length, start)
        except (ValueError, TypeError, KeyError, RecursionError):
            raise damaged(name, "its header is wrong") from None
        if position + _CHECKSUM.size != len(data):
            raise damaged(name, "its length is wrong")
        (checksum,) = _CHECKSUM.unpack_from(data, position)
        if _checksum(data[:position], name) != checksum:
            raise damaged(name, "its checksum is wrong")
        return cls(name, facts, arrays, checksum)

    def array(self, name: str, dtype: type[np.generic]) -> NDArray[Any]:
        if name not in self.arrays or self.arrays[name].dtype != dtype:
            raise damaged(self.name, f"its array {name!r} is wrong")
        return self.arrays[name]


def _checksum(data: memoryview, name: str) -> int:
    """The CRC-32 of a whole file, found on all cores."""
    parts, checksum = split(range(len(data)), _BYTES_PER_CHECK), 0
    with progress.task(f"Checking {name}", len(data)) as advance:
        of_parts = ordered_map(lambda part: zlib_ng.crc32(data[part.start : part.stop]), parts)
        for part, of_part in zip(parts, of_parts, strict=True):
            checksum = zlib_ng.crc32_combine(checksum, of_part, len(part))
            advance(len(part))
    return checksum
