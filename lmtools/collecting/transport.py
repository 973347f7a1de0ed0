"""The connection of one request: to an address that was checked, and for a limited time."""

import socket
import threading
from contextlib import suppress
from typing import Any

from requests.adapters import HTTPAdapter


class Transport(HTTPAdapter):
    """Shuts its socket when the time is up, since a socket's own timeout starts again with every byte.

    If `addresses` is set, the connection goes to the first of them that answers, and the host is not looked up again.
    """

    def __init__(self, timeout_s: float) -> None:
        super().__init__()
        self.addresses: list[str] = []
        self.expired = False
        self._timeout_s = timeout_s
        self._sockets: list[socket.socket] = []
        self._timer = threading.Timer(timeout_s, self.expire)
        self._timer.daemon = True
        self._timer.start()

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **kwargs)
        transport = self

        class Connection(pool.ConnectionCls):  # type: ignore[misc]
            def _new_conn(self) -> socket.socket:
                opened = transport._connect(self.port) if transport.addresses else super()._new_conn()
                opened.settimeout(self.timeout)
                transport._sockets.append(opened.dup())  # A copy, because TLS takes over the original.
                if transport.expired:
                    transport.expire()
                return opened

        pool.ConnectionCls = Connection
        return pool

    def _connect(self, port: int) -> socket.socket:
        """Each address gets a share of the time, so that a silent one leaves some for the next."""
        share_s = self._timeout_s / min(len(self.addresses), 4)
        for address in self.addresses[:-1]:
            if not self.expired:
                with suppress(OSError):
                    return socket.create_connection((address, port), share_s)
        return socket.create_connection((self.addresses[-1], port), share_s)

    def expire(self) -> None:
        """End the request now."""
        self.expired = True
        for connection in self._sockets:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._timer.cancel()
        for connection in self._sockets:
            connection.close()
        super().close()
