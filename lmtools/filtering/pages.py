"""From the bytes that a server sent to paragraphs."""

import re
from contextlib import suppress
from typing import NamedTuple

from w3lib.encoding import html_to_unicode

from lmtools.errors import UsageError
from lmtools.filtering.extraction import PageError, Paragraph, html_paragraphs, unwrap
from lmtools.filtering.reasons import Reason

MAX_PAGE_BYTES = 10 << 20

_BINARY = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def is_article_only(extract: str) -> bool:
    """What a value of `--extract` asks for."""
    if extract not in ("all", "article"):
        raise UsageError(f"--extract takes all or article, not {extract!r}")
    return extract == "article"


def media_type(content_type: str | None) -> str:
    """A Content-Type without its parameters."""
    return (content_type or "").partition(";")[0].strip().lower()


class Page(NamedTuple):
    """A page as it was served."""

    source: str
    body: bytes
    content_type: str | None = None
    status: int = 200

    @property
    def is_html(self) -> bool:
        return media_type(self.content_type) in ("text/html", "application/xhtml+xml", "")

    def decoded(self) -> str:
        """The HTML or plain text, in the encoding that a browser would choose. Raises `PageError` otherwise."""
        if not 200 <= self.status < 300:
            raise PageError(f"HTTP {self.status}")
        if not self.is_html and media_type(self.content_type) != "text/plain":
            raise PageError("not HTML or text")
        if len(self.body) > MAX_PAGE_BYTES:
            raise PageError(f"over {MAX_PAGE_BYTES >> 20} MiB")
        encoding, text = html_to_unicode(self.content_type, self.body)
        if not encoding.startswith("utf") and not self.body.isascii():
            # Many servers call every page ISO-8859-1. Text in another encoding is almost never valid UTF-8.
            with suppress(UnicodeDecodeError):
                text = self.body.decode()
        head = text[:1024]
        if head.lstrip().startswith(("%PDF-", "%!PS")) or len(_BINARY.findall(head)) > 2 + len(head) // 50:
            raise PageError("not HTML or text")
        return text

    def paragraphs(self, *, article_only: bool = False) -> list[Paragraph]:
        """All the page's text. In plain text, a blank line ends a paragraph."""
        text = self.decoded()
        if self.is_html:
            return html_paragraphs(text, article_only=article_only)
        return [(line, Reason.KEPT) for part in re.split(r"\n[ \t\r]*\n", text) if (line := unwrap(part))]
