"""The pages of a WARC file, and the texts of a WET file."""

import io
from collections.abc import Iterator
from typing import Any

from warcio.archiveiterator import ArchiveIterator
from warcio.exceptions import ArchiveLoadFailed

from lmtools.errors import FormatError
from lmtools.files.reading import BLOCK_BYTES
from lmtools.filtering.batches import Document, RawPage
from lmtools.filtering.pages import MAX_PAGE_BYTES


class _Stream(io.RawIOBase):
    """Chunks of bytes, as a file."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._chunk = io.BytesIO()
        self._position = 0

    def tell(self) -> int:
        return self._position

    def read(self, size: int = -1) -> bytes:
        if not (data := self._chunk.read(size)):
            self._chunk = io.BytesIO(next(self._chunks, b""))
            data = self._chunk.read(size)
        self._position += len(data)
        return data


def _content(record: Any) -> RawPage | Document | None:
    source = record.rec_headers.get_header("WARC-Target-URI") or ""
    http = record.http_headers
    if record.rec_type not in ("response", "resource", "conversion") or (
        http and http.get_statuscode() != "200"
    ):
        return None
    body = record.content_stream().read(MAX_PAGE_BYTES + 1)
    if (
        record.rec_type == "conversion"
        and record.content_type == "text/plain"
        and len(body) <= MAX_PAGE_BYTES
    ):
        return Document(source, body.decode(errors="replace"))
    return RawPage(source, body, http.get_header("Content-Type") if http else record.content_type)


def read_warc(chunks: Iterator[bytes], name: str) -> Iterator[RawPage | Document]:
    """Each successful response, stored resource and extracted text in a decompressed archive."""
    stream, number = _Stream(chunks), 1
    records = ArchiveIterator(stream)
    try:
        for record in records:
            if not record.rec_headers.get_header("Content-Length", "").isdigit():
                raise EOFError
            content = _content(record)
            while record.raw_stream.read(BLOCK_BYTES):
                pass
            if record.raw_stream.limit:
                raise EOFError
            if content:
                yield content
            number += 1
        if records.offset < stream.tell():
            raise EOFError  # warcio stops quietly at a record that has only headers.
    except (ArchiveLoadFailed, EOFError, AttributeError):  # The last is warcio's, for a missing header.
        raise FormatError(f"{name}: WARC record {number} is damaged; was the download cut short?") from None
