"""Tells a model file's format by its content when reading, and by its name when writing."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from lmtools.errors import FormatError
from lmtools.files.reading import File, decode_blocks, display_name, joined, read_bytes
from lmtools.files.writing import COMPRESSED_SUFFIXES
from lmtools.formats.arpa.reader import ArpaFile, read_arpa
from lmtools.formats.lmb.columns import read_table
from lmtools.formats.lmb.container import SUFFIX, BinaryFile
from lmtools.table.backoff_table import BackoffTable
from lmtools.text.sources import BINARY_MODEL_MAGIC, KENLM_MAGIC

_FOREIGN_FORMATS = {
    KENLM_MAGIC: "a KenLM binary, which cannot be turned back; use the ARPA file that it was built from",
    b"Trie Language Model": "a pocketsphinx binary; convert it with pocketsphinx_lm_convert, to ARPA",
    b"julius_bingram": "a Julius binary; use the ARPA files that it was built from",
    b"\xd6\xfd\xb2\x7e": "an FST; use the ARPA file that it was built from",
}


@dataclass(frozen=True)
class MappedFile:
    """A binary file and its table. `path` is None if it came from a pipe or was compressed."""

    table: BackoffTable
    binary: BinaryFile
    path: str | None

    @property
    def has_classes(self) -> bool:
        """Whether the table's words are class names."""
        return "classes" in self.binary.facts


def open_model_file(
    file: File, encoding: str = "utf-8", *, note_order: bool = False, chunks: Iterator[bytes] | None = None
) -> ArpaFile | MappedFile:
    """Read an ARPA file, or map a binary one. `chunks` are its bytes, if it has been opened already."""
    name, chunks = display_name(file), chunks or read_bytes(file)
    head = next(chunks, b"")
    for magic, description in _FOREIGN_FORMATS.items():
        if head.startswith(magic):
            raise FormatError(f"{name}: this is {description}")
    if not head.startswith(BINARY_MODEL_MAGIC[:4]):
        blocks = decode_blocks(chain([head], chunks), name, "utf-8" if _is_utf8(head) else encoding)
        return read_arpa(blocks, name, note_order=note_order, head=head)
    if _is_plain(file):
        binary, path = BinaryFile.map(name), os.path.abspath(file)
    else:
        binary, path = BinaryFile.parse(memoryview(joined(chain([head], chunks))), name), None
    return MappedFile(read_table(binary), binary, path)


def _is_utf8(head: bytes) -> bool:
    """Whether an ARPA file is plainly UTF-8, so that an `--encoding` must be meant for the text beside it."""
    is_ours = head.startswith(b"# ")
    return (is_ours or not head.isascii()) and "\ufffd" not in head.decode(errors="replace")[:-1]


def _is_plain(file: File) -> bool:
    if os.fspath(file) == "-" or not os.path.isfile(file):
        return False
    with open(file, "rb") as stream:
        return stream.read(4) == BINARY_MODEL_MAGIC[:4]


def names_binary(file: File) -> bool:
    """Whether a file to be written is named `.lmb`, perhaps with a compression suffix after that."""
    path = Path(file)
    return (path.with_suffix("") if path.suffix in COMPRESSED_SUFFIXES else path).suffix.lower() == SUFFIX
