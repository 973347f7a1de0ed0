"""Keyword search, through SearXNG and Brave. A failure is an error, never an empty list of results."""

import json
import logging
import os
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar
from urllib.parse import urlencode, urlsplit

from lmtools.collecting.client import MAX_WAIT_S, Client, FetchError, Response, page_url
from lmtools.collecting.journal import Journal
from lmtools.errors import LmtoolsError, UsageError

log = logging.getLogger(__name__)

BRAVE_KEY_VARIABLE = "BRAVE_API_KEY"
MAX_ANSWER_BYTES = 20 << 20
ATTEMPTS = 4

Parameters = dict[str, Any]


class Search(ABC):
    """A JSON service that the user chose, asked one question at a time."""

    name: ClassVar[str]
    path: ClassVar[str]
    """The path of the API, which is added to a URL that names only the site."""
    max_query_characters: ClassVar[int] = 2000
    hints: ClassVar[Mapping[int, str]] = {}
    """What the user can do about each HTTP status."""

    def __init__(self, client: Client, url: str | None, lang: str | None, delay_s: float) -> None:
        url = url or self._default_url(lang)
        if not page_url(url):
            raise UsageError("--search-url takes an HTTP or HTTPS URL, as in http://localhost:8888")
        self._url = urlsplit(url.strip())
        folder = self._url.path.rstrip("/")
        if not folder or (self.path.count("/") == 1 and not folder.endswith(self.path)):
            self._url = self._url._replace(path=folder + self.path)
        self.host = self._url.netloc.rpartition("@")[2]
        self.endpoint = self._url._replace(netloc=self.host).geturl()
        self.delay_s = delay_s
        self._client = client
        self._lang = lang
        self._ready_at = 0.0

    def find(self, query: str, limit: int, journal: Journal) -> list[str]:
        """Up to `limit` distinct addresses, the best first. Each page of them is journalled as it arrives."""
        if len(query) > self.max_query_characters:
            raise UsageError(f"{self.name} takes at most {self.max_query_characters} characters of keywords")
        found: dict[str, None] = {}
        request: Parameters | None = self._first_request(query)
        while request and len(found) < limit:
            key, before = json.dumps(request), len(found)
            if not (answer := journal.search(key)):
                advice = f". To make do with the results so far, add --results {before}" if before else ""
                with self._answering(advice):
                    answer = self._results(request, limit)
                if answer[0]:
                    journal.add_search(key, answer)
            addresses, request = answer
            found.update(dict.fromkeys(addresses))
            if len(found) == before:
                break
        return list(found)[:limit]

    @abstractmethod
    def _first_request(self, query: str) -> Parameters:
        """The request for the first page of results."""

    @abstractmethod
    def _results(self, request: Parameters, limit: int) -> tuple[list[str], Parameters | None]:
        """The addresses on a page of results, and the request for the next page if there is one."""

    def _default_url(self, lang: str | None) -> str:
        raise UsageError(f"name your {self.name} server, as in --search-url http://localhost:8888")

    def _headers(self) -> dict[str, str]:
        return {"Accept": "application/json"}

    def _check(self, response: Response) -> None:
        """Raise `FetchError` unless the response is an answer. Redirects are refused, so a key stays on its host."""
        if response.busy:
            raise response.busy_error(f"it is busy or broken (HTTP {response.status}); try again later")
        if response.location:
            raise FetchError(
                f"HTTP {response.status}; it redirects, so give the final address as --search-url"
            )
        if response.status != 200:
            raise FetchError(
                f"HTTP {response.status}; {self.hints.get(response.status, 'check --search-url')}"
            )

    @contextmanager
    def _answering(self, advice: str = "") -> Iterator[None]:
        """Name the service in whatever goes wrong, an answer of the wrong shape included."""
        failed = f"the {self.name} search at {self.host} failed"
        try:
            yield
        except FetchError as error:
            raise LmtoolsError(f"{failed}: {error}{advice}") from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            cause = f"the answer is not {self.name}'s JSON; check --search-url"
            raise LmtoolsError(f"{failed}: {cause}") from None

    def _ask(self, parameters: Parameters) -> Any:
        """The answer to one request, which is sent again after a failure that may pass."""
        given = urlencode({name: value for name, value in parameters.items() if value is not None})
        url = self._url._replace(query="&".join(filter(None, [self._url.query, given]))).geturl()
        attempt = 0
        while True:
            time.sleep(max(0.0, self._ready_at - time.monotonic()))
            pause_s = 0.0
            try:
                response = self._client.get(url, MAX_ANSWER_BYTES, self._headers(), read_errors=True)
                self._check(response)
                return json.loads(response.body)
            except FetchError as error:
                if not error.transient or attempt + 1 == ATTEMPTS or error.pause_s(attempt) > MAX_WAIT_S:
                    raise
                pause_s, attempt = error.pause_s(attempt), attempt + 1
            finally:
                self._ready_at = time.monotonic() + max(self.delay_s, pause_s)


def _urls(results: list[dict[str, str]]) -> list[str]:
    return [url for result in results if (url := page_url(result.get("url") or ""))]


def quoted(value: object) -> str:
    """A server's words, short and safe for a terminal."""
    return repr(value)[:200]


class Searxng(Search):
    """SearXNG, or its ancestor searx."""

    name = "SearXNG"
    path = "/search"
    hints: ClassVar = {403: "add json to search.formats in its settings.yml"}

    def _headers(self) -> dict[str, str]:
        """Its limiter refuses a request that does not accept HTML, or names no language."""
        return {"Accept": "application/json, text/html;q=0.1", "Accept-Language": self._lang or "*"}

    def _check(self, response: Response) -> None:
        """The limiter names no time to wait, and sends some of the clients that it refuses to the home page."""
        sent_home = response.status == 302 and response.location == self._url.path.removesuffix("search")
        if sent_home or (response.status == 429 and "Retry-After" not in response.headers):
            raise FetchError(
                f"HTTP {response.status}; its limiter allows four JSON requests an hour, "
                "so add your address to its pass list, botdetection.ip_lists.pass_ip in limiter.toml"
            )
        super()._check(response)

    def _first_request(self, query: str) -> Parameters:
        return {"q": query, "format": "json", "pageno": 1, "language": self._lang}

    def _results(self, request: Parameters, limit: int) -> tuple[list[str], Parameters | None]:
        """An empty page is the end of the results, unless an engine has only now stopped answering."""
        answer, number = self._ask(request | {"broken": None}), request["pageno"]
        broken = answer.get("unresponsive_engines") or []
        names = sorted(str(engine[0]) for engine in broken)
        if not answer["results"] and not set(names) <= set(request.get("broken", ())):
            raise FetchError(f"its engines did not answer: {quoted(broken)}")
        if broken:
            log.warning(f"page {number} of the results is incomplete: no answer from {quoted(broken)}")
        return _urls(answer["results"]), request | {"pageno": number + 1, "broken": names}


_BRAVE_LANGUAGES = {
    **{code: code for code in ("en-gb", "pt-pt", "zh-hant")},
    "ja": "jp",
    "no": "nb",
    "pt": "pt-br",
    "zh": "zh-hans",
    "zh-tw": "zh-hant",
    "zh-hk": "zh-hant",
}
"""Brave's code for each language that it does not know by its two letters alone."""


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

    def _check(self, response: Response) -> None:
        if response.status == 429 and re.search(rb"QUOTA_LIMITED|quota limit exceeded", response.body):
            raise FetchError("your plan's quota is spent; raise it, or wait until it is renewed")
        super()._check(response)

    def _first_request(self, query: str) -> Parameters:
        if not re.fullmatch(r"[!-~]+", self._headers()["X-Subscription-Token"]):
            raise UsageError(f"put your Brave Search API key in the environment, as {BRAVE_KEY_VARIABLE}")
        if len(query.split()) > 50:
            raise UsageError("Brave takes at most 50 keywords")
        parts = (self._lang or "").lower().split("-")
        lang = _BRAVE_LANGUAGES.get("-".join(parts[:2])) or _BRAVE_LANGUAGES.get(parts[0], parts[0])
        return {"q": query, "count": 20, "offset": 0, "search_lang": lang or None}

    def _results(self, request: Parameters, limit: int) -> tuple[list[str], Parameters | None]:
        answer, number = self._ask(request), request["offset"]
        if "web" not in answer and "query" not in answer:
            raise KeyError("query")
        more = answer.get("query", {}).get("more_results_available") and number < 9
        found = _urls((answer.get("web") or {}).get("results", []))
        return found, (request | {"offset": number + 1}) if more else None
