"""The links that a page invites a crawler to follow."""

from itertools import islice
from urllib.parse import urlsplit

from bs4 import BeautifulSoup
from bs4.filter import SoupStrainer

from lmtools.collecting.client import ROBOT_NAME, page_url

MAX_LINKS = 1000
_NOT_PAGES = tuple(
    f".{suffix}"
    for suffix in "7z avi bz2 css dmg doc docx exe gif gz ico iso jpeg jpg js mov mp3 mp4 pdf png ppt pptx "  # noqa: SIM905
    "rar svg tar tgz wav webm webp xls xlsx xz zip".split()
)


def forbids_following(rules: str) -> bool:
    """Whether an X-Robots-Tag header or a robots <meta> tag does. `none` stands for `noindex, nofollow`.

    Several headers arrive joined into one. A rule may start with a robot's name, and is then for that robot alone.
    """
    for rule in rules.lower().split(","):
        name, _, words = rule.rpartition(":")
        if name.strip() in ("", ROBOT_NAME) and not {"nofollow", "none"}.isdisjoint(words.split()):
            return True
    return False


def site_of(url: str) -> str:
    """What the pages of one site have in common: the host, with or without `www.`."""
    return urlsplit(url).netloc.removeprefix("www.")


def find_links(html: str, url: str) -> list[str]:
    """The distinct HTTP and HTTPS links of a page, in order, except those marked nofollow."""
    # The prefix keeps BeautifulSoup from warning about XHTML, or about a page that is only a URL.
    soup = BeautifulSoup("<html>" + html, "lxml", parse_only=SoupStrainer(["a", "frame", "base", "meta"]))
    for meta in soup("meta", content=True):
        is_for_us = str(meta.get("name")).lower() in ("robots", ROBOT_NAME)
        if is_for_us and forbids_following(str(meta["content"])):
            return []
    if base := soup.find("base", href=True):
        url = page_url(str(base["href"]), url) or url
    targets = dict.fromkeys(
        str(tag.get("href") or tag.get("src") or "").partition("#")[0]
        for tag in soup(["a", "frame"])
        if "nofollow" not in str(tag.get("rel")).lower()
    )
    links = dict.fromkeys(page_url(target, url) for target in islice(targets, MAX_LINKS))
    return [link for link in links if link and not urlsplit(link).path.lower().endswith(_NOT_PAGES)]
