"""Wikipedia, or another wiki. Its addresses are titles, and its articles come through the same API as its search."""

import html
import re
from collections import deque
from typing import Any, ClassVar

from lmtools.collecting.client import TIMED_OUT, FetchError, Response
from lmtools.collecting.frontier import Frontier, Target
from lmtools.collecting.journal import FETCHED, Visit
from lmtools.collecting.search import Parameters, Search, quoted
from lmtools.errors import UsageError
from lmtools.filtering.extraction import FORMULA
from lmtools.filtering.pages import Page

_BUSY = re.compile(rb'"code": ?"(maxlag|ratelimited|readonly|cirrussearch-too-busy-error)"')
_FORMULA = re.compile(r"\n  \n(?:  .*\n)*+")
"""TextExtracts writes a formula as indented lines, in the middle of its sentence."""
_AROUND_FORMULA = re.compile(rf"(?<![.!?。=\n])\n++(?={FORMULA})|(?<={FORMULA})\n++(?=[^A-Z=])")
"""A formula that is displayed on its own line still belongs to the sentence around it."""
_REGION_OR_SCRIPT = re.compile(r"(?i)-(?:[a-z]{2}|hans|hant|latn|cyrl)\b")


class _Declined(FetchError):
    """An error that concerns one request, not the whole service."""


def _as_html(extract: str) -> str:
    """An article's plain text as a page. A section's title is a signpost, not a sentence."""
    lines = html.escape(_AROUND_FORMULA.sub(" ", _FORMULA.sub(FORMULA, extract + "\n"))).split("\n")
    return "".join(
        f"<nav>{line.strip('= ')}</nav>" if line[:2] == "==" else f"<p>{line}</p>" for line in lines
    )


class MediaWiki(Search):
    """MediaWiki's Action API, with the TextExtracts extension."""

    name = "MediaWiki"
    path = "/w/api.php"
    max_query_characters = 300
    hints: ClassVar = {403: "say who you are with --contact"}

    def _default_url(self, lang: str | None) -> str:
        if not lang:
            raise UsageError("say which Wikipedia to search, as in --lang fr")
        edition = _REGION_OR_SCRIPT.sub("", lang)
        return f"https://{'no' if edition == 'nb' else edition}.wikipedia.org"

    def _check(self, response: Response) -> None:
        """MediaWiki reports its errors with status 200, even when it is only busy."""
        if busy := _BUSY.search(response.body[:200]):
            raise response.busy_error(f"it is busy ({busy[1].decode()}); try again later")
        super()._check(response)

    def _query(self, parameters: Parameters) -> Any:
        answer = self._ask({"action": "query", "format": "json", "maxlag": 5, **parameters})
        if "error" in answer:
            raise _Declined(quoted(answer["error"].get("info") or answer["error"]))
        return answer

    def _first_request(self, query: str) -> Parameters:
        return {"list": "search", "srsearch": query, "srwhat": "text", "srprop": ""}

    def _results(self, request: Parameters, limit: int) -> tuple[list[str], Parameters | None]:
        answer = self._query(request | {"srlimit": min(limit, 500)})
        titles = [str(hit["title"]) for hit in answer["query"]["search"]]
        return titles, request | answer["continue"] if answer.get("continue") else None

    def crawl(self, targets: list[Target], frontier: Frontier) -> None:
        """Fetch articles, one at a time, breadth first."""
        queue = deque(targets)
        while queue and frontier.room_for(queue[0]):
            target = queue.popleft()
            with self._answering():
                visit = self._article(target.address, with_links=frontier.wants_links(target))
            queue += frontier.record(target, visit)

    def _article(self, title: str, *, with_links: bool) -> Visit:
        links = {"prop": "extracts|info|links", "plnamespace": 0, "pllimit": 500} if with_links else {}
        request = {
            "titles": title,
            "prop": "extracts|info",
            "explaintext": 1,
            "inprop": "url",
            "redirects": 1,
        }
        try:
            answer = self._query(request | links)["query"]
        except FetchError as error:
            if isinstance(error, _Declined) or str(error) == TIMED_OUT:
                return Visit(str(error), lasting=False)
            raise
        if not answer.get("pages"):
            return Visit("redirect to another wiki" if "interwiki" in answer else "redirect loop")
        (article,) = answer["pages"].values()
        if not article.keys().isdisjoint(["missing", "invalid", "special"]):
            return Visit("no such article")
        if "extract" not in article:
            raise FetchError("it gave no article text; the wiki needs the TextExtracts extension")
        body = _as_html(article["extract"]).encode(errors="replace")
        page = Page(article.get("fullurl", title), body, "text/html; charset=utf-8")
        return Visit(FETCHED, [str(link["title"]) for link in article.get("links", [])], page)
