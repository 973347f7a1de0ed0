"""The toolkits' small text files. Words are bytes here, as they were there, so any encoding passes through."""

import codecs
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Literal

from lmtools.errors import FormatError, UsageError
from lmtools.files.model_signs import refuse_model
from lmtools.files.reading import File, decode_blocks, display_name, read_bytes
from lmtools.files.writing import open_output

Dialect = Literal["cmu", "palmkit"]

UNK = b"<UNK>"
"""The word of id 0."""

BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_COMPRESS_MAGIC = b"\x1f\x9d"
_DELIMITERS = bytes.maketrans(bytes(range(0x20)).replace(b"\n", b""), b" " * 0x1F)


def open_input(file: File) -> tuple[bytes, Iterator[bytes]]:
    """The first chunk of a file, and all its chunks."""
    chunks = read_bytes(file)
    head = next(chunks, b"")
    if head.startswith(_COMPRESS_MAGIC):
        raise FormatError(f"{display_name(file)}: this is compress's .Z format; unpack it with gzip -d")
    return head, chain([head], chunks)


def is_binary(head: bytes) -> bool:
    """Whether a file starts with binary numbers. They hold zero bytes, as among texts only UTF-16 does."""
    return b"\0" in head[:4096] and not head.startswith(BYTE_ORDER_MARKS)


def line_blocks(head: bytes, chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Blocks of whole lines that end in LF. Only a file with a byte order mark is recoded, to UTF-8."""
    for block in decode_blocks(chunks, name, "latin_1"):
        as_it_was = head.startswith(BYTE_ORDER_MARKS) or block.isascii()
        yield block if as_it_was else block.decode().encode("latin_1")


def read_text(file: File) -> Iterator[bytes]:
    """`line_blocks` of a file that must be text, and no model."""
    name, (head, chunks) = display_name(file), open_input(file)
    refuse_model(head, name)
    if is_binary(head):
        raise FormatError(f"{name}: this is binary data, or UTF-16 with no byte order mark; expected text")
    return line_blocks(head, chunks, name)


def split_lines(block: bytes) -> Iterator[list[bytes]]:
    """The tokens of each line of a block."""
    return map(bytes.split, block[:-1].translate(_DELIMITERS).split(b"\n"))


def read_rows(file: File) -> Iterator[tuple[int, list[bytes]]]:
    """The number and the tokens of each line that is not blank."""
    lines = chain.from_iterable(map(split_lines, read_text(file)))
    return ((number, fields) for number, fields in enumerate(lines, 1) if fields)


def read_entries(file: File) -> Iterator[tuple[int, list[bytes]]]:
    """`read_rows` of a list, in which `##` starts a comment."""
    return ((number, fields) for number, fields in read_rows(file) if not fields[0].startswith(b"##"))


def read_words(file: File) -> list[bytes]:
    """The first word of each line of a list."""
    return [fields[0] for _, fields in read_entries(file)]


def read_vocab(file: File) -> list[bytes]:
    """The words of a `.vocab` or `.cls` file by id, from `<UNK>` on."""
    words = read_words(file)
    if not words:
        raise FormatError(f"{display_name(file)}: no words; a vocabulary has one word on each line")
    return [UNK, *words]


def ids_by_word(vocab: Sequence[bytes]) -> dict[bytes, int]:
    """Each word's id. A word that is listed twice has the first."""
    return dict(zip(reversed(vocab), range(len(vocab) - 1, -1, -1), strict=True))


def shown(word: bytes) -> str:
    """A word for a message."""
    return repr(word[:60].decode(errors="replace"))


def check_output(file: File) -> File:
    if os.fspath(file).endswith(".Z"):
        raise UsageError(f"{file}: compress's .Z format is not written; end the name in .gz")
    return file


def write_blocks(file: File, blocks: Iterable[bytes], *, binary: bool = False) -> None:
    with open_output(check_output(file)) as stream:
        if binary and os.fspath(file) == "-" and stream.isatty():
            raise UsageError("the output is binary, and this is a terminal; redirect it to a file")
        stream.writelines(blocks)


def write_rows(file: File, rows: Iterable[Iterable[bytes]]) -> None:
    """Write each row's tokens as a line."""
    write_blocks(file, (b" ".join(row) + b"\n" for row in rows))


def class_of(word: bytes, delimiter: bytes = b"+") -> bytes:
    """What follows the last delimiter. A word with none is its own class."""
    return word.rpartition(delimiter)[2]


def is_count(field: bytes) -> bool:
    return field.isdigit() and len(field) <= 18
