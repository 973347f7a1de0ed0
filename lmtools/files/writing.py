"""Every output is opened here, and is written whole or not at all."""

import errno
import io
import os
import re
import secrets
import shutil
import sys
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from lmtools.errors import LmtoolsError, UsageError
from lmtools.files.encoding import find_encoding
from lmtools.files.jobs import File, note_output
from lmtools.files.jobs import is_stream as is_stream
from lmtools.files.windows import replace_file

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")

PARQUET_SUFFIXES = (".parquet", ".pq")
RECORD_FORMATS = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys(PARQUET_SUFFIXES, "parquet"),
    ".csv": "csv",
    ".tsv": "tsv",
    ".xlsx": "xlsx",
}
_BINARY_RECORD_FORMATS = {"parquet": "Parquet", "xlsx": "a workbook"}
_UNWRITTEN_SUFFIXES = ".xls .xlsm .ods .docx .arrow .feather .zip .tar .tgz .7z .lz4".split()  # noqa: SIM905


def content_suffix(file: File) -> str:
    """The suffix that says what a file holds, in lower case: `.csv` for `A.CSV.gz`."""
    path = Path(os.fspath(file).lower())
    return (Path(path.stem) if path.suffix in COMPRESSED_SUFFIXES else path).suffix


def check_output_folder(path: str) -> None:
    """Refuse, before the work, an output that is a folder or is not in one that exists."""
    if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
        raise UsageError(f"{path}: cannot write there; name a file in a folder that exists")


def check_output_name(file: File, *, formats: Container[str] = ()) -> None:
    """Refuse a name that promises a format which will not be written. `formats` are those of records that may be."""
    suffix = content_suffix(file)
    if (format := RECORD_FORMATS.get(suffix, "")) in _BINARY_RECORD_FORMATS and format not in formats:
        title = _BINARY_RECORD_FORMATS[format]
        raise UsageError(
            f"{file}: this output is not {title}, which only tables of records can be; give it another name"
        )
    if suffix in _UNWRITTEN_SUFFIXES:
        raise UsageError(
            f"{file}: lmtools writes no {suffix} files; a table can be .csv, .xlsx or .parquet, and .gz compresses"
        )


@contextmanager
def _standard_output() -> Iterator[IO[bytes]]:
    if not hasattr(sys.stdout, "buffer"):
        raise UsageError("standard output is closed or takes no bytes, as in a notebook; name an output file")
    sys.stdout.flush()
    if isinstance(sys.stdout.buffer, io.RawIOBase):  # With PYTHONUNBUFFERED, a write may take only a part.
        with open(sys.stdout.fileno(), "wb", closefd=False) as stream:
            yield stream
    else:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()


def _open_stream(path: Path) -> IO[bytes]:
    """Use a descriptor as it is. Opening it again by name would erase a file that the shell is appending to."""
    name = {"/dev/stdout": "/dev/fd/1", "/dev/stderr": "/dev/fd/2"}.get(str(path), str(path))
    descriptor = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d{1,9})", name)
    return open(os.dup(int(descriptor[1])), "wb") if descriptor else open(path, "ab")


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write beside the file, or beside what it links to, and take its place on success."""
    path = Path(os.path.realpath(path))
    partial = path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.partial")
    try:
        with open(partial, "xb") as stream:
            if path.exists() and os.name == "posix":  # On Windows the mode only says "read-only".
                shutil.copymode(path, partial)
            yield stream
        replace_file(partial, path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def open_output(file: File, *, record_format: str = "") -> Iterator[IO[bytes]]:
    """Open a file, or "-", for bytes. Its suffix chooses the compression."""
    note_output(file)
    check_output_name(file, formats=[record_format])
    path = Path(file)
    try:
        if os.fspath(file) == "-":
            with _standard_output() as stream:
                yield stream
            return
        with _open_stream(path) if is_stream(path) else _replacing(path) as stream:
            if (suffix := path.suffix.lower()) in COMPRESSED_SUFFIXES:
                from xopen import xopen

                with xopen(stream, "wb", threads=0, format=cast(Any, suffix[1:])) as compressed:
                    yield compressed
            else:
                yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        if os.name == "nt" and error.errno == errno.EINVAL and os.fspath(file) == "-":
            raise BrokenPipeError(errno.EPIPE, "the pipe is closed") from None  # This is how Windows says so.
        name = "standard output" if os.fspath(file) == "-" else path
        raise LmtoolsError(f"{name}: cannot write it: {error.strerror or error}") from None


def write_lines(file: File, lines: Iterable[str], encoding: str = "utf-8") -> None:
    """Write each line, and an LF after it."""
    encoder = find_encoding(encoding).codec_info.incrementalencoder()
    with open_output(file) as stream:
        for line in lines:
            try:
                stream.write(encoder.encode(line + "\n"))
            except UnicodeEncodeError as error:
                raise LmtoolsError(
                    f"{file}: {encoding} cannot hold {error.object[error.start]!r}; write UTF-8 instead"
                ) from None
