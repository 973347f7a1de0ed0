"""A model as plain data, on its way into a file or out of one. Model classes and formats meet only here."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

from lmtools.files.reading import File, display_name, read_bytes
from lmtools.formats.arpa.quirks import Quirks
from lmtools.formats.options import WriteOptions
from lmtools.table.backoff_table import BackoffTable
from lmtools.table.members import Members
from lmtools.table.scorer import Scorer
from lmtools.table.sorted_rows import SortedRows


@dataclass(frozen=True)
class StoredModel:
    """What a format's `write` is given."""

    rows: SortedRows
    members: Members | None = None
    """For a class model, whose rows are n-grams of class names."""
    distance: int = 0
    """For palmkit's distant bigram, the number of words that it skips."""
    options: WriteOptions = field(default_factory=WriteOptions)


@dataclass(frozen=True)
class ModelInput:
    """What a format's `read` is given: a file of which only `head` has been read so far."""

    file: File
    head: bytes
    rest: Iterator[bytes]
    encoding: str = "utf-8"
    note_layout: bool = False
    """Whether to spend a pass on the details of the layout that matter to decoders."""
    may_be_utf8: bool = False
    """Whether the file may be in UTF-8 although `encoding` names another. `beside_text` sets this."""

    @classmethod
    def open(cls, file: File, encoding: str = "utf-8", *, note_layout: bool = False) -> "ModelInput":
        chunks = read_bytes(file)
        return cls(file, next(chunks, b""), chunks, encoding, note_layout)

    def beside_text(self) -> "ModelInput":
        """For a job that also reads text. Its `encoding` may be that of the text alone, with the model in UTF-8."""
        if self.encoding == "utf-8":
            return self
        # The head must reach a word that tells the two apart, or else the end of an ARPA file's words.
        head = [self.head]
        while head[-1].isascii() and b"\\2-grams:" not in head[-1] and (more := next(self.rest, b"")):
            head.append(more)
        return replace(self, head=b"".join(head), may_be_utf8=True)

    def encoding_of(self, words: bytes) -> str:
        """The encoding of a file that does not state its own, given the start of its text or its list of words."""
        if not self.may_be_utf8 or b"\x1b" in words:  # ISO-2022 is made of escapes and ASCII.
            return self.encoding
        if words.isascii():
            is_utf16 = b"\0" in words[:2]
            return self.encoding if is_utf16 else "utf-8"
        # A model of crawled text has a few broken characters. In another encoding, most would seem broken.
        text = words.decode(errors="replace")
        others = len(text) - len(text.encode("ascii", "ignore"))
        return "utf-8" if 10 * text[:-1].count("\ufffd") < others else self.encoding

    @property
    def name(self) -> str:
        return display_name(self.file)

    def chunks(self) -> Iterator[bytes]:
        """All the bytes, decompressed. They can be read once."""
        return chain([self.head], self.rest)

    def path(self) -> str | None:
        """Where the same bytes lie on disk. None for a pipe or a compressed file."""
        if os.fspath(self.file) == "-" or not os.path.isfile(self.file):
            return None
        with open(self.file, "rb") as stream:
            return os.path.abspath(self.file) if stream.read(16) == self.head[:16] else None


class MappedFile(NamedTuple):
    """Enough to map a file again in another process, and to notice if it has changed."""

    path: str
    stamp: int
    """Its checksum or, if it has none, the time when it was written."""


@dataclass(frozen=True)
class OpenedModel:
    """What a format's `read` returns."""

    ngrams: BackoffTable | Scorer
    """A scorer if the file can be scored much sooner than its n-grams can be listed."""
    members: Members | None = None
    quirks: Quirks | None = None
    """Only an ARPA file has any."""
    mapped: MappedFile | None = None
    verify: Callable[[], None] = lambda: None
    """Refuses a table whose rows do not fit together. Until it has run, only scoring is safe."""

    @property
    def table(self) -> BackoffTable:
        return self.ngrams if isinstance(self.ngrams, BackoffTable) else self.ngrams.table()
