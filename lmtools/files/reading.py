"""Every input is opened here: files or standard input, compressed or not, in any encoding."""

import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import chain

import webencodings

from lmtools.errors import FormatError, LmtoolsError
from lmtools.files.compression import decompressed
from lmtools.files.encoding import LENIENT, STRICT, encoding_advice, find_encoding, refuse_unnamed_encoding
from lmtools.files.jobs import File as File
from lmtools.files.jobs import is_stream, note_input
from lmtools.files.windows import shared_opener
from lmtools.files.workbooks import first_sheet_as_csv, is_workbook
from lmtools.runtime import progress

BLOCK_BYTES = 1 << 20
MAX_LINE_BYTES = 1 << 30

_NOT_TEXT = {
    rb"PK\x03\x04": "a zip archive or an office document; take out its text first, or save a sheet as CSV",
    rb"\xd0\xcf\x11\xe0\xa1\xb1": "an office document; save it as text, or a sheet as CSV",
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n": "only a Git LFS pointer; fetch the file with `git lfs pull`",
    rb"ARROW1\0\0|\xff{4}..\0\0\x10\0\0\0": "an Arrow file; save it as Parquet, or pass its column from Python",
    rb"7z\xbc\xaf\x27\x1c|Rar!\x1a\x07|\x04\x22\x4d\x18": "packed with 7-Zip, RAR or LZ4; unpack it first",
    rb"(?s).{257}ustar(\0|  \0)": "a tar archive; pipe in its text, as in tar -xOf ARCHIVE | lmtools ...",
    rb"%PDF-\d": "a PDF; take out its text first",
    rb"\xff\xfe\0\0|\0\0\xfe\xff": "UTF-32; save it as UTF-8",
}
"""How some files start that would otherwise be misread, or be refused for the wrong reason."""


def display_name(file: File) -> str:
    """The name of an input in messages."""
    return "standard input" if os.fspath(file) == "-" else os.fspath(file)


@contextmanager
def _read_errors(file: File) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise LmtoolsError(f"{display_name(file)}: cannot read it: {error.strerror}") from None
        # Each decompressor has its own exception class, with no common base.
        is_from_library = type(error).__module__.endswith(("zstd", "isal_zlib", "igzip_lib", "zlib_ng"))
        if is_from_library or isinstance(error, OSError | EOFError | zlib.error | lzma.LZMAError):
            raise FormatError(
                f"{display_name(file)}: damaged compressed data ({error}); was the download cut short?"
            ) from None
        raise


@dataclass(frozen=True)
class Peeked(os.PathLike[str]):
    """A pipe whose start has been read. It goes wherever a path does, and `read_bytes` gives all of it."""

    file: File
    chunks: Iterator[bytes]

    def __fspath__(self) -> str:
        return os.fspath(self.file)


def peek(file: File) -> tuple[bytes, File]:
    """The first chunk of a file, and what to read from then on in its place."""
    chunks = read_bytes(file)
    head = next(chunks, b"")
    return head, Peeked(file, chain([head], chunks)) if is_stream(file) else file


def start_of_output(file: File) -> bytes:
    """The first chunk of a file that the job is about to replace, if there is one. It does not become an input."""
    if is_stream(file) or not os.path.exists(file):
        return b""
    with closing(_read_bytes(file)) as chunks:
        return next(chunks, b"")


def read_bytes(file: File) -> Iterator[bytes]:
    """The decompressed bytes of a file, in chunks of `BLOCK_BYTES`."""
    if isinstance(file, Peeked):
        return file.chunks
    note_input(file)
    return _read_bytes(file)


def _read_bytes(file: File) -> Generator[bytes, None, None]:
    with ExitStack() as stack:
        with _read_errors(file):
            is_stdin = os.fspath(file) == "-"
            raw = (
                sys.stdin.buffer if is_stdin else stack.enter_context(open(file, "rb", opener=shared_opener))
            )
            size = os.path.getsize(file) if not is_stdin and raw.seekable() else 0
        chunks = (
            first_sheet_as_csv(raw, display_name(file))
            if is_workbook(file)
            else decompressed(raw, BLOCK_BYTES)
        )
        advance = stack.enter_context(progress.task(f"Reading {display_name(file)}", size or None))
        done = 0
        while True:
            with _read_errors(file):
                chunk = next(chunks, b"")
            if not chunk:
                return
            if done == 0:
                _refuse_other_content(chunk, file)
            position = raw.tell() if size else done + len(chunk)
            advance(position - done)
            done = position
            yield chunk


def _refuse_other_content(head: bytes, file: File) -> None:
    for start, content in _NOT_TEXT.items():
        if re.match(start, head):
            raise FormatError(f"{display_name(file)}: this is {content}")


def joined(chunks: Iterable[bytes]) -> bytearray:
    """All the bytes, without holding them twice."""
    data = bytearray()
    for chunk in chunks:
        data += chunk
    return data


def decode_blocks(
    chunks: Iterable[bytes], name: str, encoding: str = "utf-8", *, lenient: bool = False
) -> Iterator[bytes]:
    """Turn a file's bytes into blocks of whole lines, in UTF-8, each line ending in LF.

    A byte order mark overrides `encoding`. Those that joined files leave at the start of later lines are dropped.
    `name` is for messages. If it is `lenient`, bytes that are not of the encoding become U+FFFD.
    """
    decoder = webencodings.IncrementalDecoder(find_encoding(encoding), LENIENT if lenient else STRICT)
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    lines = 0
    unfinished = bytearray()
    try:
        for index, chunk in enumerate(chunks):
            if index == 0:
                refuse_unnamed_encoding(chunk, name, encoding)
            text = decoder.decode(chunk)
            # Both steps below are slow on text that is not ASCII, so each runs only if it has work to do.
            if "\r" in text or newlines.getstate()[1]:
                text = newlines.decode(text)
            if "\ufeff" in text:
                text = (text if unfinished else text.removeprefix("\ufeff")).replace("\n\ufeff", "\n")
            data = text.encode(errors="replace")  # A few encodings can spell half of a surrogate pair.
            end = data.rfind(b"\n") + 1
            if end:
                lines += count_lines(data)
                block = b"".join((unfinished, memoryview(data)[:end]))
                unfinished = bytearray()
                yield block
            unfinished += data[end:]
            if len(unfinished) > MAX_LINE_BYTES:
                raise FormatError(f"{name}:{lines + 1}: a line is over 1 GiB; put a sentence on each line")
        unfinished += newlines.decode(decoder.decode(b"", final=True), final=True).encode()
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(decoder.encoding.codec_info.name, "replace")
        line = lines + newlines.decode(before, final=True).count("\n") + 1
        remedy = encoding_advice(error)
        if decoder.encoding.name != "utf-8":
            remedy = "--encoding names the encoding of the input, so correct it or, for UTF-8, leave it out"
        raise FormatError(f"{name}:{line}: this is not {decoder.encoding.name} text; {remedy}") from None
    if unfinished:
        yield bytes(unfinished if unfinished.endswith(b"\n") else unfinished + b"\n")


def as_lines(block: bytes) -> list[str]:
    """The lines of a block, without their ends."""
    return block.decode().split("\n")[:-1]


def as_block(lines: Iterable[str]) -> bytes:
    """Lines as UTF-8, each ending in LF. Half of a surrogate pair becomes a question mark."""
    return "\n".join([*lines, ""]).encode(errors="replace")


def count_lines(data: bytes) -> int:
    """The number of LFs. numpy is several times faster, but importing it takes as long as counting 200 MB does."""
    if len(data) < BLOCK_BYTES // 2 or "numpy" not in sys.modules:
        return data.count(b"\n")
    import numpy as np

    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def read_blocks(file: File, encoding: str = "utf-8") -> Iterator[bytes]:
    """A text file as blocks of whole lines, in UTF-8, each line ending in LF."""
    return decode_blocks(read_bytes(file), display_name(file), encoding)


def read_lines(file: File, encoding: str = "utf-8") -> Iterator[str]:
    """Every line of a text file, blank ones too, without its line end."""
    for block in read_blocks(file, encoding):
        yield from as_lines(block)
