import gzip
import itertools
import json
import signal
import subprocess
import sys
import threading
import time
from email.utils import formatdate

import pytest

from lmtools.collecting.client import Client, FetchError, page_url
from tests.filtering.prose import ENGLISH, JAPANESE, page

HTML = {"Content-Type": "text/html"}


def moved(location):
    return 302, {"Location": location}, b""


def drip(start=b""):
    yield start
    while True:
        yield b"x"
        time.sleep(0.02)


def test_links_are_followed_to_the_depth_and_each_page_once(serve, collect):
    site = serve(
        {
            "/": page(0, "a", "/a#top", "b", "mailto:x@example.invalid", "photo.JPG"),
            "/a": page(1, "/", "b", "c"),
            "/b": page(2),
            "/c": page(3),
        }
    )
    result = collect([site.url], "--depth", 1, "--format", "jsonl")
    assert [json.loads(line) for line in result.out.splitlines()] == [
        {"text": text, "source": site.url + path}
        for text, path in zip(ENGLISH, ["/", "/a", "/b"], strict=False)
    ]
    assert site.pages == ["/", "/a", "/b"]
    assert "fetched 3 pages" in result.err


def test_nofollow_and_base_are_honoured(serve, collect):
    first = '<base href="/sub/"><a href="a">a</a><a rel="ugc nofollow" href="b">b</a>' + page(0)
    site = serve({"/": first, "/sub/a": '<meta name="ROBOTS" content="index,nofollow">' + page(1, "/c")})
    collect([site.url], "--depth", 2)
    assert site.pages == ["/", "/sub/a"]


@pytest.mark.parametrize(
    ("rules", "followed"),
    [
        ("none", False),
        ("noindex, NoFollow", False),
        ("lmtools: none", False),
        ("otherbot: nofollow", True),
        ("max-image-preview: none", True),
    ],
)
def test_the_robots_header_is_honoured(serve, collect, rules, followed):
    site = serve({"/": (200, {**HTML, "X-Robots-Tag": rules}, page(0, "/a").encode())})
    collect([site.url], "--depth", 1)
    assert ("/a" in site.pages) == followed


def test_a_crawl_can_stay_on_the_site_that_it_starts_on(serve, collect):
    other = serve({"*": page(5)})
    site = serve(
        {
            "/": page(0, other.url, "/a", "/out"),
            "/a": page(1, "/b"),
            "/b": page(2),
            "/out": moved(other.url + "/x"),
        }
    )
    old_address = serve({"/": moved(site.url)})
    result = collect([old_address.url], "--depth", 2, "--same-site")
    assert result.out.splitlines() == ENGLISH[:3] and other.log == []
    assert "1 redirect to another site" in result.err


@pytest.mark.parametrize("path", ["/", "/robots.txt"])
@pytest.mark.parametrize(
    "trouble",
    [lambda: (200, {**HTML, "Content-Length": "9999"}, b"<p>"), lambda: (200, HTML, drip()), lambda: None],
    ids=["cut short", "timed out", "dropped"],
)
def test_a_request_that_broke_off_is_sent_again(serve, collect, path, trouble):
    answers = iter([trouble()])
    site = serve({path: lambda handler: next(answers, page(0)), "*": page(0)})
    assert collect([site.url], "--timeout", 0.5).out == ENGLISH[0] + "\n"
    assert [request.path for request in site.log].count(path) == 2


def test_a_second_run_asks_only_for_the_pages_that_failed(serve, collect, tmp_path):
    site = serve({"/0": page(0), "/1": (200, {**HTML, "Content-Length": "9999"}, b"<p>")})
    urls, output = [f"{site.url}/{number}" for number in range(3)], tmp_path / "out.txt"
    assert "1 cut short" in collect(urls, "-o", output).err
    site.routes["/1"] = page(1)
    site.log.clear()
    collect(urls, "-o", output)
    assert output.read_text("utf-8").splitlines() == ENGLISH[:2] and site.pages == ["/1"]
    assert list(tmp_path.iterdir()) == [output]


@pytest.mark.parametrize(
    ("first", "advice"),
    [(["--max-pages", 2], "raise --max-pages"), (["--lang", "ja"], "give its --lang")],
)
def test_the_second_run_that_the_summary_advises_fetches_nothing_twice(
    serve, collect, tmp_path, first, advice
):
    site = serve({"/": page(0, 1, 2, 3), "*": lambda handler: page(int(handler.path[1:]))})
    site.routes["/robots.txt"] = 404
    flags = ["--depth", 1, "-o", output := tmp_path / "out.txt"]
    assert advice in collect([site.url], *flags, *first).err
    collect([site.url], *flags)
    assert output.read_text("utf-8").splitlines() == ENGLISH[:4]
    assert site.pages == ["/", "/1", "/2", "/3"] and list(tmp_path.iterdir()) == [output]


def test_a_second_run_may_want_fewer_pages(serve, collect):
    site = serve({"/robots.txt": 404, "*": lambda handler: page(int(handler.path[1:]))})
    urls = [f"{site.url}/{number}" for number in range(5)]
    collect(urls, "--max-pages", 4)
    assert collect(urls, "--max-pages", 2).out.splitlines() == ENGLISH[:2] and len(site.pages) == 4


def test_a_legacy_encoding_is_read_as_browsers_do(serve, collect):
    sentence = "髙橋さんは①の方法を選んで、毎日続けることにしました。"
    html = f'<meta charset="Shift_JIS"><p>{sentence}{JAPANESE[0]}</p>'
    site = serve({"/": (200, HTML, html.encode("cp932"))})
    assert collect([site.url]).out.splitlines() == [sentence, JAPANESE[0]]


def test_robots_rules_are_obeyed_after_a_redirect_too(serve, collect):
    rules = (
        "\ufeffUser-agent: lmtools\nDisallow: /private\nAllow: /private/open$\n\nUser-agent: *\nDisallow: /"
    )
    site = serve({"/robots.txt": moved("/rules"), "/rules": rules, "/go": moved("/private/b"), "*": page(0)})
    result = collect([site.url + path for path in ["/private/a", "/private/open", "/go"]])
    assert site.pages == ["/rules", "/private/open", "/go"]
    assert "2 forbidden by robots.txt" in result.err


@pytest.mark.parametrize(("status", "pages"), [(404, ["/"]), (403, ["/"]), (429, []), (503, [])])
def test_a_failing_robots_file_forbids_and_a_missing_one_allows(serve, collect, status, pages):
    site = serve({"/robots.txt": status, "/": page(0)})
    assert collect([site.url]).status == (0 if pages else 1)
    assert site.pages == pages


def test_a_host_is_given_its_crawl_delay_and_an_honest_name(serve, collect):
    site = serve({"/robots.txt": "User-agent: *\nCrawl-delay: 0.2", "*": page(0)})
    collect([f"{site.url}/{number}" for number in range(3)], "--contact", "me@example.org")
    assert all(after.at - before.at >= 0.2 for before, after in itertools.pairwise(site.log))
    (agent,) = {request.headers["User-Agent"] for request in site.log}
    assert agent.startswith("lmtools/") and "me@example.org" in agent


def test_hosts_are_fetched_at_once(serve, collect):
    everyone = threading.Barrier(4, timeout=20)
    sites = [serve({"/": lambda handler: page(everyone.wait())}) for _ in range(4)]
    assert sorted(collect([site.url for site in sites]).out.splitlines()) == sorted(ENGLISH[:4])


@pytest.mark.parametrize("later", [lambda: "1", lambda: formatdate(time.time() + 2, usegmt=True)])
def test_retry_after_postpones_only_its_host(serve, collect, later):
    busy = serve(
        {"/": lambda handler: page(0) if len(busy.pages) > 1 else (429, {"Retry-After": later()}, b"")}
    )
    other = serve({"*": page(1)})
    assert collect([busy.url, other.url]).out.splitlines() == ENGLISH[:2]
    assert busy.log[2].at - busy.log[1].at >= 0.9
    assert other.log[-1].at < busy.log[2].at


@pytest.mark.parametrize(
    "routes",
    [
        {"*": (503, {"Retry-After": "86400"}, b""), "/robots.txt": 404},
        {"*": "User-agent: *\nCrawl-delay: 1e9"},
    ],
)
def test_a_host_that_asks_for_a_long_wait_is_left_alone(serve, collect, routes):
    site = serve(routes)
    result = collect([f"{site.url}/a", f"{site.url}/b"])
    assert (result.status, result.out) == (1, "")
    assert "2 host asks to wait" in result.err and len(site.pages) <= 1


def dripping_headers(handler):
    for chunk in drip(b"HTTP/1.1 200 OK\r\nX-Slow: "):
        handler.wfile.write(chunk)


def bomb(status, headers):
    layers = gzip.compress(gzip.compress(bytes(20 << 20)) * 5000, 1)  # 100 GB inside
    return status, {**headers, "Content-Encoding": "gzip, gzip"}, layers


HOSTILE = {
    "loop": (lambda handler: moved(handler.path), "redirect loop"),
    "endless redirects": (lambda handler: moved(handler.path + "x"), "redirect loop"),
    "file scheme": (moved("file:///no/such/file"), "redirect to another scheme"),
    "endless body": (lambda handler: (200, HTML, itertools.repeat(b"<p>a" * 10_000)), "over 10 MiB"),
    "dripping body": (lambda handler: (200, HTML, drip()), "timed out"),
    "dripping headers": (dripping_headers, "timed out"),
    "bomb": (lambda handler: bomb(200, HTML), "over 10 MiB"),
    "bomb in a redirect": (lambda handler: bomb(302, {"Location": "/hostile"}), "redirect loop"),
    "nested tags": ("<div>" * 100_000 + "deep" + "</i>" * 100_000, "tags nested over 1000 deep"),
    "pdf": ((200, HTML, b"%PDF-1.7\n" + ENGLISH[5].encode()), "not HTML or text"),
    "image": ((200, HTML, b"\x89PNG" + bytes(range(256)) * 4), "not HTML or text"),
    "cut short": ((200, {**HTML, "Content-Length": "9999"}, page(5).encode()), "cut short"),
    "false gzip": ((200, {**HTML, "Content-Encoding": "gzip"}, b"plain"), "damaged response"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_page_is_skipped_and_the_run_goes_on(serve, collect, name):
    route, reason = HOSTILE[name]
    site = serve({"/robots.txt": 404, "/good": page(0), "*": route})
    result = collect([f"{site.url}/hostile", f"{site.url}/good"], "--timeout", 0.5 if "drip" in name else 30)
    assert (result.status, result.out) == (0, ENGLISH[0] + "\n")
    assert f"1 {reason}" in result.err


def test_a_link_trap_ends_at_the_page_limit_and_starves_no_one(serve, collect):
    trap = serve({"*": lambda handler: page(0, *(f"{handler.path}{n}/" for n in range(2000)))})
    slow = serve({"/robots.txt": "User-agent: *\nCrawl-delay: 0.5", "/": page(1)})
    result = collect([trap.url, slow.url], "--depth", 100, "--max-pages", 4)
    assert result.out.splitlines() == ENGLISH[:2]
    assert len(trap.pages) == 3


def test_a_trap_of_dead_links_ends_too(serve, collect):
    site = serve({"/": page(0, *range(1000))})
    assert collect([site.url], "--depth", 1, "--max-pages", 2).status == 0
    assert len(site.pages) == 20


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"])
def test_loopback_is_refused_however_it_is_spelt(serve, host):
    site = serve({"*": page(0)})
    with pytest.raises(FetchError, match=r"private address|no connection"):
        Client("test", 5, allow_private=False).get(f"http://{host}:{site.server_port}/", 100)
    assert site.log == []


def test_a_public_page_cannot_lead_to_a_private_one(serve, cli, public_name):
    private = serve({"*": page(1)})
    public = serve({"/": page(0, private.url + "/linked", "/go"), "/go": moved(private.url + "/redirected")})
    url = public_name(public)
    result = cli("collect", "--urls", "-", "--depth", 1, "--delay", 0, stdin=url)
    assert result.out == ENGLISH[0] + "\n"
    assert "2 private address (see --allow-private)" in result.err
    assert private.log == []


def test_no_password_or_cookie_is_sent(serve, collect, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login me password made-up", "utf-8")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    site = serve({"/robots.txt": (200, {"Set-Cookie": "a=b"}, b""), "/": page(0)})
    result = collect([site.url.replace("//", "//me:made-up@")], "--format", "jsonl")
    assert result.status == 0 and "made-up" not in result.out + result.err
    assert not any({"Authorization", "Cookie"} & request.headers.keys() for request in site.log)


def test_urls_have_one_spelling():
    assert page_url("HTTP://Example.ORG:80/a/../茶?q=1#x") == "http://example.org/%E8%8C%B6?q=1"
    assert page_url("//b.example/", "https://a.example/") == "https://b.example/"
    for link in [
        "ftp://a.example/",
        "javascript:go()",
        "http://[",
        "http://a.example:x/",
        "http://",
        "a" * 3000,
    ]:
        assert page_url(link) is None


@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_resumes_without_doing_anything_twice(serve, collect, tmp_path, stop):
    if stop == "SIGINT" and sys.platform == "win32":
        pytest.skip("sends a POSIX signal")
    site = serve({"/": page(0, 1, 2, 3, 4), **{f"/{number}": page(number) for number in (1, 2, 4)}})
    output = tmp_path / "out.txt"
    flags = ["--depth", "1", "-o", str(output)]

    def interrupt(handler):
        if stop == "SIGKILL":
            process.kill()
        else:
            process.send_signal(signal.SIGINT)
        site.routes["/3"] = page(3)
        time.sleep(0.2)
        return page(3)

    site.routes["/3"] = interrupt
    command = [sys.executable, "-m", "lmtools", "collect", "--urls", "-", "--allow-private", "--delay", "0"]
    process = subprocess.Popen([*command, *flags], stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    errors = process.communicate(site.url.encode(), timeout=60)[1]
    assert process.returncode and b"Traceback" not in errors and not output.exists()

    assert "resuming after" in collect([site.url], *flags).err
    assert output.read_text("utf-8").splitlines() == ENGLISH[:5]
    never_arrived = ["/3"] if stop == "SIGKILL" else []
    assert site.pages == ["/", "/1", "/2", "/3", *never_arrived, "/4"]
    assert list(tmp_path.iterdir()) == [output]


@pytest.mark.parametrize(
    ("route", "message"), [(404, "1 HTTP 404"), ("<p>x = f(y[0]);</p>", "nothing was kept")]
)
def test_a_harvest_of_nothing_fails_and_leaves_the_old_file(serve, collect, tmp_path, route, message):
    output = tmp_path / "out.txt"
    output.write_text("old", "utf-8")
    result = collect([serve({"/": route}).url], "-o", output)
    assert result.status == 1 and message in result.err
    assert output.read_text("utf-8") == "old" and len(list(tmp_path.glob("*.resume"))) == (route != 404)


@pytest.mark.parametrize(
    "flags",
    [
        ["--depth", -1],
        ["--max-pages", 0],
        ["--contact", "a\r\nb: c"],
        ["--lang", "a/b"],
        ["-o", "no/such/folder"],
        ["--like", "missing.txt"],
        ["--reference", "missing.txt"],
    ],
)
def test_a_wrong_call_fetches_nothing(serve, collect, flags):
    site = serve({"/": page(0)})
    result = collect([site.url], *flags)
    assert result.status and len(result.err.splitlines()) == 1 and site.log == []


def test_a_bad_url_is_named_by_its_line(serve, collect):
    result = collect(["# sites", serve({}).url, "", "tea"])
    assert result.status == 1 and "standard input:4" in result.err


def test_a_harvest_can_be_narrowed_to_a_topic(serve, collect, tmp_path):
    (tmp_path / "like.txt").write_text(
        "Green tea is steamed. The leaves are picked for tea.\nTea leaves are green.", "utf-8"
    )
    site = serve({"/": " ".join(ENGLISH)})
    result = collect([site.url], "--like", tmp_path / "like.txt", "--keep", 0.05)
    assert result.out == ENGLISH[5] + "\n" and "19 off topic" in result.err
