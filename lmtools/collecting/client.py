"""One HTTP request, bounded in time and size, to a public address only."""

import os
import re
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
import urllib3
from requests.utils import select_proxy

from lmtools.collecting.addresses import PrivateAddressError, look_up, require_public, require_public_name
from lmtools.collecting.transport import Transport
from lmtools.errors import LmtoolsError, UsageError

ROBOT_NAME = "lmtools"
MAX_URL_CHARACTERS = 2048
MAX_WAIT_S = 120
"""The longest Retry-After or Crawl-delay that is waited out. A host that asks for more is left alone."""

FIRST_PAUSE_S = 1.0
"""The pause before a second attempt, unless the host names one. It doubles with each attempt."""

PRIVATE = "private address (see --allow-private)"
TIMED_OUT = "timed out"
_PROXY_SETTINGS = "check HTTP_PROXY and HTTPS_PROXY"


class FetchError(LmtoolsError):
    """A request that gave no page. The message is a short reason, free of URLs and headers.

    A `transient` one may succeed if it is sent again. `wait_s` is the pause that the host asked for, if any.
    """

    def __init__(self, reason: str, *, transient: bool = False, wait_s: float | None = None) -> None:
        super().__init__(reason)
        self.transient = transient
        self.wait_s = wait_s

    def pause_s(self, attempt: int) -> float:
        """How long to stay away after an attempt, which is counted from 0."""
        return FIRST_PAUSE_S * 2.0**attempt if self.wait_s is None else self.wait_s


@dataclass(frozen=True)
class Response:
    """A status, its headers, and the decompressed body."""

    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def busy(self) -> bool:
        """Whether asking again later may help."""
        return self.status == 429 or self.status >= 500

    @property
    def location(self) -> str | None:
        """Where a redirect points. Headers arrive as Latin-1, but servers mean UTF-8."""
        if self.status not in (301, 302, 303, 307, 308) or "Location" not in self.headers:
            return None
        return self.headers["Location"].encode("latin-1").decode(errors="replace")

    def busy_error(self, reason: str = "") -> FetchError:
        """The error that asks for another attempt, after the time that Retry-After names."""
        wait_s = None
        with suppress(urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
            wait_s = urllib3.Retry().parse_retry_after(self.headers.get("Retry-After", ""))
        return FetchError(reason or f"HTTP {self.status}", transient=True, wait_s=wait_s)


def page_url(link: str, base: str = "") -> str | None:
    """The link as it would be requested, without fragment or password. None unless it is HTTP or HTTPS."""
    try:
        parts = urlsplit(urljoin(base, link.strip()))
        if parts.scheme not in ("http", "https") or len(link) > MAX_URL_CHARACTERS:
            return None
        host = parts.netloc.rpartition("@")[2].removesuffix(":80" if parts.scheme == "http" else ":443")
        request = requests.PreparedRequest()
        request.prepare_url(parts._replace(netloc=host, fragment="").geturl(), None)
    except ValueError:
        return None
    return request.url if len(request.url or "") <= 3 * MAX_URL_CHARACTERS else None


def user_agent(contact: str | None) -> str:
    """The User-Agent header, with the operator's address if there is one."""
    if contact and not (contact.isascii() and contact.isprintable() and set("()\\").isdisjoint(contact)):
        raise UsageError("--contact takes an e-mail address or a URL, as in --contact me@example.org")
    about = "collects text for language models" + (f"; {contact}" if contact else "")
    return f"{ROBOT_NAME}/{version('lmtools')} ({about})"


class Client:
    """Sends requests from any thread.

    They go straight to a transport adapter. A `requests.Session` would add cookies and the passwords of
    .netrc, and would inflate the whole body of a redirect.
    """

    def __init__(self, agent: str, timeout_s: float, *, allow_private: bool) -> None:
        self._agent = agent
        self._timeout_s = timeout_s
        self._allow_private = allow_private
        self._running: set[Transport] = set()

    def get(
        self, url: str, max_bytes: int, headers: Mapping[str, str] | None = None, *, read_errors: bool = False
    ) -> Response:
        """Fetch at most `max_bytes` after decompression. Redirects are returned, not followed.

        Only the body of a success is read, unless `read_errors`. A fault of the site raises `FetchError`. A fault
        of this machine's settings raises a plain `LmtoolsError`, since no other page would fare better.
        """
        own = {"User-Agent": self._agent, "Accept-Encoding": "gzip, deflate", "Connection": "close"}
        settings = _environment_settings(url)
        with closing(Transport(self._timeout_s)) as transport:
            self._running.add(transport)
            try:
                request = requests.Request("GET", url, {**own, **(headers or {})}).prepare()
                proxied = bool(select_proxy(url, settings["proxies"]))
                transport.addresses = self._addresses(urlsplit(request.url or url).hostname or "", proxied)
                with transport.send(request, timeout=self._timeout_s, **settings) as reply:
                    wanted = 200 <= reply.status_code < 300 or (read_errors and reply.status_code >= 400)
                    body = _read_body(reply, max_bytes) if wanted else b""
            except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
                if not transport.expired:
                    raise _explain(error) from None
            finally:
                self._running.discard(transport)
        if transport.expired:
            raise FetchError(TIMED_OUT, transient=True)
        if proxied and reply.status_code == 407:
            raise _proxy_error(407)
        return Response(reply.status_code, reply.headers, body)

    def abort(self) -> None:
        """End the requests that are under way."""
        for transport in list(self._running):
            transport.expire()

    def _addresses(self, host: str, proxied: bool) -> list[str]:
        """The addresses to connect to. There are none if a proxy is to be given the host's name."""
        addresses = [] if proxied else look_up(host)
        if not self._allow_private:
            require_public(addresses)
            if proxied:
                require_public_name(host)
        return addresses


def _environment_settings(url: str) -> dict[str, Any]:
    """The proxies and certificates that the environment names."""
    with requests.Session() as session:
        settings = dict[str, Any](session.merge_environment_settings(url, {}, True, True, None))
    bundle = settings["verify"]
    if url.startswith("https:") and isinstance(bundle, str) and not os.path.exists(bundle):
        raise LmtoolsError(
            f"{bundle}: there is no such CA bundle; check REQUESTS_CA_BUNDLE and CURL_CA_BUNDLE"
        )
    return settings


def _read_body(reply: requests.Response, max_bytes: int) -> bytes:
    body = bytearray()
    for chunk in reply.iter_content(1 << 16):
        body += chunk
        if len(body) >= max_bytes:
            break
    return bytes(body[:max_bytes])


def _proxy_error(status: int) -> LmtoolsError:
    if status == 407:
        return LmtoolsError(f"the proxy wants a user name and password (HTTP 407); {_PROXY_SETTINGS}")
    return FetchError(f"the proxy answered HTTP {status}", transient=status == 429 or status >= 500)


def _socks_proxy_failed(error: BaseException | None) -> bool:
    """requests reports this as if the site were down. Only PySocks's own error, further down the chain, tells."""
    while error and type(error).__name__ not in ("ProxyConnectionError", "SOCKS5AuthError"):
        error = error.__cause__ or error.__context__
    return error is not None


def _explain(error: Exception) -> LmtoolsError:
    """A reason of our own, since the library's messages quote URLs and headers, which may hold keys."""
    errors, text = requests.exceptions, str(error)
    if isinstance(error, PrivateAddressError):
        return FetchError(PRIVATE)
    if isinstance(error, errors.InvalidSchema):
        return LmtoolsError("a SOCKS proxy needs PySocks; run pip install 'requests[socks]'")
    if isinstance(error, errors.InvalidProxyURL | urllib3.exceptions.ProxySchemeUnknown):
        return LmtoolsError(f"the proxy's address is not an HTTP, HTTPS or SOCKS URL; {_PROXY_SETTINGS}")
    if refused := re.search(r"Tunnel connection failed: (\d+)", text):
        return _proxy_error(int(refused[1]))
    never_connected = re.search("NewConnection|NameResolution|ConnectTimeout", text)
    if (isinstance(error, errors.ProxyError) and never_connected) or _socks_proxy_failed(error):
        return LmtoolsError(f"there is no connection to the proxy; {_PROXY_SETTINGS}")
    if isinstance(error, errors.Timeout):
        return FetchError(TIMED_OUT, transient=True)
    if isinstance(error, errors.SSLError):
        return FetchError("TLS failure", transient="EOF" in text)
    if isinstance(error, errors.ChunkedEncodingError):
        return FetchError("cut short", transient=True)
    if isinstance(error, errors.ContentDecodingError | ValueError):
        return FetchError("damaged response")
    return FetchError("no connection", transient=True)
