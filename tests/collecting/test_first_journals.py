"""Harvests that lmtools 0.1 left unfinished. The journals here are laid out as it wrote them."""

import hashlib
import sqlite3
from contextlib import closing

from tests.filtering.prose import ENGLISH, page


def old_journal(output, job, rows, searched=0):
    name = hashlib.sha256(ascii(job).encode()).hexdigest()[:8]
    with closing(sqlite3.connect(f"{output}.{name}.resume", isolation_level=None)) as database:
        database.executescript(
            f"PRAGMA journal_mode = WAL; PRAGMA user_version = {searched}; CREATE TABLE targets (address TEXT "
            "PRIMARY KEY, depth INT, rank INT, via TEXT, outcome TEXT, transient INT, source TEXT, text TEXT)"
        )
        database.executemany("INSERT INTO targets VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)


def test_a_crawl_goes_on_where_it_stopped(serve, collect, tmp_path):
    site = serve({"/3": page(3), "/4": page(4)})
    url, output = site.url + "/", tmp_path / "out.txt"
    rows = [
        (url, 0, 0, "", "redirected", 0, "", ""),
        (url + "home", 0, 0, url, "fetched", 0, url + "home", f"{ENGLISH[0][:-1]}\n{ENGLISH[1]}"),
        (url + "2", 1, 0, "", "fetched", 0, url + "2", ENGLISH[2]),
        (url + "3", 1, 0, "", "timed out", 1, "", ""),
        (url + "4", 1, 0, "", None, None, None, None),
        (url + "gone", 1, 0, "", "HTTP 404", 0, "", ""),
    ]
    old_journal(output, ("", [url], "wikipedia", None, None, 1, True), rows)
    result = collect([url], "--depth", 1, "-o", output)
    assert "resuming after 2 pages" in result.err and "1 HTTP 404" in result.err
    assert output.read_text("utf-8").splitlines() == [ENGLISH[0][:-1], *ENGLISH[1:5]]
    assert site.pages == ["/3", "/4"] and list(tmp_path.iterdir()) == [output]


def test_a_search_is_not_sent_again(serve, cli, tmp_path):
    site, output = serve({"/1": page(1)}), tmp_path / "out.txt"
    rows = [
        (site.url + "/0", 0, 0, "", "fetched", 0, site.url + "/0", ENGLISH[0]),
        (site.url + "/1", 0, 1, "", None, None, None, None),
    ]
    old_journal(output, ("tea", [], "searxng", site.url, "en", 0, True), rows, searched=100)
    cli(
        "collect",
        "tea",
        "--search",
        "searxng",
        "--search-url",
        site.url,
        "--allow-private",
        "--delay",
        0,
        "-o",
        output,
    )
    assert output.read_text("utf-8").splitlines() == ENGLISH[:2] and site.pages == ["/1"]
