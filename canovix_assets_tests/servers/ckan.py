"""A server that answers as CKAN 2.8 does on data.gov.ro, with its faults as switches."""

import hashlib
import json
import re
import time
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, urlsplit

from canovix_assets_tests.servers.loopback import LoopbackServer

ERROR_PAGE = b"<!DOCTYPE html><html><head><title>Eroare server</title></head><body>Reveniti.</body></html>"

FAULTS = {
    "503": lambda exchange, body: exchange.reply(503, ERROR_PAGE),
    "429": lambda exchange, body: exchange.reply(429, b"", {"Retry-After": "1"}),
    "closed_for_an_hour": lambda exchange, body: exchange.reply(503, b"", {"Retry-After": "3600"}),
    "404": lambda exchange, body: exchange.reply(404, ERROR_PAGE),
    "bare_400": lambda exchange, body: exchange.reply(400, b'"Bad request"'),
    "no_solr": lambda exchange, body: exchange.reply(*_json(409, error={"__type": "Search Error", "message": "Solr"})),
    "html": lambda exchange, body: exchange.reply(200, ERROR_PAGE, {"Content-Type": "text/csv"}),
    "cut": lambda exchange, body: exchange.reply(200, body, cut=True),
    "cut_without_length": lambda exchange, body: exchange.reply(200, body, cut=True, length=False),
    "no_length": lambda exchange, body: exchange.reply(200, body, length=False),
    "redirect_loop": lambda exchange, body: exchange.reply(302, b"", {"Location": exchange.path}),
    "hang_up": lambda exchange, body: None,
    "stall": lambda exchange, body: time.sleep(3),
}


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    headers: dict
    at: float


@dataclass
class Fault:
    kind: str
    on: str
    times: float


def now():
    return datetime.now(UTC).replace(tzinfo=None).isoformat(timespec="microseconds")


class Ckan(LoopbackServer):
    def __init__(self, tls=None):
        super().__init__(tls)
        self.packages, self.files, self.redirects = {}, {}, {}
        self.requests, self.faults = [], []
        self.row_cap = 1000
        #: Packages that a search counts and pages over, but leaves out of its results.
        self.broken = set()
        #: Sent with every file.
        self.headers = {}
        #: Called after each page of a search is chosen, to change the portal under a client that is paging.
        self.after_search = lambda: None

    def publish(self, name, files=None, *, title=None, organization="agentia", publisher="Agenția", **fields):
        """Make or edit a package. `files` maps file names to their text or bytes; `fields` are CKAN's own."""
        fresh = {"id": str(uuid.uuid4()), "name": name, "title": name, "license_id": "uk-ogl", "resources": []}
        fresh |= {"organization": {"name": organization, "title": publisher}, "metadata_created": now()}
        package = self.packages.setdefault(name, fresh)
        for file_name, content in (files or {}).items():
            self.upload(name, file_name, content)
        package.update({"title": title or package["title"], "metadata_modified": now(), **fields})
        return package

    def upload(self, package, file_name, content, title=None):
        """Add a resource, or replace the file of the one with this file name."""
        content = content.encode() if isinstance(content, str) else content
        path = f"/dataset/{package}/download/{quote(file_name)}"
        self.files[path] = content
        resources = self.packages[package]["resources"]
        resource = next((known for known in resources if known["url"] == self.url + path), None)
        resource = resource or self.link(package, self.url + path, title or file_name, file_name.rpartition(".")[2])
        resource.update(size=len(content), last_modified=now(), url_type="upload")
        self.packages[package]["metadata_modified"] = now()
        return resource

    def link(self, package, url, title, format="csv"):
        resource = {"id": str(uuid.uuid4()), "name": title, "url": url, "format": format.upper(), "created": now()}
        resource |= {"hash": "", "size": None, "last_modified": None, "url_type": None}
        self.packages[package]["resources"].append(resource)
        self.packages[package]["metadata_modified"] = now()
        return resource

    def withdraw(self, name):
        del self.packages[name]

    def fail(self, kind, on="/download/", times=float("inf")):
        """Answer requests whose path holds `on` with one of FAULTS. `faults.clear()` ends them all."""
        assert kind in FAULTS
        self.faults.append(Fault(kind, on, times))

    @property
    def downloads(self):
        return [request.path for request in self.requests if request.method == "GET" and "/api/" not in request.path]

    @property
    def searches(self):
        return [request.query for request in self.requests if request.path.endswith("package_search")]

    def answer(self, exchange):
        url = urlsplit(exchange.path)
        query = dict(parse_qsl(url.query))
        self.requests.append(Request(exchange.command, url.path, query, dict(exchange.headers), time.time()))
        status, body, headers = self._route(url.path, query)
        for fault in self.faults:
            if fault.on in url.path and fault.times > 0:
                fault.times -= 1
                return FAULTS[fault.kind](exchange, body)
        return exchange.reply(status, body, headers)

    def _route(self, path, query):
        if path == "/api/3/action/package_search":
            return _json(200, result=self._search(query))
        if path == "/api/3/action/package_show":
            found = [package for package in self.packages.values() if query["id"] in (package["name"], package["id"])]
            missing = {"__type": "Not Found Error", "message": "Not found"}
            return _json(200, result=found[0]) if found else _json(404, error=missing)
        if path in self.redirects:
            return 302, b"", {"Location": self.redirects[path]}
        if path in self.files:
            # Ranges are offered and never honoured.
            tag = hashlib.sha256(self.files[path]).hexdigest()
            return 200, self.files[path], {"Accept-Ranges": "bytes", "ETag": f'"{tag}"', **self.headers}
        return 404, ERROR_PAGE, {}

    def _search(self, query):
        assert query["sort"] == "metadata_modified asc, id asc"
        since = re.fullmatch(r"\+metadata_modified:\[([\dT:-]+)Z TO \*\]", query["fq"])[1] if "fq" in query else ""
        found = [package for package in self.packages.values() if package["metadata_modified"] >= since]
        found.sort(key=lambda package: (package["metadata_modified"], package["id"]))
        start = int(query.get("start", 0))
        page = [dict(package) for package in found[start : start + min(int(query.get("rows", 10)), self.row_cap)]]
        self.after_search()
        return {"count": len(found), "results": [package for package in page if package["name"] not in self.broken]}


def _json(status, **answer):
    return status, json.dumps({"success": status == 200, **answer}).encode(), {"Content-Type": "application/json"}
