"""Visits pages on many hosts at once, and on each host one at a time, at the pace that it asks for."""

import heapq
import time
from collections import Counter, OrderedDict
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from itertools import count
from urllib.parse import urlsplit

from lmtools.collecting.client import MAX_WAIT_S, Client, FetchError, page_url
from lmtools.collecting.frontier import Frontier, Target
from lmtools.collecting.journal import FETCHED, REDIRECTED, Visit
from lmtools.collecting.links import find_links, forbids_following
from lmtools.collecting.robots import Robots, fetch_robots, robots_url
from lmtools.filtering.extraction import PageError
from lmtools.filtering.pages import MAX_PAGE_BYTES, Page

CONNECTIONS = 16
ATTEMPTS = 3
MAX_FAILURES_IN_A_ROW = 10
GRACE_S = 2.0


def _visit(client: Client, url: str, with_links: bool) -> Visit:
    response = client.get(url, MAX_PAGE_BYTES + 1, {"Accept": "text/html, text/plain, */*;q=0.1"})
    if response.busy:
        raise response.busy_error()
    if response.location is not None:
        moved = page_url(response.location, url)
        return Visit(REDIRECTED, [moved]) if moved else Visit("redirect to another scheme")
    page = Page(url, response.body, response.headers.get("Content-Type"), response.status)
    try:
        text = page.decoded()
    except PageError as error:
        return Visit(str(error))
    follow = with_links and page.is_html and not forbids_following(response.headers.get("X-Robots-Tag", ""))
    return Visit(FETCHED, find_links(text, url) if follow else [], page)


def _failed(error: FetchError) -> Visit:
    return Visit(str(error), lasting=not error.transient)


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

    def run(self, targets: Iterable[Target]) -> None:
        """Crawl until the targets or the budget run out."""
        self._enqueue(targets)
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
                self._frontier.record(host.pop(), _failed(refusal))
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

        def work() -> Visit | Robots:
            if robots_known:
                return _visit(self._client, target.address, self._frontier.wants_links(target))
            return fetch_robots(self._client, robots_url(target.address))

        host.busy = True
        self._running[self._pool.submit(work)] = host, target

    def _gather(self, done: Iterable[Future[Visit | Robots]]) -> None:
        for future in done:
            host, target = self._running.pop(future)
            host.busy = False
            try:
                result = future.result()
            except FetchError as error:
                self._retry(host, target, error)
                continue
            if isinstance(result, Robots):
                host.robots[robots_url(target.address)] = result
                host.delay_s = max(host.delay_s, min(result.delay_s, MAX_WAIT_S))
                host.rest(result.delay_s)
                self._enqueue([target], first=True)
            else:
                host.failures = 0
                host.rest(0.0)
                self._enqueue(self._frontier.record(target, result), first=result.outcome == REDIRECTED)

    def _retry(self, host: _Host, target: Target, error: FetchError) -> None:
        """Queue a failed request again, or give up on it. It was for the target, or for its robots.txt."""
        rules_url = robots_url(target.address)
        url = target.address if rules_url in host.robots else rules_url
        attempt = self._attempts[url]
        self._attempts[url] += 1
        if error.transient and attempt + 1 < ATTEMPTS:
            host.rest(error.pause_s(attempt))
            self._enqueue([target], first=True)
        elif rules_url not in host.robots:
            host.robots[rules_url] = Robots.unknown(error)
            self._enqueue([target], first=True)
        else:
            host.failures += error.transient
            host.rest(error.wait_s or 0.0)
            self._frontier.record(target, _failed(error))
