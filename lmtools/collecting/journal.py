"""What a harvest has found and fetched, kept on disk so that a second run asks for nothing twice."""

import json
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from lmtools.errors import LmtoolsError
from lmtools.filtering.pages import Page

FETCHED = "fetched"
REDIRECTED = "redirected"

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS searches (request TEXT PRIMARY KEY, answer TEXT);
CREATE TABLE IF NOT EXISTS visits (
    address TEXT PRIMARY KEY, outcome TEXT, onward TEXT, source TEXT, content_type TEXT, body BLOB
);
"""


class Visit(NamedTuple):
    """The result of asking for an address: `FETCHED`, `REDIRECTED`, or the reason why there is no page."""

    outcome: str
    onward: Sequence[str] = ()
    """The page's links, or the one address that it redirects to."""
    page: Page | None = None
    lasting: bool = True
    """Whether a later run may rely on it. Otherwise that run asks again."""


class Journal:
    """Each page of search results and each visit, stored as it arrives."""

    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self._path = path
        self._database = database
        database.executescript(_SCHEMA)

    def discard(self) -> None:
        """Delete the journal."""
        self._database.close()
        self._path.unlink(missing_ok=True)

    def is_empty(self) -> bool:
        """Whether it holds no page and no search result."""
        query = "SELECT 1 FROM searches UNION ALL SELECT 1 FROM visits WHERE outcome = ? LIMIT 1"
        return self._database.execute(query, (FETCHED,)).fetchone() is None

    def add_search(self, request: str, answer: Any) -> None:
        self._database.execute("INSERT OR IGNORE INTO searches VALUES (?, ?)", (request, json.dumps(answer)))

    def search(self, request: str) -> Any:
        """The answer that was stored for a request, or None."""
        row = self._database.execute("SELECT answer FROM searches WHERE request = ?", (request,)).fetchone()
        return row and json.loads(row[0])

    def add_visit(self, address: str, visit: Visit) -> None:
        source, body, content_type, _ = visit.page or Page("", b"")
        row = address, visit.outcome, json.dumps(visit.onward), source, content_type, zlib.compress(body, 1)
        self._database.execute("INSERT OR IGNORE INTO visits VALUES (?, ?, ?, ?, ?, ?)", row)

    def visit(self, address: str) -> Visit | None:
        """The visit that was stored for an address, without its page."""
        row = self._database.execute(
            "SELECT outcome, onward FROM visits WHERE address = ?", (address,)
        ).fetchone()
        return row and Visit(row[0], json.loads(row[1]))

    def page(self, address: str) -> Page:
        query = "SELECT source, body, content_type FROM visits WHERE address = ?"
        source, body, content_type = self._database.execute(query, (address,)).fetchone()
        return Page(source, zlib.decompress(body), content_type)


@contextmanager
def open_database(path: Path) -> Iterator[sqlite3.Connection]:
    """Open or create a database, and hold it against other runs."""
    try:
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as database:
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            yield database
    except sqlite3.Error as error:
        remedy = "the same harvest is running" if "locked" in str(error) else "check the disk, or delete it"
        raise LmtoolsError(f"{path}: cannot keep the harvest's progress here ({error}); {remedy}") from None
