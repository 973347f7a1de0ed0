import json
import os
import shutil
import socket
import sqlite3
import subprocess
import time
from contextlib import closing, suppress

import pytest

from lmtools.collecting.mediawiki import MediaWiki
from lmtools.collecting.search import Brave
from tests.filtering.prose import ENGLISH, JAPANESE, page

KEY = "made-up-key-1234"


@pytest.fixture
def search(cli):
    def call(service, url, *arguments):
        return cli("collect", "--search", service, "--search-url", url, "--delay", 0, *arguments)

    return call


def wiki(handler):
    """Two results a page, and articles named by their sentence."""
    query = handler.query
    if "srsearch" in query:
        offset = int(query.get("sroffset", 0))
        more = {"continue": {"sroffset": 2, "continue": "-||"}} if not offset else {}
        return {**more, "query": {"search": [{"title": f"{offset}"}, {"title": f"{offset + 1}"}]}}
    number = int(query["titles"])
    article = {"extract": f"{JAPANESE[number]}\n\n\n== 歴史について ==\n", "fullurl": f"wiki/{number}"}
    links = {"links": [{"title": "0"}, {"title": "9"}]} if "links" in query["prop"] else {}
    return {"query": {"pages": {"7": article | links}}}


def test_mediawiki_results_are_continued_and_their_links_followed(serve, search):
    site = serve({"/w/api.php": wiki})
    result = search("wikipedia", site.url, "健康", "a&b=c", "--depth", 1, "--format", "jsonl")
    assert [json.loads(line) for line in result.out.splitlines()] == [
        {"text": JAPANESE[number], "source": f"wiki/{number}"} for number in (0, 1, 2, 3, 9)
    ]
    assert site.log[0].query["srsearch"] == "健康 a&b=c"
    assert all(request.query["maxlag"] == "5" for request in site.log)


def test_the_default_hosts_need_no_set_up():
    assert MediaWiki(None, None, "ja", 0).host == "ja.wikipedia.org"
    assert MediaWiki(None, None, "pt-BR", 0).host == "pt.wikipedia.org"
    assert MediaWiki(None, None, "zh-yue", 0).host == "zh-yue.wikipedia.org"
    assert Brave(None, None, "ja", 0).host == "api.search.brave.com"


@pytest.mark.parametrize(
    "trouble",
    [
        (200, {"Retry-After": "0"}, b'{"error":{"code":"maxlag","info":"Waiting"}}'),
        {"error": {"code": "cirrussearch-too-busy-error", "info": "Search is currently too busy."}},
        (200, {"Content-Length": "999"}, b'{"query"'),
        None,
    ],
    ids=["lagging", "too busy", "cut short", "dropped"],
)
def test_a_wiki_in_passing_trouble_is_asked_again(serve, search, trouble):
    site = serve({"/w/api.php": lambda handler: trouble if len(site.log) % 2 else wiki(handler)})
    assert search("wikipedia", site.url, "健康", "--max-pages", 1).out == JAPANESE[0] + "\n"


def test_a_circular_redirect_is_skipped(serve, search):
    circle = {
        "batchcomplete": "",
        "query": {"redirects": [{"from": "0", "to": "A"}, {"from": "A", "to": "0"}]},
    }
    site = serve({"*": lambda handler: circle if handler.query.get("titles") == "0" else wiki(handler)})
    result = search("wikipedia", site.url, "健康")
    assert result.out.splitlines() == JAPANESE[1:4] and "1 redirect loop" in result.err


def test_a_sentence_with_a_formula_is_dropped_whole(serve, search, tmp_path):
    formula = "\n  \n    \n      \n        x\n      \n    \n    {\\displaystyle x}\n  \n"
    extract = (
        f"{ENGLISH[0]} If the numbers {formula} and {formula} are equal, the sum is even. {ENGLISH[1]}\n"
        f"The area of the circle is given by\n\n{formula[1:]}\nwhere the radius is known.\n\n\n== History ==\n"
        f"{ENGLISH[2]}"
    )
    article = {"query": {"pages": {"1": {"extract": extract}}}}
    site = serve({"*": lambda handler: article if "titles" in handler.query else wiki(handler)})
    result = search("wikipedia", site.url, "sums", "--max-pages", 1, "--rejects", tmp_path / "r")
    assert result.out.splitlines() == ENGLISH[:3]
    rejects = [json.loads(line) for line in (tmp_path / "r").read_text("utf-8").splitlines()]
    assert [(reject["reason"], reject["text"].replace("\ufffc", "x")) for reject in rejects] == [
        ("formula", "If the numbers x and x are equal, the sum is even."),
        ("formula", "The area of the circle is given by x where the radius is known."),
        ("navigation", "History"),
    ]


def test_results_are_journalled_page_by_page(serve, search):
    site = serve({"/robots.txt": 404, "*": lambda handler: page(int(handler.path[1:]))})

    def results(handler):
        number = int(handler.query["pageno"])
        if len(engine.log) == 3:
            return 429
        return {"results": [{"url": f"{site.url}/{number}"}] if number < 5 else []}

    engine = serve({"/search": results})
    failed = search("searxng", engine.url, "tea", "--allow-private")
    assert failed.status == 1 and "pass_ip in limiter.toml" in failed.err and "--results 2" in failed.err
    assert search("searxng", engine.url, "tea", "--allow-private").out.splitlines() == ENGLISH[1:5]
    assert [request.query["pageno"] for request in engine.log] == [*"123345"]
    headers = engine.log[0].headers
    assert "text/html" in headers["Accept"] and headers["Accept-Language"] == "en"


@pytest.mark.parametrize(("broken", "status"), [("always down", 0), ("web", 1)])
def test_an_engine_that_breaks_midway_is_not_the_end_of_the_results(serve, search, broken, status):
    site = serve({"/": page(0)})
    first = {"results": [{"url": site.url}], "unresponsive_engines": [["always down", "timeout"]]}
    second = {"results": [], "unresponsive_engines": [[broken, "CAPTCHA"]]}
    engine = serve({"/search": lambda handler: first if handler.query["pageno"] == "1" else second})
    assert search("searxng", engine.url, "tea", "--allow-private").status == status
    assert engine.log[1].query.keys() == {"q", "format", "pageno", "language"}


def test_a_second_language_searches_again_but_fetches_nothing_twice(serve, search):
    site = serve({"/": f"<p>{JAPANESE[0]}</p>"})
    engine = serve({"/search": {"results": [{"url": site.url}]}})
    assert "give its --lang" in search("searxng", engine.url, "tea", "--allow-private").err
    assert search("searxng", engine.url, "tea", "--allow-private", "--lang", "ja").out == JAPANESE[0] + "\n"
    assert site.pages == ["/"] and engine.log[-1].query["language"] == "ja"


@pytest.mark.parametrize(
    ("lang", "code"),
    [
        ("zh", "zh-hans"),
        ("zh-TW", "zh-hant"),
        ("pt", "pt-br"),
        ("pt-PT", "pt-pt"),
        ("de-AT", "de"),
        ("no", "nb"),
    ],
)
def test_brave_is_sent_its_own_language_codes(serve, search, monkeypatch, tmp_path, lang, code):
    monkeypatch.setenv("BRAVE_API_KEY", KEY)
    (tmp_path / "clean").write_text("\n".join(ENGLISH), "utf-8")
    brave = serve({"*": {"query": {}}})
    search("brave", brave.url, "tea", "--lang", lang, "--reference", tmp_path / "clean")
    assert brave.log[0].query["search_lang"] == code


@pytest.mark.parametrize(
    ("code", "requests", "message"), [("QUOTA", 1, "quota is spent"), ("RATE", 4, "busy")]
)
def test_brave_is_asked_again_unless_the_quota_is_spent(serve, search, monkeypatch, code, requests, message):
    monkeypatch.setenv("BRAVE_API_KEY", KEY)
    error = {"type": "ErrorResponse", "error": {"code": f"{code}_LIMITED", "meta": {"quota_limit": 2000}}}
    brave = serve({"*": (429, {}, json.dumps(error).encode())})
    assert message in search("brave", brave.url, "tea").err and len(brave.log) == requests


def test_a_wiki_that_fails_midway_is_resumed_without_searching_again(serve, search):
    site = serve({"/w/api.php": lambda handler: 404 if len(site.log) == 5 else wiki(handler)})
    failed = search("wikipedia", site.url, "健康")
    assert (failed.status, failed.out) == (1, "") and "run the same command again" in failed.err
    assert search("wikipedia", site.url, "健康").out.splitlines() == JAPANESE[:4]
    assert [request.query.get("titles") for request in site.log] == [None, None, "0", "1", "2", "2", "3"]


def test_one_article_in_error_is_skipped(serve, search):
    error = {"error": {"code": "internal_api_error", "info": "Too complex"}}
    site = serve(
        {"/w/api.php": lambda handler: error if handler.query.get("titles") == "0" else wiki(handler)}
    )
    result = search("wikipedia", site.url, "健康")
    assert result.out.splitlines() == JAPANESE[1:4] and "1 'Too complex'" in result.err


BUSY = 429, {"Retry-After": "0"}, b""


@pytest.mark.parametrize(
    ("service", "answer", "message"),
    [
        ("wikipedia", {"error": {"code": "x", "info": "Search is down"}}, "Search is down"),
        ("wikipedia", {"batchcomplete": ""}, "not MediaWiki's JSON"),
        ("wikipedia", BUSY, "HTTP 429"),
        ("searxng", 403, "search.formats"),
        ("searxng", "<html>Are you a robot?</html>", "not SearXNG's JSON"),
        ("searxng", {"results": [], "unresponsive_engines": [["web", "timeout"]]}, "timeout"),
        ("brave", (422, {}, KEY.encode()), "check BRAVE_API_KEY"),
        ("brave", {"type": "ErrorResponse"}, "not Brave's JSON"),
        ("brave", (503, {"Retry-After": "9999"}, b""), "HTTP 503"),
    ],
)
def test_a_failed_search_is_not_called_empty(serve, search, monkeypatch, service, answer, message):
    monkeypatch.setenv("BRAVE_API_KEY", KEY)
    result = search(service, serve({"*": answer}).url, "tea")
    assert result.status == 1 and "failed" in result.err and message in result.err
    assert "no results" not in result.err and KEY not in result.err


@pytest.mark.parametrize(
    ("service", "answer"),
    [("wikipedia", {"query": {"search": []}}), ("searxng", {"results": []}), ("brave", {"query": {}})],
)
def test_an_empty_search_is_a_failure_that_says_so(serve, search, monkeypatch, service, answer):
    monkeypatch.setenv("BRAVE_API_KEY", KEY)
    result = search(service, serve({"*": answer}).url, "tea")
    assert result.status == 1 and "no results for 'tea'" in result.err


def test_brave_is_paged_and_alone_sees_the_key(serve, search, monkeypatch):
    monkeypatch.setenv("BRAVE_API_KEY", KEY + "\n")
    site = serve({f"/{number}": f"<p>{JAPANESE[number]}</p>" for number in range(3)})

    def results(handler):
        number = int(handler.query["offset"])
        found = {"results": [{"url": f"{site.url}/{number}"}]}
        return {"query": {"more_results_available": number < 1}, "web": found}

    brave = serve({"/res/v1/web/search": results})
    result = search("brave", brave.url, "健康", "--allow-private")
    assert result.out.splitlines() == JAPANESE[:2]
    assert [(r.headers["X-Subscription-Token"], r.query["search_lang"]) for r in brave.log] == [
        (KEY, "jp")
    ] * 2
    assert KEY not in repr(site.log) + result.err


def test_the_key_does_not_follow_a_redirect(serve, search, monkeypatch):
    monkeypatch.setenv("BRAVE_API_KEY", KEY)
    other = serve({})
    result = search("brave", serve({"*": (307, {"Location": other.url}, b"")}).url, "tea")
    assert result.status == 1 and other.log == []


@pytest.mark.parametrize("key", ["", "made\nup"])
def test_a_missing_or_broken_key_is_named_but_not_shown(serve, search, monkeypatch, key):
    monkeypatch.setenv("BRAVE_API_KEY", key)
    brave = serve({})
    result = search("brave", brave.url, "tea")
    assert result.status == 2 and "BRAVE_API_KEY" in result.err and "made" not in result.err
    assert brave.log == []


def test_a_url_is_not_sent_to_the_search_service(serve, search):
    site = serve({})
    result = search("wikipedia", site.url, site.url + "/minutes")
    assert result.status == 2 and "--urls" in result.err and site.log == []


def test_a_private_search_server_does_not_open_private_results(serve, search):
    site = serve({"/": page(0)})
    engine = serve({"/search": {"results": [{"url": site.url}]}})
    result = search("searxng", engine.url.replace("//", "//me:made-up@"), "tea")
    assert result.status == 1 and "--allow-private" in result.err and "made-up" not in result.err
    assert "Authorization" in engine.log[0].headers and site.log == []


@pytest.fixture
def searx(tmp_path):
    """Debian's searx, with one engine that reads a local table."""
    if not shutil.which("searx-run"):
        pytest.skip("searx is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    share = "/usr/share/python3-searx"
    lookup = "SELECT url, url AS title, body AS content FROM hits WHERE instr(body, :query)"
    settings = {
        "general": {"debug": False, "instance_name": "local"},
        "search": {"safe_search": 0, "autocomplete": "", "default_lang": ""},
        "server": {"bind_address": "127.0.0.1", "port": port, "secret_key": "made-up", "base_url": False}
        | {"image_proxy": False, "http_protocol_version": "1.0"},
        "ui": {
            "static_path": f"{share}/static",
            "templates_path": f"{share}/templates",
            "default_theme": "oscar",
        },
        "outgoing": {"request_timeout": 20},
        "enabled_plugins": [],
        "locales": {"en": "English"},
        "doi_resolvers": {"unused": f"http://127.0.0.1:{port}/"},
        "default_doi_resolver": "unused",
        "engines": [
            {"name": "table", "engine": "sqlite", "shortcut": "t", "categories": "general"}
            | {"database": "hits.db", "query_str": lookup}
        ],
    }
    (tmp_path / "settings.yml").write_text(json.dumps(settings), "utf-8")
    with closing(sqlite3.connect(tmp_path / "hits.db", isolation_level=None)) as table:
        table.execute("CREATE TABLE hits (url, body)")
        environment = os.environ | {"SEARX_SETTINGS_PATH": "settings.yml"}
        command = ["/usr/bin/python3", shutil.which("searx-run")]
        with subprocess.Popen(command, cwd=tmp_path, env=environment) as server:
            try:
                while server.poll() is None:
                    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                        break
                    time.sleep(0.1)
                yield f"http://127.0.0.1:{port}", table
            finally:
                server.kill()


def test_a_real_searx_finds_pages_and_owns_up_to_a_broken_engine(serve, search, searx):
    url, table = searx
    site = serve({f"/{number}": page(number) for number in range(len(ENGLISH))})
    table.executemany(
        "INSERT INTO hits VALUES (?, ?)", [(f"{site.url}/{n}", s) for n, s in enumerate(ENGLISH)]
    )

    found = search("searxng", url, "the", "--allow-private")
    assert sorted(found.out.splitlines()) == sorted(sentence for sentence in ENGLISH if "the" in sentence)
    assert "no results" in search("searxng", url, "zebra").err
    table.execute("DROP TABLE hits")
    assert "engines did not answer" in search("searxng", url, "the").err
