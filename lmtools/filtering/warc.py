"""The pages of a WARC file, and the texts of a WET file."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from warcio.archiveiterator import ArchiveIterator
from warcio.exceptions import ArchiveLoadFailed

from lmtools.errors import FormatError
from lmtools.files.reading import BLOCK_BYTES
from lmtools.filtering.batches import Document, RawPage
from lmtools.filtering.pages import MAX_PAGE_BYTES


def _content(record: Any) -> RawPage | Document | None:
    source = record.rec_headers.get_header("WARC-Target-URI") or ""
    http = record.http_headers
    failed = http and http.get_statuscode() != "200"
    if failed or record.rec_type not in ("response", "resource", "conversion"):
        return None
    body = record.content_stream().read(MAX_PAGE_BYTES + 1)
    is_extracted = record.rec_type == "conversion" and record.content_type == "text/plain"
    if is_extracted and len(body) <= MAX_PAGE_BYTES:
        return Document(source, body.decode(errors="replace"))
    return RawPage(source, body, http.get_header("Content-Type") if http else record.content_type)


def read_warc(chunks: Iterator[bytes], name: str) -> Iterator[RawPage | Document]:
    """Each successful response, stored resource and extracted text in a decompressed archive."""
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
