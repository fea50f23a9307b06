"""Which addresses a download may reach. A resource's URL is someone else's input."""

import ipaddress
import socket
from collections.abc import Iterable

import httpx

from canovix_assets.errors import Refused, Unavailable

#: IPv6 ranges that end in an IPv4 address: mapped, compatible and NAT64.
_CARRIERS = [ipaddress.ip_network(network) for network in ("::ffff:0:0/96", "::/96", "64:ff9b::/96")]


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if any(ip in carrier for carrier in _CARRIERS):
            return is_public(str(ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF)))
        if ip.sixtofour or ip.teredo or ip.is_site_local:
            return False
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)


def web_url(text: str, base: httpx.URL | None = None) -> httpx.URL:
    try:
        url = base.join(text) if base else httpx.URL(text.strip())
        is_web = url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16
    except (httpx.InvalidURL, ValueError):
        is_web = False
    if not is_web:
        raise Refused(f"{text!r} is not an http or https address, so it was not fetched.")
    return url


def is_among(url: httpx.URL, sites: Iterable[httpx.URL]) -> bool:
    """Another port of the same machine is another service. The default ports of http and https count as one."""
    return any((url.host, url.port) == (site.host, site.port) for site in sites)


def public_addresses(url: httpx.URL) -> list[str]:
    """Resolve once. The caller connects to these, so the name cannot point elsewhere by then."""
    try:
        found = socket.getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as fault:
        raise Unavailable(f"The host {url.host} cannot be found ({fault}).") from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    for address in addresses:
        if not is_public(address):
            raise Refused(
                f"{url} was not fetched: {address} is a private or local address, and is not the portal's own. "
                "If you trust the link, give it as the `source.url` of a config."
            )
    return addresses
