"""Which addresses a download may reach. The URL of a resource or a link is someone else's input."""

import ipaddress
import re
import socket

import httpx

from canovix_assets.errors import Refused, Unavailable
from canovix_assets.problems import ProblemKind
from canovix_assets.sources.offer import Site

NOT_A_WEB_ADDRESS = ProblemKind(
    "not_a_web_address",
    "{address!r} is not an http or https address, so it was not fetched.",
    public="The link is not an http or https address, so it was not fetched.",
)
UNKNOWN_HOST = ProblemKind(
    "unknown_host", "The host {host} cannot be found ({cause}).", public="The file's host cannot be found."
)
PRIVATE_ADDRESS = ProblemKind(
    "private_address",
    "{url} was not fetched: {address} is a private or local address, and is not the source's own. "
    "If you trust the link, give it as the `source.url` of a config.",
    public="The link leads to a private or local address, so it was not fetched.",
)

#: IPv6 ranges that end in an IPv4 address: mapped, compatible and NAT64.
_CARRIERS = [ipaddress.ip_network(network) for network in ("::ffff:0:0/96", "::/96", "64:ff9b::/96")]


def is_public(address: str) -> bool:
    """Whether an IP address is on the internet, and so not this machine or its neighbours."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if any(ip in carrier for carrier in _CARRIERS):
            return is_public(str(ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF)))
        if ip.sixtofour or ip.teredo or ip.is_site_local:
            return False
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)


def web_url(text: str, base: httpx.URL | None = None) -> httpx.URL:
    """Parse an address, which may be relative to `base`. Anything but http and https is refused."""
    try:
        url = base.join(text) if base else httpx.URL(text.strip())
        is_web = url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16
    except (httpx.InvalidURL, ValueError):
        is_web = False
    if not is_web:
        raise Refused(NOT_A_WEB_ADDRESS(cells={"address": re.sub(r"//[^/]*@", "//", text)}))
    return url


def site_at(address: str, *, is_page: bool = False) -> Site:
    """The site at an address that the user gave, with any password taken out of the address."""
    url = web_url(address)
    if url.userinfo:
        return Site(str(url.copy_with(userinfo=b"")), (url.username, url.password), is_page=is_page)
    return Site(address, is_page=is_page)


def is_same_service(url: httpx.URL, other: httpx.URL) -> bool:
    """Another port of the same machine is another service. The default ports of http and https count as one."""
    return (url.host, url.port) == (other.host, other.port)


def public_addresses(url: httpx.URL) -> list[str]:
    """The host's IP addresses, if all are public. The caller connects to these, and does not resolve the name again."""
    try:
        found = socket.getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as fault:
        raise Unavailable(UNKNOWN_HOST(cells={"host": url.host, "cause": fault})) from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    for address in addresses:
        if not is_public(address):
            raise Refused(PRIVATE_ADDRESS(cells={"url": url, "address": address}))
    return addresses
