"""Paced and guarded HTTP requests, whose faults come back in plain words."""

import math
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from pathlib import Path
from typing import TypeVar
from urllib.request import getproxies, proxy_bypass

import httpx
import tenacity
from filelock import FileLock

from canovix_assets.digests import digest
from canovix_assets.errors import ConfigError, Refused, Unavailable
from canovix_assets.settings import Settings
from canovix_assets.sources.addresses import is_among, public_addresses, web_url

#: A longer pause is left to a later poll, and not slept through.
LONGEST_WAIT = 120
LONGEST_PAUSE = 24 * 3600


class OutOfTime(Unavailable):
    """The caller's time ran out while it waited its turn. The host is not at fault."""


class Pace:
    def __init__(self, home: Path, host: str, delay: float) -> None:
        self._host, self._delay = host, delay
        self._file = home / "portal" / f"{digest(host)}.turn"

    def take_turn(self, deadline: float) -> None:
        while (wait := self._try_turn()) > 0:
            if wait > max(LONGEST_WAIT, self._delay):
                raise Unavailable(f"{self._host} has asked not to be called for another {wait:.0f} s. Try again then.")
            if time.monotonic() + wait > deadline:
                raise OutOfTime(f"The next request to {self._host} is not due for {wait:.0f} s.")
            time.sleep(wait)

    def pause(self, retry_after: str) -> None:
        """Honour a Retry-After header, which holds seconds or a date."""
        try:
            seconds = int(retry_after) if retry_after.isdecimal() else _seconds_until(retry_after)
        except ValueError:
            return
        with self._wait() as wait:
            self._file.write_text(str(time.time() + max(wait, min(seconds, LONGEST_PAUSE))))

    def _try_turn(self) -> float:
        if not self._delay and not self._file.exists():
            return 0
        with self._wait() as wait:
            if wait <= 0:
                self._file.write_text(str(time.time() + self._delay))
            return wait

    @contextmanager
    def _wait(self) -> Iterator[float]:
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


USER_AGENT = "Canovix (open-data loader)"
ATTEMPTS = 4
SHORTEST_WAIT = 0.2
MAX_REDIRECTS = 10
CONNECT_SECONDS, READ_SECONDS = 15, 120

T = TypeVar("T")


class TransientError(Unavailable):
    """A fault that is worth another attempt straight away."""


class TooSlow(TransientError):
    """The server took the request and did not answer in time."""


@dataclass(frozen=True)
class Web:
    settings: Settings
    #: A URL that the user gave. Like the portal, its site may be on a private network.
    own_url: str | None = None
    login: tuple[str, str] | None = None
    #: On the monotonic clock.
    deadline: float = math.inf

    @property
    def portal(self) -> httpx.URL:
        try:
            return web_url(self.settings.portal_url)
        except Refused:
            raise ConfigError(f"CANOVIX_PORTAL_URL must be an http(s) URL, not {self.settings.portal_url!r}.") from None

    def retrying(self, attempt: Callable[[], T]) -> T:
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
    def open(self, address: str, method: str = "GET") -> Iterator[httpx.Response]:
        """One attempt. Yields the answer at the end of any redirects, its body unread, unless it asks for a retry."""
        url = web_url(address)
        for _ in range(MAX_REDIRECTS):
            pace = self._pace(url)
            with _in_plain_words(url), self._client() as client, closing(self._send(client, method, url)) as response:
                if response.status_code in (408, 425, 429) or response.is_server_error:
                    pace.pause(response.headers.get("retry-after", ""))
                    raise TransientError(f"{url} answered {status_text(response)}. Try again later.")
                if not response.has_redirect_location:
                    yield response
                    return
                url = web_url(response.headers["location"], url)
        raise Refused(f"{address} is a redirect loop: {MAX_REDIRECTS} redirects led to no file. Tell its publisher.")

    def chunks(self, response: httpx.Response) -> Iterator[bytes]:
        for chunk in response.iter_bytes():
            if self._seconds_left() < 0:
                raise httpx.ReadTimeout("the answer came too slowly")
            yield chunk

    def _seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def _pace(self, url: httpx.URL) -> Pace:
        delay = self.settings.portal_delay if is_among(url, [self.portal]) else 0
        return Pace(self.settings.home, url.netloc.decode(), delay)

    def _client(self) -> httpx.Client:
        # Uncompressed, so that the length of a file can be checked against what was announced.
        return httpx.Client(verify=_tls(), headers={"User-Agent": USER_AGENT, "Accept-Encoding": "identity"})

    def _send(self, client: httpx.Client, method: str, url: httpx.URL) -> httpx.Response:
        is_own = self.own_url is not None and is_among(url, [web_url(self.own_url)])
        addresses = [] if is_own or is_among(url, [self.portal]) else public_addresses(url)
        self._pace(url).take_turn(self.deadline - 5)
        left = max(self._seconds_left(), 1)
        client.timeout = httpx.Timeout(min(READ_SECONDS, left), connect=min(CONNECT_SECONDS, left))
        if not addresses or _is_proxied(url):
            return client.send(client.build_request(method, url), stream=True, auth=self.login if is_own else None)
        return _send_pinned(client, method, url, addresses)


def _send_pinned(client: httpx.Client, method: str, url: httpx.URL, addresses: list[str]) -> httpx.Response:
    """Connect to an address that was checked, while the server and its certificate still see the name."""
    headers: Mapping[str, str] = {"Host": url.netloc.decode()}
    request = client.build_request(
        method, url.copy_with(host=addresses[0]), headers=headers, extensions={"sni_hostname": url.raw_host.decode()}
    )
    try:
        return client.send(request, stream=True)
    except (httpx.ConnectError, httpx.ConnectTimeout):
        if len(addresses) == 1:
            raise
        return _send_pinned(client, method, url, addresses[1:])


def _is_proxied(url: httpx.URL) -> bool:
    return bool({url.scheme, "all"} & getproxies().keys()) and not proxy_bypass(url.host)


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def status_text(response: httpx.Response) -> str:
    return f"{response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}".strip()


@contextmanager
def _in_plain_words(url: httpx.URL) -> Iterator[None]:
    try:
        yield
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as fault:
        if certificate := _certificate_fault(fault):
            raise Unavailable(
                f"The TLS certificate of {url.host} is not valid: {certificate}. Nothing is fetched from it until its "
                "owner renews it. If a private authority issued it, point SSL_CERT_FILE at that authority."
            ) from None
        raise TransientError(
            f"{url.netloc.decode()} cannot be reached ({fault}). It may be down, or closed to this network, "
            "as data.gov.ro is to some data centres. HTTPS_PROXY is honoured."
        ) from None
    except httpx.TimeoutException:
        raise TooSlow(f"{url} did not answer in time. Try again later.") from None
    except httpx.RequestError as fault:
        raise TransientError(f"The download of {url} was cut short ({fault}). No part of it was kept.") from None
    except (httpx.InvalidURL, UnicodeError) as fault:
        raise Refused(f"{url} leads to an address that is not valid ({fault}).") from None


def _certificate_fault(fault: BaseException | None) -> str | None:
    if isinstance(fault, ssl.SSLCertVerificationError):
        return fault.verify_message.rstrip(".")
    return _certificate_fault(fault.__cause__ or fault.__context__) if fault else None
