"""Keeps a crawl off private networks, whatever a page links or redirects to."""

import logging
import socket

from requests_hardened.ip_filter import InvalidIPAddress, filter_host

_LOCAL_SUFFIXES = (
    ".localhost",
    ".local",
    ".internal",
    ".home.arpa",
    ".lan",
    ".corp",
    ".home",
    ".localdomain",
)

# The library logs each refusal, which the summary counts anyway.
logging.getLogger("requests_hardened").addHandler(logging.NullHandler())


class PrivateAddressError(OSError):
    """A host that is on a loopback, private or link-local network."""


def look_up(host: str) -> list[str]:
    """The IP addresses of a host, in the order in which the system would try them."""
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def require_public(addresses: list[str]) -> None:
    """Raise an error if any of a host's addresses is not public."""
    try:
        for address in addresses:
            filter_host(address, 0, allow_loopback=False)
    except InvalidIPAddress:
        raise PrivateAddressError from None


def require_public_name(host: str) -> None:
    """Check a host that a proxy will look up. If only the proxy can, the name is all that there is to go by."""
    name = host.rstrip(".")
    if name.endswith(_LOCAL_SUFFIXES) or not ("." in name or ":" in name):
        raise PrivateAddressError
    try:
        addresses = look_up(name)
    except socket.gaierror:
        return
    require_public(addresses)
