"""Proxies, certificates and hosts with several addresses. Every server and proxy is on loopback."""

import socket
from importlib.util import find_spec

import pytest

from tests.filtering.prose import ENGLISH, page


@pytest.fixture
def through(cli, monkeypatch, public_name):
    """Run `collect` with the guard on, behind a proxy. Only the proxy knows any names."""

    def call(proxy_url, *urls):
        monkeypatch.setenv("no_proxy", "")
        for name in ("NO_PROXY", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
            monkeypatch.delenv(name, raising=False)
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, proxy_url)
        return cli("collect", "--urls", "-", "--delay", 0, stdin="\n".join(urls))

    return call


def test_a_proxy_is_given_names_and_the_guard_stays_on(serve, through, public_name):
    asked = []
    proxy = serve({"/": lambda handler: asked.append(handler.path) or page(len(asked))})
    known, private = public_name(proxy), serve({}).url
    hidden = [
        private,
        private.replace("127.0.0.1", "localhost"),
        private.replace("127.0.0.1", "app.localhost"),
    ]
    result = through(proxy.url, "http://tea.example/", known, *hidden)
    assert sorted(asked) == sorted(["http://tea.example/", known + "/"])
    assert len(result.out.splitlines()) == 2 and "3 private address" in result.err


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_that_wants_a_password_is_named(serve, through, scheme):
    proxy = serve({"*": 407, "CONNECT": 407})
    result = through(proxy.url.replace("//", "//me:made-up@"), f"{scheme}://tea.example/")
    assert result.status == 1 and "the proxy wants" in result.err and "made-up" not in result.err


def test_a_host_that_the_proxy_forbids_is_put_down_to_the_proxy(serve, through):
    assert "the proxy answered HTTP 403" in through(serve({"CONNECT": 403}).url, "https://tea.example/").err


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_proxy_that_cannot_be_used_is_named(through, scheme):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = through(f"{scheme}://127.0.0.1:{deaf.getsockname()[1]}", "http://tea.example/")
    message = "PySocks" if scheme == "socks5" and not find_spec("socks") else "no connection to the proxy"
    assert result.status == 1 and message in result.err


def test_a_missing_ca_bundle_is_named(serve, collect, monkeypatch, tmp_path):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "missing.pem"))
    result = collect([serve({}).url.replace("http", "https")])
    assert result.status == 1 and "missing.pem: there is no such CA bundle" in result.err


def test_a_dead_first_address_is_passed_over(serve, cli, public_name, monkeypatch):
    site, connect = serve({"/": page(0)}), socket.create_connection

    def first_is_dead(address, timeout):
        if address[0] == "127.0.0.2":
            raise TimeoutError
        return connect(address, timeout)

    monkeypatch.setattr(socket, "create_connection", first_is_dead)
    url = public_name(site, before=["127.0.0.2"])
    assert cli("collect", "--urls", "-", "--delay", 0, stdin=url).out == ENGLISH[0] + "\n"
    assert site.log[0].headers["Host"] == url.removeprefix("http://")
