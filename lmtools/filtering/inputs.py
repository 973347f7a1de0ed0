"""Reads what `filter` is given: text, JSON Lines, HTML, WARC or WET, told apart by name and first bytes."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby, islice
from pathlib import Path

import webencodings

from lmtools.errors import UsageError
from lmtools.files.encoding import find_encoding
from lmtools.files.jsonl import parse_records
from lmtools.files.reading import (
    BLOCK_BYTES,
    File,
    as_lines,
    count_lines,
    decode_blocks,
    display_name,
    read_bytes,
)
from lmtools.files.writing import COMPRESSED_SUFFIXES
from lmtools.filtering.batches import Batch, Document, Item, Origin
from lmtools.filtering.pages import MAX_PAGE_BYTES, Page
from lmtools.text.sources import Text, refuse_model, text_blocks

_KIND_OF_SUFFIX = {
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".warc", ".wet"], "warc"),
    ".txt": "text",
}
_KIND_OF_START = {
    "warc": re.compile(r"WARC/\d\.\d+\r?\n"),
    "html": re.compile(r"(?is)(?:\s|<\?xml.*?>|<!--.*?-->)*+<(?:!doctype html|html|head|body)\b"),
    # This also matches a JSON array or an indented object, which are then refused rather than taken for prose.
    "jsonl": re.compile(r'\s*(?:\{\s*"[^\r\n]*+(?:\s*\Z|\s+\{\s*")|(?:\[\s*\{\s*|\{\r?\n\s*)"[^"]*": ?)'),
}
KINDS = ("text", "jsonl", "html", "warc")


def kind_by_name(file: File) -> str | None:
    """The kind of file that a name such as `a.jsonl.gz` stands for."""
    path = Path(file)
    return _KIND_OF_SUFFIX.get(
        (Path(path.stem) if path.suffix in COMPRESSED_SUFFIXES else path).suffix.lower()
    )


def _kind_of(file: File, head: bytes) -> str:
    """The name decides, except that a `.txt` file which starts as JSON Lines or WARC does is read as that."""
    start = webencodings.decode(head[: 1 << 16], "utf-8")[0]
    named = kind_by_name(file)
    found = next((kind for kind, pattern in _KIND_OF_START.items() if pattern.match(start)), "text")
    return found if named is None or (named == "text" and found != "html") else named


@dataclass(frozen=True)
class InputReader:
    """How to read. `field` names the text of JSON Lines. Pages are always split into sentences."""

    kind: str | None = None
    field: str = "text"
    split_sentences: bool = False
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        if self.kind not in (None, *KINDS):
            raise UsageError(f"--input-format takes {', '.join(KINDS)}, not {self.kind!r}")

    def read(self, text: Text) -> Iterator[Item]:
        """The contents of files, or of lines given as strings."""
        if isinstance(text, str | os.PathLike):
            yield from self._file(text)
            return
        for are_files, items in groupby(text, lambda item: isinstance(item, os.PathLike)):
            if are_files:
                yield from chain.from_iterable(map(self._file, items))  # type: ignore[arg-type]
            else:
                yield from self._lines(text_blocks(text if _only_strings(text) else items), "the text")

    def _file(self, file: File) -> Iterator[Item]:
        name, chunks = display_name(file), read_bytes(file)
        head = next(chunks, b"")
        refuse_model(head, name)
        kind, chunks = self.kind or _kind_of(file, head), chain([head], chunks)
        if kind == "warc":
            from lmtools.filtering.warc import read_warc

            yield from read_warc(chunks, name)
        elif kind == "html":
            body = b"".join(islice(chunks, MAX_PAGE_BYTES // BLOCK_BYTES + 1))
            charset = find_encoding(self.encoding).name
            yield Page(name, body, None if charset == "utf-8" else f"text/html; charset={charset}")
        elif kind == "jsonl":
            lines = chain.from_iterable(map(as_lines, decode_blocks(chunks, name, self.encoding)))
            for record in parse_records(lines, name, self.field):
                yield Document(f"{name}:{record.line}", record.text, self.split_sentences, record)
        else:
            yield from self._lines(decode_blocks(chunks, name, self.encoding), name)

    def _lines(self, blocks: Iterable[bytes], name: str) -> Iterator[Item]:
        line = 1
        for block in blocks:
            if self.split_sentences:
                for number, text in enumerate(as_lines(block), line):
                    if text.strip():
                        yield Document(f"{name}:{number}", text)
            else:
                yield Batch(block, [Origin(name, count_lines(block), first_line=line)])
            line += count_lines(block)


def _only_strings(text: Text) -> bool:
    """Such a list goes whole to `text_blocks`, which notices file names given as sentences."""
    return isinstance(text, list | tuple) and all(isinstance(item, str) for item in text)
