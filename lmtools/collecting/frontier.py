"""Decides what is left to visit, and spends the budget of pages on those nearest to the starting points."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

from lmtools.collecting.journal import FETCHED, REDIRECTED, Journal, Visit
from lmtools.collecting.links import site_of
from lmtools.filtering.pages import Page
from lmtools.runtime.progress import Advance

MAX_REDIRECTS = 10
VISITS_PER_PAGE = 10
"""Links stop being followed after this many visits for each page wanted, however few succeeded."""
LINKS_PER_PAGE = 100
"""At most this many links are queued for each page wanted."""


class Target(NamedTuple):
    """A URL or a wiki title, `depth` links away from the `rank`th starting point."""

    depth: int
    rank: int
    address: str
    via: tuple[str, ...] = ()
    """The URLs that redirected to it."""


class Frontier:
    """The state of one run. It is rebuilt from the journal, so the limits may change from one run to the next."""

    def __init__(
        self, journal: Journal, max_pages: int, depth: int, same_site: bool, advance: Advance
    ) -> None:
        self.outcomes: Counter[str] = Counter()
        self.to_retry = 0
        """How many targets failed for a reason that may pass."""
        self._journal = journal
        self._max_pages, self._max_depth, self._same_site = max_pages, depth, same_site
        self._advance = advance
        self._seen: set[str] = set()
        self._fetched: list[Target] = []
        self._waiting: Counter[int] = Counter()
        """How many targets of each depth have no visit yet."""

    @property
    def unvisited(self) -> int:
        return self._waiting.total()

    def start_from(self, addresses: Iterable[str]) -> list[Target]:
        """Add the starting points, and return the targets that no earlier run has visited."""
        return self._replay(self._new(Target(0, rank, address) for rank, address in enumerate(addresses)))

    def room_for(self, target: Target, under_way: int = 0) -> bool:
        nearer = sum(waiting for depth, waiting in self._waiting.items() if depth < target.depth)
        in_budget = self.outcomes[FETCHED] + under_way + nearer < self._max_pages
        return in_budget and (not target.depth or self.outcomes.total() < VISITS_PER_PAGE * self._max_pages)

    def wants_links(self, target: Target) -> bool:
        return target.depth < self._max_depth

    def record(self, target: Target, visit: Visit) -> list[Target]:
        """Note how a target ended, and return the unvisited targets that it leads to."""
        if visit.lasting:
            self._journal.add_visit(target.address, visit)
        else:
            self.to_retry += 1
        return self._replay(self._follow(target, visit))

    def pages(self) -> Iterator[Page]:
        """The pages of this run, in an order that does not depend on the speed of hosts."""
        return (self._journal.page(target.address) for target in sorted(self._fetched))

    def _replay(self, targets: list[Target]) -> list[Target]:
        """Follow the visits that the journal already has, the nearest first. Return the targets that it lacks."""
        places, unvisited = count(), []
        queue = [(target.depth, next(places), target) for target in targets]
        while queue:
            target = heapq.heappop(queue)[-1]
            if (visit := self._journal.visit(target.address)) is None:
                unvisited.append(target)
            elif self.outcomes[FETCHED] < self._max_pages:
                for onward in self._follow(target, visit):
                    heapq.heappush(queue, (onward.depth, next(places), onward))
        return unvisited

    def _follow(self, target: Target, visit: Visit) -> list[Target]:
        """Count a visit, and return the new targets that it leads to."""
        outcome, onward = visit.outcome, []
        self._waiting[target.depth] -= 1
        if outcome == REDIRECTED:
            # A redirect is a new target, so it meets the address guard, robots.txt and its own host's pace.
            moved = target._replace(address=visit.onward[0], via=(*target.via, target.address))
            if moved.address in moved.via or len(moved.via) > MAX_REDIRECTS:
                outcome = "redirect loop"
            elif target.depth and not self._may_lead(target, moved.address):
                outcome = "redirect to another site"
            else:
                onward = [moved]
        elif outcome == FETCHED:
            self._fetched.append(target)
            self._advance(1)
            if self.wants_links(target) and self.unvisited < LINKS_PER_PAGE * self._max_pages:
                links = (link for link in visit.onward if self._may_lead(target, link))
                onward = [Target(target.depth + 1, target.rank, link) for link in links]
        self.outcomes[outcome] += 1
        return self._new(onward)

    def _may_lead(self, target: Target, address: str) -> bool:
        return not self._same_site or site_of(address) == site_of(target.address)

    def _new(self, targets: Iterable[Target]) -> list[Target]:
        new = []
        for target in targets:
            if target.address not in self._seen:
                self._seen.add(target.address)
                self._waiting[target.depth] += 1
                new.append(target)
        return new
