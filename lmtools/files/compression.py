"""Decompresses gzip, bzip2, xz and zstd, known by their first bytes."""

import bz2
import io
import lzma
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any, cast

_BZIP2 = re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)")
_ZSTD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
"""A frame of data, or one to skip, such as pzstd starts with."""
_MAGIC_BYTES = 10


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe cannot seek."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = head, rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head[: len(buffer)] or self._rest.read(len(buffer))
        self._head = self._head[len(data) :]
        buffer[: len(data)] = data
        return len(data)


def decompressed(raw: IO[bytes], size: int) -> Iterator[bytes]:
    """The contents of a stream, compressed or not, in chunks of `size` bytes."""
    head = raw.read(max(size, _MAGIC_BYTES))
    if _BZIP2.match(head):
        yield from _all_streams(bz2.BZ2Decompressor, head, raw, size)
    elif head.startswith(b"\xfd7zXZ\0"):
        yield from _all_streams(partial(lzma.LZMADecompressor, lzma.FORMAT_XZ), head, raw, size)
    elif head.startswith(b"\x1f\x8b") or _ZSTD.match(head):
        from xopen import xopen

        stream = io.BufferedReader(_Rewound(head, raw))
        with xopen(stream, "rb", threads=0, format="zst" if _ZSTD.match(head) else "gz") as contents:
            yield from iter(partial(cast(IO[bytes], contents).read, size), b"")
    elif head:
        yield head
        yield from iter(partial(raw.read, size), b"")


def _all_streams(
    new_decompressor: Callable[[], Any], data: bytes, raw: IO[bytes], size: int
) -> Iterator[bytes]:
    """Python's own readers stop in silence at padding between two streams, and at damage early in a later one."""
    chunk = bytearray()
    while data:
        decompressor = new_decompressor()
        while not decompressor.eof:
            if decompressor.needs_input and not (data := data or raw.read(size)):
                raise EOFError("it ends inside a stream")
            chunk += decompressor.decompress(data, size - len(chunk))
            data = b""
            if len(chunk) == size:
                yield bytes(chunk)
                chunk.clear()
        data = decompressor.unused_data.lstrip(b"\0")
        while not data and (padded := raw.read(size)):
            data = padded.lstrip(b"\0")
    if chunk:
        yield bytes(chunk)
