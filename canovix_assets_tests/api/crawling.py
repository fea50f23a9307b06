"""Following the catalogue's links."""

import re
from urllib.parse import parse_qsl, urlsplit

import lxml.html


def crawl(api):
    """The text of each page, by address: one for each path and set of parameter names. Every link must work."""
    pages, seen, waiting = {}, set(), ["/"]
    while waiting:
        address = urlsplit(waiting.pop())
        kind = (
            re.sub(r"^/entities/.+", "/entities/one", address.path),
            frozenset(name for name, _ in parse_qsl(address.query)),
        )
        if kind in seen or len(kind[1]) > 1 + 4 * address.path.endswith("/trace") or address.path.startswith("/v1"):
            continue
        seen.add(kind)
        response = api.get(address.geturl(), follow_redirects=True)
        assert response.status_code == 200, address.geturl()
        pages[address.geturl()] = response.text
        if response.headers["content-type"].startswith("text/html"):
            links = (link for _, _, link, _ in lxml.html.fromstring(response.text).iterlinks())
            waiting += [link for link in links if link.startswith("/") and link != "/sign-out"]
    return pages
