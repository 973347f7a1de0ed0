"""What a harvest has found and fetched, kept on disk so that an interrupted one can go on."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lmtools.errors import LmtoolsError

FETCHED = "fetched"
REDIRECTED = "redirected"

_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS targets (
    address TEXT PRIMARY KEY, depth INT, rank INT, via TEXT,
    outcome TEXT, transient INT, source TEXT, text TEXT
);
UPDATE targets SET outcome = NULL WHERE transient;
"""


class Target(NamedTuple):
    """A URL or a wiki title, `depth` links away from the `rank`th starting point.

    `via` lists the URLs that redirected to it, separated by spaces.
    """

    address: str
    depth: int
    rank: int
    via: str = ""

    def links_to(self, addresses: Iterable[str]) -> list["Target"]:
        return [Target(address, self.depth + 1, self.rank) for address in addresses]


@dataclass(frozen=True)
class Visit:
    """The result of asking for a target. A `transient` failure is tried again when the harvest resumes."""

    outcome: str
    source: str = ""
    paragraphs: Sequence[str] = ()
    onward: Sequence[Target] = ()
    transient: bool = False
    retry_after_s: float | None = None
    """Set if the host is busy, and wants to be asked again after this long."""


class Journal:
    """Every target, once, with its visit if it has had one."""

    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self._database = database
        self._path = path

    def discard(self) -> None:
        """Delete the journal."""
        self._database.close()
        self._path.unlink(missing_ok=True)

    @property
    def searched(self) -> int:
        """How many results the search has already been asked for."""
        return int(self._database.execute("PRAGMA user_version").fetchone()[0])

    def start_from(self, addresses: Iterable[str], searched: int) -> None:
        """Add the starting points."""
        with self._database:
            self._add(Target(address, 0, rank) for rank, address in enumerate(addresses))
        self._database.execute(f"PRAGMA user_version = {max(searched, self.searched):d}")

    def record(self, target: Target, visit: Visit) -> list[Target]:
        """Store a visit, whole or not at all. Return those of its onward targets that are new."""
        with self._database:
            self._database.execute(
                "UPDATE targets SET outcome = ?, transient = ?, source = ?, text = ? WHERE address = ?",
                (visit.outcome, visit.transient, visit.source, "\n".join(visit.paragraphs), target.address),
            )
            return self._add(visit.onward)

    def _add(self, targets: Iterable[Target]) -> list[Target]:
        insert = "INSERT OR IGNORE INTO targets (address, depth, rank, via) VALUES (?, ?, ?, ?)"
        return [target for target in targets if self._database.execute(insert, target).rowcount]

    def pending(self) -> list[Target]:
        """The targets without a visit, the nearest first."""
        query = "SELECT address, depth, rank, via FROM targets WHERE outcome IS NULL ORDER BY depth, rowid"
        return [Target(*row) for row in self._database.execute(query)]

    def outcomes(self) -> Counter[str]:
        """How many visits ended in each way."""
        query = "SELECT outcome, count(*) FROM targets WHERE outcome IS NOT NULL GROUP BY outcome"
        return Counter(dict(self._database.execute(query)))

    def pages(self) -> Iterator[tuple[str, str]]:
        """The source and text of each page, in an order that does not depend on the speed of hosts."""
        query = "SELECT source, text FROM targets WHERE outcome = ? ORDER BY depth, rank, address"
        return self._database.execute(query, (FETCHED,))


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    """Open or create a journal, and hold it against other runs."""
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            database.executescript(_SCHEMA)
            yield Journal(database, path)
    except sqlite3.Error as error:
        remedy = "the same harvest is running" if "locked" in str(error) else "check the disk, or delete it"
        raise LmtoolsError(f"{path}: cannot keep the harvest's progress here ({error}); {remedy}") from None
