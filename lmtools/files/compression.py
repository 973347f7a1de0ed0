"""Decompresses gzip, bzip2, xz and zstd, known by their first bytes."""

import bz2
import io
import lzma
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any, cast

_SIGNS = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\0",
    # A frame of data, or one to skip, such as pzstd starts with.
    "Zstandard": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
}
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


def compression_of(head: bytes) -> str | None:
    """The name of the compression that a file's first bytes show, if they show one."""
    return next((name for name, sign in _SIGNS.items() if re.match(sign, head)), None)


def decompressed(raw: IO[bytes], size: int) -> Iterator[bytes]:
    """The contents of a stream, compressed or not, in chunks of `size` bytes."""
    head = raw.read(max(size, _MAGIC_BYTES))
    compression = compression_of(head)
    if compression == "bzip2":
        yield from _all_streams(bz2.BZ2Decompressor, head, raw, size)
    elif compression == "xz":
        yield from _all_streams(partial(lzma.LZMADecompressor, lzma.FORMAT_XZ), head, raw, size)
    elif compression:
        from xopen import xopen

        stream = io.BufferedReader(_Rewound(head, raw))
        with xopen(stream, "rb", threads=0, format="gz" if compression == "gzip" else "zst") as contents:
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
