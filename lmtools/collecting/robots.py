"""What a site allows, by RFC 9309."""

from dataclasses import dataclass
from urllib.parse import urljoin

from protego import Protego

from lmtools.collecting.client import PRIVATE, ROBOT_NAME, Client, FetchError, page_url

MAX_ROBOTS_BYTES = 512 << 10
MAX_REDIRECTS = 5


@dataclass(frozen=True)
class Robots:
    """A site's rules, or the reason why they are unknown, which forbids everything."""

    rules: Protego
    failure: FetchError | None = None

    @classmethod
    def unknown(cls, error: FetchError) -> "Robots":
        """The rules of a site whose robots.txt could not be fetched."""
        if str(error) != PRIVATE:
            error = FetchError(f"robots.txt unreachable ({error})", transient=True)
        return cls(Protego.parse(""), error)

    @property
    def delay_s(self) -> float:
        """The pause between requests that Crawl-delay or Request-rate asks for."""
        rate = self.rules.request_rate(ROBOT_NAME)
        by_rate = rate.seconds / rate.requests if rate and rate.requests else 0.0
        return max(0.0, self.rules.crawl_delay(ROBOT_NAME) or 0.0, by_rate)

    def refusal(self, url: str) -> FetchError | None:
        """Why the URL may not be fetched, if it may not."""
        if self.failure or self.rules.can_fetch(url, ROBOT_NAME):
            return self.failure
        return FetchError("forbidden by robots.txt")


def robots_url(url: str) -> str:
    """The robots.txt that governs a URL."""
    return urljoin(url, "/robots.txt")


def fetch_robots(client: Client, url: str) -> Robots:
    """The rules at `url`. A missing file allows everything, and a server in trouble raises `FetchError`."""
    for _ in range(MAX_REDIRECTS + 1):
        response = client.get(url, MAX_ROBOTS_BYTES)
        if response.busy:
            raise response.busy_error()
        if not (moved := response.location and page_url(response.location, url)):
            break
        url = moved
    return Robots(Protego.parse(response.body.decode("utf-8-sig", "replace")))
