"""Searching and fetching, into a journal of pages."""

import hashlib
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lmtools.collecting.client import MAX_WAIT_S, Client, page_url, user_agent
from lmtools.collecting.crawling import Crawler
from lmtools.collecting.first_journals import EARLIER_RESULTS, take_over
from lmtools.collecting.frontier import Frontier
from lmtools.collecting.journal import FETCHED, REDIRECTED, Journal, open_database
from lmtools.collecting.mediawiki import MediaWiki
from lmtools.collecting.search import Brave, Search, Searxng
from lmtools.errors import FormatError, LmtoolsError, UsageError
from lmtools.files.jobs import is_stream
from lmtools.files.reading import File, display_name
from lmtools.filtering.pages import Page
from lmtools.filtering.reasons import tally
from lmtools.runtime import progress
from lmtools.text.sources import text_lines

log = logging.getLogger(__name__)

SEARCHES: dict[str, type[Search]] = {"wikipedia": MediaWiki, "searxng": Searxng, "brave": Brave}
DEFAULT_PAGES = 100
DEFAULT_DELAY_S = 1.0
MAX_PAGES = 1_000_000
MAX_DEPTH = 100
# Wikimedia is reported to allow 10 requests a minute, or 200 to clients that say how to reach them.
WIKIPEDIA_DELAY_S, WIKIPEDIA_DELAY_WITH_CONTACT_S = 6.0, 0.3


def read_urls(urls: File | Iterable[str], encoding: str = "utf-8") -> list[str]:
    """The URLs of a file or list, one a line. Blank lines and those starting with # are passed over."""
    name = display_name(urls) if isinstance(urls, str | os.PathLike) else "urls"
    found = []
    for number, line in enumerate(text_lines(urls, encoding), 1):
        if (text := line.strip()) and not text.startswith("#"):
            if len(text.split()) > 1 or not (url := page_url(text)):
                raise FormatError(
                    f"{name}:{number}: put one URL on each line, from https:// or http://, with no spaces"
                )
            found.append(url)
    if not found:
        raise FormatError(f"{name}: there are no URLs in it")
    return found


@dataclass
class Fetched:
    """The pages of a harvest."""

    pages: Iterator[Page]
    unfinished: bool
    """Whether a second run may be wanted. If so, the journal is kept for it."""


@dataclass(frozen=True)
class Harvest:
    """What to fetch, and how. See `collect` for the fields."""

    query: str
    urls: Sequence[str]
    search: str
    search_url: str | None
    lang: str | None
    depth: int
    same_site: bool
    max_pages: int | None
    results: int | None
    delay_s: float | None
    timeout_s: float
    contact: str | None
    allow_private: bool

    def __post_init__(self) -> None:
        if not self.query and not self.urls:
            raise UsageError("give keywords or --urls, as in: lmtools collect green tea -o tea.txt")
        if any(word.startswith(("http://", "https://")) for word in self.query.split()):
            raise UsageError(
                "a URL is not a keyword; put it in a file, or pipe it to: lmtools collect --urls -"
            )
        if self.search not in SEARCHES:
            raise UsageError(f"--search takes {', '.join(SEARCHES)}, not {self.search!r}")
        if self.query and self.urls and self.search == "wikipedia":
            raise UsageError("give either keywords for Wikipedia or --urls, not both")
        for flag, value, least, most in [
            ("--max-pages", self.max_pages, 1, MAX_PAGES),
            ("--results", self.results, 1, MAX_PAGES),
            ("--depth", self.depth, 0, MAX_DEPTH),
            ("--delay", self.delay_s, 0, MAX_WAIT_S),
            ("--timeout", self.timeout_s, 0.1, 3600),
        ]:
            if value is not None and not least <= value <= most:
                raise UsageError(f"{flag} takes a number from {least} to {most:,}")

    @property
    def _pace_s(self) -> float:
        return DEFAULT_DELAY_S if self.delay_s is None else self.delay_s

    @contextmanager
    def fetched(self, output: File) -> Iterator[Fetched]:
        """Fetch what an earlier run has not. The journal is deleted once no second run can be wanted."""
        search = self._search() if self.query else None
        # A journal's name has a hash of the job. Version 0.1 hashed other parts of it.
        sought, reach = (self.query, self.urls), (self.depth, self.allow_private)
        path = _journal_path(output, (*sought, search and search.endpoint, *reach))
        old_job = (*sought, self.search, self.search_url, self.lang if self.query else None, *reach)
        with open_database(path) as database:
            journal, finished = Journal(database, path), False
            try:
                if (old_path := _journal_path(output, old_job)).exists():
                    take_over(old_path, journal)
                yield (fetched := self._fetch(journal, search))
                finished = not fetched.unfinished
            finally:
                if finished or journal.is_empty():
                    journal.discard()
                else:
                    log.info(f"what has arrived is kept in {path}; run the same command again to go on")

    def _search(self) -> Search:
        # The user chose this server, so it may be on a private address.
        client = Client(user_agent(self.contact), self.timeout_s, allow_private=True)
        search = SEARCHES[self.search](client, self.search_url, self.lang, self._pace_s)
        if search.host.endswith(".wikipedia.org"):
            pace_s = WIKIPEDIA_DELAY_WITH_CONTACT_S if self.contact else WIKIPEDIA_DELAY_S
            search.delay_s = max(self.delay_s or 0, pace_s)
            if not self.contact:
                log.info("Wikipedia serves unnamed clients 10 pages a minute; --contact ADDRESS is faster")
        return search

    def _results(self, search: Search, journal: Journal, max_pages: int) -> list[str]:
        # With links to follow, most of the budget is left for them.
        wanted = self.results or (min(max_pages, max(10, max_pages // 4)) if self.depth else max_pages)
        earlier, wanted_earlier = journal.search(EARLIER_RESULTS) or ([], 0)
        with progress.task(f"Searching {search.host}"):
            new = search.find(self.query, wanted, journal) if wanted > wanted_earlier else []
        found = list(dict.fromkeys(earlier + new))
        if not found and not self.urls:
            raise LmtoolsError(f"{search.host} has no results for {self.query!r}; try fewer keywords")
        log.info(f"{search.host} gave {len(found):,} results")
        return found

    def _fetch(self, journal: Journal, search: Search | None) -> Fetched:
        max_pages = self.max_pages or DEFAULT_PAGES + len(self.urls)
        found = self._results(search, journal, max_pages) if search else []
        with progress.task("Fetching pages", max_pages) as advance:
            same_site = self.same_site and not isinstance(search, MediaWiki)  # A wiki is never left.
            frontier = Frontier(journal, max_pages, self.depth, same_site, advance)
            targets = frontier.start_from([*self.urls, *found])
            if before := frontier.outcomes[FETCHED]:
                log.info(f"resuming after {before:,} pages")
            if isinstance(search, MediaWiki):
                search.crawl(targets, frontier)
            else:
                client = Client(user_agent(self.contact), self.timeout_s, allow_private=self.allow_private)
                Crawler(client, frontier, self._pace_s).run(targets)
        _report(frontier)
        return Fetched(frontier.pages(), unfinished=bool(frontier.unvisited or frontier.to_retry))


def _journal_path(output: File, job: object) -> Path:
    """The journal lies beside the output, or in the user's cache."""
    name = f"{hashlib.sha256(ascii(job).encode()).hexdigest()[:8]}.resume"
    if not is_stream(output):
        return Path(f"{os.fspath(output)}.{name}")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lmtools")
    try:
        cache.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LmtoolsError(f"{cache}: {error.strerror}; name an output file with -o") from None
    return cache / name


def _report(frontier: Frontier) -> None:
    skipped = frontier.outcomes.copy()
    del skipped[REDIRECTED]
    pages = skipped.pop(FETCHED, 0)
    if not pages:
        raise LmtoolsError(f"no page could be fetched: {tally(skipped)}")
    failures = f"; skipped {skipped.total():,}: {tally(skipped)}" if skipped else ""
    log.info(f"fetched {pages:,} pages{failures}")
    if frontier.unvisited:
        log.info(f"{frontier.unvisited:,} more were left unvisited; raise --max-pages for them")
