"""One HTTP request, bounded in time and size, to a public address only."""

import logging
import socket
import threading
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests_hardened.ip_filter import InvalidIPAddress
from requests_hardened.ip_filter_adapter import IPFilterAdapter

from lmtools.errors import LmtoolsError, UsageError

ROBOT_NAME = "lmtools"
MAX_URL_CHARACTERS = 2048
MAX_WAIT_S = 120
"""The longest Retry-After or Crawl-delay that is waited out. A host that asks for more is left alone."""

PRIVATE = "private address (see --allow-private)"
TIMED_OUT = "timed out"

# The guard logs each refusal, which the summary counts anyway.
logging.getLogger("requests_hardened").addHandler(logging.NullHandler())


class FetchError(LmtoolsError):
    """A request that gave no page. The message is a short reason, free of URLs and headers."""

    def __init__(self, reason: str, *, transient: bool = False) -> None:
        super().__init__(reason)
        self.transient = transient


@dataclass(frozen=True)
class Response:
    """A status, its headers, and the decompressed body of a success."""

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

    def wait_s(self, attempt: int) -> float:
        """How long to stay away: Retry-After, in seconds or as a date, or else a doubling pause."""
        with suppress(urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
            return float(urllib3.Retry().parse_retry_after(self.headers.get("Retry-After", "")))
        return 2.0**attempt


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


class _Deadline:
    """Shuts a request's socket when its time is up. A socket's own timeout restarts with every byte."""

    def __init__(self, adapter: HTTPAdapter, seconds: float) -> None:
        self.passed = False
        self._sockets: list[socket.socket] = []
        self._timer = threading.Timer(seconds, self.expire)
        self._timer.daemon = True
        self._timer.start()
        find_pool, watch = adapter.get_connection_with_tls_context, self._watch

        def watched_pool(*args: Any, **kwargs: Any) -> Any:
            pool: Any = find_pool(*args, **kwargs)

            class Connection(pool.ConnectionCls):  # type: ignore[misc]
                def connect(self) -> None:
                    super().connect()
                    watch(self.sock)

            pool.ConnectionCls = Connection
            return pool

        adapter.get_connection_with_tls_context = watched_pool  # type: ignore[method-assign]

    def _watch(self, connection: socket.socket) -> None:
        self._sockets.append(connection)
        if self.passed:
            self.expire()

    def expire(self) -> None:
        self.passed = True
        for connection in self._sockets:
            with suppress(OSError, TypeError):
                # This bypasses the TLS layer, which another thread is reading from.
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def close(self) -> None:
        self._timer.cancel()


class Client:
    """Sends requests from any thread.

    They go straight to a transport adapter. A `requests.Session` would add cookies and the passwords of
    .netrc, and would inflate the whole body of a redirect.
    """

    def __init__(self, agent: str, timeout_s: float, *, allow_private: bool) -> None:
        self._agent = agent
        self._timeout_s = timeout_s
        self._allow_private = allow_private
        self._running: set[_Deadline] = set()

    def get(self, url: str, max_bytes: int, headers: Mapping[str, str] | None = None) -> Response:
        """Fetch at most `max_bytes` after decompression. Redirects are returned, not followed."""
        adapter = HTTPAdapter() if self._allow_private else IPFilterAdapter(url.startswith("https:"))
        with closing(adapter), closing(_Deadline(adapter, self._timeout_s)) as deadline:
            self._running.add(deadline)
            try:
                response = self._send(adapter, url, max_bytes, headers or {})
            except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
                raise (FetchError(TIMED_OUT) if deadline.passed else _explain(error)) from None
            finally:
                self._running.discard(deadline)
        if deadline.passed:
            raise FetchError(TIMED_OUT)
        return response

    def abort(self) -> None:
        """End the requests that are under way."""
        for deadline in list(self._running):
            deadline.expire()

    def _send(self, adapter: HTTPAdapter, url: str, max_bytes: int, headers: Mapping[str, str]) -> Response:
        own = {"User-Agent": self._agent, "Accept-Encoding": "gzip, deflate", "Connection": "close"}
        request = requests.Request("GET", url, {**own, **headers}).prepare()
        with requests.Session() as session:
            proxy_and_trust: Any = session.merge_environment_settings(url, {}, True, True, None)
        with adapter.send(request, timeout=self._timeout_s, **proxy_and_trust) as reply:
            body = bytearray()
            for chunk in reply.iter_content(1 << 16) if 200 <= reply.status_code < 300 else ():
                body += chunk
                if len(body) > max_bytes:
                    break
            return Response(reply.status_code, reply.headers, bytes(body[:max_bytes]))


def _explain(error: Exception) -> FetchError:
    """A reason of our own, since the library's messages quote URLs and headers, which may hold keys."""
    if isinstance(error, InvalidIPAddress):
        return FetchError(PRIVATE)
    if isinstance(error, requests.Timeout):
        return FetchError(TIMED_OUT)
    if isinstance(error, requests.exceptions.SSLError):
        return FetchError("TLS failure")
    if isinstance(error, requests.ConnectionError):
        return FetchError("no connection", transient=True)
    return FetchError("damaged response")
