"""Takes over the journal of a harvest that lmtools 0.1 left unfinished.

That version kept a row for every address that it had met, and a page's paragraphs in the place of the page.
"""

from collections import defaultdict
from pathlib import Path

from lmtools.collecting.journal import FETCHED, REDIRECTED, Journal, Visit, open_database
from lmtools.filtering.pages import Page

EARLIER_RESULTS = "the results of lmtools 0.1"
"""The request under which the journal holds the search results that were taken over."""


def take_over(path: Path, journal: Journal) -> None:
    """Move the search results and the visits of the old journal at `path` into `journal`."""
    with open_database(path) as database:
        # A row does not say which page linked to it, only its depth and the starting point that led to it.
        linked, moved_to = defaultdict(list), {}
        for address, depth, rank, via in database.execute(
            "SELECT address, depth, rank, via FROM targets ORDER BY rowid"
        ):
            if via:
                moved_to[via.split()[-1]] = address
            else:
                linked[depth, rank].append(address)
        starts = [address for (depth, _), own in sorted(linked.items()) if not depth for address in own]
        wanted = database.execute("PRAGMA user_version").fetchone()[0]
        journal.add_search(EARLIER_RESULTS, [starts, wanted])
        for address, depth, rank, outcome, source, text in database.execute(
            "SELECT address, depth, rank, outcome, source, text FROM targets WHERE NOT transient ORDER BY rowid"
        ):
            if outcome == FETCHED:
                page = Page(source, text.replace("\n", "\n\n").encode(), "text/plain; charset=utf-8")
                journal.add_visit(address, Visit(FETCHED, linked.pop((depth + 1, rank), []), page))
            elif outcome != REDIRECTED:
                journal.add_visit(address, Visit(outcome))
            elif address in moved_to:
                journal.add_visit(address, Visit(REDIRECTED, [moved_to[address]]))
    path.unlink()
