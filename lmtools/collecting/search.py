"""Keyword search through MediaWiki, SearXNG and Brave. A failure is an error, never an empty list of results."""

import json
import logging
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from typing import Any, ClassVar
from urllib.parse import urlencode, urlsplit

from lmtools.collecting.client import MAX_WAIT_S, TIMED_OUT, Client, FetchError, Response, page_url
from lmtools.collecting.journal import FETCHED, Target, Visit
from lmtools.errors import LmtoolsError, UsageError

log = logging.getLogger(__name__)

BRAVE_KEY_VARIABLE = "BRAVE_API_KEY"
MAX_ANSWER_BYTES = 20 << 20
ATTEMPTS = 4


class Search:
    """A JSON service that the user chose, asked one question at a time."""

    name: ClassVar[str]
    path: ClassVar[str]
    """The path of the API, which is added to a URL that names only the site."""
    max_query_characters: ClassVar[int] = 2000
    hints: ClassVar[Mapping[int, str]] = {}

    def __init__(self, client: Client, url: str | None, lang: str | None, delay_s: float) -> None:
        url = url or self._default_url(lang)
        if not page_url(url):
            raise UsageError("--search-url takes an HTTP or HTTPS URL, as in http://localhost:8888")
        self._url = urlsplit(url.strip())
        if not self._url.path.endswith(self.path.rpartition("/")[2]):
            self._url = self._url._replace(path=self._endpoint(self._url.path.rstrip("/")))
        self.host = self._url.netloc.rpartition("@")[2]
        self.delay_s = delay_s
        self._client = client
        self._lang = lang
        self._ready_at = 0.0

    def find(self, query: str, limit: int) -> list[str]:
        """Up to `limit` distinct addresses, the best first."""
        if len(query) > self.max_query_characters:
            raise UsageError(f"{self.name} takes at most {self.max_query_characters} characters of keywords")
        found: dict[str, None] = {}
        with self._answering():
            for addresses in self._result_pages(query, limit):
                before = len(found)
                found.update(dict.fromkeys(addresses))
                if len(found) == before or len(found) >= limit:
                    break
        return list(found)[:limit]

    def _default_url(self, lang: str | None) -> str:
        raise UsageError(f"name your {self.name} server, as in --search-url http://localhost:8888")

    def _endpoint(self, folder: str) -> str:
        return folder + self.path if not folder or self.path.count("/") == 1 else self._url.path

    def _result_pages(self, query: str, limit: int) -> Iterator[list[str]]:
        raise NotImplementedError

    def _headers(self) -> dict[str, str]:
        return {"Accept": "application/json"}

    def _overloaded(self, response: Response) -> bool:
        return response.busy

    @contextmanager
    def _answering(self) -> Iterator[None]:
        """Name the service in whatever goes wrong, an answer of the wrong shape included."""
        failed = f"the {self.name} search at {self.host} failed"
        try:
            yield
        except FetchError as error:
            raise LmtoolsError(f"{failed}: {error}") from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            cause = f"the answer is not {self.name}'s JSON; check --search-url"
            raise LmtoolsError(f"{failed}: {cause}") from None

    def _ask(self, **parameters: object) -> Any:
        """The answer to one request. Redirects are not followed, so a key goes to no other host."""
        given = urlencode({name: value for name, value in parameters.items() if value is not None})
        url = self._url._replace(query="&".join(filter(None, [self._url.query, given]))).geturl()
        for attempt in range(ATTEMPTS):
            time.sleep(max(0.0, self._ready_at - time.monotonic()))
            response = self._client.get(url, MAX_ANSWER_BYTES, self._headers())
            wait_s = response.wait_s(attempt) if self._overloaded(response) else 0.0
            self._ready_at = time.monotonic() + max(self.delay_s, wait_s)
            if not self._overloaded(response) or wait_s > MAX_WAIT_S:
                break
        if self._overloaded(response):
            raise FetchError(f"it is busy or broken (HTTP {response.status}); try again later")
        if response.status != 200:
            hint = self.hints.get(response.status, "check --search-url")
            if response.location:
                hint = "it redirects; give the final address as --search-url"
            raise FetchError(f"HTTP {response.status}; {hint}")
        return json.loads(response.body)


def _urls(results: list[dict[str, str]]) -> list[str]:
    return [url for result in results if (url := page_url(result.get("url") or ""))]


def _quoted(value: object) -> str:
    """A server's words, short and safe for a terminal."""
    return repr(value)[:200]


class _Declined(FetchError):
    """An error that concerns one request, not the whole service."""


class MediaWiki(Search):
    """Wikipedia, or another wiki. Its addresses are titles, and articles come through the same API."""

    name = "MediaWiki"
    path = "/w/api.php"
    max_query_characters = 300
    hints: ClassVar = {403: "say who you are with --contact"}

    def _default_url(self, lang: str | None) -> str:
        if not lang:
            raise UsageError("say which Wikipedia to search, as in --lang fr")
        return f"https://{lang}.wikipedia.org"

    def _overloaded(self, response: Response) -> bool:
        """MediaWiki reports its errors with status 200, even when it is only busy."""
        return response.busy or bool(re.search(rb'"code": ?"(maxlag|ratelimited)"', response.body[:200]))

    def _query(self, **parameters: object) -> Any:
        answer = self._ask(action="query", format="json", maxlag=5, **parameters)
        if "error" in answer:
            raise _Declined(_quoted(answer["error"].get("info") or answer["error"]))
        return answer

    def _result_pages(self, query: str, limit: int) -> Iterator[list[str]]:
        continuation: dict[str, object] = {}
        while True:
            request = {"list": "search", "srsearch": query, "srlimit": min(limit, 500), "srwhat": "text"}
            answer = self._query(**{**request, "srprop": "", **continuation})
            yield [str(hit["title"]) for hit in answer["query"]["search"]]
            if not (continuation := answer.get("continue")):
                return

    def article(self, target: Target, *, with_links: bool) -> Visit:
        """An article's paragraphs, without its headings."""
        links = {"prop": "extracts|info|links", "plnamespace": 0, "pllimit": 500} if with_links else {}
        request = {"prop": "extracts|info", "explaintext": 1, "inprop": "url", "redirects": 1, **links}
        with self._answering():
            try:
                (page,) = self._query(titles=target.address, **request)["query"]["pages"].values()
            except FetchError as error:
                if isinstance(error, _Declined) or str(error) == TIMED_OUT:
                    return Visit(str(error), transient=True)
                raise
            if "missing" in page or "invalid" in page:
                return Visit("no such article")
            if "extract" not in page:
                raise FetchError("it gave no article text; the wiki needs the TextExtracts extension")
            lines = page["extract"].encode(errors="replace").decode().splitlines()
            return Visit(
                FETCHED,
                page.get("fullurl", target.address),
                [line for line in lines if line.strip() and not line.startswith("==")],
                target.links_to(str(link["title"]) for link in page.get("links", [])),
            )


class Searxng(Search):
    """SearXNG, or its ancestor searx."""

    name = "SearXNG"
    path = "/search"
    hints: ClassVar = {403: "add json to search.formats in its settings.yml"}

    def _result_pages(self, query: str, limit: int) -> Iterator[list[str]]:
        for number in count(1):
            answer = self._ask(q=query, format="json", pageno=number, language=self._lang)
            if broken := answer.get("unresponsive_engines"):
                if number == 1 and not answer["results"]:
                    raise FetchError(f"its engines did not answer: {_quoted(broken)}")
                log.warning(f"page {number} of the results is incomplete: no answer from {_quoted(broken)}")
            yield _urls(answer["results"])


class Brave(Search):
    """Brave's web search API, which gives at most ten pages of twenty results."""

    name = "Brave"
    path = "/res/v1/web/search"
    max_query_characters = 400
    hints: ClassVar = dict.fromkeys((401, 403, 422), f"check {BRAVE_KEY_VARIABLE} and --lang")

    def _default_url(self, lang: str | None) -> str:
        return "https://api.search.brave.com"

    def _headers(self) -> dict[str, str]:
        key = os.environ.get(BRAVE_KEY_VARIABLE, "").strip()
        return {**super()._headers(), "X-Subscription-Token": key}

    def find(self, query: str, limit: int) -> list[str]:
        if not re.fullmatch(r"[!-~]+", self._headers()["X-Subscription-Token"]):
            raise UsageError(f"put your Brave Search API key in the environment, as {BRAVE_KEY_VARIABLE}")
        if len(query.split()) > 50:
            raise UsageError("Brave takes at most 50 keywords")
        return super().find(query, limit)

    def _result_pages(self, query: str, limit: int) -> Iterator[list[str]]:
        lang = "jp" if self._lang == "ja" else self._lang
        for number in range(10):
            answer = self._ask(q=query, count=20, offset=number, search_lang=lang)
            if "web" not in answer and "query" not in answer:
                raise KeyError("query")
            yield _urls((answer.get("web") or {}).get("results", []))
            if not answer.get("query", {}).get("more_results_available"):
                return


SEARCHES: Mapping[str, type[Search]] = {"wikipedia": MediaWiki, "searxng": Searxng, "brave": Brave}
