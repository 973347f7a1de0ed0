"""The pages of a WARC file, and the texts of a WET file."""

import io
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import urllib3
from warcio.archiveiterator import ArchiveIterator
from warcio.bufferedreaders import ChunkedDataReader
from warcio.exceptions import ArchiveLoadFailed

from lmtools.errors import FormatError
from lmtools.files.reading import BLOCK_BYTES
from lmtools.filtering.batches import ExtractedText, Item
from lmtools.filtering.pages import MAX_PAGE_BYTES, Page, media_type


def _body(record: Any) -> bytes:
    """A response's body as a browser would see it. warcio's own reader knows too few encodings."""
    http, stream = record.http_headers, record.raw_stream
    if "chunked" in http.get_header("Transfer-Encoding", "").lower():
        stream = ChunkedDataReader(stream)
    body: bytes = stream.read(MAX_PAGE_BYTES + 1)
    if not (coding := http.get_header("Content-Encoding")) or len(body) > MAX_PAGE_BYTES:
        return body
    try:
        packed = urllib3.HTTPResponse(io.BytesIO(body), {"Content-Encoding": coding}, preload_content=False)
        return packed.read(MAX_PAGE_BYTES + 1, decode_content=True)
    except urllib3.exceptions.DecodeError:
        return body  # Some crawlers store the body unpacked, and keep the header.


def _content(record: Any) -> Item | None:
    if record.rec_type not in ("response", "resource", "conversion"):
        return None
    source = record.rec_headers.get_header("WARC-Target-URI") or ""
    if http := record.http_headers:
        if (status := http.get_statuscode()) != "200":
            return Page(source, b"", status=int(status) if status.isdecimal() else 0)
        return Page(source, _body(record), http.get_header("Content-Type"))
    body = record.raw_stream.read(MAX_PAGE_BYTES + 1)
    is_extracted = record.rec_type == "conversion" and media_type(record.content_type) == "text/plain"
    if is_extracted and len(body) <= MAX_PAGE_BYTES:
        return ExtractedText(source, body.decode(errors="replace"))
    return Page(source, body, record.content_type)


def read_warc(chunks: Iterator[bytes], name: str) -> Iterator[Item]:
    """Each response, stored resource and extracted text in a decompressed archive."""
    records = ArchiveIterator(SimpleNamespace(read=lambda size: next(chunks, b"")), block_size=BLOCK_BYTES)
    number = 1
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
        if records.offset < records.fh.tell():
            raise EOFError  # warcio stops quietly at a record that has only headers.
    except (ArchiveLoadFailed, EOFError, AttributeError):  # warcio raises the last if a header is missing.
        raise FormatError(f"{name}: WARC record {number} is damaged; was the download cut short?") from None
