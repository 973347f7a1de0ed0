"""From the bytes that a server sent to paragraphs."""

import re
from dataclasses import dataclass

from w3lib.encoding import html_to_unicode

from lmtools.filtering.extraction import PageError, main_text, unwrap

MAX_PAGE_BYTES = 10 << 20

_HTML_TYPES = ("text/html", "application/xhtml+xml", "")
_BINARY = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


@dataclass(frozen=True)
class Page:
    """The main text, and the markup, which is empty for plain text."""

    paragraphs: list[str]
    html: str = ""


def read_page(body: bytes, content_type: str | None = None) -> Page:
    """Read HTML or plain text in the encoding that a browser would choose. Raises `PageError` otherwise."""
    media_type = (content_type or "").partition(";")[0].strip().lower()
    if media_type not in (*_HTML_TYPES, "text/plain"):
        raise PageError("not HTML or text")
    if len(body) > MAX_PAGE_BYTES:
        raise PageError(f"over {MAX_PAGE_BYTES >> 20} MiB")
    text = html_to_unicode(content_type, body)[1]
    head = text[:1024]
    if head.lstrip().startswith(("%PDF-", "%!PS")) or len(_BINARY.findall(head)) > 2 + len(head) // 50:
        raise PageError("not HTML or text")
    if media_type == "text/plain":
        return Page([line for part in re.split(r"\n[ \t\r]*\n", text) if (line := unwrap(part))])
    return Page(main_text(text), text)
