"""Scripted servers on loopback. No test here talks to anything else."""

import json
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from lmtools.collecting import addresses, client


@dataclass
class Request:
    path: str
    query: dict
    headers: dict
    at: float


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        self.query = dict(parse_qsl(url.query))
        site = self.server
        site.log.append(Request(url.path, self.query, dict(self.headers), time.monotonic()))
        route = site.routes.get(url.path, site.routes.get("*", 404))
        with suppress(OSError):
            self.reply(route(self) if callable(route) else route)

    def do_CONNECT(self):
        self.reply(self.server.routes["CONNECT"])

    def reply(self, answer):
        """A status; HTML; JSON; (status, headers, body); or None if the route has answered itself."""
        match answer:
            case int():
                self.reply((answer, {}, b""))
            case str():
                self.reply((200, {"Content-Type": "text/html; charset=utf-8"}, answer.encode()))
            case dict():
                self.reply((200, {"Content-Type": "application/json"}, json.dumps(answer).encode()))
            case (status, headers, body):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                for chunk in [body] if isinstance(body, bytes) else body:
                    self.wfile.write(chunk)

    def log_message(self, *arguments):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self, routes):
        super().__init__(("127.0.0.1", 0), Handler)
        self.routes = routes
        self.log = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    @property
    def pages(self):
        return [request.path for request in self.log if request.path != "/robots.txt"]


@pytest.fixture
def serve():
    """Start a site from a table of paths: `serve({"/": "<p>Hello.</p>", "*": 404})`."""
    sites = []

    def start(routes):
        sites.append(Site(routes))
        threading.Thread(target=sites[-1].serve_forever, args=(0.01,), daemon=True).start()
        return sites[-1]

    yield start
    for site in sites:
        site.shutdown()
        site.server_close()


@pytest.fixture
def collect(cli):
    """Run `collect` on loopback URLs, without pauses."""

    def call(urls, *flags):
        return cli("collect", "--urls", "-", "--allow-private", "--delay", 0, *flags, stdin="\n".join(urls))

    return call


@pytest.fixture
def public_name(monkeypatch):
    """Give a site a name that the guard takes for public. It leads to `before`, and then to the site.

    No other name can be looked up, and the guard still refuses a loopback address that is given as such.
    """
    names, resolve, guard = {}, socket.getaddrinfo, addresses.filter_host

    class Public(str):
        def __str__(self):
            return self

    def getaddrinfo(host, *arguments, **options):
        if host in names:
            return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (Public(ip), 0)) for ip in names[host]]
        if not host.startswith("127."):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return resolve(host, *arguments, **options)

    def name(site, before=()):
        names[host := f"site{len(names)}.example"] = [*before, "127.0.0.1"]
        return site.url.replace("127.0.0.1", host)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setattr(
        addresses,
        "filter_host",
        lambda ip, port, allow_loopback: guard(ip, port, allow_loopback=isinstance(ip, Public)),
    )
    return name


@pytest.fixture(autouse=True)
def _private_surroundings(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(client, "FIRST_PAUSE_S", 0.01)
    for name in "BRAVE_API_KEY", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE":
        monkeypatch.delenv(name, raising=False)
