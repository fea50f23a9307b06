"""Following the catalogue's links."""

import re
from urllib.parse import parse_qsl, urlsplit

import lxml.html


def parsed(api, path):
    return lxml.html.fromstring(api.get(path, follow_redirects=True).text)


def cite(api, path):
    """Press a page's button for a citation, and return the link that it gives."""
    (form,) = parsed(api, path).xpath("//*[@id='cite']//form")
    cited = api.post(form.action, data=dict(form.form_values()), follow_redirects=True)
    return lxml.html.fromstring(cited.text).xpath("//*[@id='cite']//a/@href")[0]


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
        if "_lang" in kind[1] or address.path.endswith((".xlsx", ".parquet")):
            continue
        seen.add(kind)
        response = api.get(address.geturl(), follow_redirects=True)
        assert response.status_code == 200, address.geturl()
        pages[address.geturl()] = response.text
        if response.headers["content-type"].startswith("text/html"):
            links = (link for _, _, link, _ in lxml.html.fromstring(response.text).iterlinks())
            waiting += [
                link for link in links if link.startswith("/") and not link.endswith(("/sign-out", "/cite", "/queued"))
            ]
    return pages
