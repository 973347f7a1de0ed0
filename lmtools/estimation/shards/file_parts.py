"""Cuts files into parts that the workers of a cluster open for themselves."""

import codecs
import io
import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from lmtools.errors import FormatError, LmtoolsError
from lmtools.estimation.shards.batches import Batch, Block
from lmtools.estimation.shards.inputs import InputFormat, Reader
from lmtools.estimation.weighting import Source
from lmtools.files.encoding import find_encoding
from lmtools.files.layouts import OpenText
from lmtools.files.reading import BLOCK_BYTES, File, decode_blocks, read_bytes
from lmtools.runtime.parallel import grouped
from lmtools.segmenting.blocks import segment_blocks
from lmtools.segmenting.segmenter import Segmenter
from lmtools.text.markers import standard_markers

_COMPRESSION_RATIO = 4
_MAX_PARTS_OF_A_STREAM = 64


class FileFacts(NamedTuple):
    size: int
    head_checksum: int
    is_compressed: bool
    range_encoding: str | None
    """The encoding in which to read from the middle of the file, if a line can be found there."""


def _is_plain(path: File, form: InputFormat) -> bool:
    """Whether the file's lines are read as they are. If it is refused, that is reported when it is read."""
    with suppress(FormatError):
        return next(form.lines(path), b"") == OpenText(path, form.encoding).first_block
    return False


def examine(paths: Sequence[File], form: InputFormat) -> list[FileFacts]:
    """What this machine sees of some files."""
    facts, encoding = [], form.encoding
    for path in paths:
        if os.path.exists(path) and not os.path.isfile(path):
            raise LmtoolsError(f"{path}: this is not a regular file")
        head = next(read_bytes(path), b"")
        with open(path, "rb") as file:
            is_compressed = file.read(BLOCK_BYTES) != head
        name = "utf-8" if head.startswith(codecs.BOM_UTF8) else find_encoding(encoding).codec_info.name
        is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or "\n".encode(name) != b"\n"
        has_lines = b"\n" in head and not (is_compressed or is_wide or name.startswith("iso2022"))
        range_encoding = (
            ("utf-8" if name == "utf-8" else encoding) if has_lines and _is_plain(path, form) else None
        )
        facts.append(FileFacts(os.path.getsize(path), zlib.crc32(head), is_compressed, range_encoding))
    return facts


def line_range(path: File, start: int, stop: int) -> Iterator[bytes]:
    """The bytes of the lines whose first byte is at `start` or later, and before `stop`."""
    with open(path, "rb") as file:
        if start:
            file.seek(start - 1, io.SEEK_SET)
            while (skipped := file.readline(BLOCK_BYTES)) and not skipped.endswith(b"\n"):
                pass
            yield b"\n"  # So that no line is taken for the start of a file, with a byte order mark.
        chunk = b"\n"
        while file.tell() < stop and (chunk := file.read(min(BLOCK_BYTES, stop - file.tell()))):
            yield chunk
        while chunk and not chunk.endswith(b"\n"):
            yield (chunk := file.readline(BLOCK_BYTES))


@dataclass(frozen=True)
class FilePart:
    """Part `index` of `count`: a range of bytes if the file allows, and otherwise every `count`-th block."""

    path: File
    weight: float
    facts: FileFacts
    index: int
    count: int

    def blocks(self, form: InputFormat) -> Iterator[Block]:
        if self.count == 1:
            return form.blocks([Source(self.path, self.weight)])
        if self.facts.range_encoding:
            start, stop = (self.facts.size * index // self.count for index in (self.index, self.index + 1))
            lines = decode_blocks(
                line_range(self.path, start, stop), str(self.path), self.facts.range_encoding
            )
        else:
            lines = islice(form.lines(self.path), self.index, None, self.count)
        lines = map(standard_markers, lines)
        if isinstance(form.lang, Segmenter) and not form.counts:
            lines = segment_blocks(lines, form.lang)
        if self.index == 0:  # Refuse what one machine would: a model, JSON Lines, or text with no spaces.
            next(form.blocks([Source(self.path)]), None)
        return (Block(data, self.weight, str(self.path)) for data in lines)


def _read_parts(parts: Sequence[FilePart], form: InputFormat) -> Batch:
    try:
        return form.batch(chain.from_iterable(part.blocks(form) for part in parts))
    except FormatError:  # A part does not know its line numbers, so meet the fault again from the start.
        for block in form.blocks(Source(part.path, part.weight) for part in parts):
            form.batch([block])
        raise


def text_bytes(facts: FileFacts) -> int:
    return facts.size * (_COMPRESSION_RATIO if facts.is_compressed else 1)


def file_readers(
    files: Iterable[tuple[File, float, FileFacts]], form: InputFormat, part_bytes: int
) -> Iterator[Reader]:
    """Readers of about `part_bytes` each: of a part of a large file, or of several small ones."""
    parts = []
    for path, weight, facts in files:
        count = max(1, -(-text_bytes(facts) // part_bytes))
        if not facts.range_encoding:  # Each part reads the whole file.
            count = min(count, _MAX_PARTS_OF_A_STREAM)
        parts += [FilePart(path, weight, facts, index, count) for index in range(count)]
    groups = grouped(parts, lambda part: text_bytes(part.facts) // part.count, lambda _: part_bytes)
    return (partial(_read_parts, group, form) for group in groups)
