"""The paragraphs of an HTML page, found with no rules for any one site.

The page is cut into blocks of text, and none is lost: a block that the markup shows to be links, navigation or
hidden carries that reason, and the others are left for a judge.

To find the article, long blocks add to the worth of the elements that hold them, and links and very short
blocks take from it. The article is the element with the highest worth, without the boilerplate (menus,
comments, captions) inside it.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from lxml import etree

from lmtools.errors import FormatError
from lmtools.filtering.reasons import Reason

MAX_NESTING = 1000
FORMULA = "\ufffc"
"""Unicode's mark for an object in the text. It stands for a formula, so that its sentence is dropped whole."""

Paragraph = tuple[str, Reason]
"""A text on one line, and why it is dropped. Those marked `KEPT` have yet to be judged."""

BLOCK_COST_BYTES = 25
"""A block that is shorter than this lowers the worth of its element, unless it is a table cell."""
MAX_LINK_SHARE = 0.6
BOILERPLATE_DISCOUNT = 0.4
"""Boilerplate keeps this share of its worth, because names mislead: a whole page may be `has-sidebar`."""
CHILD_SHARE = 0.85
"""An element that holds this much of its parent's worth is preferred: the rest is bylines and teasers."""


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_UNSEEN = _names("title script style template svg math iframe object canvas audio video")
_READINGS = _names("rt rp rtc")
_CONTAINERS = _names("article body center div form header main section table td")
_BLOCKS = _CONTAINERS | _names(
    "address aside blockquote caption dd details dialog dl dt fieldset figcaption figure footer "
    "h1 h2 h3 h4 h5 h6 hr legend li menu nav ol p pre select summary textarea th tr ul"
)
_NAVIGATION_TAGS = _names("menu nav select")
_NAVIGATION_ROLES = _names("menu navigation search")
_BOILERPLATE_TAGS = _NAVIGATION_TAGS | _names("aside dialog figcaption figure footer h1 header textarea")
_BOILERPLATE_ROLES = _NAVIGATION_ROLES | _names("banner complementary contentinfo dialog")
_BOILERPLATE_WORDS = _names(
    "ad ads advert advertisement author banner bio breadcrumb breadcrumbs byline caption comment comments "
    "consent cookie cookies copyright credit credits date disclaimer footer gallery login menu meta modal "
    "nav navbar navigation newsletter pager pagination popular popup promo recommended related share sharing "
    "sidebar signup social sponsored subscribe subscription tags teaser timestamp toc toolbar trending widget"
)
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+")
_HIDING_STYLE = re.compile(r"display: ?none|visibility: ?hidden")

_BREAK = "\0"
_CJK = "\u3001-\u30ff\u3400-\u9fff\uff01-\uff9f"
_SOFT_BREAK = re.compile(r"(?<=[,、，ぁ-ん]) ?\0 ?(?=[^\0 ・])|(?<=[^\0 ]) ?\0 ?(?=[a-z])")
_WRAPPED_CJK = re.compile(rf"(?<=[{_CJK}])[ \t\r]*\n\s*|\n[ \t]*(?=[{_CJK}])")
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
_INVISIBLE = re.compile("[\xad\u200b\u2060\ufeff]")


class PageError(FormatError):
    """A page that is skipped. The message is a short reason."""


@lru_cache(maxsize=4096)
def _names_boilerplate(names: str) -> bool:
    return not _BOILERPLATE_WORDS.isdisjoint(map(str.lower, _NAME_WORD.findall(names)))


def _is_boilerplate(tag: str, attributes: Mapping[str, str]) -> bool:
    if tag in _BOILERPLATE_TAGS:
        return True
    if not attributes or tag == "body":
        return False
    return (
        _names_boilerplate(attributes.get("class", "")[:500])
        or _names_boilerplate(attributes.get("id", "")[:500])
        or attributes.get("role") in _BOILERPLATE_ROLES
        or _is_hidden(attributes)
    )


def _is_hidden(attributes: Mapping[str, str]) -> bool:
    return "hidden" in attributes or (
        "style" in attributes and bool(_HIDING_STYLE.search(attributes["style"]))
    )


def _reason_in_markup(tag: str, attributes: Mapping[str, str]) -> Reason:
    """Class names play no part here, since sites give any name to anything."""
    if tag in _NAVIGATION_TAGS or attributes.get("role") in _NAVIGATION_ROLES:
        return Reason.NAVIGATION
    closed = tag == "dialog" and "open" not in attributes
    return Reason.HIDDEN if closed or _is_hidden(attributes) else Reason.KEPT


class _Block(NamedTuple):
    text: str
    reason: Reason
    boilerplate_depth: int
    """How deep the innermost boilerplate around it lies."""


class _Candidate(NamedTuple):
    """An element, and the blocks `first` up to `last` that it holds."""

    score: float
    depth: int
    first: int
    last: int


@dataclass(slots=True)
class _Element:
    """An open block element. `worth` sums its blocks, and `best` is the best element inside it."""

    first: int
    boilerplate_depth: int
    weight: float
    reason: Reason
    worth: float = 0.0
    best: _Candidate | None = None


class _PageParser:
    """A target for lxml's parser. No tree is built, so time and memory follow the size of the page."""

    def __init__(self, article_only: bool) -> None:
        self._article_only = article_only
        # Some forums serve a whole thread inside <noscript>, to readers that run no scripts.
        self._unseen = _UNSEEN | {"noscript"} if article_only else _UNSEEN
        self._blocks: list[_Block] = []
        self._elements = [_Element(0, 0, 1.0, Reason.KEPT)]
        self._pieces: list[str] = []
        self._link_bytes = 0
        self._nesting = 0
        self._unseen_at = 0
        """The nesting at which an element without visible text opened; 0 outside one."""
        self._in_link = self._in_reading = False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._nesting += 1
        if self._nesting > MAX_NESTING:
            raise PageError(f"tags nested over {MAX_NESTING} deep")
        if tag == "math":
            self._pieces.append(FORMULA)
        if self._unseen_at:
            return
        if tag in _BLOCKS:
            self._end_block()
            parent = self._elements[-1]
            depth, weight, reason = parent.boilerplate_depth, parent.weight, parent.reason
            if _is_boilerplate(tag, attributes):
                depth, weight = len(self._elements), weight * BOILERPLATE_DISCOUNT
                reason = reason or _reason_in_markup(tag, attributes)
            self._elements.append(_Element(len(self._blocks), depth, weight, reason))
        elif tag in self._unseen or (attributes and tag != "html" and _is_hidden(attributes)):
            self._unseen_at = self._nesting
        elif tag in ("a", "button"):
            self._in_link = tag == "button" or "href" in attributes
        elif tag == "option":
            self._pieces.append(" ")
        elif tag == "br":
            self._pieces.append(_BREAK)
        elif tag in _READINGS or tag == "rb":  # These may be unclosed, and so seem to hold each other.
            self._in_reading = tag != "rb"

    def data(self, text: str) -> None:
        if not (self._unseen_at or self._in_reading) and (self._pieces or not text.isspace()):
            self._pieces.append(text)
            if self._in_link:
                self._link_bytes += len(text.strip().encode())

    def end(self, tag: str) -> None:
        self._nesting -= 1
        if self._unseen_at:
            if self._nesting < self._unseen_at:
                self._unseen_at = 0
        elif tag in _BLOCKS:
            self._end_block(tag)
            self._end_element(tag)
        elif tag in ("a", "button"):
            self._in_link = False
        elif tag in _READINGS or tag == "ruby":
            self._in_reading = False

    def close(self) -> list[Paragraph]:
        self._end_block()
        main = self._elements[0].best
        if main is None or main.score <= 0:
            main = _Candidate(0, 0, 0, len(self._blocks))
        paragraphs: list[Paragraph] = []
        for number, (text, reason, depth) in enumerate(self._blocks):
            if reason != Reason.LINKS and main.first <= number < main.last and depth <= main.depth:
                # The article is kept even if it is hidden, since a script shows it once the page has loaded.
                reason = Reason.KEPT
            elif self._article_only:
                reason = Reason.OUTSIDE_ARTICLE
            paragraphs += [(line, reason) for line in _lines(text)]
        return paragraphs

    def _end_block(self, closed: str = "") -> None:
        if not self._pieces:
            return
        text = "".join(self._pieces)
        size = len(" ".join(text.split()).encode())
        element = self._elements[-1]
        reason = element.reason
        if self._link_bytes > MAX_LINK_SHARE * size:
            element.worth -= min(size, 2 * BLOCK_COST_BYTES)
            reason = Reason.LINKS
        elif closed not in ("select", "textarea"):
            element.worth += size - self._link_bytes - (0 if closed in ("td", "th") else BLOCK_COST_BYTES)
            text = _BLANK_LINE.sub(2 * _BREAK, text) if closed == "pre" else text
        self._blocks.append(_Block(text, reason, element.boilerplate_depth))
        self._pieces.clear()
        self._link_bytes = 0

    def _end_element(self, tag: str) -> None:
        element = self._elements.pop()
        parent, depth = self._elements[-1], len(self._elements)
        if element.first == len(self._blocks) and not element.worth:
            return
        if element.boilerplate_depth != depth:
            parent.worth += element.worth
        best, score = element.best, element.worth * element.weight
        if tag in _CONTAINERS and (best is None or best.score < CHILD_SHARE * score):
            best = _Candidate(score, depth, element.first, len(self._blocks))
        if best and (parent.best is None or best.score > parent.best.score):
            parent.best = best


def unwrap(text: str) -> str:
    """A paragraph on one line. A line break inside Japanese is not a space."""
    if not text.isascii():
        text = _INVISIBLE.sub("", _WRAPPED_CJK.sub("", text) if "\n" in text else text)
    return " ".join(text.split())


def _lines(block: str) -> list[str]:
    """A block's lines. A lone <br> in mid-sentence, as blogs use it, does not end one."""
    text = unwrap(block)
    if _BREAK not in text:
        return [text] if text else []
    return [line for part in _SOFT_BREAK.sub("\n", text).split(_BREAK) if (line := unwrap(part))]


def html_paragraphs(html: str, *, article_only: bool = False) -> list[Paragraph]:
    """Every paragraph of a page, in order, without ruby readings."""
    parser = etree.HTMLParser(target=_PageParser(article_only), encoding="utf-8", huge_tree=True)
    return list(etree.fromstring(html.encode(errors="replace") or b" ", parser))
