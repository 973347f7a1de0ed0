"""Reads what `filter` is given: text in any layout, HTML, WARC or WET."""

import os
import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from itertools import chain, groupby, islice
from typing import Any

import webencodings

from lmtools.errors import FormatError, UsageError
from lmtools.files.encoding import find_encoding
from lmtools.files.layouts import READABLE, OpenText, TextFile
from lmtools.files.reading import BLOCK_BYTES, File, as_lines, decode_blocks, display_name, read_bytes
from lmtools.files.records import Records
from lmtools.files.writing import content_suffix
from lmtools.filtering.batches import Batch, Item, batches
from lmtools.filtering.pages import MAX_PAGE_BYTES, Page, is_article_only
from lmtools.text.sources import Text, column_names
from lmtools.text.text_records import read_records

_PAGE_SUFFIXES = {".html": "html", ".htm": "html", ".xhtml": "html", ".warc": "warc", ".wet": "warc"}
_WARC_START = re.compile(r"WARC/\d\.\d+\r?\n")
_HTML_START = re.compile(r"(?is)(?:\s|<\?xml.*?>|<!--.*?-->)*+<(?:!doctype html|html|head|body)\b")
_FORMATS = (*READABLE, "html", "warc")


def _kind_of_pages(file: File, head: bytes) -> str | None:
    """Whether this is HTML or WARC, if the name or the first bytes say so. A `.txt` file may start with a tag."""
    suffix, start = content_suffix(file), webencodings.decode(head[: 1 << 16], "utf-8")[0]
    if _WARC_START.match(start):
        return "warc"
    return _PAGE_SUFFIXES.get(suffix) or ("html" if suffix != ".txt" and _HTML_START.match(start) else None)


def _is_mostly_garbled(block: bytes) -> bool:
    """A crawl has a cut character here and there. A file in another encoding has hardly a whole one."""
    if "\ufffd".encode() not in block:
        return False
    lines = as_lines(block)
    garbled = sum("\ufffd" in line for line in lines)
    return garbled == len(lines) or garbled > max(1, sum(not line.isascii() for line in lines) - garbled)


@dataclass(frozen=True)
class InputReader:
    """How to read, as the flags of the same names say."""

    input_format: str | None = None
    field: str | None = None
    encoding: str = "utf-8"
    split_sentences: bool = False
    extract: str = "all"
    lang: str | None = None
    has_several_texts: bool = False

    def __post_init__(self) -> None:
        if self.input_format == "text":
            object.__setattr__(self, "input_format", "plain")
        if self.input_format not in (None, *_FORMATS):
            raise UsageError(f"--input-format takes {', '.join(_FORMATS)}, not {self.input_format!r}")

    def batches(self, text: Text) -> Generator[Batch, None, None]:
        """The lines of files, of a table, or of strings."""
        article_only = is_article_only(self.extract)
        return batches(
            self._items(text), split_sentences=self.split_sentences, article_only=article_only, lang=self.lang
        )

    def _items(self, text: Text) -> Iterator[Item]:
        if isinstance(text, str | os.PathLike):
            yield from self._file(text)
        elif column_names(text) is not None or not isinstance(text, list | tuple | Iterator):
            yield from read_records(text, field=self.field)
        else:
            for are_files, run in groupby(text, lambda item: isinstance(item, os.PathLike)):
                items: Any = run
                if are_files:
                    yield from chain.from_iterable(map(self._file, items))
                else:  # In a list, `read_records` notices file names that were given as sentences.
                    yield from read_records(
                        items if isinstance(text, Iterator) else [*items], field=self.field
                    )

    def _file(self, file: File) -> Iterator[Item]:
        name, chunks = display_name(file), read_bytes(file)
        head = next(chunks, b"")
        kind, chunks = self.input_format or _kind_of_pages(file, head), chain([head], chunks)
        if kind == "warc":
            from lmtools.filtering.warc import read_warc

            yield from read_warc(chunks, name)
        elif kind == "html":
            body = b"".join(islice(chunks, MAX_PAGE_BYTES // BLOCK_BYTES + 1))
            charset = find_encoding(self.encoding).name
            yield Page(name, body, None if charset == "utf-8" else f"text/html; charset={charset}")
        else:
            marked = TextFile(file, self.field, kind, is_one_of_several=self.has_several_texts)
            text = OpenText(marked, self.encoding, lenient=True, chunks=chunks)
            if _is_mostly_garbled(text.first_block):
                # A strict reading names the line and the flag.
                next(decode_blocks([head], name, self.encoding))
            yield from _records(text)


def _records(text: OpenText) -> Iterator[Records]:
    """A bad record is a reject. If the file starts with nothing else, it is the flags that are wrong."""
    for number, records in enumerate(text.records()):
        if number == 0 and records.damaged and not records:
            raise FormatError(f"{text.name}:{records.damaged[0].line}: {records.damaged[0].cause}")
        yield records
