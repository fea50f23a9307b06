"""Paced and guarded HTTP requests, whose faults come back in plain words."""

import logging
import math
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from os import environ
from pathlib import Path
from typing import TypeVar
from urllib.request import getproxies, proxy_bypass

import httpx
import tenacity
from filelock import FileLock
from protego import Protego

from canovix_assets.digests import digest
from canovix_assets.disk import replacing
from canovix_assets.errors import ConfigError, Refused, Unavailable
from canovix_assets.problems import ProblemKind
from canovix_assets.settings import Settings
from canovix_assets.sources.addresses import is_same_service, public_addresses, web_url
from canovix_assets.sources.offer import Site

log = logging.getLogger(__name__)

USER_AGENT = "Canovix (open-data loader)"
ATTEMPTS = 4
SHORTEST_WAIT = 0.2
MAX_REDIRECTS = 10
CONNECT_SECONDS, READ_SECONDS = 15, 120
#: A longer pause is left to a later poll, and not slept through.
LONGEST_WAIT = 120
LONGEST_PAUSE = 24 * 3600
#: RFC 9309 lets a crawler keep robots.txt for a day, and read only its first 500 KiB.
ROBOTS_SECONDS, ROBOTS_BYTES = 24 * 3600, 512 * 1024

SERVER_ERROR = ProblemKind(
    "server_error",
    "{url} answered {status}. The fault is the server's: try again later.",
    public="The server answered {status}.",
)
REDIRECT_LOOP = ProblemKind(
    "redirect_loop",
    "{url} is a redirect loop: {redirects} redirects led to no file. Tell its publisher.",
    public="The link is a redirect loop.",
)
BAD_CERTIFICATE = ProblemKind(
    "bad_certificate",
    "The TLS certificate of {host} is not valid: {cause}. Nothing is fetched from it until its owner renews it. "
    "If a private authority issued it, point SSL_CERT_FILE at that authority.",
    public="The server's TLS certificate is not valid: {cause}.",
)
UNREACHABLE = ProblemKind(
    "unreachable",
    "{host} cannot be reached ({cause}). It may be down, or closed to this network, as data.gov.ro is to some data "
    "centres. HTTPS_PROXY is honoured.",
    public="The server cannot be reached. It may be down, or closed to this network.",
)
TIMED_OUT = ProblemKind(
    "timed_out", "{url} did not answer in time. Try again later.", public="The server did not answer in time."
)
CONNECTION_CUT = ProblemKind(
    "connection_cut",
    "The download of {url} was cut short ({cause}). No part of it was kept.",
    public="The download was cut short. No part of it was kept.",
)
INVALID_ADDRESS = ProblemKind(
    "invalid_address",
    "{url} leads to an address that is not valid ({cause}).",
    public="The link leads to an address that is not valid.",
)
ASKED_TO_WAIT = ProblemKind(
    "asked_to_wait",
    "{host} has asked not to be called for another {seconds} s. Try again then.",
    public="The server has asked not to be called for a while.",
)
DISALLOWED = ProblemKind(
    "disallowed_by_robots",
    "{url} was not fetched, because the site's robots.txt asks programs to keep away from it. Download it yourself, "
    "or ask the publisher to allow it.",
    public="The site's robots.txt asks programs to keep away from the file.",
)

T = TypeVar("T")


class TransientError(Unavailable):
    """A fault that is worth another attempt straight away."""


class TooSlow(TransientError):
    """The server took the request and did not answer in time."""


class OutOfTime(Unavailable):
    """The caller's time ran out while it waited its turn. The host is not at fault."""


@dataclass(frozen=True)
class Web:
    """Makes the requests of one source."""

    settings: Settings
    #: None stands for the default portal.
    site: Site | None = None
    #: On the monotonic clock.
    deadline: float = math.inf

    @property
    def portal(self) -> httpx.URL:
        if self.site and self.site.is_portal:
            return web_url(self.site.url)
        try:
            return web_url(self.settings.portal_url)
        except Refused:
            raise ConfigError(f"CANOVIX_PORTAL_URL must be an http(s) URL, not {self.settings.portal_url!r}.") from None

    def retrying(self, attempt: Callable[[], T]) -> T:
        """Call `attempt` again after each TransientError, with growing waits."""
        first_wait = max(self.settings.portal_delay / 2, SHORTEST_WAIT)
        retrier = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TransientError),
            wait=tenacity.wait_exponential(multiplier=first_wait, max=60) + tenacity.wait_random(0, first_wait / 2),
            # A request needs some seconds of its own after the wait.
            stop=tenacity.stop_after_attempt(ATTEMPTS) | tenacity.stop_before_delay(self._seconds_left() - 5),
            reraise=True,
        )
        return retrier(attempt)

    @contextmanager
    def open(self, address: str, method: str = "GET", *, is_robots: bool = False) -> Iterator[httpx.Response]:
        """Make one attempt, and yield the answer at the end of any redirects, with its body unread."""
        url = web_url(address)
        for _ in range(MAX_REDIRECTS):
            addresses = None if self._is_trusted(url) else public_addresses(url)
            pace = Pace(self.settings.home, url.netloc.decode(), 0 if is_robots else self._delay(url))
            pace.wait_for_turn(self.deadline - 5)
            with (
                _in_plain_words(url),
                self._client() as client,
                closing(self._send(client, method, url, addresses)) as response,
            ):
                log.debug("%s %s%s: %s", method, url.host, url.path, response.status_code)
                if response.status_code in (408, 425, 429) or response.is_server_error:
                    pace.pause(response.headers.get("retry-after", ""))
                    raise TransientError(SERVER_ERROR(status=status_text(response), cells={"url": url}))
                if not response.has_redirect_location:
                    yield response
                    return
                url = web_url(response.headers["location"], url)
        raise Refused(REDIRECT_LOOP(redirects=MAX_REDIRECTS, cells={"url": address}))

    def chunks(self, response: httpx.Response) -> Iterator[bytes]:
        """The body, piece by piece, until the deadline."""
        for chunk in response.iter_bytes():
            if self._seconds_left() < 0:
                raise httpx.ReadTimeout("the answer came too slowly")
            yield chunk

    def read(self, response: httpx.Response, limit: int) -> bytes:
        """The body, or as much as shows that it is longer than `limit`."""
        body = bytearray()
        for chunk in self.chunks(response):
            body += chunk
            if len(body) > limit:
                break
        return bytes(body)

    def _seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def _is_own(self, url: httpx.URL) -> bool:
        return self.site is not None and is_same_service(url, web_url(self.site.url))

    def _is_trusted(self, url: httpx.URL) -> bool:
        """Whether the URL may be on a private network. A page can vouch for no service but its own."""
        if self.site and self.site.is_page:
            return self._is_own(url)
        return self._is_own(url) or is_same_service(url, self.portal)

    def _delay(self, url: httpx.URL) -> float:
        """The seconds to leave between requests to this host. Raises Refused for what robots.txt rules out."""
        if not (self.site and self.site.is_page):
            return self.settings.portal_delay if is_same_service(url, self.portal) else 0
        robots = self._robots(url)
        if not robots.can_fetch(str(url), USER_AGENT):
            raise Refused(DISALLOWED(cells={"url": url}))
        return max(self.settings.portal_delay, min(robots.crawl_delay(USER_AGENT) or 0, LONGEST_WAIT))

    def _robots(self, url: httpx.URL) -> Protego:
        """The host's robots.txt. As RFC 9309 asks, a missing one allows all, and a server error stops the request."""
        address = f"{url.scheme}://{url.netloc.decode()}/robots.txt"
        copy = self.settings.home / "portal" / f"{digest(address)}.robots"
        if not (copy.exists() and 0 <= time.time() - copy.stat().st_mtime < ROBOTS_SECONDS):
            with self.open(address, is_robots=True) as response:
                body = self.read(response, ROBOTS_BYTES) if response.status_code == 200 else b""
            copy.parent.mkdir(parents=True, exist_ok=True)
            with replacing(copy) as pending:
                pending.write_bytes(body)
        return Protego.parse(copy.read_text("utf-8-sig", "replace"))

    def _client(self) -> httpx.Client:
        left = max(self._seconds_left(), 1)
        return httpx.Client(
            verify=_tls(environ.get("SSL_CERT_FILE")),
            timeout=httpx.Timeout(min(READ_SECONDS, left), connect=min(CONNECT_SECONDS, left)),
            # Uncompressed, so that the length of a file can be checked against what was announced.
            headers={"User-Agent": USER_AGENT, "Accept-Encoding": "identity"},
        )

    def _send(self, client: httpx.Client, method: str, url: httpx.URL, addresses: list[str] | None) -> httpx.Response:
        if addresses and not _is_proxied(url):
            return _send_pinned(client, method, url, addresses)
        return client.send(client.build_request(method, url), stream=True, auth=self._login(url))

    def _login(self, url: httpx.URL) -> tuple[str, str] | None:
        """The site's password goes to no other service, and never in clear if it was given for https."""
        if self.site and self._is_own(url) and url.scheme in ("https", web_url(self.site.url).scheme):
            return self.site.login
        return None


def _send_pinned(client: httpx.Client, method: str, url: httpx.URL, addresses: list[str]) -> httpx.Response:
    """Connect to an address that was checked, while the server and its certificate still see the name."""
    request = client.build_request(
        method,
        url.copy_with(host=addresses[0]),
        headers={"Host": url.netloc.decode()},
        extensions={"sni_hostname": url.raw_host.decode()},
    )
    try:
        response = client.send(request, stream=True)
    except (httpx.ConnectError, httpx.ConnectTimeout):
        if len(addresses) == 1:
            raise
        return _send_pinned(client, method, url, addresses[1:])
    # A page's relative links are joined to the name, not to the address.
    response.request.url = url
    return response


def _is_proxied(url: httpx.URL) -> bool:
    return bool({url.scheme, "all"} & getproxies().keys()) and not proxy_bypass(url.host)


@cache
def _tls(authority_file: str | None) -> ssl.SSLContext:
    """Reading the certificates is slow, so each value of SSL_CERT_FILE, which httpx follows, is read once."""
    return httpx.create_ssl_context()


def status_text(response: httpx.Response) -> str:
    return f"{response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}".strip()


@contextmanager
def _in_plain_words(url: httpx.URL) -> Iterator[None]:
    """Turn the exceptions of httpx into ours."""
    try:
        yield
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as fault:
        if cause := _certificate_fault(fault):
            raise Unavailable(BAD_CERTIFICATE(cause=cause, cells={"host": url.host})) from None
        raise TransientError(UNREACHABLE(cells={"host": url.netloc.decode(), "cause": fault})) from None
    except httpx.TimeoutException:
        raise TooSlow(TIMED_OUT(cells={"url": url})) from None
    except httpx.RequestError as fault:
        raise TransientError(CONNECTION_CUT(cells={"url": url, "cause": fault})) from None
    except (httpx.InvalidURL, UnicodeError) as fault:
        raise Refused(INVALID_ADDRESS(cells={"url": url, "cause": fault})) from None


def _certificate_fault(fault: BaseException | None) -> str | None:
    while fault is not None:
        if isinstance(fault, ssl.SSLCertVerificationError):
            # What follows a comma names the host.
            return fault.verify_message.partition(",")[0].rstrip(".")
        fault = fault.__cause__ or fault.__context__
    return None


class Pace:
    """Spaces the requests to one host, across every process that shares the home. A file holds the next turn."""

    def __init__(self, home: Path, host: str, delay: float) -> None:
        self._host, self._delay = host, delay
        self._file = home / "portal" / f"{digest(host)}.turn"

    def wait_for_turn(self, deadline: float) -> None:
        while (wait := self._try_turn()) > 0:
            if wait > max(LONGEST_WAIT, self._delay):
                raise Unavailable(ASKED_TO_WAIT(cells={"host": self._host, "seconds": round(wait)}))
            if time.monotonic() + wait > deadline:
                raise OutOfTime(f"The next request to {self._host} is not due for {wait:.0f} s.")
            time.sleep(wait)

    def pause(self, retry_after: str) -> None:
        """Honour a Retry-After header, which holds seconds or a date."""
        try:
            seconds = int(retry_after) if retry_after.isdecimal() else _seconds_until(retry_after)
        except ValueError:
            return
        with self._locked() as wait:
            self._file.write_text(str(time.time() + max(wait, min(seconds, LONGEST_PAUSE))))

    def _try_turn(self) -> float:
        """Take the turn if it has come. Returns the seconds still to wait."""
        if not self._delay and not self._file.exists():
            return 0
        with self._locked() as wait:
            if wait <= 0:
                self._file.write_text(str(time.time() + self._delay))
            return wait

    @contextmanager
    def _locked(self) -> Iterator[float]:
        """Hold the host's lock, and yield the seconds until the next turn."""
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self._file.with_suffix(".lock")):
            try:
                wait = float(self._file.read_text()) - time.time()
            except (FileNotFoundError, ValueError):
                wait = 0
            # A turn further off than any pause was written by a clock that has since been set back.
            yield wait if wait <= LONGEST_PAUSE else 0


def _seconds_until(moment: str) -> float:
    return parsedate_to_datetime(moment).timestamp() - time.time()
