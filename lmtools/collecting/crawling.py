"""Visits pages on many hosts at once, and on each host one at a time, at the pace that it asks for."""

import heapq
import time
from collections import Counter, OrderedDict, deque
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from itertools import count
from urllib.parse import urlsplit

from lmtools.collecting.client import MAX_WAIT_S, TIMED_OUT, Client, FetchError, page_url
from lmtools.collecting.journal import FETCHED, REDIRECTED, Journal, Target, Visit
from lmtools.collecting.links import find_links
from lmtools.collecting.robots import Robots, fetch_robots, robots_url
from lmtools.collecting.search import MediaWiki
from lmtools.filtering.extraction import PageError
from lmtools.filtering.pages import MAX_PAGE_BYTES, read_page
from lmtools.runtime.progress import Advance

CONNECTIONS = 16
MAX_REDIRECTS = 10
ATTEMPTS = 3
MAX_FAILURES_IN_A_ROW = 10
VISITS_PER_PAGE = 10
"""Links stop being followed after this many visits for each page wanted, however few succeeded."""
LINKS_PER_PAGE = 100
"""At most this many links are queued for each page wanted."""
GRACE_S = 2.0


class Frontier:
    """Records visits, and spends the budget of pages on the targets nearest to the starting points."""

    def __init__(self, journal: Journal, max_pages: int, max_depth: int, advance: Advance) -> None:
        self._max_pages, self._max_depth = max_pages, max_depth
        self.start = journal.pending()
        outcomes = journal.outcomes()
        self._pages, self._visits = outcomes[FETCHED], outcomes.total()
        self._waiting = Counter(target.depth for target in self.start)
        self._journal = journal
        self._advance = advance
        advance(self._pages)

    def room_for(self, target: Target, under_way: int = 0) -> bool:
        nearer = sum(waiting for depth, waiting in self._waiting.items() if depth < target.depth)
        in_budget = self._pages + under_way + nearer < self._max_pages
        return in_budget and (not target.depth or self._visits < VISITS_PER_PAGE * self._max_pages)

    def wants_links(self, target: Target) -> bool:
        return target.depth < self._max_depth and self._waiting.total() < LINKS_PER_PAGE * self._max_pages

    def record(self, target: Target, visit: Visit) -> list[Target]:
        """Note how a target ended, and return the new targets that it leads to."""
        onward = self._journal.record(target, visit)
        self._waiting[target.depth] -= 1
        self._waiting.update(new.depth for new in onward)
        self._visits += 1
        if visit.outcome == FETCHED:
            self._pages += 1
            self._advance(1)
        return onward


def crawl_wiki(wiki: MediaWiki, frontier: Frontier) -> None:
    """Fetch articles, one at a time, breadth first."""
    queue = deque(frontier.start)
    while queue and frontier.room_for(queue[0]):
        target = queue.popleft()
        queue += frontier.record(target, wiki.article(target, with_links=frontier.wants_links(target)))


def _visit(client: Client, target: Target, attempt: int, with_links: bool) -> Visit:
    url = target.address
    try:
        response = client.get(url, MAX_PAGE_BYTES + 1, {"Accept": "text/html, text/plain, */*;q=0.1"})
        if response.busy:
            return Visit(f"HTTP {response.status}", transient=True, retry_after_s=response.wait_s(attempt))
        if response.location is not None:
            return _redirect(target, response.location)
        if not 200 <= response.status < 300:
            return Visit(f"HTTP {response.status}")
        page = read_page(response.body, response.headers.get("Content-Type"))
    except FetchError as error:
        return _refused(error)
    except PageError as error:
        return Visit(str(error))
    may_follow = "nofollow" not in response.headers.get("X-Robots-Tag", "").lower()
    links = find_links(page.html, url) if with_links and may_follow else []
    return Visit(FETCHED, url, page.paragraphs, target.links_to(links))


def _refused(error: FetchError) -> Visit:
    return Visit(str(error), transient=error.transient)


def _redirect(target: Target, location: str) -> Visit:
    """A redirect is a new target, so it meets the address guard, robots.txt and its own host's pace."""
    via = [*target.via.split(), target.address]
    url = page_url(location, target.address)
    if url is None:
        return Visit("redirect to another scheme")
    if url in via or len(via) > MAX_REDIRECTS:
        return Visit("redirect loop")
    return Visit(REDIRECTED, onward=[target._replace(address=url, via=" ".join(via))])


@dataclass
class _Host:
    """The targets on one host, and when it may next be asked."""

    delay_s: float
    queue: list[tuple[int, int, Target]] = field(default_factory=list)
    """A heap of depth, place in the queue, and target."""
    robots: dict[str, Robots] = field(default_factory=dict)
    ready_at: float = 0.0
    busy: bool = False
    failures: int = 0
    left_alone: FetchError | None = None

    def pop(self) -> Target:
        return heapq.heappop(self.queue)[-1]

    def rest(self, wait_s: float) -> None:
        if wait_s > MAX_WAIT_S:
            self.left_alone = FetchError(f"host asks to wait over {MAX_WAIT_S} s", transient=True)
        elif self.failures >= MAX_FAILURES_IN_A_ROW:
            self.left_alone = FetchError("host keeps failing", transient=True)
        self.ready_at = 0.0 if self.left_alone else time.monotonic() + max(self.delay_s, wait_s)


class Crawler:
    """All scheduling happens on the calling thread. Workers only fetch and parse, and never sleep."""

    def __init__(self, client: Client, frontier: Frontier, delay_s: float) -> None:
        self._client = client
        self._delay_s = delay_s
        self._places = count(1)
        self._frontier = frontier
        self._hosts: dict[str, _Host] = {}
        self._turns: OrderedDict[str, _Host] = OrderedDict()
        """The hosts with something queued, the one served longest ago first."""
        self._attempts: Counter[str] = Counter()
        self._running: dict[Future[Visit | Robots], tuple[_Host, Target]] = {}
        self._pool = ThreadPoolExecutor(CONNECTIONS)
        self._enqueue(frontier.start)

    def run(self) -> None:
        """Crawl until the targets or the budget run out."""
        try:
            while (pause_s := self._dispatch()) is not None or self._running:
                if self._running:
                    self._gather(wait(self._running, pause_s, FIRST_COMPLETED).done)
                else:
                    time.sleep(pause_s or 0.0)
        finally:
            try:  # After Ctrl-C, pages that are nearly here are kept, so as not to be fetched again.
                self._gather(wait(self._running, GRACE_S).done)
            finally:
                self._client.abort()
                self._pool.shutdown(wait=False, cancel_futures=True)

    def _enqueue(self, targets: Iterable[Target], *, first: bool = False) -> None:
        for target in targets:
            name = urlsplit(target.address).netloc
            host = self._turns[name] = self._hosts.setdefault(name, _Host(self._delay_s))
            heapq.heappush(host.queue, (target.depth, next(self._places) * (-1 if first else 1), target))

    def _dispatch(self) -> float | None:
        """Start the requests that are due. Return the time until the next is, or None if a result must come first."""
        pauses, served = [], []
        for name, host in self._turns.items():
            if len(self._running) >= CONNECTIONS:
                break
            target = host.queue[0][-1]
            if host.busy or not self._frontier.room_for(target, len(self._running)):
                continue
            robots = host.robots.get(robots_url(target.address))
            if refusal := host.left_alone or (robots and robots.refusal(target.address)):
                self._frontier.record(host.pop(), _refused(refusal))
                pauses.append(0.0)
            elif (pause_s := host.ready_at - time.monotonic()) > 0:
                pauses.append(pause_s)
                continue
            else:
                self._start(host, robots_known=robots is not None)
            served.append(name)
        for name in served:
            if (host := self._turns.pop(name)).queue:
                self._turns[name] = host
        return min(pauses, default=None)

    def _start(self, host: _Host, *, robots_known: bool) -> None:
        target = host.pop()
        attempt, with_links = self._attempts[target.address], self._frontier.wants_links(target)

        def work() -> Visit | Robots:
            if robots_known:
                return _visit(self._client, target, attempt, with_links)
            return fetch_robots(self._client, robots_url(target.address))

        host.busy = True
        self._running[self._pool.submit(work)] = host, target

    def _gather(self, done: Iterable[Future[Visit | Robots]]) -> None:
        for future in done:
            host, target = self._running.pop(future)
            host.busy = False
            match future.result():
                case Robots() as robots:
                    host.robots[robots_url(target.address)] = robots
                    host.delay_s = max(host.delay_s, min(robots.delay_s, MAX_WAIT_S))
                    host.rest(robots.delay_s)
                    self._enqueue([target], first=True)
                case Visit(retry_after_s=float(wait_s)) if self._attempts[target.address] + 1 < ATTEMPTS:
                    self._attempts[target.address] += 1
                    host.rest(wait_s)
                    self._enqueue([target], first=True)
                case Visit() as visit:
                    host.failures = host.failures + 1 if visit.transient or visit.outcome == TIMED_OUT else 0
                    host.rest(visit.retry_after_s or 0.0)
                    self._enqueue(self._frontier.record(target, visit), first=visit.outcome == REDIRECTED)
